//! What a module declares that no binary keeps.

use std::collections::HashMap;

use spirv::{Decoration, ExecutionMode, Op};

use super::{Module, string};

/// What the source said of one kernel.
#[derive(Default)]
pub struct Declared {
    /// As OpenCL C spells them, without the required work-group size.
    pub attributes: Vec<String>,
    /// For each parameter, such as `const restrict`. Empty if the module does not say.
    pub qualifiers: Vec<String>,
}

/// By the kernel's name.
pub fn declarations(spirv: &[u8]) -> HashMap<String, Declared> {
    let Ok(module) = Module::read(spirv) else { return HashMap::new() };
    let (mut names, mut kernels) = (HashMap::new(), HashMap::<_, Declared>::new());
    for (op, operands) in &module.instructions {
        match (op, &operands[..]) {
            (Op::EntryPoint, [_, function, name @ ..]) => _ = names.insert(function, string(name)),
            (Op::ExecutionMode, [function, mode, values @ ..]) if let Some(name) = names.get(function) => {
                kernels.entry(name.clone()).or_default().attributes.extend(attribute(*mode, values));
            }
            // The translator from LLVM writes "kernel_arg_type_qual.NAME.const,,".
            (Op::String, [_, text @ ..]) => {
                let text = string(text);
                if let Some((name, list)) =
                    text.strip_prefix("kernel_arg_type_qual.").and_then(|rest| rest.split_once('.'))
                {
                    kernels.entry(name.into()).or_default().qualifiers =
                        list.split(',').map(Into::into).collect();
                }
            }
            _ => {}
        }
    }
    kernels
}

fn attribute(mode: u32, values: &[u32]) -> Option<String> {
    const HINTED_TYPES: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];
    match (ExecutionMode::from_u32(mode)?, values) {
        (ExecutionMode::LocalSizeHint, [x, y, z]) => Some(format!("work_group_size_hint({x},{y},{z})")),
        (ExecutionMode::SubgroupSize, [size]) => Some(format!("intel_reqd_sub_group_size({size})")),
        (ExecutionMode::VecTypeHint, [hint]) => {
            let (element, count) = (HINTED_TYPES.get(*hint as usize & 0xffff)?, hint >> 16);
            Some(format!(
                "vec_type_hint({element}{})",
                if count > 1 { count.to_string() } else { String::new() }
            ))
        }
        _ => None,
    }
}

/// The bytes of the specialization constant that has this id.
pub fn constant_size(spirv: &[u8], id: u32) -> Option<usize> {
    let module = Module::read(spirv).ok()?;
    let constant = module
        .all(Op::Decorate)
        .find(|operands| operands.get(1..) == Some(&[Decoration::SpecId as u32, id]))?[0];
    let Some(&[ty, ..]) = module.all(Op::SpecConstant).find(|operands| operands.get(1) == Some(&constant))
    else {
        // OpenCL passes a truth value as a byte.
        return Some(1);
    };
    let declaration = module
        .all(Op::TypeInt)
        .chain(module.all(Op::TypeFloat))
        .find(|operands| operands.first() == Some(&ty))?;
    Some(declaration.get(1)?.div_ceil(u8::BITS) as usize)
}
