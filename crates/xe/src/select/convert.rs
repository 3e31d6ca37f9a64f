//! Changes of size and of number format.

use treepie_codegen::{File, Operand};
use treepie_ir::{Attr, Op, Value};
use treepie_xe_isa::{Opcode, Type};

use super::{Selector, Source};
use crate::Xe;
use crate::lowering::conversion_types;
use crate::op::Kind;

impl Selector<'_> {
    pub(super) fn conversion(&mut self, inst: Value) -> Option<Operand> {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        let source = self.operand(args[0]);
        Some(match op {
            Op::Zext | Op::Sext => self.extend(inst, op == Op::Sext),
            Op::Trunc if self.bits(args[0]) < 64 => source,
            Op::Trunc => self.half(source, 0),
            Op::High => self.half(source, 1),
            Op::Pack => {
                let halves = [source, self.operand(args[1])];
                if self.is_divergent(inst) {
                    self.compute(
                        inst,
                        Xe::new(Kind::Pack, Type::Q),
                        &halves.map(|half| Source::new(half, Type::D)),
                    )
                } else {
                    self.uniform_pair(halves)
                }
            }
            _ => return self.convert(inst),
        })
    }

    pub(super) fn uniform_pair(&mut self, halves: [Operand; 2]) -> Operand {
        // A shared constant could not lie beside each of its partners.
        let halves = halves.map(|half| if half.is_empty() { self.copy(File::Uniform, half) } else { half });
        self.vector(&halves).aligned(2)
    }

    fn half(&mut self, qword: Operand, at: u8) -> Operand {
        if qword.file() != Some(File::Wide) {
            return self.dword_of(qword, at.into());
        }
        self.derive(Xe::new(Kind::Extract(4 * at), Type::D), &[Source::new(qword, Type::D)]).operand
    }

    fn extend(&mut self, inst: Value, signed: bool) -> Operand {
        let narrow = self.function.args(inst)[0];
        let bits = self.bits(narrow);
        let dword = Type::integer(4, signed);
        let source = if bits == 1 {
            let (flag, result) = (
                self.flag(narrow),
                self.add(if self.is_divergent(inst) { File::Lane } else { File::Uniform }, 1),
            );
            let set = Source::int(if signed { -1 } else { 1 }).operand;
            Source::new(self.sel(result, flag, [set, Operand::immediate(0)]), dword)
        } else if bits < 32 {
            let field =
                self.function.operands_of(narrow, Op::Trunc).and_then(|[whole]| self.byte_field(whole, bits));
            let (whole, byte) = field.unwrap_or((narrow, 0));
            let source =
                Source::new(self.in_register(self.operand(whole), 1), Type::integer(bits / 8, signed));
            self.derive(Xe::new(Kind::Extract(byte), dword), &[source])
        } else {
            self.typed(narrow, dword)
        };
        if self.bits(inst) < 64 {
            return source.operand;
        }
        let source = self.spaced_again(inst, narrow, dword).unwrap_or_else(|| self.beside_qwords(source));
        self.other_forms.insert(inst, source);
        self.compute(inst, Xe::alu(Opcode::Mov, Type::Q), &[source])
    }

    /// A scaled or shifted index that only `user` widens, written eight bytes apart in the first place.
    fn spaced_again(&mut self, user: Value, index: Value, ty: Type) -> Option<Source> {
        let opcode = match self.function.op(index)? {
            Op::Shl => Opcode::Shl,
            Op::Iadd if self.function.args(index)[1].is_constant() => Opcode::Add,
            _ => return None,
        };
        let operands: [Value; 2] = self.function.args(index).try_into().ok()?;
        // The sum may have taken a product or another sum in, which then costs it nothing.
        let is_alone = opcode == Opcode::Shl || !self.can_absorb(index, operands[0]);
        (self.bits(index) == 32 && self.is_divergent(index) && self.can_absorb(user, index) && is_alone).then(
            || {
                let (spaced, sources) =
                    (self.add(File::Wide, 1), operands.map(|operand| self.typed(operand, Type::D)));
                Source::new(self.emit(Xe::alu(opcode, Type::D), &[spaced], &sources, &[]), ty)
            },
        )
    }

    fn convert(&mut self, inst: Value) -> Option<Operand> {
        let Attr::Conversion(conversion) = self.function.attr(inst) else { return None };
        let (from, to) = conversion_types(conversion)?;
        let value = self.function.args(inst)[0];
        let mut source = if from.is_float() { self.float_source(value) } else { self.typed(value, from) };
        let mov = Xe::alu(Opcode::Mov, to).with_saturate(conversion.saturate);
        if from.bytes() < 8 && to.bytes() == 8 {
            let moved = self.beside_qwords(Source::new(source.operand.bare(), Type::UD));
            source.operand.shape = moved.operand.shape;
        } else if from.bytes() == 8 && to.bytes() < 8 {
            // The result is written with the spacing of the source.
            let spaced =
                if self.is_divergent(inst) { self.add(File::Wide, 1) } else { self.add(File::Uniform, 2) };
            self.emit(mov, &[spaced], &[source], &[]);
            return Some(self.half(spaced, 0));
        }
        Some(self.compute(inst, mov, &[source]))
    }
}
