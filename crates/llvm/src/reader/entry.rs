//! Kernels and exported functions. Each gets a small function that takes its arguments and calls its body.

use treepie_ir::{Access, Kernel, Space, Type, Value};
use treepie_launch::limits;
use treepie_launch::{Parameter, ParameterKind, Signature};

use super::function::{self, Header};
use super::{Parts, Reader};
use crate::error::Result;
use crate::lexer::Token;
use crate::survey::FunctionText;
use crate::types::{Scalar, Shape, Ty};

/// The work-items that LLVM allows in a group of an `amdgpu_kernel` that does not say.
const DEFAULT_GROUP_ITEMS: u32 = 1024;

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
            max_group_items: self.max_group_items(header)?,
        })
    }

    fn max_group_items(&self, header: &Header<'a>) -> Result<Option<u32>> {
        let Some(range) = self.metadata().attribute(header.rest, "amdgpu-flat-work-group-size") else {
            return Ok(header.result.0.has("amdgpu_kernel").then_some(DEFAULT_GROUP_ITEMS));
        };
        let most = range.text.split_once(',').and_then(|(_, most)| most.trim().parse().ok());
        let most = most.filter(|&most| most > 0);
        most.map(Some).ok_or_else(|| range.error("expected the least and the greatest size of a work-group"))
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
        self.within(limits::ARGUMENT_BYTES, size)?;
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
}
