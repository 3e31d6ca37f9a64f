//! Translates the functions that each kernel reaches.
//!
//! Every SPIR-V value becomes a list of scalars, and every pointer a [`Pointer`] that is still in its parts. Constants
//! and module-scope variables are looked up where a function uses them, so the rest of them cost nothing.

mod arithmetic;
mod atomics;
mod chain;
mod composite;
mod constants;
mod conversion;
mod cooperative;
mod copy;
mod extended;
mod floats;
mod function;
mod inputs;
mod instruction;
mod interface;
mod kernel;
mod memory;
mod pointer;
mod subgroup;
mod values;
mod variables;
mod workgroup;

use rustc_hash::FxHashMap;
use spirv::{ExecutionModel, Op};
use treepie_builtins::Library;
use treepie_builtins::group::Exchange;
use treepie_ir::{Builder, FunctionId, GlobalId, Module};

use crate::binary::{Binary, EntryPoint, Id};
use crate::error::{Error, Result, bail};
use crate::survey::Survey;
use crate::types::{Ty, Types};
use crate::{Options, Reading};
use constants::Computed;
use floats::FloatRules;
use interface::Interface;
use pointer::Pointer;
use values::{Body, Entry, Parts};

struct Reader<'a> {
    binary: &'a Binary,
    options: &'a Options,
    types: Types<'a>,
    survey: Survey<'a>,
    /// What each `OpSpecConstantOp` came to.
    computed: FxHashMap<Id, Computed>,
    /// What each id stands for in the function being written.
    entries: Vec<Entry>,
    /// Counts the blocks of all functions as they are written, so that an old entry is never visible.
    clock: u32,
    module: Module,
    built: Built,
    /// By the id of a string, its position among the module's files.
    files: FxHashMap<Id, u32>,
    floats: FloatRules,
    interface: Interface,
    body: Body,
    b: Builder,
}

/// What the module already holds, for other kernels to share.
#[derive(Clone, Default)]
struct Built {
    library: Library,
    exchange: Option<Exchange>,
    functions: FxHashMap<Id, FunctionId>,
    /// One of those set its kernel's subgroup size, so the next kernel must read it again.
    sets_subgroup_size: bool,
    products: FxHashMap<cooperative::Product, FunctionId>,
    /// By the id of a variable, or of the constant that a table holds.
    globals: FxHashMap<Id, GlobalId>,
    global_bytes: u64,
    /// The globals whose data is still to be written, each with its type and initialiser.
    unfilled: Vec<(GlobalId, Ty, Id)>,
}

pub(crate) fn read(binary: &Binary, options: &Options) -> Result<Reading> {
    let is_chosen = |name: &String| options.kernel.as_ref().is_none_or(|kernel| kernel == name);
    let mut chosen: Vec<_> = binary.entry_points.iter().filter(|entry| is_chosen(&entry.name)).collect();
    // Stages may share a name, and then the name means the compute shader.
    let is_compute = |entry: &&EntryPoint| entry.model == ExecutionModel::GLCompute as u32;
    if options.kernel.is_some() && chosen.iter().any(is_compute) {
        chosen.retain(is_compute);
    }
    if let Some(kernel) = options.kernel.as_ref().filter(|_| chosen.is_empty()) {
        let names: Vec<&str> = binary.entry_points.iter().map(|entry| entry.name.as_str()).collect();
        bail!("there is no kernel `{kernel}`; the module has: {}", names.join(", "));
    }
    if !options.subgroup_size.is_power_of_two() || options.subgroup_size > subgroup::MAX_LANES {
        bail!("subgroups of {} lanes are not supported", options.subgroup_size);
    }
    let mut reader = Reader {
        binary,
        options,
        types: Types::new(binary, options.subgroup_size),
        survey: Survey::new(binary),
        computed: FxHashMap::default(),
        entries: vec![Entry::default(); binary.bound()],
        clock: 1,
        module: Module::default(),
        built: Built::default(),
        files: FxHashMap::default(),
        floats: FloatRules::default(),
        interface: Interface::default(),
        body: Body::outside_functions(1),
        b: Builder::new("", &[], &[]),
    };
    reader.declarations()?;
    let mut refused = Vec::new();
    for entry in chosen {
        let before = (reader.built.clone(), reader.module.functions.len(), reader.module.globals.len());
        if let Err(error) = reader.kernel(entry) {
            let error: Error = binary.locate(error, entry.at);
            refused.push(error.with(|report| {
                report.kernel = Some(entry.name.clone());
                report.source = report.source.take().or_else(|| reader.kernel_line(entry.function));
            }));
            reader.built = before.0;
            reader.module.functions.truncate(before.1);
            reader.module.globals.truncate(before.2);
        }
    }
    Ok(Reading { module: reader.module, refused })
}

impl Reader<'_> {
    /// Works out the types and the computed constants, which depend on each other in the module's order.
    fn declarations(&mut self) -> Result<()> {
        for &at in &self.binary.declarations {
            let inst = self.binary.inst(at)?;
            match inst.op() {
                Op::Variable => {}
                Op::SpecConstantOp => self.compute(inst),
                _ => {
                    let constants =
                        Types::constant_operands(inst).iter().map(|&id| self.literal(id)).collect();
                    self.types.declare(inst, constants);
                }
            }
        }
        Ok(())
    }
}
