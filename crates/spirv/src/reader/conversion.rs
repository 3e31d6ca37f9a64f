//! Conversions of value, and of bits.

use spirv::{Decoration, Op};
use treepie_ir::{self as ir, Conversion, Flags, Format, Number, Type, Value};

use super::floats::rounding;
use super::values::Item;
use super::{Parts, Reader};
use crate::binary::Inst;
use crate::error::{Result, bail, ensure};
use crate::types::{Kind, Scalar, Ty};

/// The value of an MXInt8's lowest bit.
const FIXED_POINT_UNIT: f64 = 1.0 / 64.0;

/// How an instruction reads its operand, or writes its result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Float,
    Signed,
    Unsigned,
    /// A bfloat16 in an integer type.
    Brain,
}

fn number(scalar: Option<Scalar>, reading: Reading) -> Result<Number> {
    Ok(match (scalar, reading) {
        (Some(Scalar::Float(format)), Reading::Float) => format.into(),
        (Some(Scalar::Int(bits)), Reading::Signed) => Number::Signed(bits as u8),
        (Some(Scalar::Int(bits)), Reading::Unsigned) => Number::Unsigned(bits as u8),
        (Some(Scalar::Int(16)), Reading::Brain) => Format::BF16.into(),
        _ => bail!("this instruction cannot convert between these types"),
    })
}

impl Reader<'_> {
    pub(super) fn conversion(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        use Reading::*;
        let (from, to) = match inst.op() {
            Op::ConvertFToU => (Float, Unsigned),
            Op::ConvertFToS => (Float, Signed),
            Op::ConvertSToF => (Signed, Float),
            Op::ConvertUToF => (Unsigned, Float),
            Op::UConvert => (Unsigned, Unsigned),
            Op::SConvert => (Signed, Signed),
            Op::SatConvertSToU => (Signed, Unsigned),
            Op::SatConvertUToS => (Unsigned, Signed),
            Op::ConvertFToBF16INTEL => (Float, Brain),
            Op::ConvertBF16ToFINTEL => (Brain, Float),
            _ => (Float, Float),
        };
        let (source_ty, mut parts) = self.operand(inst.arg(0))?;
        let mut source = self.types[source_ty].scalar;
        let target = number(self.types[ty].scalar, to)?;
        let saturate = matches!(inst.op(), Op::SatConvertSToU | Op::SatConvertUToS)
            || self.binary.has(inst.id, Decoration::SaturatedConversion)
            || self.binary.has(inst.id, Decoration::SaturatedToLargestFloat8NormalConversionEXT);
        if matches!(inst.op(), Op::UConvert | Op::SConvert) && !saturate {
            number(source, from)?;
            return Ok(parts
                .into_iter()
                .map(|part| self.resize(part, target.bits(), from == Signed))
                .collect());
        }
        // Programs convert in order to round, and rely on narrow formats' infinities and NaNs.
        self.set_float_flags(inst.id, target.bits());
        self.b.float_flags |=
            if target.format().is_some_and(Format::is_narrow) { Flags::STRICT } else { Flags::EXACT };
        if source == Some(Scalar::FixedPoint) {
            let (whole, unit) = (
                Conversion::new(Number::Signed(8), Format::F32.into()),
                self.b.float(Type::B32, FIXED_POINT_UNIT),
            );
            parts =
                self.convert_all(whole, &parts).into_iter().map(|whole| self.b.fmul(whole, unit)).collect();
            source = Some(Scalar::Float(Format::F32));
        }
        let mut conversion = Conversion { saturate, ..Conversion::new(number(source, from)?, target) };
        match self.binary.decoration(inst.id, Decoration::FPRoundingMode) {
            Some(mode) => conversion.rounding = rounding(mode)?,
            None if target.format().is_some_and(|format| Format::ieee(format.bits()) == Some(format)) => {
                conversion.rounding = self.floats.mode.rounding;
            }
            None => {}
        }
        // SPV_KHR_bfloat16 defines its conversions through a 32-bit float.
        if target == Format::BF16.into() && conversion.from != Format::F32.into() {
            parts = self.convert_all(Conversion { to: Format::F32.into(), ..conversion }, &parts);
            conversion.from = Format::F32.into();
        }
        Ok(if conversion.from == conversion.to { parts } else { self.convert_all(conversion, &parts) })
    }

    /// Rounds to the nearest normal half, or to zero.
    pub(super) fn quantize(&mut self, inst: Inst) -> Result<Parts> {
        let parts = self.reals(inst.arg(0))?;
        ensure!(
            parts.iter().all(|&part| self.b.ty(part) == Type::B32),
            "only 32-bit floats can be quantised"
        );
        self.b.float_flags = Flags::STRICT;
        let mut halves = self.convert_all(Conversion::new(Format::F32.into(), Format::F16.into()), &parts);
        for half in &mut halves {
            let [exponent, sign] = [Format::F16.exponent_mask(), Format::F16.sign_mask()]
                .map(|mask| self.b.alu_imm(ir::Op::And, *half, mask));
            let is_tiny = self.b.alu_imm(ir::Op::Ieq, exponent, 0);
            *half = self.b.select(is_tiny, sign, *half);
        }
        Ok(self.convert_all(Conversion::new(Format::F16.into(), Format::F32.into()), &halves))
    }

    pub(super) fn bitcast(&mut self, inst: Inst, ty: Ty) -> Result<Item> {
        let to_pointer = matches!(self.types[ty].kind, Kind::Pointer { .. });
        let (from, parts) = match self.item(inst.arg(0))? {
            (_, item @ Item::Pointer(_)) if to_pointer => return Ok(item),
            (_, Item::Pointer(pointer)) => {
                (Some(Scalar::Int(64)), Parts::from_slice(&[self.wide_address(pointer)?]))
            }
            (source, Item::Parts(parts)) => (self.types[source].scalar, parts),
        };
        let (to, count) = if to_pointer {
            (Some(Scalar::Int(64)), 1)
        } else {
            (self.types[ty].scalar, self.types[ty].leaves)
        };
        let (Some(from), Some(to)) = (from, to) else {
            bail!("only numbers, vectors and pointers can be cast")
        };
        ensure!(from.bits() * parts.len() as u32 == to.bits() * count, "the two types differ in size");
        let parts = if from.bits() == to.bits() {
            parts
        } else if from.bits().min(to.bits()) < 8 || count.max(parts.len() as u32) > Type::MAX_COMPONENTS {
            ensure!(from != Scalar::Bool && to != Scalar::Bool, "booleans cannot be cast");
            (0..count).map(|index| self.gather_bits(&parts, from.bits(), index * to.bits(), to)).collect()
        } else {
            let vector = self.vector(&parts)?;
            let cast = self.b.bitcast(vector, Type::vector(to.bits(), count));
            self.scatter(cast)
        };
        Ok(if to_pointer {
            Item::Pointer(self.pointer_from_integer(ty, parts[0])?)
        } else {
            Item::Parts(parts)
        })
    }

    /// The scalar at bit `start` of a row of `parts`, each of which has `width` bits that count.
    fn gather_bits(&mut self, parts: &[Value], width: u32, start: u32, scalar: Scalar) -> Value {
        let (first, last) = (start / width, (start + scalar.bits() - 1) / width);
        (first..=last).fold(self.b.int(scalar.ty(), 0), |gathered, index| {
            let (part, position) = (parts[index as usize], index * width);
            let clean = self.b.alu_imm(ir::Op::And, part, ir::mask(width));
            let lowered = self.b.alu_imm(ir::Op::Ushr, clean, start.saturating_sub(position).into());
            let resized = self.b.resize_unsigned(lowered, scalar.ty().bits());
            let placed = self.b.alu_imm(ir::Op::Shl, resized, position.saturating_sub(start).into());
            self.b.or(gathered, placed)
        })
    }

    /// A narrow float from the bits of each component, starting at an offset.
    pub(super) fn bitcast_extract(&mut self, inst: Inst, ty: Ty) -> Result<Parts> {
        let (bases, offset) = (self.numbers(inst.arg(0))?, self.word(inst.arg(1))?);
        let Some(scalar) = self.types[ty].scalar.filter(|&scalar| scalar != Scalar::Bool) else {
            bail!("the result must be a number")
        };
        let extract = |base| {
            let lowered = self.b.ushr(base, offset);
            self.b.resize_unsigned(lowered, scalar.ty().bits())
        };
        Ok(bases.into_iter().map(extract).collect())
    }
}
