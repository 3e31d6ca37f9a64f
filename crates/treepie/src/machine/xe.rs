//! The Intel targets.

use treepie_ir::Module;
use treepie_xe_isa::{self as isa, Strictness, Zebin};

use super::{Failures, Machine, Packed};
use crate::{Error, Kernel, Options, Result, Source, Target};

pub struct Xe;

impl Machine for Xe {
    fn lowering(&self, options: &Options) -> treepie_opt::Target {
        super::interpreter::Interpreter.lowering(options) // WIRE
    }

    fn compile(&self, module: Module, options: &Options, failures: &mut Failures) -> Result<Packed> {
        super::compile_each::<()>(&module, options, failures, |_| Err(Error::left_out("the Xe back end")))?; // WIRE
        Err(Error::left_out("the Xe back end"))
    }

    fn load(&self, binary: &[u8]) -> Result<Packed> {
        describe(&Zebin::read(binary).map_err(Error::input)?, binary.to_vec())
    }

    fn assemble(&self, source: &Source) -> Result<Packed> {
        let zebin = isa::assemble(&source.text()).map_err(|error| {
            let mut numbers = error.place.split(':').map(|number| number.parse().ok());
            match numbers.next().flatten() {
                Some(line) => {
                    Error::input(&error.message).at(&source.name, Some(line), numbers.next().flatten())
                }
                None => Error::input(error),
            }
        })?;
        describe(&zebin, zebin.write())
    }

    fn disassemble(&self, binary: &[u8]) -> Result<String> {
        Zebin::read(binary).and_then(|zebin| isa::disassemble(&zebin)).map_err(Error::input)
    }

    fn check(&self, binary: &[u8]) -> Result<Vec<String>> {
        Ok(findings(&Zebin::read(binary).map_err(Error::input)?, Strictness::Vendor))
    }
}

fn findings(zebin: &Zebin, strictness: Strictness) -> Vec<String> {
    isa::check(zebin, strictness).iter().map(ToString::to_string).collect()
}

fn describe(zebin: &Zebin, binary: Vec<u8>) -> Result<Packed> {
    let counted = |kernel: &isa::Kernel| {
        let decoded = isa::decode_all(&kernel.code);
        let decoded = decoded.map_err(|error| Error::input(error).in_kernel(&kernel.signature.name))?;
        Ok(Kernel { instructions: decoded.len() as u32, ..figures(zebin.device, kernel) })
    };
    let kernels = zebin.kernels.iter().filter(|kernel| kernel.signature.name != isa::Kernel::FUNCTION_HOLDER);
    packed(zebin, binary, kernels.map(counted).collect::<Result<_>>()?)
}

fn packed(zebin: &Zebin, binary: Vec<u8>, kernels: Vec<Kernel>) -> Result<Packed> {
    let data_bytes = zebin.data.iter().map(|data| data.bytes.len() as u64).sum();
    Ok(Packed { target: zebin.device.name.parse::<Target>()?, binary, kernels, data_bytes, module: None })
}

/// All that the container tells without decoding.
fn figures(device: &isa::Device, kernel: &isa::Kernel) -> Kernel {
    /// A work-group runs on one core, which has this many execution units.
    const UNITS: u32 = 8;
    let env = &kernel.env;
    let threads =
        device.resources(env.grf_count).map_or(u32::MAX, |resources| UNITS * u32::from(resources.threads));
    Kernel {
        max_local_size: device.max_group_size.min(threads.saturating_mul(env.simd_size)),
        simd: env.simd_size,
        code_bytes: kernel.code.len() as u32,
        registers: env.grf_count,
        spill_bytes: env.spill_size,
        shared_bytes: env.slm_size,
        private_bytes: (kernel.scratch_size / env.simd_size.max(1))
            .saturating_add(kernel.private_buffer_size),
        ..Kernel::new(&kernel.signature)
    }
}
