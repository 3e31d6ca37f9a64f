//! Reads each address as a sum of scaled terms and a constant. Addresses with the same terms form a *family*, and lie
//! a known distance apart.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_ir::{Access, Attr, Builder, Flags, Op, Space, Value, mask, sign_extend};

use super::unit::Unit;

/// How many instructions of an address are looked through. Those with a constant operand count for little, so that
/// addresses which differ in them are mostly cut off alike.
const MAX_STEPS: u32 = 16 * FULL_STEP;
const FULL_STEP: u32 = 16;

/// The most terms in a factor of a product that is multiplied out.
const MAX_FACTOR_TERMS: usize = 3;

/// A 32-bit offset in a 64-bit space may wrap on its way, but a valid one ends 64 KiB or more below 4 GiB. So two
/// valid offsets that are this close modulo 2^32 are truly that close.
const OFFSET_MARGIN_BITS: u32 = 16;

/// Constants that are further apart than this go to different families, so that no distance overflows.
const FAMILY_SPAN_BITS: u32 = 30;

/// How a value widens to the width of the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Extension {
    /// It need not: arithmetic wraps as the address does.
    None,
    Zero,
    Sign,
}

impl Extension {
    /// Whether an instruction's result, extended, is the same operation on its extended operands.
    pub fn passes(self, flags: Flags) -> bool {
        flags.contains(match self {
            Self::None => Flags::empty(),
            Self::Zero => Flags::NO_UNSIGNED_WRAP,
            Self::Sign => Flags::NO_SIGNED_WRAP,
        })
    }

    pub fn apply(self, value: u64, bits: u32) -> u64 {
        if self == Self::Zero { value } else { sign_extend(value, bits) as u64 }
    }

    pub fn build(self, b: &mut Builder, value: Value, bits: u32) -> Value {
        if self == Self::Sign { b.resize_signed(value, bits) } else { b.resize_unsigned(value, bits) }
    }

    /// The extension of the operand of a `zext` or `sext` that is extended in this way, if there is a single one.
    pub fn within(self, op: Op) -> Option<Self> {
        match op {
            Op::Zext => Some(Self::Zero),
            Op::Sext if self != Self::Zero => Some(Self::Sign),
            _ => None,
        }
    }
}

/// A value, extended to the width of the address.
pub type Factor = (Value, Extension);

/// One factor, or the product of two.
pub type Term = (Factor, Option<Factor>);

/// Each term with its scale, in order.
type Terms = SmallVec<[(Term, u64); 4]>;

struct Sum<'a> {
    unit: &'a Unit,
    bits: u32,
    terms: Terms,
    constant: u64,
    steps: u32,
}

impl<'a> Sum<'a> {
    fn of(unit: &'a Unit, values: &[Value]) -> Self {
        let bits = unit.ty(values[0]).bits();
        let mut sum = Self { unit, bits, terms: Terms::new(), constant: 0, steps: 0 };
        values.iter().for_each(|&value| sum.add(value, Extension::None, 1));
        sum.terms.iter_mut().for_each(|(_, scale)| *scale &= mask(bits));
        sum.terms.retain(|(_, scale)| *scale != 0);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, value: Value, extension: Extension, scale: u64) {
        let (unit, bits) = (self.unit, self.unit.ty(value).bits());
        let extension = if bits >= self.bits { Extension::None } else { extension };
        if let Some(constant) = unit.constant(value) {
            self.constant = self.constant.wrapping_add(extension.apply(constant, bits).wrapping_mul(scale));
            return;
        }
        let is_minor = unit.op(value).is_none_or(|op| {
            !op.is_alu() || unit.args(value).len() == 1 || unit.operand(value, 1).is_constant()
        });
        self.steps += if is_minor { 1 } else { FULL_STEP };
        if self.steps >= MAX_STEPS + if is_minor { FULL_STEP } else { 0 }
            || self.add_operands(value, extension, scale).is_none()
        {
            add_term(&mut self.terms, ((value, extension), None), scale);
        }
    }

    fn add_operands(&mut self, value: Value, extension: Extension, scale: u64) -> Option<()> {
        let (unit, bits) = (self.unit, self.unit.ty(value).bits());
        let (op, operand) = (unit.op(value)?, |at| unit.operand(value, at));
        let passes = extension.passes(unit[value].flags);
        let (extension, factor) = match op {
            Op::Iadd | Op::Isub if passes => {
                self.add(operand(1), extension, if op == Op::Iadd { scale } else { scale.wrapping_neg() });
                (extension, 1)
            }
            Op::Imul if passes => match unit.constant(operand(1)) {
                Some(factor) => (extension, extension.apply(factor, bits)),
                None => return self.add_product([operand(0), operand(1)], extension, scale),
            },
            Op::Shl if passes => (extension, 1 << (unit.constant(operand(1))? % u64::from(bits))),
            Op::Trunc if extension == Extension::None => (extension, 1),
            _ => (extension.within(op)?, 1),
        };
        self.add(operand(0), extension, scale.wrapping_mul(factor));
        Some(())
    }

    /// Multiplies out the product of two short sums that hold no products themselves.
    fn add_product(&mut self, factors: [Value; 2], extension: Extension, scale: u64) -> Option<()> {
        let [x, y] = factors.map(|factor| {
            let mut sum = Self { terms: Terms::new(), constant: 0, ..*self };
            sum.add(factor, extension, 1);
            self.steps = sum.steps;
            if sum.terms.len() > MAX_FACTOR_TERMS || sum.terms.iter().any(|((_, second), _)| second.is_some())
            {
                (sum.constant, sum.steps) = (0, 2 * MAX_STEPS);
                sum.terms.clear();
                sum.add(factor, extension, 1);
            }
            sum
        });
        self.constant = self.constant.wrapping_add(x.constant.wrapping_mul(y.constant).wrapping_mul(scale));
        for (sum, other) in [(&x, &y), (&y, &x)] {
            for &(term, own) in &sum.terms {
                add_term(&mut self.terms, term, own.wrapping_mul(other.constant).wrapping_mul(scale));
            }
        }
        for &((a, _), a_scale) in &x.terms {
            for &((b, _), b_scale) in &y.terms {
                add_term(
                    &mut self.terms,
                    (a.min(b), Some(a.max(b))),
                    a_scale.wrapping_mul(b_scale).wrapping_mul(scale),
                );
            }
        }
        Some(())
    }
}

fn add_term(terms: &mut Terms, term: Term, scale: u64) {
    match terms.iter_mut().find(|(known, _)| *known == term) {
        Some((_, total)) => *total = total.wrapping_add(scale),
        None if scale == 0 => {}
        None => terms.push((term, scale)),
    }
}

/// What to add to one sum to get another, if that is a multiple of one factor.
fn difference(from: &Terms, to: &Terms) -> Option<(Factor, u64)> {
    let mut terms = to.clone();
    from.iter().for_each(|&(term, scale)| add_term(&mut terms, term, scale.wrapping_neg()));
    terms.retain(|(_, scale)| *scale != 0);
    if let [((factor, None), scale)] = terms[..] { Some((factor, scale)) } else { None }
}

/// The distance from one family to another: a multiple of one factor, in the base or in the offset.
pub struct Stride {
    pub factor: Factor,
    pub scale: u64,
    pub is_in_offset: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Family {
    space: Space,
    base: Terms,
    offset: Terms,
    /// Which stretch the offset's constant is in, and which the whole constant.
    regions: [i64; 2],
}

/// Where an access starts.
#[derive(Clone, Copy)]
pub struct Site {
    pub family: usize,
    /// The constant of its address.
    pub start: i64,

    /// The global or variable that it is in, if that is plain to see.
    object: Option<Attr>,
}

impl Site {
    pub fn may_share_object(&self, other: &Self) -> bool {
        self.object.zip(other.object).is_none_or(|(a, b)| a == b)
    }
}

pub struct Sites {
    sites: FxHashMap<Value, Site>,
    families: Vec<Family>,
}

impl Sites {
    pub fn new(unit: &Unit) -> Self {
        let mut this = Self { sites: FxHashMap::default(), families: Vec::new() };
        let mut numbers: FxHashMap<Family, usize> = FxHashMap::default();
        for inst in unit.live_insts() {
            let Some(access) = unit.access(inst) else { continue };
            let (family, start) = split(unit, inst, access);

            let object = family.base.iter().find_map(|&term| match term {
                (((value, _), None), 1)
                    if matches!(unit.op(value), Some(Op::GlobalAddress | Op::VariableAddress)) =>
                {
                    Some(unit.attr(value))
                }
                _ => None,
            });
            let family = *numbers.entry(family).or_insert_with_key(|family| {
                this.families.push(family.clone());
                this.families.len() - 1
            });
            this.sites.insert(inst, Site { family, start, object });
        }
        this
    }

    pub fn family_count(&self) -> usize {
        self.families.len()
    }

    pub fn of(&self, access: Value) -> Site {
        self.sites[&access]
    }

    /// How many low bits of a family's addresses, less their constants, are zero, given that of each factor.
    pub fn zeros(&self, family: usize, of_factor: impl Fn(Value) -> u32) -> u32 {
        let Family { base, offset, .. } = &self.families[family];
        let of_term = |&(((first, _), second), scale): &(Term, u64)| {
            scale.trailing_zeros() + of_factor(first) + second.map_or(0, |(second, _)| of_factor(second))
        };
        base.iter().chain(offset).map(of_term).min().unwrap_or(u64::BITS)
    }

    pub fn stride(&self, from: usize, to: usize) -> Option<Stride> {
        let (from, to) = (&self.families[from], &self.families[to]);
        let is_in_offset = from.base == to.base;
        let (factor, scale) = match is_in_offset {
            _ if (from.space, from.regions) != (to.space, to.regions) => None,
            true => difference(&from.offset, &to.offset),
            false => (from.offset == to.offset).then(|| difference(&from.base, &to.base))?,
        }?;
        Some(Stride { factor, scale, is_in_offset })
    }
}

fn split(unit: &Unit, inst: Value, Access { space, displacement, .. }: Access) -> (Family, i64) {
    let (base, offset) = (unit.operand(inst, 0), unit.operand(inst, 1));
    let (base, offset) = match space.address_type().bits() {
        32 => (Sum::of(unit, &[base, offset]), None),
        _ => (Sum::of(unit, &[base]), Some(Sum::of(unit, &[offset]))),
    };
    let (offset, offset_constant) = offset.map_or((Terms::new(), 0), |sum| {
        let extension = if sum.terms.is_empty() { Extension::Zero } else { Extension::Sign };
        (sum.terms, extension.apply(sum.constant & mask(32), 32) as i64)
    });
    let start =
        sign_extend(base.constant.wrapping_add_signed(offset_constant + i64::from(displacement)), base.bits);
    let region = |constant: i64, bits: u32| constant.wrapping_add(1 << (bits - 1)) >> bits;
    let near = if offset.is_empty() { 0 } else { region(offset_constant, OFFSET_MARGIN_BITS) };
    let far = region(start, FAMILY_SPAN_BITS);
    (
        Family { space, base: base.terms, offset, regions: [near, far] },
        start.wrapping_sub(far << FAMILY_SPAN_BITS),
    )
}
