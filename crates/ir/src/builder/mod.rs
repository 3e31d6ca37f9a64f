//! Writes a function, simplifying as it goes.

mod alu;
mod control;
mod memory;
mod numbering;

use std::ops::Deref;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Attr, Constant, Flags, FloatMode, Format, Function, Inst, LocalId, Location, Op, Type, Value};
use crate::{Properties, Variable, VariableId, mask};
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
#[derive(Clone)]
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
        // A pass often adds a little, and growing would copy all.
        let roomy = |len: usize| len + len / 8 + 16;
        builder.function.insts.reserve(roomy(model.insts.len()));
        builder.function.attrs.reserve(roomy(model.attrs.len()));
        builder.function.listed_args.reserve(model.listed_args.len());
        builder.function.constants.reserve(roomy(model.constants.len()));
        builder.pool.reserve(model.constants.len());
        builder.numbering = Numbering::with_capacity(roomy(model.insts.len()));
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
        if ty.is_vector() { self.splat(scalar, ty.components()) } else { scalar }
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
        if is_numbered(op, &attr) {
            return self.numbered(op, flags, ty, attr, args);
        }
        self.push(op, flags, ty, attr, args, true)
    }

    /// An instruction without flags.
    pub fn plain(&mut self, op: Op, ty: Type, attr: Attr, args: &[Value]) -> Value {
        self.inst(op, Flags::empty(), ty, attr, args)
    }

    /// Appends an instruction exactly as given, markers too. The caller answers for the function's validity.
    #[inline]
    pub fn append(&mut self, op: Op, flags: Flags, ty: Type, attr: Attr, args: &[Value]) -> Value {
        self.push(op, flags, ty, attr, args, false)
    }

    #[inline(always)]
    fn push(
        &mut self,
        op: Op,
        flags: Flags,
        ty: Type,
        attr: Attr,
        args: &[Value],
        is_settled: bool,
    ) -> Value {
        let attr = if matches!(attr, Attr::None) { 0 } else { self.add_attr(&attr) };
        let (arg_count, args) = match *args {
            [] => (0, [Value::ENTRY; 3]),
            [a] => (1, [a, Value::ENTRY, Value::ENTRY]),
            [a, b] => (2, [a, b, Value::ENTRY]),
            [a, b, c] => (3, [a, b, c]),
            _ => {
                let start = self.function.listed_args.len();
                self.function.listed_args.extend_from_slice(args);
                (Inst::LISTED, [Value::at(start), Value::at(args.len()), Value::ENTRY])
            }
        };
        let inst = Inst { op, flags, ty, location: self.location, attr, arg_count, is_settled, args };
        self.function.insts.push(inst);
        Value::at(self.function.insts.len() - 1)
    }

    #[inline]
    fn add_attr(&mut self, attr: &Attr) -> u32 {
        self.function.attrs.push(*attr);
        self.function.attrs.len() as u32 - 1
    }

    /// Adds a settled instruction of `from` whose operands have only been renamed, so that no rule need be tried.
    /// Passes spend much of their time here.
    #[inline(always)]
    pub(crate) fn adopt(
        &mut self,
        from: &Function,
        old: &Inst,
        mut args: [Value; 3],
        location: Location,
    ) -> Value {
        if args[0] > args[1] && old.op.is(Properties::COMMUTATIVE) {
            args.swap(0, 1);
        }
        let attr = if old.attr == 0 { 0 } else { self.add_attr(&from.attrs[old.attr as usize]) };
        let value = Value::at(self.inst_count());
        // Copying it whole and changing it in place is quicker than putting it together.
        self.function.insts.extend_from_slice(std::slice::from_ref(old));
        let new = self.function.insts.last_mut().expect("it has just been added");
        (new.args, new.attr, new.location) = (args, attr, location);
        if self.simplify && (old.op.is_alu() || is_numbered(old.op, &from.attrs[old.attr as usize])) {
            return self.number(value, args);
        }
        value
    }
}

/// Whether an instruction gives the same as an equal one that is visible.
#[inline]
fn is_numbered(op: Op, attr: &Attr) -> bool {
    let is_invariant_load =
        || op == Op::Load && matches!(attr, Attr::Access(a) if a.invariant && a.is_plain());
    // The lanes of a later shuffle were all active at a visible one.
    op.is_pure() || is_invariant_load() || op == Op::Shuffle
}
