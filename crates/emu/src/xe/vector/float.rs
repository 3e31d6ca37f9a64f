//! Steps for instructions on floats and for conversions. `hf` is computed in `f`, with one rounding.

use treepie_float::{Format, Rounding};
use treepie_xe_isa::{Condition, Detail, MathFunction, Opcode, Src, Type};

use super::integer::exact_type;
use super::step::Operand;
use super::{Comparison, Half, Value, half};
use crate::rounding::{flush_half, sum_to_odd, truncated_sum};
use crate::xe::alu::{approximate, float_format};

/// A routine of arithmetic, whose every NaN result is the same one. That is seen to on the bits, because the
/// host's compiler takes any NaN to be as good as another.
macro_rules! arithmetic {
    ($ty:ident, |$($source:ident),*| $result:expr) => {
        map!(|$($source: $ty),*| {
            let (bits, infinity) = ($ty::to_bits($result), $ty::INFINITY.to_bits());
            if bits << 1 > infinity << 1 { infinity | infinity >> 1 } else { bits }
        })
    };
    ($size:expr => $($function:tt)*) => { by_size!($size, T: f32 | f64, arithmetic!(T, $($function)*)) };
}

fn comparison(condition: Condition, size: u32, a: Operand, b: Operand) -> Option<Comparison> {
    comparison!(condition, size, f32 | f64, a, b)
}

fn format_of(ty: Type) -> Option<Format> {
    float_format(ty).filter(|_| matches!(ty, Type::HF | Type::F | Type::DF))
}

/// The size of the lanes that `format` is computed in.
fn lane_size(format: Format) -> u32 {
    format.bits().max(32) / 8
}

impl Half<'_> {
    pub(super) fn lower_float(&mut self) -> Option<()> {
        let (inst, ty) = (self.inst, self.inst.src[0].ty);
        let format = format_of(ty).filter(|_| inst.sources().iter().all(|src| src.ty == ty))?;
        let size = lane_size(format);
        let moves = inst.opcode == Opcode::Mov || inst.opcode == Opcode::Sel && inst.condition.is_none();
        if moves && inst.dst.ty == ty && !inst.saturate && !inst.writes_flag() {
            return self.move_bits(format);
        }
        let mut sources = [Operand::ZERO; 3];
        for (operand, src) in sources.iter_mut().zip(inst.sources()) {
            *operand = self.float(src, format)?;
            *operand = if moves { *operand } else { self.flush(*operand, format, size)? };
        }
        let [a, b, _] = sources;
        match (inst.opcode, inst.condition) {
            (Opcode::Cmp, Some(condition)) => self.store_comparison(comparison(condition, size, a, b)?),
            (Opcode::Mov, _) => self.store_float(a, size, false),
            _ if inst.dst.ty != ty => None,
            _ if moves => {
                self.select_by_predicate(a, b, size).and_then(|picked| self.store_float(picked, size, false))
            }
            _ => self.arithmetic(format, sources).and_then(|result| self.store_float(result, size, true)),
        }
    }

    /// A move or selection that changes at most the sign.
    fn move_bits(&mut self, format: Format) -> Option<()> {
        let (inst, bits) = (self.inst, Type::integer(format.bits() / 8, false));
        let size =
            if inst.opcode == Opcode::Mov && !inst.src[0].abs { bits.bytes() } else { lane_size(format) };
        let mut sources = [Operand::ZERO; 2];
        for (operand, src) in sources.iter_mut().zip(inst.sources()) {
            let value = self.fetch(src)?;
            let resized = self.resize(value, bits, size)?;
            *operand = self.modify(resized, src, format.sign_mask(), size)?;
        }
        let [a, b] = sources;
        let operand = if inst.opcode == Opcode::Mov { a } else { self.select_by_predicate(a, b, size)? };
        self.store(Value { operand, size })
    }

    fn modify(&mut self, mut operand: Operand, src: &Src, sign: u64, size: u32) -> Option<Operand> {
        if src.abs {
            let routine = by_size!(size, T: u32 | u64, map!(|a: T, b: T| a & b));
            operand = self.emit(routine, &[operand, Operand::constant(!sign)])?;
        }
        Some(operand.flipped(if src.negate { sign } else { 0 }))
    }

    /// A source with its modifiers, as `f` or `df`.
    fn float(&mut self, src: &Src, format: Format) -> Option<Operand> {
        let (value, size) = (self.fetch(src)?, lane_size(format));
        let mut operand = self.resize(value, Type::integer(src.ty.bytes(), false), src.ty.bytes())?;
        if format == Format::F16 {
            operand = self.emit(half::widening(), &[operand])?;
        }
        self.modify(operand, src, 1 << (8 * size - 1), size)
    }

    /// Applies the denormal mode of `format` to values of it, held in floats of `size` bytes.
    fn flush(&mut self, operand: Operand, format: Format, size: u32) -> Option<Operand> {
        if self.setting.mode.keeps_denormals(format) {
            return Some(operand);
        }
        let least_normal = Format::ieee(8 * size)?.from_f64(format.to_f64(1 << format.mantissa_bits()));
        let routine = by_size!(size, T: f32 | f64, map!(|a: T, least: T| if a.abs() < least { T::copysign(0.0, a) } else { a }));
        self.emit(routine, &[operand, Operand::constant(least_normal)])
    }

    fn arithmetic(&mut self, format: Format, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        let (inst, size, rounding) = (self.inst, lane_size(format), self.setting.mode.rounding());
        let routine = match (inst.opcode, inst.condition, inst.detail) {
            (Opcode::Sel, Some(Condition::Lt | Condition::Le), _) => arithmetic!(size => |a, b| {
                if a == b { T::from_bits(a.to_bits() | b.to_bits()) } else if a.is_nan() || b < a { b } else { a }
            }),
            (Opcode::Sel, Some(Condition::Gt | Condition::Ge), _) => arithmetic!(size => |a, b| {
                if a == b { T::from_bits(a.to_bits() & b.to_bits()) } else if a.is_nan() || b > a { b } else { a }
            }),
            (Opcode::Rndd, ..) => arithmetic!(size => |a| a.floor()),
            (Opcode::Rndu, ..) => arithmetic!(size => |a| a.ceil()),
            (Opcode::Rndz, ..) => arithmetic!(size => |a| a.trunc()),
            (Opcode::Rnde, ..) => arithmetic!(size => |a| a.round_ties_even()),
            (_, _, Detail::Math(function)) if format == Format::F32 => {
                macro_rules! approximating {
                    ($($function:ident),*) => {
                        match function {
                            $(MathFunction::$function => {
                                arithmetic!(f32, |a| approximate(MathFunction::$function, a.into()) as f32)
                            })*
                            _ => return None,
                        }
                    };
                }
                approximating!(Inv, Sqrt, Rsqrt, Log, Exp, Sin, Cos)
            }
            (opcode, ..) if format == Format::F32 && rounding == Rounding::TowardZero => {
                let [one, nothing] = [1.0f32, -0.0].map(|value| Operand::constant(value.to_bits().into()));
                let sources = match opcode {
                    Opcode::Add => [a, b, one],
                    Opcode::Mul => [nothing, a, b],
                    Opcode::Mad => [a, b, c],
                    _ => return None,
                };
                return self.emit(
                    arithmetic!(f32, |a, b, c| truncated_sum(a.into(), f64::from(b) * f64::from(c))),
                    &sources,
                );
            }
            _ if rounding != Rounding::NearestEven => return None,
            (Opcode::Add, ..) => arithmetic!(size => |a, b| a + b),
            (Opcode::Mul, ..) => arithmetic!(size => |a, b| a * b),
            (Opcode::Mad, ..) if format == Format::F16 => arithmetic!(f32, |a, b, c| sum_to_odd(a, b * c)),
            (Opcode::Mad, ..) => arithmetic!(size => |a, b, c| b.mul_add(c, a)),
            _ => return None,
        };
        self.emit(routine, &[a, b, c])
    }

    pub(super) fn convert_integer(&mut self) -> Option<()> {
        let inst = self.inst;
        let (ty, to) = (exact_type(inst.sources())?, format_of(inst.dst.ty)?);
        let (source, size) = (self.integer(&inst.src[0], ty.bytes())?, lane_size(to));
        // An integer that `f` does not hold exactly is beyond the range of `hf`, so it is not rounded twice.
        let routine = match (ty, self.setting.mode.rounding()) {
            (Type::D, Rounding::NearestEven) => by_size!(size, T: f32 | f64, map!(|a: i32| a as T)),
            (Type::UD, Rounding::NearestEven) => by_size!(size, T: f32 | f64, map!(|a: u32| a as T)),
            (Type::Q, Rounding::NearestEven) => by_size!(size, T: f32 | f64, map!(|a: i64| a as T)),
            (Type::UQ, Rounding::NearestEven) => by_size!(size, T: f32 | f64, map!(|a: u64| a as T)),
            (Type::D, Rounding::TowardZero) if to == Format::F32 => {
                map!(|a: i32| truncated_sum(a.into(), 0.0))
            }
            (Type::UD, Rounding::TowardZero) if to == Format::F32 => {
                map!(|a: u32| truncated_sum(a.into(), 0.0))
            }
            _ => return None,
        };
        let converted = self.emit(routine, &[source])?;
        self.store_float(converted, size, false)
    }

    /// Stores floats of `size` bytes in the destination's type. `computed` ones follow the denormal mode.
    fn store_float(&mut self, mut operand: Operand, size: u32, computed: bool) -> Option<()> {
        let (inst, mode) = (self.inst, self.setting.mode);
        if !inst.dst.ty.is_float() {
            return self.truncate(operand, size).and_then(|value| self.store_integer(value));
        }
        let format = format_of(inst.dst.ty)?;
        let (lanes, nearest) = (lane_size(format), mode.rounding() == Rounding::NearestEven);
        operand = match (size, format) {
            (4, Format::F64) => self.emit(map!(|a: f32| f64::from(a)), &[operand])?,
            (8, Format::F32) if nearest => self.emit(map!(|a: f64| a as f32), &[operand])?,
            (4, Format::F16) if nearest && !inst.writes_flag() => operand,
            (4, Format::F32) | (8, Format::F64) => operand,
            _ => return None,
        };
        if inst.saturate {
            let routine = by_size!(lanes, T: f32 | f64, map!(|a: T| if a > 0.0 { a.min(1.0) } else { 0.0 }));
            operand = self.emit(routine, &[operand])?;
        }
        if format == Format::F16 {
            operand = self.emit(half::narrowing(), &[operand])?;
            if computed && !mode.keeps_denormals(format) {
                operand = self.emit(map!(|a: u16| flush_half(a)), &[operand])?;
            }
            return self.store(Value { operand, size: 2 });
        }
        operand = if computed { self.flush(operand, format, lanes)? } else { operand };
        let Some(condition) = inst.condition.filter(|_| inst.writes_flag()) else {
            return self.store(Value { operand, size: lanes });
        };
        operand = self.preserve(operand, lanes)?;
        self.store(Value { operand, size: lanes })?;
        let tested = self.flush(operand, format, lanes)?;
        self.store_flags(comparison(condition, lanes, tested, Operand::ZERO)?);
        Some(())
    }

    /// Floats of `size` bytes as integers of the destination's range.
    fn truncate(&mut self, operand: Operand, size: u32) -> Option<Value> {
        let ty = self.inst.dst.ty;
        let routine = match ty {
            Type::Q => by_size!(size, T: f32 | f64, map!(|a: T| a as i64)),
            Type::UQ => by_size!(size, T: f32 | f64, map!(|a: T| a as u64)),
            Type::UD => by_size!(size, T: f32 | f64, map!(|a: T| a as u32)),
            _ => by_size!(size, T: f32 | f64, map!(|a: T| a as i32)),
        };
        let whole = self.emit(routine, &[operand])?;
        Some(Value {
            operand: if ty.bytes() < 4 { self.clamp(whole, Type::D)? } else { whole },
            size: ty.bytes().max(4),
        })
    }
}
