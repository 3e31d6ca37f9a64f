//! The math library, by OpenCL C's names.

use treepie_builtins::{Builtin, Precision};
use treepie_ir as ir;

use super::state::State;
use super::{Builder, Operand, Type, Value};

/// Declares the lists of names, which the documentation repeats.
macro_rules! names {
    (float) => {
        "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt ceil copysign cos cosh cospi erf \
         erfc exp exp10 exp2 expm1 fdim floor fmod hypot isfinite isinf isnan isnormal lgamma log log10 log1p log2 \
         logb mix nextafter pow powr remainder rint round rsqrt sign signbit sin sinh sinpi smoothstep sqrt step \
         tan tanh tanpi tgamma trunc"
    };
    (integer) => {
        "add_sat clamp clz ctz hadd mad_hi mad_sat mul_hi popcount rhadd rotate sub_sat"
    };
}

/// The library has one name for a function where the sign makes no difference, else two.
fn find(name: &str, ty: Type) -> Option<Builtin> {
    let lists = |names: &str| names.split(' ').any(|known| known == name);
    if ty.has_float_arithmetic() && lists(names!(float)) {
        return Builtin::from_name(name);
    }
    let by_sign = || Builtin::from_name(&format!("{}_{name}", if ty.is_signed() { 's' } else { 'u' }));
    (ty.is_integer() && lists(names!(integer))).then(|| by_sign().or(Builtin::from_name(name)))?
}

impl Builder {
    /// Calls a function of OpenCL C, at its full accuracy. The operands have one type, and so has the
    /// result, but that of a test such as `isnan` is a truth value.
    ///
    #[doc = concat!("- For floats: ", names!(float), ".")]
    #[doc = concat!("- For integers: ", names!(integer), ".")]
    ///
    /// ```
    /// # use treepie::ir::{Builder, Type};
    /// let b = Builder::new("sigmoid");
    /// let (data, i) = (b.buffer("data", Type::F32), b.global_id(0));
    /// data.store(i, 1.0 / (b.call("exp", &[-data.load(i)]) + 1.0));
    /// # b.finish().unwrap();
    /// ```
    #[track_caller]
    pub fn call<'b>(&'b self, function: &str, operands: &[Value<'b>]) -> Value<'b> {
        let operands: Vec<Operand> = operands.iter().copied().map(Operand::from).collect();
        self.value(&operands, |state| {
            let ty = operands.first().ok_or_else(|| format!("`{function}` needs operands"))?.ty();
            let builtin = find(function, ty).ok_or_else(|| format!("{ty} has no function `{function}`"))?;
            let ids: Vec<_> =
                operands.iter().map(|&operand| state.resolve(operand, ty)).collect::<Result<_, _>>()?;
            let State { b, module, library, .. } = state;
            let miscounted = |_| format!("`{function}` does not take {} operands", ids.len());
            let id = library.emit(module, b, builtin, Precision::Full, &ids).map_err(miscounted)?[0];
            Ok((id, if b.ty(id) == ir::Type::BOOL { Type::BOOL } else { ty }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_function_gives_a_value_that_can_be_stored() {
        for (names, ty) in
            [(names!(float), Type::F16), (names!(integer), Type::I16), (names!(integer), Type::U64)]
        {
            for name in names.split(' ') {
                let builds = |count| {
                    let b = Builder::new("k");
                    let data = b.buffer("data", ty);
                    data.store(0, b.call(name, &vec![data.load(0); count]).convert(ty));
                    b.finish().is_ok()
                };
                assert_eq!((1..=3).filter(|&count| builds(count)).count(), 1, "{name} of {ty}");
            }
        }
    }
}
