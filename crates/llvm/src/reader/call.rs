//! Calls: of the module's own functions, of intrinsics, and of builtins.

use treepie_builtins::{Builtin, Precision};
use treepie_ir::{Function, Type, Value};

use super::operand::starts_value;
use super::prototypes::prototype;
use super::{Parts, Reader, Typed};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::lexer::{Kind, Token};
use crate::survey::FunctionText;
use crate::types::{Scalar, Shape, Ty};

pub(super) struct Call<'a> {
    pub name: &'a str,
    pub modifiers: Modifiers<'a>,
    pub result: Ty,
    /// Without the metadata.
    pub arguments: Vec<Typed>,
    /// The attributes of each of those.
    pub attributes: Vec<Modifiers<'a>>,
    /// The metadata arguments that are strings, or lists that start with one.
    pub strings: Vec<&'a Token<'a>>,
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self) -> Result<Typed> {
        let (modifiers, result) = self.types.modified(&mut self.cursor)?;
        // A variadic callee has its type spelt out.
        if self.cursor.peek().is("(") {
            self.cursor.skip()?;
        }
        let callee = self.cursor.next();
        self.here = callee;
        self.ensure(!callee.is("asm"), "inline assembly is not supported")?;
        self.ensure(callee.kind == Kind::Global, "a call through a pointer is not supported")?;
        let mut call = Call {
            name: callee.text,
            modifiers,
            result,
            arguments: Vec::new(),
            attributes: Vec::new(),
            strings: Vec::new(),
        };
        self.call_arguments(&mut call)?;
        self.set_float_flags(modifiers);

        if let Some(letters) = call.name.strip_prefix("llvm.").and_then(prototype) {
            self.check_prototype(letters, &call)?;
        }
        let expected = self.part_types(result)?;
        let parts = if let Some(&index) = self.survey.function_names.get(call.name) {
            let arguments: Parts =
                call.arguments.iter().flat_map(|argument| argument.parts.clone()).collect();
            self.call_defined(self.survey.functions[index], &arguments, result)?.parts
        } else if let Some(name) = call.name.strip_prefix("llvm.amdgcn.") {
            self.amdgcn(name, &call)?
        } else if let Some(name) = call.name.strip_prefix("llvm.") {
            self.intrinsic(name, &call)?
        } else {
            self.opencl(&call)?
        };
        let fits = expected.into_iter().eq(parts.iter().map(|&part| self.b.ty(part)));
        self.ensure(fits, "this is not what the function returns")?;
        Ok(Typed { ty: result, parts })
    }

    fn call_arguments(&mut self, call: &mut Call<'a>) -> Result<()> {
        self.cursor.expect("(")?;
        let mut is_first = true;
        while self.cursor.continues(")", std::mem::take(&mut is_first))? {
            let ty = self.ty()?;
            if self.types[ty].shape == Shape::Metadata {
                let token = self.cursor.peek();
                let listed = || self.metadata().list(Some(token)).first().copied();
                let string = if token.kind == Kind::Metadata { listed() } else { Some(token) };
                call.strings.extend(string.filter(|token| token.kind == Kind::Text));
                while !(self.cursor.peek().is(",")
                    || self.cursor.peek().is(")")
                    || self.cursor.peek().starts_statement)
                {
                    self.cursor.skip()?;
                }
                continue;
            }
            call.attributes.push(self.cursor.modifiers(starts_value)?);
            call.arguments.push(self.value(ty)?);
        }
        Ok(())
    }

    /// Calls a function of the module, which is read later if this is its first use.
    pub(super) fn call_defined(
        &mut self,
        text: FunctionText<'a>,
        arguments: &[Value],
        result: Ty,
    ) -> Result<Typed> {
        let header = self.header(text)?;
        let parameters = header
            .parameters
            .iter()
            .map(|parameter| self.part_types(parameter.ty))
            .collect::<Result<Vec<_>>>()?;
        let fits = parameters.concat().into_iter().eq(arguments.iter().map(|&argument| self.b.ty(argument)));
        self.ensure(fits && header.result.1 == result, "the call does not match the function")?;
        let id = *self.built.functions.entry(text.name.text).or_insert_with(|| {
            let id = self.module.add_function(Function::default());
            self.unread_functions.push((text, id));
            id
        });
        self.callees.push((id, self.here));
        let results = self.part_types(result)?;
        Ok(Typed { ty: result, parts: self.b.call(id, arguments, &results) })
    }

    /// The first `N` arguments.
    pub(super) fn arguments<'c, const N: usize>(&self, call: &'c Call) -> Result<&'c [Typed; N]> {
        call.arguments.first_chunk().ok_or_else(|| self.error(format!("`{}` takes {N} arguments", call.name)))
    }

    /// The first `N` arguments, which are scalars of this type.
    pub(super) fn scalars<const N: usize>(&self, call: &Call, ty: Type) -> Result<[Value; N]> {
        let arguments = self.arguments::<N>(call)?;
        let fits = |argument: &Typed| matches!(argument.parts[..], [only] if self.b.ty(only) == ty);
        self.ensure(arguments.iter().all(fits), "the arguments do not match the function")?;
        Ok(std::array::from_fn(|at| arguments[at].parts[0]))
    }

    /// An integer argument as 32 bits.
    pub(super) fn word(&mut self, argument: &Typed) -> Result<Value> {
        self.int_width(argument.ty)?;
        let value = self.only(argument)?;
        Ok(self.b.resize_unsigned(value, 32))
    }

    pub(super) fn unsupported<T>(&self, name: &str) -> Result<T> {
        self.fail(format!("the function `{name}` is not defined here, and is no builtin that is supported"))
    }

    /// All the results of a builtin on whole operands, one after the other.
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        precision: Precision,
        operands: &[Typed],
    ) -> Result<Parts> {
        let mut vectors = Parts::new();
        for operand in operands {
            let is_float = matches!(self.types.element(operand.ty), Some(Scalar::Float(_)));
            let parts = if is_float {
                self.reals(operand)?
            } else {
                self.int_width(operand.ty).map(|_| operand.parts.clone())?
            };
            self.ensure(parts.len() <= Type::MAX_COMPONENTS as usize, "a builtin takes at most 16 elements")?;
            vectors.push(self.b.vec(&parts));
        }
        let results = self.built.library.emit(&mut self.module, &mut self.b, builtin, precision, &vectors);
        let results = results.map_err(|error| self.error(error.to_string()))?;
        Ok(results.into_iter().flat_map(|result| self.b.components(result)).collect())
    }

    /// Like [`Self::builtin`], for one that works per element, on vectors of any length. A scalar stands for all.
    pub(super) fn builtin_on_each(
        &mut self,
        builtin: Builtin,
        precision: Precision,
        operands: &[Typed],
    ) -> Result<Parts> {
        let count = operands.first().map_or(0, |first| first.parts.len());
        let mut columns: Vec<Parts> = Vec::new();
        for at in 0..count.max(1) {
            let mut elements = Vec::new();
            for operand in operands {
                let (scalar, part) =
                    (self.types.element(operand.ty), operand.parts.get(at).or(operand.parts.first()));
                let (Some(scalar), Some(&part)) = (scalar, part) else {
                    return self.fail("this needs scalars or vectors");
                };
                elements.push(Typed { ty: self.types.scalar(scalar), parts: Parts::from_slice(&[part]) });
            }
            columns.push(self.builtin(builtin, precision, &elements)?);
        }
        Ok((0..columns[0].len())
            .flat_map(|result| columns.iter().map(move |column| column[result]))
            .collect())
    }
}
