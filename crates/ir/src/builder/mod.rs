//! Writes a function, simplifying as it goes.

mod alu;
mod control;
mod memory;
mod numbering;

use std::ops::Deref;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Attr, Constant, Flags, FloatMode, Format, Function, Inst, LocalId, Location, Op, Type, Value};
use crate::{Variable, VariableId, mask};
pub use control::Label;
use control::OpenScope;
pub use memory::Address;
use numbering::Numbering;

pub type Values = SmallVec<[Value; 4]>;

/// Appends instructions to a function, which it also lends out for reading.
///
/// Unless it is [verbatim](Self::verbatim), it splits vector arithmetic into scalars, folds constants, applies the
/// rewrite rules, reuses equal visible values, and leaves out arms that cannot run and blocks that nothing skips.
/// After an arm has ended, instructions are dropped and their results are undefined.
pub struct Builder {
    function: Function,
    /// Given to each new instruction.
    pub location: Location,
    /// Given to each new float instruction. It starts as [`Flags::STRICT`].
    pub float_flags: Flags,
    /// Holds back the rules that bring in operations which a machine may lack.
    pub lowering: bool,
    /// How many rules are building their replacements.
    pub(crate) rule_depth: u32,
    simplify: bool,
    reachable: bool,
    open: Vec<OpenScope>,
    pool: FxHashMap<Constant, Value>,
    numbering: Numbering,
}

impl Deref for Builder {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Builder {
    pub fn new(name: impl Into<String>, parameters: &[Type], results: &[Type]) -> Self {
        let function = Function {
            name: name.into(),
            results: results.into(),
            attrs: vec![Attr::None],
            ..Function::default()
        };
        let mut builder = Self {
            function,
            location: Location::default(),
            float_flags: Flags::STRICT,
            lowering: false,
            rule_depth: 0,
            simplify: true,
            reachable: true,
            open: Vec::new(),
            pool: FxHashMap::default(),
            numbering: Numbering::default(),
        };
        builder.begin_function(parameters);
        builder
    }

    /// An empty function with the name, signature and float mode of `model`, and room for as much code.
    pub fn like(model: &Function) -> Self {
        let parameters: Vec<Type> = model.parameters().map(|parameter| model.ty(parameter)).collect();
        let mut builder = Self::new(model.name.clone(), &parameters, &model.results);
        builder.function.float_mode = model.float_mode;
        builder.function.insts.reserve(model.insts.len());
        builder.function.args.reserve(model.args.len());
        builder.numbering = Numbering::with_capacity(model.insts.len());
        builder
    }

    /// Makes the builder keep every instruction as it is given.
    pub fn verbatim(self) -> Self {
        Self { simplify: false, ..self }
    }

    /// Sets the mode that the function runs and folds under.
    pub fn with_float_mode(mut self, mode: FloatMode) -> Self {
        self.function.float_mode = mode;
        self
    }

    /// Closes the function, returning nothing if its arm has not ended. Every other scope must be closed.
    pub fn finish(mut self) -> Function {
        self.end_function();
        self.function
    }

    /// Runs `build` with other float flags.
    pub fn with_flags<T>(&mut self, flags: Flags, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.float_flags, flags);
        let result = build(self);
        self.float_flags = outer;
        result
    }

    pub fn add_local(&mut self, ty: Type) -> LocalId {
        self.function.locals.push(ty);
        LocalId(self.function.locals.len() as u32 - 1)
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.function.variables.push(variable);
        VariableId(self.function.variables.len() as u32 - 1)
    }

    pub fn pooled(&mut self, constant: Constant) -> Value {
        let constants = &mut self.function.constants;
        *self.pool.entry(constant).or_insert_with(|| {
            constants.push(constant);
            Value::pooled(constants.len() - 1)
        })
    }

    /// The low bits of `bits` in every component of `ty`.
    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = self.pooled(Constant { ty: ty.element(), bits: Some(bits & mask(ty.bits())) });
        self.splat(scalar, ty.components())
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.int(Type::B32, value.into())
    }

    pub fn u64(&mut self, value: u64) -> Value {
        self.int(Type::B64, value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::BOOL, value.into())
    }

    /// The float of 16, 32 or 64 bits nearest to `value`, in every component of `ty`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.int(ty, Format::ieee(ty.bits()).expect("a float has 16, 32 or 64 bits").from_f64(value))
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.pooled(Constant { ty, bits: None })
    }

    /// Any instruction but control flow and calls, which have methods of their own.
    pub fn inst(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        if !self.reachable {
            return self.undefined(ty);
        }
        if !self.simplify {
            return self.append(op, flags, ty, attr, args);
        }
        if op.is_alu() {
            return self.simplified_alu(op, flags, ty, attr, args);
        }
        if let Some(known) = self.undone(op, ty, attr, args) {
            return known;
        }
        let invariant_load = op == Op::Load && matches!(attr, Attr::Access(a) if a.invariant && a.is_plain());
        // The lanes of a later shuffle were all active at a visible one.
        if op.is_pure() || invariant_load || op == Op::Shuffle {
            self.numbered(op, flags, ty, attr, args)
        } else {
            self.append(op, flags, ty, attr, args)
        }
    }

    /// An instruction without flags.
    pub fn plain(&mut self, op: Op, ty: Type, attr: Attr, args: &[Value]) -> Value {
        self.inst(op, Flags::empty(), ty, attr, args)
    }

    /// Appends an instruction exactly as given, markers too. The caller answers for the function's validity.
    #[inline]
    pub fn append(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        let function = &mut self.function;
        let attr = if matches!(attr, Attr::None) {
            0
        } else {
            function.attrs.push(attr);
            function.attrs.len() as u32 - 1
        };
        let (first_arg, arg_count) = (function.args.len() as u32, args.len() as u32);
        function.args.extend_from_slice(args);
        function.insts.push(Inst { op, flags, ty, location: self.location, first_arg, arg_count, attr });
        Value::at(function.insts.len() - 1)
    }
}
