//! What is known of each integer: its least and greatest value, read as unsigned, and the bits that it may have set.

use treepie_ir::{Attr, Flags, Op, SystemValue, Value, mask};

use super::unit::Unit;

/// The most work-items in a group on any target, and the most lanes in a subgroup.
const MAX_LOCAL_SIZE: u32 = 1024;
const MAX_SUBGROUP_SIZE: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: u64,
    pub max: u64,
    /// The bits that may be set.
    pub ones: u64,
}

impl Range {
    fn between(min: u64, max: u64) -> Self {
        Self { min, max, ones: if min == max { max } else { u64::MAX >> max.leading_zeros() } }
    }

    fn any(bits: u32) -> Self {
        Self::between(0, mask(bits))
    }

    fn within(self, ones: u64) -> Self {
        let ones = self.ones & ones;
        Self { min: self.min.min(ones), max: self.max.min(ones), ones }
    }

    /// The same, but with at least this many low bits zero.
    fn aligned(self, zeros: u32) -> Self {
        self.within(u64::MAX.unbounded_shl(zeros))
    }

    fn or(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ones: self.ones | other.ones }
    }

    fn zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    /// Whether every value is an unsigned integer of this many bits.
    pub fn fits(self, bits: u32) -> bool {
        self.max.unbounded_shr(bits) == 0
    }

    /// The value, if there is only one.
    pub fn only(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }
}

/// What bounds the system values.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub local: Option<[u32; 3]>,
    pub subgroup: Option<u32>,
}

pub struct Ranges<'a> {
    unit: &'a Unit,
    ranges: Vec<Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(unit: &'a Unit, sizes: Sizes) -> Self {
        let mut this = Self { unit, ranges: vec![Range::any(64); unit.inst_count()] };
        for inst in unit.live_insts().filter(|&inst| unit[inst].ty.components() == 1) {
            let bits = unit[inst].ty.bits();
            let range = match (unit[inst].op, unit.attr(inst)) {
                (Op::System, Attr::System(value, dimension)) => system(value, dimension as usize, sizes),
                (Op::Phi, _) if unit[unit.marker_of(inst)].op == Op::Loop => this.counter(inst),
                (Op::Phi, _) => unit.sources(inst).map(|source| this.of(source)).reduce(Range::or),
                (Op::ReadFirst, _) => Some(this.operand(inst, 0)),
                (op, _) if op.is_alu() && !op.is_float() => this.derive(inst),
                _ => None,
            };
            this.ranges[inst.index()] = range.unwrap_or(Range::any(bits));
        }
        this
    }

    #[inline]
    pub fn of(&self, value: Value) -> Range {
        match self.unit.constant(value) {
            Some(bits) => Range::between(bits, bits),
            None if value.is_constant() => Range::any(self.unit.ty(value).bits()),
            None => self.ranges[value.index()],
        }
    }

    #[inline]
    pub fn operand(&self, inst: Value, at: usize) -> Range {
        self.of(self.unit.operand(inst, at))
    }

    /// The least and the greatest result that an instruction would have if it could not wrap.
    pub fn unwrapped(&self, inst: Value) -> Option<[u128; 2]> {
        let bounds = |at| [self.operand(inst, at).min, self.operand(inst, at).max].map(u128::from);
        let op =
            Some(self.unit[inst].op).filter(|op| matches!(op, Op::Iadd | Op::Isub | Op::Imul | Op::Shl))?;
        let (x, y) = (bounds(0), bounds(1));
        Some(match op {
            Op::Iadd => [x[0] + y[0], x[1] + y[1]],
            Op::Isub => [x[0].checked_sub(y[1])?, x[1] - y[0]],
            Op::Imul => [x[0] * y[0], x[1] * y[1]],
            _ => (y[1] < self.unit[inst].ty.bits().into()).then(|| [x[0] << y[0], x[1] << y[1]])?,
        })
    }

    fn derive(&self, inst: Value) -> Option<Range> {
        let (op, bits) = (self.unit[inst].op, self.unit[inst].ty.bits());
        let (x, y) = (self.operand(inst, 0), self.operand(inst, self.unit.args(inst).len().min(2) - 1));
        let x_bits = self.unit.ty(self.unit.args(inst)[0]).bits();
        let natural = x.fits(x_bits - 1) && y.fits(x_bits - 1);
        let decided = |yes: bool, no: bool| (yes || no).then_some(Range::between(yes.into(), yes.into()));
        let apart = x.max < y.min || y.max < x.min || y.only().is_some_and(|y| y & !x.ones != 0);
        Some(match op {
            Op::Iadd if x.ones & y.ones == 0 => self.wrapping(inst, natural).within(x.ones | y.ones),
            Op::Iadd | Op::Isub => self.wrapping(inst, natural).aligned(x.zeros().min(y.zeros())),
            Op::Imul => self.wrapping(inst, natural).aligned(x.zeros() + y.zeros()),
            Op::Shl => {
                let ones = y
                    .only()
                    .map_or(u64::MAX << x.zeros().min(63), |amount| x.ones << (amount % u64::from(bits)));
                self.wrapping(inst, natural).within(ones)
            }
            Op::Ushr | Op::Ishr if op == Op::Ushr || x.fits(bits - 1) => match y.only() {
                Some(amount) if amount < bits.into() => {
                    Range { min: x.min >> amount, max: x.max >> amount, ones: x.ones >> amount }
                }
                _ => Range::between(0, x.max),
            },
            Op::Udiv | Op::Idiv if y.min > 0 && (op == Op::Udiv || natural) => {
                Range::between(x.min / y.max, x.max / y.min)
            }
            Op::Urem | Op::Irem if y.min > 0 && (op == Op::Urem || natural) => {
                Range::between(0, x.max.min(y.max - 1))
            }
            Op::Umin | Op::Imin if op == Op::Umin || natural => {
                Range::between(x.min.min(y.min), x.max.min(y.max))
            }
            Op::Umax | Op::Imax if op == Op::Umax || natural => {
                Range::between(x.min.max(y.min), x.max.max(y.max))
            }
            Op::Imax if y.fits(bits - 1) => Range::between(y.min, mask(bits - 1)),
            Op::And => Range::between(0, x.max.min(y.max)).within(x.ones & y.ones),
            Op::Or => Range::between(x.min.max(y.min), mask(bits)).within(x.ones | y.ones),
            Op::Xor => Range::any(bits).within(x.ones | y.ones),
            Op::Select => y.or(self.operand(inst, 2)),
            Op::Zext => x,
            Op::Sext | Op::Trunc if x.fits(bits.min(x_bits - 1)) => x,
            Op::Sext | Op::Trunc => Range::any(bits).aligned(x.zeros()),
            Op::High => Range::between(x.min >> 32, x.max >> 32),
            Op::Popcount | Op::Clz | Op::Ctz => Range::between(0, x_bits.into()),
            Op::Ult | Op::Ilt if op == Op::Ult || natural => decided(x.max < y.min, x.min >= y.max)?,
            Op::Uge | Op::Ige if op == Op::Uge || natural => decided(x.min >= y.max, x.max < y.min)?,
            Op::Ieq => decided(false, apart)?,
            Op::Ine => decided(apart, false)?,
            _ => return None,
        })
    }

    /// The range of a sum, difference, product or left shift. `natural` says that no operand is negative.
    fn wrapping(&self, inst: Value, natural: bool) -> Range {
        let (bits, flags) = (self.unit[inst].ty.bits(), self.unit[inst].flags);
        let limit = u128::from(mask(bits - u32::from(natural && flags.contains(Flags::NO_SIGNED_WRAP))));
        let promises = limit < mask(bits).into() || flags.contains(Flags::NO_UNSIGNED_WRAP);
        match self.unwrapped(inst) {
            Some([min, max]) if max <= limit || promises && min < limit => {
                Range::between(min as u64, max.min(limit) as u64)
            }
            _ => Range::any(bits),
        }
    }

    /// The range of a loop's phi that rises by a step which the loop does not change.
    fn counter(&self, phi: Value) -> Option<Range> {
        let (unit, scope, bits) = (self.unit, self.unit.marker_of(phi), self.unit[phi].ty.bits());
        let mut sources = unit.sources(phi);
        let (initial, next) = (self.of(sources.next()?), sources.next()?);
        let is_fixed = |value: Value| value.is_constant() || value < scope;
        let step = match unit.operands_of(next, Op::Iadd)? {
            [x, step] | [step, x] if x == phi && is_fixed(step) => self.of(step),
            _ => return None,
        };
        let (natural, flags) = (initial.fits(bits - 1) && step.fits(bits - 1), unit[next].flags);
        // An exit that every trip passes bounds the value that the trip goes on with.
        let bound = |exit: Value| {
            let goes_on_if = unit.exit_test(exit)?;
            let condition = unit.operand(exit, 0);
            let op = unit.op(condition).filter(|op| matches!(op, Op::Ult | Op::Uge | Op::Ilt | Op::Ige))?;
            let is_strict = matches!(op, Op::Ult | Op::Ilt) == goes_on_if;
            let [less, more] = if is_strict { [0, 1] } else { [1, 0] }.map(|at| unit.operand(condition, at));
            let ceiling = mask(bits - u32::from(matches!(op, Op::Ilt | Op::Ige)));
            let limit = if is_fixed(more) { self.of(more).max.min(ceiling) } else { ceiling };
            let last = limit.checked_sub(is_strict.into())?.checked_add(step.max)?.max(initial.max);
            (less == phi && last <= ceiling).then_some(last)
        };
        let promised = match flags {
            _ if natural && flags.contains(Flags::NO_SIGNED_WRAP) => Some(mask(bits - 1)),
            _ => flags.contains(Flags::NO_UNSIGNED_WRAP).then_some(mask(bits)),
        };
        let max = unit.arm(scope).take(MAX_TEST_DISTANCE).filter_map(bound).chain(promised).min();
        let range = max.map_or(Range::any(bits), |max| Range::between(initial.min, max));
        Some(range.aligned(initial.zeros().min(step.zeros())))
    }
}

/// How far into a loop its test is looked for.
const MAX_TEST_DISTANCE: usize = 400;

fn system(value: SystemValue, dimension: usize, sizes: Sizes) -> Option<Range> {
    let local_size = sizes.local.map_or(MAX_LOCAL_SIZE, |size| size[dimension].max(1));
    let subgroup_size = sizes.subgroup.unwrap_or(MAX_SUBGROUP_SIZE).max(1);
    let [min, max] = match value {
        SystemValue::LocalId => [0, local_size - 1],
        SystemValue::LocalSize | SystemValue::EnqueuedLocalSize => [1, local_size],
        SystemValue::Lane => [0, subgroup_size - 1],
        SystemValue::SubgroupSize => [1, subgroup_size],
        SystemValue::SubgroupId => {
            let items =
                sizes.local.map_or(MAX_LOCAL_SIZE, |size| size.into_iter().fold(1, u32::saturating_mul));
            [0, items.saturating_sub(1) / sizes.subgroup.unwrap_or(1).max(1)]
        }
        _ => return None,
    };
    Some(Range::between(min.into(), max.into()))
}
