//! OpenCL C's builtins, which clang calls by their mangled names.

mod atomics;
mod collectives;
mod vectors;
mod work_item;

use smallvec::smallvec;
use treepie_builtins::{Builtin, Element, Precision};
use treepie_ir::{Attr, Flags, Op, Space, Type};

use super::call::Call;
use super::{Parts, Reader, Typed, bits};
use crate::error::Result;
use crate::survey::PRINTF_FORMATS;
use crate::types::Scalar;

/// A builtin's name, and what LLVM's types do not tell about its first argument or what that points at.
struct Demangled<'a> {
    name: &'a str,
    is_signed: bool,
}

fn demangle(mangled: &str) -> Option<Demangled<'_>> {
    /// A length and that many characters, and then the rest.
    fn counted(text: &str) -> Option<(&str, &str)> {
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(digits.parse().ok()?)
    }
    let (name, mut rest) = counted(mangled.strip_prefix("_Z")?)?;
    loop {
        rest = match rest.split_at_checked(1) {
            Some(("P" | "K" | "V" | "r", after)) => after,
            Some(("U", after)) => counted(after)?.1,
            _ if rest.starts_with("Dv") => rest.split_once('_')?.1,
            _ => return Some(Demangled { name, is_signed: rest.starts_with(['c', 'a', 's', 'i', 'l']) }),
        };
    }
}

/// The relational functions of two floats, as predicates of `fcmp`.
const COMPARISONS: [(&str, &str); 9] = [
    ("isequal", "oeq"),
    ("isnotequal", "une"),
    ("isgreater", "ogt"),
    ("isgreaterequal", "oge"),
    ("isless", "olt"),
    ("islessequal", "ole"),
    ("islessgreater", "one"),
    ("isordered", "ord"),
    ("isunordered", "uno"),
];

impl<'a> Reader<'a> {
    pub(super) fn opencl(&mut self, call: &Call<'a>) -> Result<Parts> {
        if call.name == "printf" {
            return self.printf(call);
        }
        if call.name == "__printf_alloc" {
            return self.printf_record(call);
        }
        if let Some(space) = call.name.strip_prefix("__to_") {
            return self.narrow_pointer(space, call);
        }
        if let Some((name, _)) = call.name.strip_prefix("__ocml_").and_then(|rest| rest.rsplit_once('_')) {
            return self.math(name, true, call);
        }
        if let Some(name) = call.name.strip_prefix("__ockl_").filter(|name| name.starts_with("get_")) {
            return self.work_item(name, call);
        }
        let Some(Demangled { name, is_signed }) = demangle(call.name) else {
            return self.unsupported(call.name);
        };
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match name {
            "prefetch" => Ok(Parts::new()),
            _ if name.ends_with("barrier") || name.ends_with("_fence") && name != "get_fence" => {
                self.synchronise(name, call)
            }
            _ if starts(&["get_"]) => self.work_item(name, call),
            _ if starts(&["atomic_", "atom_"]) => self.opencl_atomic(name, is_signed, call),
            _ if starts(&["sub_group_", "intel_sub_group_", "work_group_", "async_", "wait_group_"]) => {
                self.collective(name, is_signed, call)
            }
            _ if starts(&["vload", "vstore"]) => self.vector_access(name, call),
            _ if let Some(target) = name.strip_prefix("convert_") => {
                self.convert_builtin(target, is_signed, call)
            }
            _ if let Some((_, predicate)) = COMPARISONS.iter().find(|(known, _)| *known == name) => {
                let [x, y] = self.arguments(call)?;
                let holds = self.float_comparison(predicate, x, y)?;
                self.truth_values(holds, call)
            }
            "any" | "all" => {
                let [value] = self.arguments(call)?;
                self.ensure(self.int_width(value.ty)? >= 8, "this needs an integer")?;
                let signs = self.each([&value.parts], |b, [x]| b.alu_imm(Op::Ilt, x, 0))?;
                let op = if name == "any" { Op::Or } else { Op::And };
                let holds = signs.into_iter().reduce(|x, y| self.b.alu(op, &[x, y]));
                self.truth_values(holds.into_iter().collect(), call)
            }
            _ => self.math(name, is_signed, call),
        }
    }

    /// Booleans as a relational function gives them: 1 for a scalar, and all ones in a vector.
    fn truth_values(&mut self, booleans: Parts, call: &Call) -> Result<Parts> {
        let (width, is_vector) = (self.int_width(call.result)?, booleans.len() > 1);
        self.each([&booleans], |b, [holds]| bits::resized(b, holds, 1, width, is_vector))
    }

    fn math(&mut self, name: &str, is_signed: bool, call: &Call) -> Result<Parts> {
        let is_float = call
            .arguments
            .first()
            .is_some_and(|first| matches!(self.types.element(first.ty), Some(Scalar::Float(_))));
        let spelling = match name {
            "min" | "max" | "clamp" if is_float => format!("f{name}"),
            _ => format!("{}_{name}", if is_signed { 's' } else { 'u' }),
        };
        let precision = if self.b.float_flags.is_empty() { Precision::Fast } else { Precision::Full };
        let Some((builtin, precision)) =
            Builtin::resolve(&spelling, precision).or(Builtin::resolve(name, precision))
        else {
            return self.unsupported(name);
        };
        match builtin {
            Builtin::Mad => self.b.float_flags -= Flags::EXACT,
            Builtin::Sqrt | Builtin::Divide | Builtin::Recip => {
                self.b.float_flags.set(Flags::EXACT, self.options.exact_division)
            }
            _ => {}
        }
        let stored = call.arguments.split_last().filter(|(last, _)| self.space(last.ty).is_ok());
        let mut parts =
            self.builtin(builtin, precision, stored.map_or(&call.arguments, |(_, operands)| operands))?;
        if let Some((pointer, _)) = stored {
            self.ensure(parts.len().is_multiple_of(2), "the arguments do not match the function")?;
            let second: Parts = parts.drain(parts.len() / 2..).collect();
            let ty = self.types.shaped_like(call.result, Scalar::Int(self.b.ty(second[0]).bits()));
            self.ensure(
                self.types[ty].leaves == second.len() as u64,
                "this is not what the function returns",
            )?;
            let (address, access) = self.place(pointer, self.b.ty(second[0]).bytes())?;
            self.store(&Typed { ty, parts: second }, address, access)?;
        }
        if self.b.ty(parts[0]) == Type::BOOL { self.truth_values(parts, call) } else { Ok(parts) }
    }

    /// `to_global` and its like: the pointer in that space, or null.
    fn narrow_pointer(&mut self, name: &str, call: &Call) -> Result<Parts> {
        let space = match name {
            "global" => Space::Global,
            "local" => Space::Shared,
            "private" => Space::Private,
            _ => return self.unsupported(call.name),
        };
        let [address] = self.scalars(call, Type::B64)?;
        let (narrowed, b) = (self.change_space(address, Space::Generic, space)?, &mut self.b);
        let (is_there, null) = (
            b.plain(Op::InSpace, Type::BOOL, Attr::Space(space), &[address]),
            b.int(space.address_type(), space.null()),
        );
        Ok(smallvec![b.select(is_there, narrowed, null)])
    }

    /// What LLVM makes of `printf` for `amdgcn`: the code asks for room, and stores its format's number and arguments.
    fn printf_record(&mut self, call: &Call) -> Result<Parts> {
        let ([size], formats) = (self.scalars(call, Type::B32)?, self.metadata().lists(PRINTF_FORMATS));
        self.ensure(!formats.is_empty(), "`__printf_alloc` needs the formats in `!llvm.printf.fmts`")?;
        let formats = formats.iter().flat_map(|format| format.bytes().into_iter().chain([b'\n'])).chain([0]);
        Ok(smallvec![treepie_builtins::printf_record(&mut self.b, &mut self.module, formats.collect(), size)])
    }

    fn printf(&mut self, call: &Call) -> Result<Parts> {
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            let (parts, element) = match self.types.element(argument.ty) {
                Some(Scalar::Pointer(space, _)) => {
                    let address = self.only(argument)?;
                    // The text of a literal is found through its plain address.
                    let plain = self
                        .b
                        .operands_of(address, Op::ToGeneric)
                        .filter(|&[inner]| self.b.ty(inner) == Type::B64);
                    let address = plain.map_or(address, |[inner]| inner);
                    let is_wide = space.address_type() == Type::B64;
                    (
                        smallvec![if is_wide {
                            address
                        } else {
                            self.change_space(address, space, Space::Generic)?
                        }],
                        Element::Pointer,
                    )
                }
                Some(Scalar::Float(_)) => (self.reals(argument)?, Element::Float),
                Some(Scalar::Int(width)) => (
                    self.each([&argument.parts], |b, [x]| bits::extended(b, x, width, false))?,
                    Element::Integer,
                ),
                None => return self.fail("`printf` takes scalars and vectors"),
            };
            self.ensure(parts.len() <= Type::MAX_COMPONENTS as usize, "a builtin takes at most 16 elements")?;
            arguments.push((self.b.vec(&parts), element));
        }
        let Some((&(format, Element::Pointer), rest)) = arguments.split_first() else {
            return self.fail("`printf` needs a format");
        };
        self.read_globals()?;
        Ok(smallvec![treepie_builtins::printf(&mut self.b, &mut self.module, format, rest)])
    }
}
