//! Steps for instructions on integers, in lanes of 4 or 8 bytes.

use std::ops::RangeInclusive;

use treepie_xe_isa::{Condition, Detail, Opcode, Place, Src, Type};

use super::step::Operand;
use super::{Comparison, Half, Value};
use crate::xe::alu::{accumulator_top, extend, implicit_accumulator, keeps_whole_product, range_of};

const DWORD: u64 = u32::MAX as u64;
/// The truth table of an exclusive or of three, which hashes are full of.
const PARITY: u8 = 0x96;

/// The values that a source can have, with its modifiers.
fn range(src: &Src) -> RangeInclusive<i128> {
    let (least, most) = match src.place {
        Place::Immediate(bits) => (extend(bits, src.ty), extend(bits, src.ty)),
        _ => range_of(src.ty).into_inner(),
    };
    let (least, most) = if src.abs { (0, most.max(-least)) } else { (least, most) };
    if src.negate { -most..=-least } else { least..=most }
}

/// The cheapest type that holds every value of all `sources`.
pub fn exact_type(sources: &[Src]) -> Option<Type> {
    [Type::D, Type::UD, Type::Q, Type::UQ].into_iter().find(|&ty| {
        let held = range_of(ty);
        sources.iter().map(range).all(|values| held.contains(values.start()) && held.contains(values.end()))
    })
}

fn is_unmodified(src: &Src) -> bool {
    !src.abs && !src.negate
}

/// The bit to flip so that a signed comparison orders values of `ty`.
fn bias(ty: Type) -> u64 {
    if ty.is_signed() { 0 } else { 1 << (8 * ty.bytes() - 1) }
}

fn comparison(condition: Condition, ty: Type, a: Operand, b: Operand) -> Option<Comparison> {
    let (a, b) = (a.flipped(bias(ty)), b.flipped(bias(ty)));
    comparison!(condition, ty.bytes(), i32 | i64, a, b)
}

impl Half<'_> {
    pub(super) fn lower_integer(&mut self) -> Option<()> {
        let inst = self.inst;
        let value = match (inst.opcode, inst.condition) {
            (Opcode::Cmp, Some(condition)) => {
                let ty = exact_type(inst.sources())?;
                let [a, b, _] = self.integers(inst.sources(), ty.bytes())?;
                return self.store_comparison(comparison(condition, ty, a, b)?);
            }
            (Opcode::Mov, _) if inst.dst.ty.is_float() => return self.convert_integer(),
            _ if inst.dst.ty.is_float() => return None,
            _ if inst.saturate => self.saturating()?,
            _ if keeps_whole_product(inst)
                || inst.opcode.reads_accumulator()
                || inst.opcode.writes_accumulator() =>
            {
                return self.with_accumulator();
            }
            (Opcode::Mov, None) if is_unmodified(&inst.src[0]) => {
                let size = if self.pitch() == inst.dst.ty.bytes() {
                    self.pitch()
                } else {
                    inst.dst.ty.bytes().max(4)
                };
                Value { operand: self.integer(&inst.src[0], size)?, size }
            }
            (Opcode::Sel | Opcode::Csel, Some(condition)) => self.choose(condition)?,
            _ => self.wrapping()?,
        };
        self.store_integer(value)
    }

    /// Stores a result, and tests the condition on what was stored.
    pub(super) fn store_integer(&mut self, value: Value) -> Option<()> {
        let (inst, ty) = (self.inst, self.inst.dst.ty);
        let Some(condition) = inst.condition.filter(|_| inst.writes_flag()) else { return self.store(value) };
        let size = ty.bytes().max(4);
        let stored = self.resize(value, ty, size)?;
        let operand = self.preserve(stored, size)?;
        self.store(Value { operand, size })?;
        self.store_flags(comparison(condition, Type::integer(size, ty.is_signed()), operand, Operand::ZERO)?);
        Some(())
    }

    /// The low `size` bytes of a source's value.
    pub(super) fn integer(&mut self, src: &Src, size: u32) -> Option<Operand> {
        let value = self.fetch(src)?;
        let mut operand = self.resize(value, src.ty, size)?;
        if self.inst.opcode.is_bitwise() {
            return Some(operand.flipped(if src.negate { u64::MAX } else { 0 }));
        }
        if src.abs && src.ty.is_signed() {
            (src.ty.bytes() <= size).then_some(())?;
            operand = self.emit(by_size!(size, T: i32 | i64, map!(|a: T| a.wrapping_abs())), &[operand])?;
        }
        if src.negate {
            operand = self.emit(by_size!(size, T: u32 | u64, map!(|a: T| a.wrapping_neg())), &[operand])?;
        }
        Some(operand)
    }

    fn integers(&mut self, sources: &[Src], size: u32) -> Option<[Operand; 3]> {
        let mut operands = [Operand::ZERO; 3];
        for (operand, src) in operands.iter_mut().zip(sources) {
            *operand = self.integer(src, size)?;
        }
        Some(operands)
    }

    /// The operations whose results have the same low bits however many are computed.
    fn wrapping(&mut self) -> Option<Value> {
        let inst = self.inst;
        let [first, second, third] = inst.src;
        let size = inst.dst.ty.bytes().max(first.ty.bytes()).max(4);
        let dwords = size == 4 && inst.sources().iter().all(|src| src.ty.bytes() == 4 && is_unmodified(src));
        let mut sources = inst.src;
        // What a routine needs to know besides travels in the unused upper half of its first source's constant.
        let mut parameter = None;
        let routine = match inst.opcode {
            Opcode::Mov => return Some(Value { operand: self.integer(&first, size)?, size }),
            Opcode::Sel => {
                let [a, b, _] = self.integers(inst.sources(), size)?;
                return Some(Value { operand: self.select_by_predicate(a, b, size)?, size });
            }
            Opcode::Add if second.negate => {
                sources[1].negate = false;
                by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.wrapping_sub(b)))
            }
            Opcode::Add => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.wrapping_add(b))),
            Opcode::Add3 if size == 4 => map!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
            Opcode::Mul => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.wrapping_mul(b))),
            Opcode::Mad if size == 4 => map!(|a: u32, b: u32, c: u32| a.wrapping_add(b.wrapping_mul(c))),
            Opcode::Not => by_size!(size, T: u32 | u64, map!(|a: T| !a)),
            Opcode::And => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a & b)),
            Opcode::Or => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a | b)),
            Opcode::Xor => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a ^ b)),
            Opcode::Shl => by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.wrapping_shl(b as _))),
            Opcode::Asr if is_unmodified(&first) && first.ty.is_signed() => {
                by_size!(size, T: i32 | i64, map!(|a: T, b: T| a.wrapping_shr(b as _)))
            }
            Opcode::Shr | Opcode::Asr if is_unmodified(&first) => {
                sources[0].ty = Type::integer(first.ty.bytes(), false);
                by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.wrapping_shr(b as _)))
            }
            Opcode::Rol | Opcode::Ror if is_unmodified(&first) && first.ty.bytes() == size => {
                sources[1].negate ^= inst.opcode == Opcode::Ror;
                by_size!(size, T: u32 | u64, map!(|a: T, b: T| a.rotate_left(b as _)))
            }
            Opcode::Lzd if dwords => map!(|a: u32| a.leading_zeros()),
            Opcode::Cbit if dwords => map!(|a: u32| a.count_ones()),
            Opcode::Fbl if dwords => map!(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
            Opcode::Bfrev if dwords => map!(|a: u32| a.reverse_bits()),
            Opcode::Bfe if size == 4 && third.ty == Type::UD && is_unmodified(&third) => {
                map!(|width: u32, offset: u32, a: u32| a.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width))
            }
            Opcode::Bfi2 if dwords => {
                map!(|mask: u32, a: u32, base: u32| a.wrapping_shl(mask.trailing_zeros()) & mask
                    | base & !mask)
            }
            Opcode::Dp4a if dwords => {
                let sign = |src: Src| if src.ty.is_signed() { 0x80 } else { 0 };
                parameter = Some(sign(second) | sign(third) << 8);
                per_lane!(store, lane, current, |sum: u32, b: u32, c: u32| {
                    let signs = (current.sources[0].bits >> 32) as u32;
                    let byte =
                        |of: u32, shift: u32, sign: u32| (of >> shift & 0xff ^ sign).wrapping_sub(sign);
                    let product =
                        |shift| byte(b, shift, signs & 0xff).wrapping_mul(byte(c, shift, signs >> 8));
                    sum.wrapping_add(product(0))
                        .wrapping_add(product(8))
                        .wrapping_add(product(16))
                        .wrapping_add(product(24))
                })
            }
            _ => match inst.detail {
                Detail::Bfn(PARITY) if size == 4 => map!(|a: u32, b: u32, c: u32| a ^ b ^ c),
                Detail::Bfn(table) if size == 4 => {
                    parameter = Some(u64::from(table));
                    per_lane!(store, lane, current, |a: u32, b: u32, c: u32| {
                        let row = |index: u32| {
                            ((current.sources[0].bits >> (32 + index)) as u32 & 1).wrapping_neg()
                        };
                        let pick = |by: u32, clear: u32, set: u32| clear ^ (by & (clear ^ set));
                        let pair = |first| pick(a, row(first), row(first + 1));
                        pick(c, pick(b, pair(0), pair(2)), pick(b, pair(4), pair(6)))
                    })
                }
                _ => return None,
            },
        };
        let mut operands = self.integers(&sources[..inst.source_count()], size)?;
        if let Some(parameter) = parameter {
            operands[0].bits = operands[0].bits & DWORD | parameter << 32;
        }
        Some(Value { operand: self.emit(routine, &operands)?, size })
    }

    /// Minimum, maximum and `csel`.
    fn choose(&mut self, condition: Condition) -> Option<Value> {
        let inst = self.inst;
        let ty = exact_type(inst.sources()).filter(|ty| ty.bytes() >= inst.dst.ty.bytes())?;
        let (size, [a, b, c]) = (ty.bytes(), self.integers(inst.sources(), ty.bytes())?);
        let operand = match (inst.opcode, condition) {
            (Opcode::Sel, Condition::Lt | Condition::Le) => self.least(a, b, ty, false)?,
            (Opcode::Sel, Condition::Gt | Condition::Ge) => self.least(a, b, ty, true)?,
            (Opcode::Sel, _) => return None,
            _ => self.select_by(comparison(condition, ty, c, Operand::ZERO)?, a, b, size)?,
        };
        Some(Value { operand, size })
    }

    /// The lesser of two values of `ty`, or if `reversed` the greater.
    fn least(&mut self, a: Operand, b: Operand, ty: Type, reversed: bool) -> Option<Operand> {
        let order = Operand::constant(if reversed { !bias(ty) } else { bias(ty) });
        let routine = by_size!(ty.bytes(), T: i32 | i64, map!(|a: T, b: T, order: T| (a ^ order).min(b ^ order) ^ order));
        self.emit(routine, &[a, b, order])
    }

    /// Moves and sums of dwords or less, which cannot overflow 8 bytes.
    fn saturating(&mut self) -> Option<Value> {
        let inst = self.inst;
        let narrow = inst.dst.ty.bytes() <= 4 && inst.sources().iter().all(|src| src.ty.bytes() <= 4);
        (narrow && matches!(inst.opcode, Opcode::Mov | Opcode::Add | Opcode::Add3)).then_some(())?;
        let sources = self.integers(inst.sources(), 8)?;
        let sum = self.emit(map!(|a: i64, b: i64, c: i64| a.wrapping_add(b).wrapping_add(c)), &sources)?;
        Some(Value { operand: self.clamp(sum, Type::Q)?, size: 8 })
    }

    /// Brings signed values of `ty` into the range of the destination, which is smaller.
    pub(super) fn clamp(&mut self, value: Operand, ty: Type) -> Option<Operand> {
        let (least, most) = range_of(self.inst.dst.ty).into_inner();
        let raised = self.least(value, Operand::constant(least as u64), ty, true)?;
        self.least(raised, Operand::constant(most as u64), ty, false)
    }

    /// The halves of wide products, and carries.
    fn with_accumulator(&mut self) -> Option<()> {
        let inst = self.inst;
        let [first, second, _] = inst.src;
        let plain = inst.sources().iter().all(|src| is_unmodified(src) && src.ty.bytes() <= 4);
        (plain && inst.dst.ty.bytes() == 4 && inst.dst.stride == 1 && inst.condition.is_none())
            .then_some(())?;
        let named = keeps_whole_product(inst);
        let low =
            if named { self.locate((&inst.dst).into())? } else { implicit_accumulator(inst, self.first) };
        let (top, [a, b, _]) = (accumulator_top(low), self.integers(inst.sources(), 4)?);
        let unsigned = inst.sources().iter().all(|src| !src.ty.is_signed());
        // The high dword of `low + a * b`.
        let carried = match (first.ty == Type::UD, second.ty == Type::UD) {
            _ if unsigned => Some(map!(|a: u32, b: u32, low: u32| ((u64::from(a) * u64::from(b)
                + u64::from(low))
                >> 32) as u32)),
            (false, false) => Some(map!(|a: i32, b: i32, low: u32| ((i64::from(a) * i64::from(b)
                + i64::from(low))
                >> 32) as u32)),
            (true, _) => Some(map!(
                |a: u32, b: i32, low: u32| ((i64::from(a) * i64::from(b) + i64::from(low)) >> 32) as u32
            )),
            (false, true) => None,
        };
        let continued = map!(|a: u32, b: u32, low: u32| low.wrapping_add(a.wrapping_mul(b & !0xffff)));
        let sum = map!(|a: u32, b: u32| a.wrapping_add(b));
        let (result, new_low, new_top) = match inst.opcode {
            Opcode::Mul => {
                let high = self.emit(carried?, &[a, b])?;
                (self.emit(map!(|a: u32, b: u32| a.wrapping_mul(b)), &[a, b])?, None, Some(high))
            }
            Opcode::Macl => (self.emit(continued, &[a, b, self.packed(low)])?, None, None),
            Opcode::Mach => {
                let upper = self.emit(map!(|b: u32| b & !0xffff), &[b])?;
                let carry = self.emit(carried?, &[a, upper, self.packed(low)])?;
                let high = self.emit(sum, &[carry, self.packed(top)])?;
                (high, Some(self.emit(continued, &[a, b, self.packed(low)])?), Some(high))
            }
            Opcode::Addc if unsigned => {
                let carry = self.emit(map!(|a: u32, b: u32| u32::from(a > !b)), &[a, b])?;
                (self.emit(sum, &[a, b])?, Some(carry), Some(Operand::ZERO))
            }
            Opcode::Subb if unsigned => {
                let borrow = self.emit(map!(|a: u32, b: u32| u32::from(a < b)), &[a, b])?;
                (
                    self.emit(map!(|a: u32, b: u32| a.wrapping_sub(b)), &[a, b])?,
                    Some(borrow),
                    Some(Operand::ZERO),
                )
            }
            _ => return None,
        };
        self.store(Value { operand: result, size: 4 })?;
        for (at, operand) in [(low, new_low), (top, new_top)] {
            operand.into_iter().for_each(|operand| self.store_packed(at, operand, 4));
        }
        Some(())
    }
}
