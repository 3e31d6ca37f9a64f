//! What float instructions must keep, according to the execution modes and their own decorations.

use spirv::{Decoration, FPFastMathMode};
use treepie_builtins::Precision;
use treepie_ir::{Conversion, Flags, FloatMode, Format, Rounding, Value};

use super::{Parts, Reader};
use crate::binary::Id;
use crate::error::{Result, bail};
use crate::grammar::valid_roundings;
use crate::types::{Scalar, Ty};

/// The rules of one kernel. Kernels share functions only if theirs are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FloatRules {
    pub mode: FloatMode,
    /// For 16, 32 and 64 bits.
    flags: [Flags; 3],
    is_shader: bool,
}

impl FloatRules {
    /// OpenCL C never regroups, and its compilers mark what may be fused by calling `mad`.
    pub fn new(is_shader: bool) -> Self {
        Self {
            flags: [if is_shader { Flags::empty() } else { Flags::STRICT }; 3],
            is_shader,
            ..Self::default()
        }
    }

    pub fn flags_mut(&mut self, bits: u32) -> &mut Flags {
        &mut self.flags[(bits as usize / 32).min(2)]
    }
}

pub(super) fn fast_math_flags(word: u32) -> Flags {
    use FPFastMathMode as Mode;
    let mode = Mode::from_bits_retain(word);
    let waivers = [
        (Mode::NOT_NAN, Flags::KEEP_NAN),
        (Mode::NOT_INF, Flags::KEEP_INFINITY),
        (Mode::NSZ, Flags::KEEP_SIGNED_ZERO),
        (Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC, Flags::EXACT),
        (Mode::FAST, Flags::STRICT),
    ];
    waivers
        .into_iter()
        .filter(|&(given, _)| mode.contains(given))
        .fold(Flags::STRICT, |flags, (_, waived)| flags - waived)
}

pub(super) fn rounding(word: u32) -> Result<Rounding> {
    let modes = [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let Some(&mode) = modes.get(word as usize) else {
        bail!("rounding mode {word} is not known; there are, from 0: {}", valid_roundings())
    };
    Ok(mode)
}

fn has_arithmetic(format: Format) -> bool {
    Format::ieee(format.bits()) == Some(format)
}

impl Reader<'_> {
    /// Gives the builder the flags of the instruction whose result is `id`, working at this width.
    pub(super) fn set_float_flags(&mut self, id: Id, bits: u32) {
        let own = self.binary.decoration(id, Decoration::FPFastMathMode).map(fast_math_flags);
        self.b.float_flags = own.unwrap_or(*self.floats.flags_mut(bits));
        if self.binary.has(id, Decoration::NoContraction) {
            self.b.float_flags |= Flags::EXACT;
        }
    }

    /// On a division or square root, `exact` asks for correct rounding, which neither API does unless told to.
    pub(super) fn set_division_flags(&mut self) {
        self.b.float_flags.set(Flags::EXACT, self.options.exact_division);
    }

    /// The accuracy that the builder's flags ask of a builtin.
    pub(super) fn precision(&self) -> Precision {
        if self.floats.is_shader || self.b.float_flags.is_empty() { Precision::Fast } else { Precision::Full }
    }

    /// The leaves of a float operand. Those of a format without arithmetic are widened to 32 bits.
    pub(super) fn reals(&mut self, id: Id) -> Result<Parts> {
        let (ty, parts) = self.operand(id)?;
        match self.types[ty].scalar {
            Some(Scalar::Float(format)) if has_arithmetic(format) => Ok(parts),
            Some(Scalar::Float(format)) => {
                Ok(self.convert_all(Conversion::new(format.into(), Format::F32.into()), &parts))
            }
            _ => bail!("{} is not a float", self.binary.describe(id)),
        }
    }

    /// Undoes the widening of [`Self::reals`], for a result of type `ty`.
    pub(super) fn narrowed(&mut self, ty: Ty, parts: Parts) -> Parts {
        match self.types[ty].scalar {
            Some(Scalar::Float(format))
                if !has_arithmetic(format) && parts.iter().all(|&part| self.b.ty(part).bits() == 32) =>
            {
                self.convert_all(Conversion::new(Format::F32.into(), format.into()), &parts)
            }
            _ => parts,
        }
    }

    pub(super) fn convert_all(&mut self, conversion: Conversion, parts: &[Value]) -> Parts {
        parts.iter().map(|&part| self.b.convert(conversion, part)).collect()
    }
}
