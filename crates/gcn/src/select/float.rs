//! Float arithmetic and conversions, with negation, absolute value and saturation as modifiers.

use smallvec::SmallVec;
use treepie_gcn_isa::Field;
use treepie_gcn_isa::Op::{self as Machine, *};
use treepie_ir::{Attr, Flags, Format, Op, Value};

use super::widths::Width;
use super::{Selector, Source, Word, Words};
use crate::Gcn;
use crate::lowering::converter;
use crate::op::Kind;

/// The instructions for 16, 32 and 64 bits.
pub fn instructions(op: Op) -> Option<[Machine; 3]> {
    Some(match op {
        Op::Fadd => [v_add_f16, v_add_f32, v_add_f64],
        Op::Fmul => [v_mul_f16, v_mul_f32, v_mul_f64],
        Op::Ffma => [v_fma_f16, v_fma_f32, v_fma_f64],
        Op::Fmin => [v_min_f16, v_min_f32, v_min_f64],
        Op::Fmax | Op::Fsat => [v_max_f16, v_max_f32, v_max_f64],
        Op::Ffloor => [v_floor_f16, v_floor_f32, v_floor_f64],
        Op::Fceil => [v_ceil_f16, v_ceil_f32, v_ceil_f64],
        Op::Ftrunc => [v_trunc_f16, v_trunc_f32, v_trunc_f64],
        Op::Frint => [v_rndne_f16, v_rndne_f32, v_rndne_f64],
        Op::Ldexp => [v_ldexp_f16, v_ldexp_f32, v_ldexp_f64],
        Op::NativeRcp => [v_rcp_f16, v_rcp_f32, v_rcp_f64],
        Op::NativeSqrt => [v_sqrt_f16, v_sqrt_f32, v_sqrt_f64],
        Op::NativeRsqrt => [v_rsq_f16, v_rsq_f32, v_rsq_f64],
        _ => return None,
    })
}

/// The exponent of a float that is a power of two, if that is an inline constant and the float is none.
fn large_power_of_two(source: Source) -> Option<u32> {
    let bits = source.words[0].immediate().filter(|_| source.uses_bus() && !source.negate)?;
    let power = (bits >> Format::F32.mantissa_bits()).wrapping_sub(Format::F32.bias() as u32);
    (bits.trailing_zeros() >= Format::F32.mantissa_bits() && !Source::from(power).uses_bus()).then_some(power)
}

impl Selector<'_> {
    pub(super) fn float_source(&self, mut value: Value) -> Source {
        let (mut negate, mut abs) = (false, false);
        while let Some(op @ (Op::Fneg | Op::Fabs)) = self.function.op(value) {
            negate ^= op == Op::Fneg && !abs;
            abs |= op == Op::Fabs;
            value = self.function.args(value)[0];
        }
        Source { negate, abs, ..self.words(value).into() }
    }

    /// With `clamp`, the result is saturated.
    pub(super) fn float(&mut self, inst: Value, clamp: bool) -> Option<Words> {
        let (op, args, bits) = (self.function[inst].op, self.function.args(inst), self.bits(inst));
        let size = bits.ilog2() as usize - 4;
        let float_count = if op == Op::Ldexp { 1 } else { args.len() };
        let mut sources: SmallVec<[Source; 3]> =
            args[..float_count].iter().map(|&arg| self.float_source(arg)).collect();
        let machine = match op {
            Op::Fneg | Op::Fabs => return Some(self.change_sign(self.float_source(inst), bits)),
            Op::Fdiv if bits == 64 => return Some(self.divide(sources[0], sources[1])),
            Op::Fsqrt if bits == 64 => return Some(self.root(sources[0])),
            // A modifier rules a literal out, but a small exponent needs none.
            Op::Fmul
                if bits == 32
                    && (sources[0].abs || sources[0].negate)
                    && let Some(power) = large_power_of_two(sources[1]) =>
            {
                sources[1] = power.into();
                v_ldexp_f32
            }
            Op::Fsat if self.can_saturate(args[0]) => return self.float(args[0], true),
            Op::Fsat => {
                sources.push(sources[0]);
                instructions(op)?[size]
            }
            Op::Ldexp => {
                sources.push(self.word(args[1]).into());
                instructions(op)?[size]
            }
            Op::Fadd if bits <= 32 && sources[0].negate != sources[1].negate => {
                sources.sort_by_key(|source| source.negate);
                sources[1].negate = false;
                [v_sub_f16, v_sub_f32][size]
            }
            Op::Fmin | Op::Fmax
                if self.kernel.is_none() && self.function[inst].flags.contains(Flags::KEEP_NAN) =>
            {
                for (source, &arg) in sources.iter_mut().zip(args) {
                    if self.may_signal(arg) {
                        *source = self.vector(instructions(Op::Fmax)?[size], &[*source; 2]).into();
                    }
                }
                instructions(op)?[size]
            }
            Op::NativeExp2 => *[v_exp_f16, v_exp_f32].get(size)?,
            Op::NativeLog2 => *[v_log_f16, v_log_f32].get(size)?,
            Op::NativeSin | Op::NativeCos if bits == 32 => {
                // The hardware takes turns, and only a few hundred of them.
                let turns = self
                    .vector(v_mul_f32, &[sources[0], (0.5 * std::f32::consts::FRAC_1_PI).to_bits().into()]);
                sources[0] = self.vector(v_fract_f32, &[turns.into()]).into();
                if op == Op::NativeSin { v_sin_f32 } else { v_cos_f32 }
            }
            _ => instructions(op)?[size],
        };
        let result =
            self.vector(Gcn::from(machine).with(Field::Clamp, (clamp || op == Op::Fsat).into()), &sources);
        Some(self.cleared(machine, result))
    }

    /// Notes that an instruction which gives a half clears the rest of the word, as the older ones do.
    fn cleared(&mut self, op: Machine, result: Words) -> Words {
        if op.info().results[0].is_16_bit() && !op.has(treepie_gcn_isa::Flags::SELECTS_HALVES) {
            self.narrowed(result[0], Width::unsigned(16));
        }
        result
    }

    fn can_saturate(&self, value: Value) -> bool {
        self.absorb::<2>(value, Op::Fadd).or(self.absorb(value, Op::Fmul)).is_some()
            || self.absorb::<3>(value, Op::Ffma).is_some()
    }

    /// Whether a value may be a signalling NaN, which in a caller's IEEE mode would win a minimum or maximum.
    fn may_signal(&self, value: Value) -> bool {
        self.function
            .op(value)
            .is_some_and(|op| !(op.is_float() || op == Op::Convert) || matches!(op, Op::Fneg | Op::Fabs))
    }

    /// The words of a float with its modifiers applied, which changes no other bit.
    pub(super) fn change_sign(&mut self, source: Source, bits: u32) -> Words {
        let (mut words, sign): (Words, u32) =
            (source.words[..bits.div_ceil(32) as usize].into(), 1 << ((bits - 1) % 32));
        let top = words.len() - 1;
        words[top] = match (source.negate, source.abs) {
            (true, true) => self.binary_immediate(Op::Or, words[top], sign),
            (true, false) => self.binary_immediate(Op::Xor, words[top], sign),
            (false, true) => self.binary_immediate(Op::And, words[top], sign - 1),
            (false, false) => words[top],
        };
        words
    }

    pub(super) fn convert(&mut self, inst: Value) -> Option<Words> {
        let (Attr::Conversion(conversion), arg) = (self.function.attr(inst), self.function.args(inst)[0])
        else {
            return None;
        };
        let mut op = Gcn::from(converter(conversion)?);
        let mut source =
            if conversion.from.format().is_some() { self.float_source(arg) } else { self.words(arg).into() };
        // Flushing floats changes nothing between them and halves, which are far larger.
        let (mode, has_double) = (self.function.float_mode, self.bits(inst).max(self.bits(arg)) == 64);
        let flushes = mode.flushes(16) || mode.flushes(64) || (mode.flushes(32) && has_double);
        if flushes && conversion.to.format().and(conversion.from.format()).is_some() {
            op.kind = Kind::Unflushed;
        }
        if let (v_cvt_f32_u32 | v_cvt_f32_i32 | v_cvt_f32_ubyte0, Some((word, byte))) =
            (op.op, self.unsigned_byte(arg))
        {
            (op.op, source) =
                ([v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3][byte], word.into());
        }
        let result = self.vector(op, &[source]);
        Some(self.cleared(op.op, result))
    }

    /// The word and the byte of it that an unsigned value is, if it is one.
    fn unsigned_byte(&self, value: Value) -> Option<(Word, usize)> {
        let masked = self
            .function
            .operands_of(value, Op::And)
            .filter(|&[_, mask]| self.function.constant(mask) == Some(0xff));
        let extended = self.function.operands_of(value, Op::Zext).map(|[narrow]| narrow);
        let narrow = extended.into_iter().chain([value]).find(|&narrow| self.bits(narrow) == 8);
        let (word, offset) = self.place_of(narrow.or(masked.map(|[whole, _]| whole))?, 8);
        offset.is_multiple_of(8).then_some((word, offset as usize / 8))
    }
}
