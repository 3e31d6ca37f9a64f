//! The intrinsics that stand for single arithmetic instructions.

use std::f64::consts::TAU;

use smallvec::smallvec;
use treepie_builtins::{Builtin, Precision, TWO_OVER_PI};
use treepie_ir::{
    Access, Builder, Conversion, Format, Global, Number, Op, Rounding, Space, SystemValue, Type, Value,
};

use crate::error::Result;
use crate::reader::call::Call;
use crate::reader::integer::funnel_shift;
use crate::reader::memory::advanced;
use crate::reader::{Parts, Reader, bits};

/// One byte of `v_perm_b32`: a byte of the pair, the sign of one of its halves, zeros or ones.
fn permuted_byte(b: &mut Builder, pair: Value, choice: Value) -> Value {
    const SIGNS: u64 = 8;
    const ZEROS: u64 = 12;
    let choice = b.resize_unsigned(choice, 32);
    let [byte_at, half_at] = [3, 4].map(|shift| b.alu_imm(Op::Shl, choice, shift));
    let [byte, half] = [(byte_at, 8), (half_at, 16)].map(|(at, bits)| {
        let moved = b.ushr(pair, at);
        b.resize_unsigned(moved, bits)
    });
    let [is_byte, is_sign] = [SIGNS, ZEROS].map(|end| b.alu_imm(Op::Ult, choice, end));
    let (is_negative, is_ones) = (b.alu_imm(Op::Ilt, half, 0), b.alu_imm(Op::Ine, choice, ZEROS));
    let is_filled = b.select(is_sign, is_negative, is_ones);
    let filling = b.resize_signed(is_filled, 8);
    b.select(is_byte, byte, filling)
}

impl Reader<'_> {
    pub(super) fn amdgcn_integer(&mut self, name: &str, call: &Call) -> Result<Option<Value>> {
        Ok(Some(match name.trim_end_matches(".i32") {
            half @ ("mbcnt.lo" | "mbcnt.hi") => {
                let ([lanes, addend], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let (lane, all) = (b.system(SystemValue::Lane, 0), b.u64(u64::MAX));
                let from_lane = b.shl(all, lane);
                let below = b.not(from_lane);
                let below = b.halves(below)[usize::from(half == "mbcnt.hi")];
                let counted = b.and(lanes, below);
                let count = b.popcount(counted);
                b.iadd(count, addend)
            }
            kind @ ("mul.u24" | "mul.i24" | "mulhi.u24" | "mulhi.i24") => {
                let (factors, b) = (self.scalars::<2>(call, Type::B32)?, &mut self.b);
                let factors = factors
                    .map(|factor| bits::truncated(b, factor, 24))
                    .map(|low| bits::extended(b, low, 24, kind.ends_with("i24")));
                b.alu(if kind.starts_with("mulhi") { Op::ImulHigh } else { Op::Imul }, &factors)
            }
            kind @ ("ubfe" | "sbfe") => {
                let ([x, offset, width], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let down = if kind == "sbfe" { Op::Ishr } else { Op::Ushr };
                let (low, spare, width) =
                    (b.alu(down, &[x, offset]), b.ineg(width), b.alu_imm(Op::And, width, 31));
                let top = b.shl(low, spare);
                let (field, is_empty) = (b.alu(down, &[top, spare]), b.alu_imm(Op::Ieq, width, 0));
                b.select(is_empty, width, field)
            }
            "perm" => {
                let ([high, low, choices], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let (pair, choices) = (b.pack(low, high), bits::regrouped(b, &[choices], 32, 8, 4));
                let bytes: Parts = choices.into_iter().map(|choice| permuted_byte(b, pair, choice)).collect();
                bits::regrouped(b, &bytes, 8, 32, 1)[0]
            }
            kind @ ("sad.u8" | "sad.u16") => {
                let ([x, y, addend], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let width = if kind == "sad.u8" { 8 } else { 16 };
                let [x, y] = [x, y].map(|word| bits::regrouped(b, &[word], 32, width, 32 / width));
                x.into_iter().zip(y).fold(addend, |sum, pair| {
                    let [x, y] = [pair.0, pair.1].map(|part| b.resize_unsigned(part, 32));
                    let difference = b.isub(x, y);
                    let distance = b.iabs(difference);
                    b.iadd(sum, distance)
                })
            }
            "sffbh" => {
                let ([x], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let sign = b.alu_imm(Op::Ishr, x, 31);
                let (differing, none) = (b.xor(x, sign), b.u32(u32::MAX));
                let (count, are_alike) = (b.clz(differing), b.alu_imm(Op::Ieq, differing, 0));
                b.select(are_alike, none, count)
            }
            "alignbyte" => {
                let ([high, low, bytes], b) = (self.scalars(call, Type::B32)?, &mut self.b);
                let (both, bytes) = (b.pack(low, high), b.alu_imm(Op::And, bytes, 3));
                let amount = b.alu_imm(Op::Shl, bytes, 3);
                let shifted = b.ushr(both, amount);
                b.low(shifted)
            }
            kind @ ("sdot4" | "udot4") => {
                let (operands, [.., clamp]) =
                    (self.scalars::<3>(call, Type::B32)?, self.arguments::<4>(call)?);
                let (dot, add) =
                    if kind == "sdot4" { (Op::Sdot4, Op::IaddSat) } else { (Op::Udot4, Op::UaddSat) };
                if self.b.constant(self.only(clamp)?) == Some(0) {
                    return Ok(Some(self.b.alu(dot, &operands)));
                }
                let zero = self.b.u32(0);
                let product = self.b.alu(dot, &[operands[0], operands[1], zero]);
                self.b.alu(add, &[product, operands[2]])
            }
            _ => return Ok(None),
        }))
    }

    /// `llvm.amdgcn.trig.preop`: one segment of 53 bits of 2/pi, among those that matter for an angle of this size.
    fn angle_segment(&mut self, call: &Call) -> Result<Value> {
        /// The exponent fields beyond which leading bits are skipped, and from which the result is scaled up.
        const LARGE: u64 = 1077;
        const HUGE: u64 = 1968;
        const HUGE_SCALE: u32 = 128;
        const SEGMENTS: u64 = 32;
        const DIGITS: u64 = f64::MANTISSA_DIGITS as u64;
        let ([angle], [_, segment]) = (self.scalars(call, Type::B64)?, self.arguments(call)?);
        let (segment, name) = (self.word(segment)?, "llvm.amdgcn.trig.preop");
        let table = *self.built.globals.entry(name).or_insert_with(|| {
            let data = TWO_OVER_PI[1..].iter().flat_map(|word| word.to_le_bytes()).collect();
            let size = ((2 * f64::MAX_EXP as u64 - LARGE + SEGMENTS * DIGITS).div_ceil(64) + 1) as u32 * 8;
            self.module.add_global(Global {
                name: name.into(),
                space: Space::Constant,
                size,
                align: 8,
                data,
                pointers: Vec::new(),
            })
        });
        let b = &mut self.b;
        let mut apply = |x, steps: &[(Op, u64)]| steps.iter().fold(x, |x, &(op, by)| b.alu_imm(op, x, by));
        let exponent = apply(angle, &[(Op::Shl, 1), (Op::Ushr, DIGITS)]);
        let (is_huge, excess) =
            (apply(exponent, &[(Op::Uge, HUGE)]), apply(exponent, &[(Op::UsubSat, LARGE)]));
        let before = apply(segment, &[(Op::And, SEGMENTS - 1), (Op::Imul, DIGITS)]);
        let excess = b.low(excess);
        let skipped = b.iadd(before, excess);
        let (word, start) = (b.alu_imm(Op::Ushr, skipped, 6), b.global_address(table, Space::Constant));
        let (address, access) = advanced(b, (start, Access::new(Space::Constant, 8)), word, 8);
        let at = b.address(address);
        let [high, low] = [0, 8].map(|offset| b.load(Type::B64, at, access.displaced(offset)));
        let amount = b.resize_unsigned(skipped, 64);
        let window = funnel_shift(b, true, [high, low, amount], 64);
        let digits = b.alu_imm(Op::Ushr, window, 64 - DIGITS);
        let digits = b.convert(Conversion::new(Number::Unsigned(64), Format::F64.into()), digits);
        let [raised, plain] = [HUGE_SCALE, 0].map(|scale| b.u32(scale.wrapping_sub(DIGITS as u32)));
        let scale = b.select(is_huge, raised, plain);
        let power = b.isub(scale, skipped);
        Ok(b.ldexp(digits, power))
    }

    pub(super) fn amdgcn_float(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let stem = name.split('.').next().unwrap_or_default();
        if name.contains(".clamp") || name.contains(".legacy") && stem != "fmul" {
            return self.unsupported(call.name);
        }
        let native = match stem {
            "fdiv" => Builtin::Divide,
            "rcp" => Builtin::Recip,
            "rsq" => Builtin::Rsqrt,
            "sqrt" => Builtin::Sqrt,
            "exp2" => Builtin::Exp2,
            "log" => Builtin::Log2,
            "sin" => Builtin::Sin,
            "cos" => Builtin::Cos,
            "ldexp" => Builtin::Ldexp,
            "fract" | "frexp" => {
                let both = self.builtin(
                    if stem == "fract" { Builtin::Fract } else { Builtin::Frexp },
                    Precision::Full,
                    &call.arguments,
                )?;
                if !name.starts_with("frexp.exp") {
                    return Ok(smallvec![both[0]]);
                }
                let width = self.int_width(call.result)?;
                return Ok(smallvec![bits::truncated(&mut self.b, both[both.len() - 1], width)]);
            }
            "fmed3" => {
                let ty = Type::scalar(self.format(call.result)?.bits());
                let ([x, y, z], b) = (self.scalars(call, ty)?, &mut self.b);
                let (low, high) = (b.fmin(x, y), b.fmax(x, y));
                let capped = b.fmin(high, z);
                return Ok(smallvec![b.fmax(low, capped)]);
            }
            "trig" => return Ok(smallvec![self.angle_segment(call)?]),
            _ if name == "fmul.legacy" => {
                let (factors, b) = (self.scalars::<2>(call, Type::B32)?, &mut self.b);
                let zero = b.u32(0);
                return Ok(smallvec![factors.into_iter().fold(
                    b.alu(Op::Fmul, &factors),
                    |product, factor| {
                        let is_zero = b.feq(factor, zero);
                        b.select(is_zero, zero, product)
                    }
                )]);
            }
            _ if name == "cvt.pkrtz" => {
                let narrow =
                    Conversion::new(Format::F32.into(), Format::F16.into()).rounded(Rounding::TowardZero);
                return Ok(self
                    .scalars::<2>(call, Type::B32)?
                    .into_iter()
                    .map(|x| self.b.convert(narrow, x))
                    .collect());
            }
            _ => return self.unsupported(call.name),
        };
        let mut arguments = call.arguments.clone();
        // The hardware takes angles in turns.
        if let (Builtin::Sin | Builtin::Cos, [turns]) = (native, &mut arguments[..]) {
            self.ensure(self.format(turns.ty)? != Format::BF16, "this needs a float of 16, 32 or 64 bits")?;
            turns.parts = self.each([&turns.parts], |b, [x]| {
                let turn = b.float(b.ty(x), TAU);
                b.fmul(x, turn)
            })?;
        }
        self.builtin(native, Precision::Fast, &arguments)
    }
}
