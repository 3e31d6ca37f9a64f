//! Builds a call of a builtin: picks its formula, splits vectors, widens halves, and shares large bodies.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treepie_ir::{Builder, Conversion, Flags, Format, FunctionId, GlobalId, Module, Type, Value, Values};

use super::expr::Site;
use super::operand::{Kind, OperandError, Outputs};
use super::table::{Builtin, Formula, Traits};

/// How accurate a builtin must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// OpenCL's limits, with all its special values.
    Full,
    /// Vulkan's limits, which also serve `native_*` and `-cl-fast-relaxed-math`. Doubles stay at [`Self::Full`].
    Fast,
}

/// The accuracy that a formula has to reach, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// Vulkan's limits for a float.
    Fast,
    /// The operands were halves and are now floats, and the result will be rounded to half.
    Half,
    Single,
    Double,
}

/// The large builtins and the tables that one module has so far.
#[derive(Clone, Debug, Default)]
pub struct Library {
    functions: FxHashMap<(Builtin, u32), FunctionId>,
    pub(super) tables: FxHashMap<u32, GlobalId>,
}

impl Library {
    /// Builds `builtin` at the end of `b`, and gives its results. Helper functions go into `module`, which must be
    /// the same on every call.
    ///
    /// A builtin that works per component takes vectors too, and repeats a scalar operand among them. A matrix,
    /// as operand or result, is its columns. A second result, which OpenCL stores through a pointer, comes last.
    pub fn emit(
        &mut self,
        module: &mut Module,
        b: &mut Builder,
        builtin: Builtin,
        precision: Precision,
        operands: &[Value],
    ) -> Result<Values, OperandError> {
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| b.ty(operand)).collect();
        let refusal = || OperandError { builtin: builtin.name(), operands: types.to_vec() };
        let kinds = builtin.row().operands;
        if !Kind::check(kinds, &types) {
            return Err(refusal());
        }
        let mut call = Call { library: self, module, builtin, precision };
        if !kinds[0].is_per_component() {
            return Some(call.build(b, operands)).filter(|results| !results.is_empty()).ok_or_else(refusal);
        }
        let count = types.iter().map(|ty| ty.components()).max().unwrap_or(1);
        let component = |at| {
            let scalars: Values = operands.iter().map(|&operand| b.extract(operand, at)).collect();
            call.build(b, &scalars)
        };
        let components: SmallVec<[Values; 4]> = (0..count).map(component).collect();
        if components[0].is_empty() {
            return Err(refusal());
        }
        let gather = |result| b.vec(&components.iter().map(|results| results[result]).collect::<Values>());
        Ok((0..components[0].len()).map(gather).collect())
    }
}

struct Call<'a> {
    library: &'a mut Library,
    module: &'a mut Module,
    builtin: Builtin,
    precision: Precision,
}

impl Call<'_> {
    /// One component's results, or those of a builtin that takes whole vectors.
    fn build(&mut self, b: &mut Builder, operands: &[Value]) -> Values {
        let row = self.builtin.row();
        let width = b.ty(operands[0]).bits();
        let fast = self.precision == Precision::Fast && width <= 32;
        let tier = match width {
            64 => Tier::Double,
            32 if fast && row.traits.contains(Traits::TIERED) => Tier::Fast,
            32 => Tier::Single,
            _ => Tier::Half,
        };
        let outputs = match row.fast.filter(|_| fast) {
            Some(formula) => self.inline(b, formula, Tier::Fast, operands),
            None if width == 16 && row.traits.contains(Traits::WIDENED) => return self.widened(b, operands),
            None if row.traits.contains(Traits::LOOSE) => self.inline(b, row.formula, tier, operands),
            None if tier >= Tier::Single && row.traits.contains(Traits::SHARED) => {
                return self.shared(b, tier, operands);
            }
            None => b.with_flags(Flags::STRICT, |b| self.inline(b, row.formula, tier, operands)),
        };
        outputs.iter().map(|output| output.value).collect()
    }

    fn inline(&mut self, b: &mut Builder, formula: Formula, tier: Tier, operands: &[Value]) -> Outputs {
        let library = RefCell::new((&mut *self.library, &mut *self.module));
        formula(&Site { builder: RefCell::new(b), library, tier }, operands)
    }

    /// Computes a half function in floats.
    fn widened(&mut self, b: &mut Builder, operands: &[Value]) -> Values {
        let row = self.builtin.row();
        let convert = |b: &mut Builder, from: Format, to: Format, value| {
            b.convert(Conversion::new(from.into(), to.into()).rounded(b.float_mode.rounding), value)
        };
        b.with_flags(Flags::STRICT, |b| {
            let widen = |(&operand, &kind)| match kind {
                Kind::Count => operand,
                _ => convert(b, Format::F16, Format::F32, operand),
            };
            let operands: Values = operands.iter().zip(row.operands).map(widen).collect();
            let outputs = self.inline(b, row.formula, Tier::Half, &operands).into_iter();
            outputs
                .map(
                    |out| {
                        if out.is_real { convert(b, Format::F32, Format::F16, out.value) } else { out.value }
                    },
                )
                .collect()
        })
    }

    /// Calls the module's one copy of the builtin at this width.
    fn shared(&mut self, b: &mut Builder, tier: Tier, operands: &[Value]) -> Values {
        let row = self.builtin.row();
        let key = (self.builtin, b.ty(operands[0]).bits());
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| b.ty(operand)).collect();
        let known = self.library.functions.get(&key).copied().filter(|&id| {
            let function = &self.module[id];
            function.float_mode == b.float_mode
                && function.parameters().map(|parameter| function.ty(parameter)).eq(types.iter().copied())
        });
        let id = known.unwrap_or_else(|| {
            let name = format!("treepie.{}.f{}.{}", row.name, key.1, self.module.functions.len());
            let mut callee = Builder::new(name, &types, &[]).with_float_mode(b.float_mode);
            let parameters: Values = callee.parameters().collect();
            let outputs = self.inline(&mut callee, row.formula, tier, &parameters);
            let results: Values = outputs.iter().map(|output| output.value).collect();
            callee.ret(&results);
            let mut function = callee.finish();
            function.results = results.iter().map(|&result| function.ty(result)).collect();
            let id = self.module.add_function(function);
            self.library.functions.insert(key, id);
            id
        });
        b.call(id, operands, &self.module[id].results)
    }
}
