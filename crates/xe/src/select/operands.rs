//! Brings IR values into the files and positions that the hardware accepts.

use treepie_codegen::{File, Inst, Operand};
use treepie_ir::{self as ir, sign_extend};
use treepie_xe_isa::{Condition, Opcode, Type};

use super::{Made, Selector};
use crate::Xe;
use crate::op::{GRF_DWORDS, Kind};

/// How many constants and other values of the preamble may stay in registers for the whole kernel.
const PREAMBLE_BUDGET: usize = 192;

/// An operand, and the type that it is read as.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub operand: Operand,
    pub ty: Type,
}

impl Source {
    pub fn new(operand: Operand, ty: Type) -> Self {
        Self { operand, ty }
    }

    pub fn int(value: i32) -> Self {
        Self::new(Operand::immediate((value as u32).into()), Type::D)
    }

    pub fn is_immediate(self) -> bool {
        self.operand.as_immediate().is_some()
    }

    /// The number that an integer immediate stands for.
    pub fn number(self) -> Option<i64> {
        let bits = self.operand.as_immediate().filter(|_| !self.ty.is_float())?;
        Some(if self.ty.is_signed() { sign_extend(bits, 8 * self.ty.bytes()) } else { bits as i64 })
    }

    /// Minus an integer.
    pub fn negated(self) -> Self {
        let operand = match self.operand.as_immediate() {
            Some(bits) => Operand::immediate(bits.wrapping_neg() & self.ty.immediate_mask()),
            None => self.operand.negated(),
        };
        Self { operand, ..self }
    }

    /// The same immediate in a type of at most `bytes`, if there is one that holds it.
    pub fn narrowed(self, bytes: u32) -> Option<Self> {
        if self.ty.bytes() <= bytes {
            return Some(self);
        }
        let number = self.number()?;
        let holds = |ty: &Type| {
            Self::new(Operand::immediate(number as u64 & ty.immediate_mask()), *ty).number() == Some(number)
        };
        let ty = [self.ty.is_signed(), false]
            .map(|signed| Type::integer(bytes, signed))
            .into_iter()
            .find(holds)?;
        Some(Self::new(Operand::immediate(number as u64 & ty.immediate_mask()), ty))
    }
}

impl Selector<'_> {
    /// An undefined value is zero.
    pub(super) fn operand(&self, value: ir::Value) -> Operand {
        if value.is_constant() {
            Operand::immediate(self.function.constant(value).unwrap_or(0))
        } else {
            self.results[value.index()]
        }
    }

    pub(super) fn typed(&self, value: ir::Value, ty: Type) -> Source {
        Source::new(self.operand(value), ty)
    }

    /// A 32-bit component of a vector, or a scalar.
    pub(super) fn component(&self, vector: ir::Value, at: usize) -> Operand {
        match self.function.op(vector) {
            Some(ir::Op::Vec) => self.operand(self.function.args(vector)[at]),
            Some(_) if self.function.ty(vector).is_vector() => self.part(self.operand(vector), at),
            _ => self.operand(vector),
        }
    }

    pub(super) fn copy(&mut self, file: File, source: Operand) -> Operand {
        let result = self.add(file, 1);
        self.program.push(Inst::copy(result, source, self.location));
        result
    }

    /// An operand as it is, or for an immediate, `dwords` uniform registers that hold it.
    pub(super) fn in_register(&mut self, operand: Operand, dwords: u8) -> Operand {
        let Some(bits) = operand.as_immediate() else { return operand };
        let make = |this: &mut Self| {
            if dwords == 1 {
                return this.copy(File::Uniform, operand);
            }
            let pair = this.add(File::Uniform, 2);
            this.push(Xe::alu(Opcode::Mov, Type::Q), &[pair], &[operand]);
            pair
        };
        let what = Made::Constant(bits, dwords);
        if self.kernel_cache.contains_key(&what) || self.in_loop && self.kernel_cache.len() < PREAMBLE_BUDGET
        {
            self.in_preamble(what, make)
        } else {
            self.in_block(what, make)
        }
    }

    /// A new per-lane copy of a uniform value or an immediate.
    pub(super) fn broadcast(&mut self, source: Operand, file: File) -> Operand {
        if source.len() < 2 {
            return self.copy(file, source);
        }
        let result = self.add(file, 1);
        self.push(Xe::alu(Opcode::Mov, Type::Q), &[result], &[source]);
        result
    }

    /// An operand in a per-lane file.
    pub(super) fn per_lane(&mut self, source: Operand, file: File) -> Operand {
        if source.file() == Some(file) {
            return source;
        }
        self.in_block(Made::Broadcast(source.shape, file), |this| this.broadcast(source, file))
    }

    /// An integer of at most 32 bits, as a dword that an instruction on qwords can read. Such an instruction needs
    /// all its per-lane operands eight bytes apart.
    pub(super) fn beside_qwords(&mut self, source: Source) -> Source {
        let file = if source.operand.file() == Some(File::Lane) { File::Wide } else { File::Uniform };
        if file == File::Uniform && (source.ty.bytes() == 4 || source.is_immediate()) {
            return source;
        }
        let (result, ty) = (self.add(file, 1), Type::integer(4, source.ty.is_signed()));
        self.emit(Xe::alu(Opcode::Mov, ty), &[result], &[source], &[]);
        Source::new(result, ty)
    }

    /// Emits an operation for an IR instruction, and gives the result.
    pub(super) fn compute(&mut self, inst: ir::Value, op: Xe, sources: &[Source]) -> Operand {
        let result = self.new_result(inst);
        self.emit(op, &[result], sources, &[])
    }

    /// Emits an operation with one new result, which is per-lane if a source is.
    pub(super) fn derive(&mut self, op: Xe, sources: &[Source]) -> Source {
        let per_lane =
            sources.iter().any(|source| matches!(source.operand.file(), Some(File::Lane | File::Wide)));
        let result = match (per_lane, op.types[0].bytes()) {
            (true, 8) => self.add(File::Wide, 1),
            (true, _) => self.add(File::Lane, 1),
            (false, bytes) => self.add(File::Uniform, bytes.div_ceil(4) as usize),
        };
        Source::new(self.emit(op, &[result], sources, &[]), op.types[0])
    }

    /// Emits a typed operation with its immediates where the encoding has room, and gives its first result.
    /// `predicate` is empty, or a flag and maybe what disabled lanes get.
    pub(super) fn emit(
        &mut self,
        mut op: Xe,
        results: &[Operand],
        sources: &[Source],
        predicate: &[Operand],
    ) -> Operand {
        let count = sources.len();
        let mut operands = [Operand::NULL; 5];
        predicate.iter().enumerate().for_each(|(at, &operand)| operands[count + at] = operand);
        op.predicated = !predicate.is_empty();
        let is_swapped = matches!(sources, [a, b] if a.is_immediate() || a.ty.bytes() < 8 && b.ty.bytes() == 8 && !b.is_immediate())
            && swap_sources(&mut op, &mut operands[count..]);
        for at in 0..count {
            let source = sources[at ^ usize::from(is_swapped)];
            (op.types[at + 1], operands[at]) = (source.ty, source.operand);
            if !source.is_immediate() {
                continue;
            }
            let room = match (op.kind, count, at) {
                (Kind::Math(_), ..) | (Kind::Shuffle, _, 0) => 0,
                (Kind::Pack, ..) | (_, 1, _) => 8,
                (_, 2, 1) => 4,
                (_, 3, 0) => 2,
                (_, 3, 2) if operands[0].as_immediate().is_none() => 2,
                _ => 0,
            };
            // There are no byte immediates.
            let fitted = |source: Source| {
                let short = source.narrowed(2).filter(|_| count == 2 && matches!(op.kind, Kind::Alu(_)));
                short.or(source.narrowed(room))
            };
            let inline = (room > 0 && source.ty.bytes() > 1).then(|| fitted(source));
            let source = inline.flatten().unwrap_or_else(|| {
                Source::new(self.in_register(source.operand, source.ty.bytes().div_ceil(4) as u8), source.ty)
            });
            (op.types[at + 1], operands[at]) = (source.ty, source.operand);
        }
        let operands = &operands[..count + predicate.len()];
        // The accumulator lines up with the destination, and Intel's compiler uses it only from its start.
        if matches!(op.kind, Kind::MulLow | Kind::MulHigh) && results[0].file() == Some(File::Uniform) {
            self.push(op, &[results[0].aligned(GRF_DWORDS as u8)], operands);
        } else {
            self.push(op, results, operands);
        }
        results[0]
    }
}

/// Changes a two-source operation so that it gives the same with its sources exchanged, if that can be done.
fn swap_sources(op: &mut Xe, predicate: &mut [Operand]) -> bool {
    match op.kind {
        Kind::Alu(Opcode::Sel) if op.predicated => predicate[0] = predicate[0].negated(),
        Kind::Alu(Opcode::Cmp) => {
            op.condition = op.condition.map(|condition| match condition {
                Condition::Lt => Condition::Gt,
                Condition::Gt => Condition::Lt,
                Condition::Le => Condition::Ge,
                Condition::Ge => Condition::Le,
                symmetric => symmetric,
            });
        }
        Kind::Alu(Opcode::Add | Opcode::Sel | Opcode::And | Opcode::Or | Opcode::Xor) => {}
        // An integer `mul` has its word second.
        Kind::Alu(Opcode::Mul) => return op.types[0].is_float(),
        _ => return matches!(op.kind, Kind::MulLow | Kind::MulHigh),
    }
    true
}
