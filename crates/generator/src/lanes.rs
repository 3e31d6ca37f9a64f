//! What work-items do together: subgroup operations, barriers and matrix products.

use treepie_ir::{Access, Attr, Fence, Format, MatrixTile, MemoryScope, Number, Op, Order, Space, SpaceSet};
use treepie_ir::{SystemValue, Type, Value};

use crate::MAIL;
use crate::buffer::{ITEM_BYTES, MAILBOX};
use crate::function::{Generator, advance};
use crate::values::INTEGERS;

impl Generator<'_> {
    pub fn subgroup(&mut self) {
        use Op::*;
        let op =
            self.pick(&[Ballot, ReadFirst, Shuffle, Shuffle, Reduce, InclusiveScan, ExclusiveScan, System]);
        let ty = if op == Ballot { Type::BOOL } else { self.any_type() };
        let value = self.value(ty);
        let made = match op {
            Ballot => self.b.plain(op, Type::B64, Attr::None, &[value]),
            ReadFirst => self.b.plain(op, ty, Attr::None, &[value]),
            Shuffle => {
                let lane = self.active_lane();
                self.b.plain(op, ty, Attr::None, &[value, lane])
            }
            System => {
                let fact = self.pick(&SystemValue::ALL[..=SystemValue::SubgroupSize as usize]);
                self.b.system(fact, self.rng.u32(..fact.dimensions()))
            }
            _ => self.reduction(op, value),
        };
        self.keep(made);
    }

    fn reduction(&mut self, op: Op, value: Value) -> Value {
        use Op::*;
        let (ty, cluster) =
            (self.b.ty(value), if op == Reduce { self.pick(&[0, 0, 0, 2, 4, 8, 16]) } else { 0 });
        let combiners = [And, Or, Xor, Iadd, Imul, Imin, Umin, Imax, Umax, Fadd, Fmin, Fmax];
        let combine = self.pick(match ty.bits() {
            1 => &combiners[..3],
            8 => &combiners[..9],
            _ => &combiners,
        });
        let attr = Attr::Reduction { op: combine, cluster };
        if !combine.is_float() {
            return self.b.plain(op, ty, attr, &[value]);
        }
        let small = self.small_float(ty);
        let combined = self.b.plain(op, ty, attr, &[small]);
        // An exclusive scan starts from an infinity.
        let (least, most) = (self.b.float(ty, -999.0), self.b.float(ty, 999.0));
        let raised = self.b.fmax(combined, least);
        let finite = self.b.fmin(raised, most);
        self.whole(finite)
    }

    /// A lane that is sure to be active.
    fn active_lane(&mut self) -> Value {
        let lane = self.b.system(SystemValue::Lane, 0);
        let last = |this: &mut Self, cluster| {
            this.b.plain(Op::Reduce, Type::B32, Attr::Reduction { op: Op::Umax, cluster }, &[lane])
        };
        if !self.is_together() {
            let cluster = self.pick(&[0, 4]);
            return last(self, cluster);
        }
        let wanted = match self.rng.u32(..3) {
            0 => self.b.alu_imm(Op::Xor, lane, 1 << self.rng.u32(..6)),
            1 => self.b.alu_imm(Op::Iadd, lane, self.rng.u64(1..5)),
            _ => {
                let any = self.value(Type::B32);
                self.b.alu_imm(Op::And, any, 31)
            }
        };
        // Where every subgroup is full, the bare pattern is left for selection to find.
        if self.recipe.group_items().is_multiple_of(64) {
            let size = self.b.system(SystemValue::SubgroupSize, 0);
            return self.b.urem(wanted, size);
        }
        let last = last(self, 0);
        self.b.umin(wanted, last)
    }

    /// Passes a value to another work-item of the group, through shared or global memory.
    pub fn exchange(&mut self) {
        let Some(item) = self.item.filter(|_| self.is_together()) else { return };
        let (space, spaces) =
            self.pick(&[(Space::Shared, SpaceSet::SHARED), (Space::Global, SpaceSet::GLOBAL)]);
        let (ty, distance) = (self.pick(&INTEGERS), self.value(Type::B32));
        let further = self.b.iadd(item.id, distance);
        let other = self.b.alu_imm(Op::Urem, further, self.recipe.group_items().into());
        let [own, other] = [item.id, other].map(|id| {
            let start = if space == Space::Global {
                let part = advance(&mut self.b, item.group_part, id, ITEM_BYTES);
                self.b.alu_imm(Op::Iadd, part, MAILBOX.into())
            } else {
                let (mail, offset) = (self.b.global_address(MAIL, space), self.b.alu_imm(Op::Imul, id, 8));
                self.b.iadd(mail, offset)
            };
            self.b.address(start)
        });
        let barrier =
            Attr::Fence(Fence { spaces, order: Order::AcquireRelease, scope: MemoryScope::Workgroup });
        let (value, access) = (self.value(ty), Access::new(space, 8));
        self.b.store(own, value, access);
        self.b.plain(Op::Barrier, Type::VOID, barrier, &[]);
        let received = self.b.load(ty, other, access);
        self.b.plain(Op::Barrier, Type::VOID, barrier, &[]);
        self.keep(received);
    }

    /// In the full subgroups. It draws the same numbers whether or not the machine has such products.
    pub fn matrix_product(&mut self) {
        let Some(item) = self.item.filter(|_| self.is_together()) else { return };
        self.has_matrices = true;
        let bytes = [Number::Signed(8), Number::Unsigned(8)];
        let (left, right) = match self.pick(&[None, None, Some(Format::F16), Some(Format::BF16)]) {
            Some(format) => (Number::Float(format), Number::Float(format)),
            None => (self.pick(&bytes), self.pick(&bytes)),
        };
        let words = [(); 3].map(|()| self.variable(Type::B32));
        let Some(lanes) = self.recipe.matrix_lanes.filter(|lanes| MatrixTile::LANES.contains(lanes)) else {
            return self.keep(words[0]);
        };
        let is_full = self.b.alu_imm(Op::Ult, item.id, (self.recipe.group_items() / lanes * lanes).into());
        let product = |b: &mut treepie_ir::Builder| {
            let operands = [0, 1, 2].map(|side| {
                let parts = Vec::from_iter((0..MatrixTile::DWORDS[side] / lanes).map(|at| {
                    let word = b.alu_imm(Op::Rotl, words[side], (5 * at).into());
                    // Floats of few bits near 1, whose sums are exact in any order.
                    let (kept, set) = match (left.format(), side) {
                        (None, _) => return word,
                        (_, 2) => (0x8060_0000, 0x3f80_0000),
                        (Some(Format::F16), _) => (0x8300_8300, 0x3c00_3c00),
                        _ => (0x8060_8060, 0x3f80_3f80),
                    };
                    let few = b.alu_imm(Op::And, word, kept);
                    b.alu_imm(Op::Or, few, set)
                }));
                b.vec(&parts)
            });
            let made = b.plain(Op::MatrixMulAdd, b.ty(operands[2]), Attr::Factors(left, right), &operands);
            [b.components(made).into_iter().fold(b.u32(0), |sum, mut part| {
                if left.format().is_some() {
                    part = b.convert(
                        treepie_ir::Conversion::new(Number::Float(Format::F32), Number::Signed(32)),
                        part,
                    );
                }
                let turned = b.alu_imm(Op::Rotl, sum, 3);
                b.iadd(turned, part)
            })]
        };
        let [sum] = self.b.if_else(is_full, product, |_| [words[0]]);
        self.keep(sum);
    }
}
