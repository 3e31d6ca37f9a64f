//! The AMD target.

use treepie_gcn::Compiled;
use treepie_gcn_isa::object::Setting;
use treepie_gcn_isa::{self as isa, CodeObject};
use treepie_ir::{FunctionId, Module, Segments};
use treepie_opt::Optimiser;

use super::kernels::{compile_each, from_back_end};
use super::{Failures, Machine, Packed};
use crate::compile::from_optimizer;
use crate::trace::Trace;
use crate::{Error, ErrorKind, Function, Kernel, Listing, Options, Result, Source, Target};

/// What one spilled vector register takes for each work-item.
const REGISTER_BYTES: u32 = 4;

pub struct Gcn;

impl Machine for Gcn {
    fn lowering(&self, _: &Options) -> treepie_opt::Target {
        treepie_gcn::lowering(Default::default())
    }

    fn compile(&self, module: Module, options: &Options, failures: &mut Failures) -> Result<Packed> {
        let settings = treepie_gcn::Options {
            chip: &isa::GFX900,
            validate: options.validate,
            skipped: options.optimizer().skipped,
            register_limit: options.max_registers,
            keep_machine_ir: options.listing == Some(Listing::MachineIr),
            trace: options.trace,
        };
        let optimiser = Optimiser::new(&module, options.optimizer()).timed(options.trace);
        let target = |function: FunctionId| treepie_gcn::lowering(module[function].float_mode);
        let segments = Segments::new(&module);
        let (mut functions, kernels) = compile_each(&module, options, failures, |kernel| {
            let mut lowered = optimiser.lower(kernel, &target(kernel.function)).map_err(from_optimizer)?;
            let trace = options.trace.then(|| Trace::start(&module, &optimiser, &mut lowered));
            let Compiled { mut function, instructions, machine_ir, trace: back_end } =
                treepie_gcn::compile_kernel(&module, &segments, &kernel.signature, &lowered, &settings)
                    .map_err(from_back_end)?;
            let lines = &mut function.kernel.as_mut().expect("it was compiled as a kernel").lines;
            let trace = trace.zip(back_end).map(|(trace, back_end)| trace.finish(back_end, lines));
            let figures = figures(&function, function.kernel.as_ref().expect("it was compiled as a kernel"));
            Ok((function, Kernel { instructions, listing: machine_ir, trace, ..figures }))
        })?;
        for &export in &module.exports {
            let lowered = optimiser.lower_function(export, &target(export)).map_err(from_optimizer);
            let compile = |lowered| {
                treepie_gcn::compile_function(&module, &segments, &lowered, &settings).map_err(from_back_end)
            };
            let name = &module[export].name;
            match lowered.and_then(compile).map_err(|error| at_start(error, &module, export)) {
                Ok(compiled) => functions.push(compiled.function),
                // The kernels have their own copies of it.
                Err(error) if error.kind() == ErrorKind::Input && !module.kernels.is_empty() => {
                    failures.warnings += &format!("warning: `{name}` is not exported: {error}\n");
                }
                Err(error) => failures.add(error.in_kernel(name))?,
            }
        }
        let object = treepie_gcn::pack(settings.chip, &segments, functions);
        if let Some(violation) = options.validate.then(|| isa::check(&object)).into_iter().flatten().next() {
            return Err(Error::new(ErrorKind::Internal, violation));
        }
        packed(&object, object.write(), kernels)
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

    fn disassemble(&self, binary: &[u8], shown: &dyn Fn(&str) -> bool) -> Result<String> {
        let mut object = read(binary)?;
        object
            .functions
            .retain(|function| function.kernel.as_ref().is_none_or(|kernel| shown(&kernel.signature.name)));
        Ok(isa::disassemble(&object))
    }

    fn check(&self, binary: &[u8]) -> Result<Vec<String>> {
        Ok(isa::check(&read(binary)?).iter().map(ToString::to_string).collect())
    }
}

/// Gives an error the first place that a function has in its source.
fn at_start(error: Error, module: &Module, id: FunctionId) -> Error {
    match module[id].insts().find_map(|inst| module.place(module[id][inst].location)) {
        Some(place) => error.at(&module.files[place.file as usize], Some(place.line), Some(place.column)),
        None => error,
    }
}

fn read(binary: &[u8]) -> Result<CodeObject> {
    CodeObject::read(binary).map_err(Error::input)
}

fn count_instructions(function: &isa::Function) -> Result<u32> {
    let decoded =
        isa::decode(&function.code).map_err(|error| Error::input(error).in_kernel(&function.name))?;
    Ok(decoded.len() as u32)
}

fn describe(object: &CodeObject, binary: Vec<u8>) -> Result<Packed> {
    let counted = |(function, kernel): (&isa::Function, _)| {
        Ok(Kernel { instructions: count_instructions(function)?, ..figures(function, kernel) })
    };
    packed(object, binary, object.kernels().map(counted).collect::<Result<_>>()?)
}

fn packed(object: &CodeObject, binary: Vec<u8>, kernels: Vec<Kernel>) -> Result<Packed> {
    let exported = object.functions.iter().filter(|function| function.global && function.kernel.is_none());
    let functions = exported.map(|function| {
        let (name, code_bytes) = (function.name.clone(), function.code.len() as u32);
        Ok(Function { name, instructions: count_instructions(function)?, code_bytes })
    });
    let data_bytes = (object.constants.bytes.len() + object.variables.bytes.len()) as u64;
    Ok(Packed {
        target: Target::Gfx900,
        binary,
        kernels,
        functions: functions.collect::<Result<_>>()?,
        data_bytes,
        #[cfg(feature = "emulator")]
        module: None,
    })
}

/// All that the container tells without decoding.
fn figures(function: &isa::Function, kernel: &isa::Kernel) -> Kernel {
    Kernel {
        max_local_size: kernel.max_group_items,
        simd: Target::Gfx900.subgroup_size(),
        code_bytes: function.code.len() as u32,
        registers: kernel.vector_registers,
        spill_bytes: kernel.vector_spills.saturating_mul(REGISTER_BYTES),
        shared_bytes: kernel.descriptor.get(Setting::SharedBytes),
        private_bytes: kernel.descriptor.get(Setting::PrivateBytes),
        ..Kernel::new(&kernel.signature)
    }
}
