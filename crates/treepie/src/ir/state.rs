//! What a builder holds, and the one way in which its calls change that.

use std::panic::Location;
use std::sync::PoisonError;

use treepie_builtins::Library;
use treepie_ir::{self as ir, Module, SourcePlace};
use treepie_launch::{Parameter, ParameterKind, Signature};

use super::value::Given;
use super::{Builder, Operand, Type, Value};
use crate::{Error, Result, Source, front};

/// A result, or the user's mistake.
pub type Checked<T> = std::result::Result<T, String>;

pub struct State {
    /// Verbatim, so that it takes even a value that is out of sight, for the validator to find.
    pub b: ir::Builder,
    pub module: Module,
    pub signature: Signature,
    pub library: Library,
    /// How many loops and branches have been opened, and the numbers of those that still are.
    pub opened: u32,
    pub open: Vec<u32>,
    /// After the first, nothing more is built.
    mistake: Option<Error>,
}

impl State {
    pub fn new(name: &str) -> Self {
        Self {
            b: ir::Builder::new(name, &[], &[]).verbatim(),
            module: Module::default(),
            signature: Signature { name: name.into(), ..Signature::default() },
            library: Library::default(),
            opened: 0,
            open: Vec::new(),
            mistake: None,
        }
    }

    pub fn finish(self) -> Result<Source<'static>> {
        let Self { b, mut module, signature, open, mistake, .. } = self;
        mistake.map_or(Ok(()), Err)?;
        if !open.is_empty() {
            return Err(Error::input("a panic left a loop or a branch open").in_kernel(&signature.name));
        }
        let name = signature.name.clone();
        let function = module.add_function(b.finish());
        module.kernels.push(ir::Kernel { signature, function });
        front::validate(&module)?;
        Ok(Source::built(name, module))
    }

    /// Adds a parameter, and gives its position.
    pub fn declare(&mut self, name: &str, type_name: String, kind: ParameterKind) -> u32 {
        self.signature.parameters.push(Parameter { name: name.into(), type_name, kind });
        self.signature.parameters.len() as u32 - 1
    }

    /// An operand that must have this type. A literal takes it if it can.
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> Checked<ir::Value> {
        match operand.0 {
            Given::Value(value) if value.ty == ty => Ok(value.id),
            Given::Value(value) => Err(format!("expected {ty}, found {}", value.ty)),
            Given::Literal(literal, _) => Ok(self.b.int(ty.holder(), ty.encode(literal)?)),
        }
    }

    /// Operands that must have one type: that of the first which is no literal.
    pub fn unify<const N: usize>(&mut self, operands: [Operand; N]) -> Checked<([ir::Value; N], Type)> {
        let ty = operands.iter().find_map(|operand| operand.value()).map_or(operands[0].ty(), Value::ty);
        let mut ids = [ir::Value::ENTRY; N];
        for (id, operand) in ids.iter_mut().zip(operands) {
            *id = self.resolve(operand, ty)?;
        }
        Ok((ids, ty))
    }

    /// An index or a count: any integer, or a literal as a `u32`.
    pub fn integer(&mut self, operand: Operand) -> Checked<(ir::Value, Type)> {
        match operand.value() {
            Some(value) if value.ty.is_integer() => Ok((value.id, value.ty)),
            Some(value) => Err(format!("expected an integer, found {}", value.ty)),
            None => Ok((self.resolve(operand, Type::U32)?, Type::U32)),
        }
    }

    fn locate(&mut self, caller: &Location) {
        let files = &mut self.module.files;
        let file = files.iter().position(|file| file == caller.file()).unwrap_or_else(|| {
            files.push(caller.file().into());
            files.len() - 1
        });
        let place = SourcePlace { file: file as u32, line: caller.line(), column: caller.column() };
        self.b.location = self.module.add_location(place);
    }
}

impl Builder {
    /// Runs `make` at the caller's place, and keeps its mistake. `operands` are all that it uses.
    #[track_caller]
    pub(super) fn emit<T>(
        &self,
        operands: &[Operand],
        make: impl FnOnce(&mut State) -> Checked<T>,
    ) -> Option<T> {
        let caller = Location::caller();
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.mistake.is_some() {
            return None;
        }
        state.locate(caller);
        let mut values = operands.iter().filter_map(|operand| operand.value());
        let made = match values.all(|value| std::ptr::eq(value.builder, self)) {
            true => make(&mut state),
            false => Err("the value belongs to another builder".into()),
        };
        let place = |why| Error::input(why).at(caller.file(), Some(caller.line()), Some(caller.column()));
        made.map_err(|why| state.mistake = Some(place(why))).ok()
    }

    /// The same for a call that gives a value. After a mistake that is a placeholder.
    #[track_caller]
    pub(super) fn value(
        &self,
        operands: &[Operand],
        make: impl FnOnce(&mut State) -> Checked<(ir::Value, Type)>,
    ) -> Value<'_> {
        let (id, ty) = self.emit(operands, make).unwrap_or((ir::Value::ENTRY, Type::U32));
        Value { builder: self, id, ty }
    }
}
