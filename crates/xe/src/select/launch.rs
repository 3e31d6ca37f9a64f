//! What the launch provides: arguments, system values and the addresses of globals.

use treepie_codegen::{Constraint, File, Inst, Op, Operand, Reg};
use treepie_ir::{Attr, Location, SystemValue, Value};
use treepie_xe_isa::zebin::PayloadKind;
use treepie_xe_isa::{Opcode, Type};

use super::{Made, Selector, Source};
use crate::Xe;
use crate::op::{GRF_DWORDS, Kind};
use crate::payload::{segment_kind, system_kind};

/// Bytes of the thread's header.
const GROUP_ID_BYTES: [u8; 3] = [4, 24, 28];
pub const THREAD_NUMBER_BYTE: u8 = 8;

impl Selector<'_> {
    pub(super) fn launch_value(&mut self, inst: Value) -> Option<Operand> {
        let bytes = self.function[inst].ty.bytes();
        Some(match self.function.attr(inst) {
            Attr::Argument { index, offset } => {
                self.payload(&PayloadKind::Parameter { index, source_offset: 0 }, offset, bytes)
            }
            Attr::Global(global) => {
                let base = self.payload(&segment_kind(self.module[global].space), 0, bytes);
                match self.segments.offset(global) {
                    0 => base,
                    offset => {
                        let offset = Source::new(Operand::immediate(offset.into()), Type::UD);
                        self.compute(
                            inst,
                            Xe::alu(Opcode::Add, Type::Q),
                            &[Source::new(base, Type::Q), offset],
                        )
                    }
                }
            }
            Attr::System(SystemValue::LocalId, dimension) => {
                let words = self.preload(dimension * GRF_DWORDS, GRF_DWORDS as usize);
                self.unpack(words)
            }
            Attr::System(SystemValue::Lane, _) => self.lane(),
            Attr::System(SystemValue::GroupId, dimension) => {
                self.header(GROUP_ID_BYTES[dimension as usize], Type::D)
            }
            Attr::System(SystemValue::SubgroupId, _) => self.header(THREAD_NUMBER_BYTE, Type::UB),
            Attr::System(SystemValue::SubgroupSize, _) => {
                self.in_register(Operand::immediate(self.needs.widths[0].into()), 1)
            }
            Attr::System(value, dimension) => self.payload(&system_kind(value)?, dimension * bytes, bytes),
            _ => return None,
        })
    }

    /// Each lane's number.
    pub(super) fn lane(&mut self) -> Operand {
        let words = self.in_preamble(Made::LaneNumbers, |this| {
            let words = this.whole_register();
            this.push(Xe::untyped(Kind::LaneNumbers), &[words], &[]);
            words
        });
        self.unpack(words)
    }

    /// New uniform values that fill a general register.
    pub(super) fn whole_register(&mut self) -> Operand {
        self.add(File::Uniform, GRF_DWORDS as usize).aligned(GRF_DWORDS as u8)
    }

    fn unpack(&mut self, words: Operand) -> Operand {
        let result = self.add(File::Lane, 1);
        let words = Source::new(words.aligned(GRF_DWORDS as u8), Type::UW);
        self.emit(Xe::new(Kind::Unpack(0), Type::D), &[result], &[words], &[])
    }

    fn header(&mut self, byte: u8, ty: Type) -> Operand {
        let result = self.add(File::Uniform, 1);
        self.emit(Xe::new(Kind::Header(byte), ty), &[result], &[], &[])
    }

    fn payload(&mut self, kind: &PayloadKind, offset: u32, bytes: u32) -> Operand {
        let mut dword = |offset| self.preload(self.payload.register(kind, offset), 1);
        match (bytes, offset % 4) {
            (8, _) => {
                let halves = [dword(offset), dword(offset + 4)];
                self.uniform_pair(halves)
            }
            (_, 0) => dword(offset),
            (_, byte) => {
                let source = Source::new(dword(offset), Type::integer(bytes, false));
                self.derive(Xe::new(Kind::Extract(byte as u8), Type::D), &[source]).operand
            }
        }
    }

    fn preload(&mut self, reg: Reg, len: usize) -> Operand {
        self.in_preamble(Made::Preload(reg), |this| {
            let values = this.add(File::Uniform, len);
            let fixed = values.constrained(Constraint::Fixed(reg as u16));
            this.preloads.push(Inst::new(Op::Preload, &[fixed], &[], Location::default()));
            values
        })
    }
}
