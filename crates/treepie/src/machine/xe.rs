//! The Intel targets.

use treepie_ir::{Module, Segments};
use treepie_opt::Optimiser;
use treepie_xe_isa::{self as isa, Strictness, Zebin};

use super::kernels::{compile_each, from_back_end};
use super::{Failures, Machine, Packed};
use crate::compile::from_optimizer;
use crate::trace::Trace;
use crate::{Error, Kernel, Listing, Options, Result, Source, Target};

pub struct Xe;

impl Machine for Xe {
    fn lowering(&self, options: &Options) -> treepie_opt::Target {
        treepie_xe::lowering(&Default::default(), &back_end_options(options))
    }

    fn compile(&self, module: Module, options: &Options, failures: &mut Failures) -> Result<Packed> {
        if let (true, Some(&export)) = (module.kernels.is_empty(), module.exports.first()) {
            let name = &module[export].name;
            return Err(Error::input(format!(
                "there is no kernel, and only gfx900 has plain functions such as `{name}`"
            )));
        }
        let settings = back_end_options(options);
        let optimiser = Optimiser::new(&module, options.optimizer()).timed(options.trace);
        let segments = Segments::new(&module);
        let (code, kernels) = compile_each(&module, options, failures, |kernel| {
            let signature = &kernel.signature;
            let mut lowered = optimiser
                .lower(kernel, &treepie_xe::lowering(signature, &settings))
                .map_err(from_optimizer)?;
            let trace = options.trace.then(|| Trace::start(&module, &optimiser, &mut lowered));
            let mut compiled = treepie_xe::compile_kernel(&module, &segments, signature, &lowered, &settings)
                .map_err(from_back_end)?;
            let lines = &mut compiled.kernel.lines;
            let trace = trace.zip(compiled.trace).map(|(trace, back_end)| trace.finish(back_end, lines));
            let figures = Kernel { trace, ..figures(settings.device, &compiled.kernel) };
            Ok((
                compiled.kernel,
                Kernel { instructions: compiled.instructions, listing: compiled.machine_ir, ..figures },
            ))
        })?;
        let zebin = treepie_xe::pack(settings.device, &segments, code);
        packed(&zebin, zebin.write(), kernels)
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

    fn disassemble(&self, binary: &[u8], shown: &dyn Fn(&str) -> bool) -> Result<String> {
        let mut zebin = Zebin::read(binary).map_err(Error::input)?;
        let keeps = |kernel: &isa::Kernel| {
            kernel.signature.name == isa::Kernel::FUNCTION_HOLDER || shown(&kernel.signature.name)
        };
        let kept: Vec<usize> =
            (0..zebin.kernels.len()).filter(|&index| keeps(&zebin.kernels[index])).collect();
        zebin.kernels.retain(keeps);
        zebin.symbols.retain_mut(|symbol| match &mut symbol.section {
            isa::zebin::Section::Code(index) => kept.binary_search(index).map(|moved| *index = moved).is_ok(),
            isa::zebin::Section::Data(_) => true,
        });
        isa::disassemble(&zebin).map_err(Error::input)
    }

    fn check(&self, binary: &[u8]) -> Result<Vec<String>> {
        Ok(findings(&Zebin::read(binary).map_err(Error::input)?, Strictness::Vendor))
    }
}

fn findings(zebin: &Zebin, strictness: Strictness) -> Vec<String> {
    isa::check(zebin, strictness).iter().map(ToString::to_string).collect()
}

fn back_end_options(options: &Options) -> treepie_xe::Options {
    treepie_xe::Options {
        device: isa::Device::from_name(options.target.name()).expect("each Intel target is a device"),
        simd: options.simd,
        validate: options.validate,
        skipped: options.optimizer().skipped,
        register_limit: options.max_registers,
        keep_machine_ir: options.listing == Some(Listing::MachineIr),
        trace: options.trace,
    }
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
    Ok(Packed {
        target: zebin.device.name.parse::<Target>()?,
        binary,
        kernels,
        functions: Vec::new(),
        data_bytes,
        #[cfg(feature = "emulator")]
        module: None,
    })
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
