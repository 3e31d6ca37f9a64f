//! Reads what the kernels reach into the IR. A value of any type is its scalars, in order.

mod amdgcn;
mod arithmetic;
mod atomic;
mod bits;
mod call;
mod cast;
mod composite;
mod entry;
mod export;
mod function;
mod global;
mod integer;
mod intrinsic;
mod memory;
mod opencl;
mod operand;
mod prototypes;
mod wide;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use treepie_builtins::Library;
use treepie_builtins::group::Exchange;
use treepie_ir::{Builder, Format, FunctionId, GlobalId, Module, Space, Type, Value};

use crate::cursor::Cursor;
use crate::error::{Error, Result};
use crate::lexer::Token;
use crate::survey::{FunctionText, Survey};
use crate::types::{Dialect, Scalar, Ty, Types};
use crate::{Options, Reading};
use function::Body;
use treepie_launch::limits;

type Parts = SmallVec<[Value; 4]>;

#[derive(Clone)]
struct Typed {
    ty: Ty,
    parts: Parts,
}

/// What has been put into the module. All of it is taken back if a kernel fails.
#[derive(Clone, Default)]
struct Built<'a> {
    functions: FxHashMap<&'a str, FunctionId>,
    globals: FxHashMap<&'a str, GlobalId>,
    global_bytes: u64,
    library: Library,
    exchange: Option<Exchange>,
}

pub struct Reader<'a> {
    cursor: Cursor<'a>,
    /// The start of the instruction or definition at hand, where a mistake of meaning is reported.
    here: &'a Token<'a>,
    survey: &'a Survey<'a>,
    options: &'a Options,
    types: Types<'a>,
    module: Module,
    built: Built<'a>,
    /// Functions and globals that have their id, and are still to be read.
    unread_functions: Vec<(FunctionText<'a>, FunctionId)>,
    unread_globals: Vec<(usize, GlobalId)>,
    /// The callees of the function at hand, each with the place of its call.
    callees: Vec<(FunctionId, &'a Token<'a>)>,
    files: FxHashMap<&'a str, u32>,
    b: Builder,
    body: Body<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(
        tokens: &'a [Token<'a>],
        survey: &'a Survey<'a>,
        types: Types<'a>,
        options: &'a Options,
    ) -> Self {
        Self {
            cursor: Cursor::new(tokens),
            here: &tokens[0],
            survey,
            options,
            types,
            module: Module::default(),
            built: Built::default(),
            unread_functions: Vec::new(),
            unread_globals: Vec::new(),
            callees: Vec::new(),
            files: FxHashMap::default(),
            b: Builder::new("", &[], &[]),
            body: Body::default(),
        }
    }

    pub fn read(mut self) -> Reading {
        let (functions, only) = (&self.survey.functions, &self.options.only);
        let has_kernel = functions.iter().any(|function| function.is_kernel);
        let (entries, others): (Vec<FunctionText>, Vec<_>) = functions
            .iter()
            .partition(|function| if has_kernel { function.is_kernel } else { function.is_visible });
        let is_wanted =
            |function: &&FunctionText| only.as_ref().is_none_or(|only| *only == function.name.string());
        let refused =
            entries.iter().filter(is_wanted).filter_map(|&function| self.attempt(function)).collect();

        let exports = self.options.has_functions && self.types.dialect == Dialect::Amdgcn && only.is_none();
        let public = others.into_iter().filter(|function| exports && function.is_public);
        let left_out = public.filter_map(|function| self.attempt(function)).collect();
        let names = entries.iter().map(|function| function.name.string()).collect();
        Reading { module: self.module, refused, left_out, names }
    }

    /// Reads a kernel or an exported function, or else leaves no trace of it and says why.
    fn attempt(&mut self, function: FunctionText<'a>) -> Option<(String, Error)> {
        let (built, cursor) = (self.built.clone(), self.cursor);
        let (functions, globals) = (self.module.functions.len(), self.module.globals.len());
        let error = self.entry(function).err()?;
        (self.built, self.cursor) = (built, cursor);
        self.module.functions.truncate(functions);
        self.module.globals.truncate(globals);
        self.unread_functions.clear();
        self.unread_globals.clear();
        Some((function.name.string(), error))
    }

    /// Reads all that has been referred to.
    fn read_the_rest(&mut self) -> Result<()> {
        let mut calls = FxHashMap::default();
        let first = self.unread_functions.last().map(|&(_, id)| id);
        while let Some((text, id)) = self.unread_functions.pop() {
            self.callees.clear();
            self.module[id] = self.function(text)?;
            calls.insert(id, std::mem::take(&mut self.callees));
        }
        if let Some(call) = first.and_then(|first| recursive_call(first, calls)) {
            return Err(call.error(format!("`{}` is recursive, which is not supported", call.text)));
        }
        self.read_globals()
    }

    fn begin(&mut self, name: String, parameters: &[Type], results: &[Type]) {
        let b = Builder::new(name, parameters, results);
        self.b = if self.options.verbatim { b.verbatim() } else { b };
        self.body = Body::default();
    }

    fn finish(&mut self) -> treepie_ir::Function {
        std::mem::replace(&mut self.b, Builder::new("", &[], &[])).finish()
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message))
    }

    fn error(&self, message: impl Into<String>) -> Error {
        self.here.error(message)
    }

    fn ensure(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { self.fail(message) }
    }

    fn within(&self, limit: limits::Limit, count: impl TryInto<u64>) -> Result<()> {
        limit.check(count).map_err(|why| self.error(&why))
    }

    fn ty(&mut self) -> Result<Ty> {
        self.types.parse(&mut self.cursor)
    }

    /// The IR's type of each part of a value.
    fn part_types(&self, ty: Ty) -> Result<Vec<Type>> {
        Ok(self.types.leaves(ty, self.here)?.into_iter().map(Scalar::ir).collect())
    }

    /// The width of an integer or of a vector's integers.
    fn int_width(&self, ty: Ty) -> Result<u32> {
        match self.types.element(ty) {
            Some(Scalar::Int(bits)) => Ok(bits),
            _ => self.fail("this needs an integer"),
        }
    }

    fn format(&self, ty: Ty) -> Result<Format> {
        match self.types.element(ty) {
            Some(Scalar::Float(format)) => Ok(format),
            _ => self.fail("this needs a float"),
        }
    }

    fn space(&self, ty: Ty) -> Result<Space> {
        match self.types.element(ty) {
            Some(Scalar::Pointer(space, _)) => Ok(space),
            _ => self.fail("this needs a pointer"),
        }
    }

    /// The only part of a value.
    fn only(&self, value: &Typed) -> Result<Value> {
        match value.parts[..] {
            [only] => Ok(only),
            _ => self.fail("this needs a scalar"),
        }
    }

    /// Applies `build` to each position of operands with equally many parts.
    fn each<const N: usize>(
        &mut self,
        operands: [&[Value]; N],
        mut build: impl FnMut(&mut Builder, [Value; N]) -> Value,
    ) -> Result<Parts> {
        self.ensure(
            operands.iter().all(|parts| parts.len() == operands[0].len()),
            "the operands differ in length",
        )?;
        Ok((0..operands[0].len()).map(|at| build(&mut self.b, operands.map(|parts| parts[at]))).collect())
    }
}

/// A call that leads back to a function which is running.
fn recursive_call<T>(root: FunctionId, mut calls: FxHashMap<FunctionId, Vec<(FunctionId, T)>>) -> Option<T> {
    let (mut stack, mut running) = (vec![root], FxHashSet::from_iter([root]));
    while let Some(&caller) = stack.last() {
        match calls.get_mut(&caller).and_then(Vec::pop) {
            Some((callee, call)) if !running.insert(callee) => return Some(call),
            Some((callee, _)) => stack.push(callee),
            None => _ = running.remove(&stack.pop()?),
        }
    }
    None
}
