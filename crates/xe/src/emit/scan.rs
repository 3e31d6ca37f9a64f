//! Reductions and scans, in uniform registers where the inactive lanes hold the identity.
//!
//! Float arithmetic needs its operands at one offset in their registers, so each step first moves the other lanes
//! into place with an integer move.

use treepie_codegen::{File, Operand};
use treepie_ir::Op;
use treepie_xe_isa::{Condition, Dst, GRF_BYTES, Opcode, Region, Src, Type};

use super::macros::unmasked;
use super::{Emitter, Group, groups, read_back, scalar};
use crate::op::{GRF_DWORDS, Reach, Scan};

fn dwords(byte: u32, group: Group) -> Dst {
    Dst::grf(0, byte + 4 * group.first, Type::D)
}

impl Emitter<'_> {
    pub(super) fn scan(
        &mut self,
        Scan { op, reach }: Scan,
        result: &Operand,
        work: &Operand,
        value: &Operand,
    ) {
        let lanes = self.partition.lanes;
        let (all, active) = (unmasked(lanes), Group { no_mask: false, ..unmasked(lanes) });
        let identity = Src::immediate(op.identity(32).expect("a scan's opcode has an identity"), Type::D);
        let mut values = self.byte(work);
        if reach != Reach::All {
            self.push(unmasked(GRF_DWORDS).alu(Opcode::Mov, dwords(values, all), &[identity]));
            values += GRF_BYTES;
        }
        self.push(all.alu(Opcode::Mov, dwords(values, all), &[identity]));
        self.push(active.alu(Opcode::Mov, dwords(values, all), &[self.src(value, Type::D, active)]));

        let span = match reach {
            Reach::All => {
                self.fold_in_halves(op, values);
                let group = if result.file() == Some(File::Lane) { active } else { Group::SCALAR };
                return self.push(group.alu(
                    Opcode::Mov,
                    self.dst(result, Type::D, group),
                    &[scalar(values, Type::D)],
                ));
            }
            Reach::Cluster(size) => size.into(),
            Reach::Inclusive | Reach::Exclusive => lanes,
        };
        // After each step, a lane has twice as many of the lanes up to itself.
        let moved = values + 4 * lanes;
        for distance in (0..span.ilog2()).map(|step| 1 << step) {
            for group in groups(lanes, GRF_DWORDS, true) {
                let earlier = read_back(dwords(values - 4 * distance, group), group);
                self.push(group.alu(Opcode::Mov, dwords(moved, group), &[earlier]));
            }
            self.combine(op, values, moved, lanes);
        }
        for group in groups(lanes, GRF_DWORDS, false) {
            let source = match reach {
                Reach::Cluster(size) => {
                    read_back(dwords(values + 4 * (span - 1), group), group).with_region(match size {
                        1 => Region::PACKED,
                        16 => Region::SCALAR,
                        _ => Region::new(size, size, 0),
                    })
                }
                _ => read_back(dwords(values - if reach == Reach::Exclusive { 4 } else { 0 }, group), group),
            };
            self.push(group.alu(Opcode::Mov, self.dst(result, Type::D, group), &[source]));
        }
    }

    /// Combines all lanes into the first.
    fn fold_in_halves(&mut self, op: Op, values: u32) {
        let second_register = values + GRF_BYTES;
        for half in (0..self.partition.lanes.ilog2()).rev().map(|step| unmasked(1 << step)) {
            if half.width < GRF_DWORDS {
                let upper = read_back(dwords(values + 4 * half.width, half), half);
                self.push(half.alu(Opcode::Mov, dwords(second_register, half), &[upper]));
            }
            self.combine(op, values, second_register, half.width);
        }
    }

    /// Combines the dwords at byte `other` into those at byte `into`.
    fn combine(&mut self, op: Op, into: u32, other: u32, count: u32) {
        let ty = match op {
            Op::Umin | Op::Umax => Type::UD,
            _ if op.is_float() => Type::F,
            _ => Type::D,
        };
        let (opcode, condition) = match op {
            Op::Imul => (Opcode::Macl, None),
            Op::Fmul => (Opcode::Mul, None),
            Op::Imin | Op::Umin | Op::Fmin => (Opcode::Sel, Some(Condition::Lt)),
            Op::Imax | Op::Umax | Op::Fmax => (Opcode::Sel, Some(Condition::Ge)),
            Op::And => (Opcode::And, None),
            Op::Or => (Opcode::Or, None),
            Op::Xor => (Opcode::Xor, None),
            _ => (Opcode::Add, None),
        };
        for group in groups(count, if op == Op::Imul { count.min(GRF_DWORDS) } else { count }, true) {
            let [dst, other] = [into, other].map(|byte| Dst { ty, ..dwords(byte, group) });
            let sources = [dst, other].map(|operand| read_back(operand, group));
            if op == Op::Imul {
                self.multiply(opcode, dst, sources, group);
            } else {
                self.push(treepie_xe_isa::Inst { condition, ..group.alu(opcode, dst, &sources) });
            }
        }
    }
}
