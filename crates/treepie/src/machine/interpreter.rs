//! The target that is no machine: its binary is the IR's text.

use std::time::Instant;

use treepie_ir::{Module, Space};

use super::{Failures, Machine, Packed};
use crate::compile::from_optimizer;
use crate::{Error, Kernel, Options, Result, Source, Target};

pub struct Interpreter;

impl Machine for Interpreter {
    fn lowering(&self, options: &Options) -> treepie_opt::Target {
        treepie_opt::Target {
            native: |_, _| true,
            converts: |_| true,
            has_atomic: |_, _, _| true,
            max_components: 4,
            displacements: |_| i32::MIN..=i32::MAX,
            adds_offsets: true,
            packs_halves: false,
            subgroup_size: options.simd,
            max_subgroup_size: options.subgroup_size(),
            pressure_steps: |_| &[48, 104],
            has_wide_bank: false,
        }
    }

    fn compile(&self, mut module: Module, options: &Options, _: &mut Failures) -> Result<Packed> {
        let start = Instant::now();
        if options.optimize {
            treepie_opt::optimise(&mut module, options.optimizer()).map_err(from_optimizer)?;
        }
        let compile_time = start.elapsed() / module.kernels.len().max(1) as u32;
        let describe = |kernel: &treepie_ir::Kernel| Kernel {
            max_local_size: Target::Ir.max_local_size(),
            simd: kernel.signature.required_subgroup_size.unwrap_or(options.subgroup_size()),
            instructions: module[kernel.function].inst_count() as u32,
            compile_time,
            ..Kernel::new(&kernel.signature)
        };
        let data = module.globals.iter().filter(|global| global.space != Space::Shared);
        Ok(Packed {
            target: Target::Ir,
            binary: module.to_string().into(),
            kernels: module.kernels.iter().map(describe).collect(),
            functions: Vec::new(),
            data_bytes: data.map(|global| u64::from(global.size)).sum(),
            #[cfg(feature = "emulator")]
            module: Some((module, options.subgroup_size())),
        })
    }

    fn load(&self, _: &[u8]) -> Result<Packed> {
        Err(no_machine_code())
    }

    fn assemble(&self, _: &Source) -> Result<Packed> {
        Err(no_machine_code())
    }

    fn disassemble(&self, binary: &[u8], _: &dyn Fn(&str) -> bool) -> Result<String> {
        Ok(String::from_utf8_lossy(binary).into_owned())
    }

    fn check(&self, _: &[u8]) -> Result<Vec<String>> {
        Err(no_machine_code())
    }
}

fn no_machine_code() -> Error {
    Error::request("the target ir has no machine code")
}
