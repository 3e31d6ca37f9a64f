//! The builtins whose names carry their types and rounding: `convert_`, `vload` and `vstore`.

use treepie_ir::{Conversion, Format, Rounding};

use crate::error::Result;
use crate::reader::call::Call;
use crate::reader::memory::advanced;
use crate::reader::{Parts, Reader, Typed};
use crate::types::Scalar;

/// The rounding that a name ends in, if any.
fn rounded(name: &str) -> impl Fn(Conversion) -> Conversion {
    let modes = [
        ("_rte", Rounding::NearestEven),
        ("_rtz", Rounding::TowardZero),
        ("_rtp", Rounding::Up),
        ("_rtn", Rounding::Down),
    ];
    let mode = modes.into_iter().find(|(suffix, _)| name.ends_with(suffix));
    move |conversion| mode.map_or(conversion, |(_, rounding)| conversion.rounded(rounding))
}

impl Reader<'_> {
    /// `target` is what follows `convert_`.
    pub(super) fn convert_builtin(&mut self, target: &str, is_signed: bool, call: &Call) -> Result<Parts> {
        let ([value], round) = (self.arguments(call)?, rounded(target));
        let adjust = |conversion| Conversion { saturate: target.contains("_sat"), ..round(conversion) };
        Ok(self.convert(value, call.result, [is_signed, !target.starts_with('u')], adjust)?.parts)
    }

    pub(super) fn vector_access(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let (stores, as_halves) = (name.starts_with("vstore"), name.contains("_half"));
        let (value, [index, pointer]) = match (stores, &call.arguments[..]) {
            (true, [value, index, pointer]) => (Some(value), [index, pointer]),
            (false, [index, pointer]) => (None, [index, pointer]),
            _ => return self.fail("the arguments do not match the function"),
        };
        let ty = value.map_or(call.result, |value| value.ty);
        let Some(scalar) = self.types.element(ty) else { return self.fail("this needs scalars or vectors") };
        let cell = if as_halves { Scalar::Float(Format::F16) } else { scalar };
        let (stored, count, cell_bytes) =
            (self.types.shaped_like(ty, cell), self.types[ty].leaves as u32, cell.ir().bytes());
        let is_aligned = name.contains("a_half");
        let stride = cell_bytes * if is_aligned { count.next_power_of_two() } else { count };
        let start = self.place(pointer, if is_aligned { stride } else { cell_bytes })?;
        self.ensure(self.int_width(index.ty)? >= 8, "this needs an integer")?;
        let index = self.only(index)?;
        let (address, access) = advanced(&mut self.b, start, index, stride);
        let Some(value) = value else {
            let loaded = Typed { ty: stored, parts: self.load(stored, address, access)? };
            return Ok(self.convert(&loaded, ty, [false; 2], rounded(name))?.parts);
        };
        let cells = self.convert(value, stored, [false; 2], rounded(name))?;
        self.store(&cells, address, access).map(|()| Parts::new())
    }
}
