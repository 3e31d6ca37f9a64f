//! Kernels and exported functions. Each gets a small function that takes its arguments and calls its body.

use treepie_ir::{Access, Kernel, Space, Type, Value};
use treepie_launch::{Parameter, ParameterKind, Signature};

use super::function::{self, Header};
use super::{Parts, Reader, Typed, bits};
use crate::cursor::Modifiers;
use crate::error::Result;
use crate::lexer::Token;
use crate::survey::FunctionText;
use crate::types::{Scalar, Shape, Ty};

/// No device takes more, and each of them is copied.
const MAX_ARGUMENT_BYTES: u32 = 1 << 16;

impl<'a> Reader<'a> {
    pub(super) fn entry(&mut self, text: FunctionText<'a>) -> Result<()> {
        self.here = text.name;
        let header = self.header(text)?;
        let signature = if text.is_kernel {
            Some(self.kernel(text, &header)?)
        } else {
            self.export(text, &header).map(|()| None)?
        };
        let function = self.finish();
        let function = self.module.add_function(function);
        self.read_the_rest()?;
        match signature {
            Some(signature) => self.module.kernels.push(Kernel { signature, function }),
            None => self.module.exports.push(function),
        }
        Ok(())
    }

    fn kernel(&mut self, text: FunctionText<'a>, header: &Header<'a>) -> Result<Signature> {
        self.begin(text.name.string(), &[], &[]);
        let metadata = self.metadata();
        let list = |name| metadata.list(header.rest.attachment(name));
        let numbers =
            |name| list(name).iter().filter_map(|token| token.text.parse().ok()).collect::<Vec<u32>>();
        let [names, type_names, qualifiers] =
            ["kernel_arg_name", "kernel_arg_type", "kernel_arg_type_qual"].map(list);
        let (mut parameters, mut arguments) = (Vec::new(), Parts::new());
        for (parameter, index) in header.parameters.iter().zip(0..) {
            let [name, type_name, qualifier] =
                [&names, &type_names, &qualifiers].map(|list| list.get(index).map(|t| t.string()));
            let type_name = type_name.unwrap_or_default();
            if type_name.starts_with("image") && type_name.ends_with("_t") || type_name == "sampler_t" {
                return self.fail(format!("the type `{type_name}` is not supported"));
            }
            let is_const = qualifier.is_some_and(|qualifier| qualifier.contains("const"));
            let (kind, parts) = self.argument(parameter, index as u32, is_const)?;
            arguments.extend(parts);
            parameters.push(Parameter {
                name: name.or(parameter.name.map(Token::string)).unwrap_or_default(),
                type_name,
                kind,
            });
        }
        self.call_defined(text, &arguments, header.result.1)?;
        Ok(Signature {
            name: text.name.string(),
            parameters,
            required_local_size: numbers("reqd_work_group_size").try_into().ok(),
            required_subgroup_size: numbers("intel_reqd_sub_group_size").first().copied(),
        })
    }

    fn argument(
        &mut self,
        parameter: &function::Parameter<'a>,
        index: u32,
        is_const: bool,
    ) -> Result<(ParameterKind, Parts)> {
        let attributes = parameter.attributes;
        let stated_align = attributes.number::<u32>("align")?;
        if let Some(mut pointee) = attributes.argument("byval").or(attributes.argument("byref")) {
            let pointee = self.types.parse(&mut pointee)?;
            let (kind, copy) = self.by_value(pointee, index, stated_align)?;
            let address = self.change_space(copy, Space::Private, self.space(parameter.ty)?)?;
            return Ok((kind, [address].into_iter().collect()));
        }
        let Shape::Scalar(Scalar::Pointer(space, number)) = self.types[parameter.ty].shape else {
            let (kind, copy) = self.by_value(parameter.ty, index, None)?;
            let access = Access::new(Space::Private, kind.align());
            return Ok((kind, self.load(parameter.ty, copy, access)?));
        };
        let constant = space == Space::Constant
            || space == Space::Generic && self.types.constants_are_generic && number != 0;
        let (kind, home) = match space {
            Space::Private => return self.fail("a kernel cannot take a pointer to private memory"),
            Space::Shared => {
                (ParameterKind::Shared { align: stated_align.unwrap_or(1).next_power_of_two().max(4) }, space)
            }
            _ => {
                let read_only = constant || is_const && attributes.has("readonly");
                (ParameterKind::Buffer { constant, read_only, binding: None }, Space::Global)
            }
        };
        let address = self.b.argument(space.address_type(), index, 0);
        let address =
            if space == Space::Generic { self.change_space(address, home, space)? } else { address };
        Ok((kind, [address].into_iter().collect()))
    }

    /// Copies an argument into private memory, which the optimiser turns back into registers.
    fn by_value(&mut self, ty: Ty, index: u32, stated_align: Option<u32>) -> Result<(ParameterKind, Value)> {
        let (size, align) = (self.types[ty].size, stated_align.unwrap_or(self.types[ty].align));
        self.ensure(size <= MAX_ARGUMENT_BYTES, "an argument is too large")?;
        let copy = self.variable(size, align)?;
        let piece = Type::scalar(8 << (size | align | Type::B64.bytes()).trailing_zeros());
        let piece =
            if align > Type::B64.bytes() && self.types.element(ty).is_some_and(|s| s.ir() != Type::B64) {
                Type::B32
            } else {
                piece
            };
        for offset in (0..size).step_by(piece.bytes() as usize) {
            let (value, at) = (self.b.argument(piece, index, offset), self.b.address(copy));
            self.b.store(at, value, Access::new(Space::Private, align).displaced(offset as i32));
        }
        Ok((ParameterKind::Value { size, align }, copy))
    }

    /// LLVM's calling convention gives each scalar a register, but packs a vector's 16-bit elements in pairs.
    fn export(&mut self, text: FunctionText<'a>, header: &Header<'a>) -> Result<()> {
        let mut registers = Vec::new();
        for parameter in &header.parameters {
            self.ensure(
                parameter.attributes.argument("byval").is_none(),
                "an exported function cannot take `byval`",
            )?;
            self.ensure(!parameter.attributes.has("inreg"), "an exported function cannot take `inreg`")?;
            registers.push(self.registers(parameter.ty, parameter.attributes)?);
        }
        let (result_attributes, result) = header.result;
        let result_registers = self.registers(result, result_attributes)?;
        self.begin(text.name.string(), &registers.concat(), &result_registers);

        let (mut values, mut arguments) = (self.b.parameters(), Parts::new());
        for (parameter, registers) in header.parameters.iter().zip(registers) {
            let parts: Parts = values.by_ref().take(registers.len()).collect();
            if self.is_paired(parameter.ty) {
                arguments.extend(bits::regrouped(
                    &mut self.b,
                    &parts,
                    32,
                    16,
                    self.types[parameter.ty].leaves as u32,
                ));
                continue;
            }
            for (part, leaf) in parts.into_iter().zip(self.types.leaves(parameter.ty, self.here)?) {
                arguments.push(if let Scalar::Int(width) = leaf {
                    bits::truncated(&mut self.b, part, width)
                } else {
                    part
                });
            }
        }
        let Typed { parts, .. } = self.call_defined(text, &arguments, result)?;
        let results: Parts = if self.is_paired(result) {
            bits::regrouped(&mut self.b, &parts, 16, 32, result_registers.len() as u32)
        } else {
            let widen = |((part, leaf), register): ((Value, Scalar), Type)| match leaf {
                Scalar::Int(width) => {
                    bits::resized(&mut self.b, part, width, register.bits(), result_attributes.has("signext"))
                }
                _ => part,
            };
            let leaves = self.types.leaves(result, self.here)?;
            parts.into_iter().zip(leaves).zip(result_registers).map(widen).collect()
        };
        self.b.ret(&results);
        Ok(())
    }

    fn is_paired(&self, ty: Ty) -> bool {
        matches!(self.types[ty].shape, Shape::Vector(2.., scalar) if self.types.width(scalar) == 16)
    }

    fn registers(&self, ty: Ty, attributes: Modifiers) -> Result<Vec<Type>> {
        if self.is_paired(ty) {
            return Ok(vec![Type::B32; self.types[ty].leaves.div_ceil(2) as usize]);
        }
        let holds_pairs = self.types.members(ty).iter().any(|member| self.holds_pairs(member.ty));
        self.ensure(!holds_pairs, "an exported function cannot pass 16-bit vectors inside an aggregate")?;
        let least = if attributes.has("zeroext") || attributes.has("signext") { 32 } else { 8 };
        Ok(self.part_types(ty)?.into_iter().map(|part| Type::scalar(part.bits().max(least))).collect())
    }

    fn holds_pairs(&self, ty: Ty) -> bool {
        self.is_paired(ty)
            || self.types[ty].leaves <= u16::MAX.into()
                && self.types.members(ty).iter().any(|m| self.holds_pairs(m.ty))
    }
}
