//! The AMD target.

use treepie_gcn_isa::object::Setting;
use treepie_gcn_isa::{self as isa, CodeObject};
use treepie_ir::Module;

use super::{Failures, Machine, Packed};
use crate::{Error, Kernel, Options, Result, Source, Target};

/// What one spilled vector register takes for each work-item.
const REGISTER_BYTES: u32 = 4;

pub struct Gcn;

impl Machine for Gcn {
    fn lowering(&self, options: &Options) -> treepie_opt::Target {
        super::interpreter::Interpreter.lowering(options)
    }

    fn compile(&self, _: Module, _: &Options, _: &mut Failures) -> Result<Packed> {
        Err(Error::left_out("the back end for gfx900"))
    }

    fn load(&self, binary: &[u8]) -> Result<Packed> {
        describe(&read(binary)?, binary.to_vec())
    }

    fn assemble(&self, source: &Source) -> Result<Packed> {
        let object = isa::assemble(&source.text()).map_err(|error| {
            Error::input(error.message).at(&source.name, error.line.map(|line| line as u32), None)
        })?;
        describe(&object, object.write())
    }

    fn disassemble(&self, binary: &[u8]) -> Result<String> {
        Ok(isa::disassemble(&read(binary)?))
    }

    fn check(&self, binary: &[u8]) -> Result<Vec<String>> {
        Ok(isa::check(&read(binary)?).iter().map(ToString::to_string).collect())
    }
}

fn read(binary: &[u8]) -> Result<CodeObject> {
    CodeObject::read(binary).map_err(Error::input)
}

fn describe(object: &CodeObject, binary: Vec<u8>) -> Result<Packed> {
    let kernels =
        object.kernels().map(|(function, kernel)| figures(function, kernel)).collect::<Result<_>>()?;
    let data_bytes = (object.constants.bytes.len() + object.variables.bytes.len()) as u64;
    Ok(Packed { target: Target::Gfx900, binary, kernels, data_bytes, module: None })
}

fn figures(function: &isa::Function, kernel: &isa::Kernel) -> Result<Kernel> {
    let decoded =
        isa::decode(&function.code).map_err(|error| Error::input(error).in_kernel(&function.name))?;
    Ok(Kernel {
        max_local_size: kernel.max_group_items,
        simd: Target::Gfx900.subgroup_size(),
        instructions: decoded.len() as u32,
        code_bytes: function.code.len() as u32,
        registers: kernel.vector_registers,
        spill_bytes: kernel.vector_spills.saturating_mul(REGISTER_BYTES),
        shared_bytes: kernel.descriptor.get(Setting::SharedBytes),
        private_bytes: kernel.descriptor.get(Setting::PrivateBytes),
        ..Kernel::new(&kernel.signature)
    })
}
