//! Loads a code object: places its code and data, and applies its relocations.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use treepie_gcn_isa::object::{Hidden, Relocation, Setting};
use treepie_gcn_isa::{self as isa, Chip, CodeObject, WAVE};
use treepie_launch::{
    Buffer, Counters, Launch, LaunchError, Limits, Memory, Profile, Signature, printf, run_groups,
};

use super::dispatch::Dispatch;
use super::group::Runner;
use super::step::Step;
use crate::profile::Ledger;
use crate::{Kernel, LoadError, Program};

/// The private memory of each work-item beyond the fixed size, for a kernel whose stack depth is unknown.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

/// What the kernels of a code object have in common.
pub struct Image {
    pub chip: &'static Chip,
    /// In order of address.
    pub functions: Vec<Function>,
}

pub struct Function {
    pub source: isa::Function,
    pub address: u64,
    /// Decoded when it first runs.
    steps: OnceLock<Vec<Step>>,
}

/// A step of a function, by their indices.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub function: usize,
    pub step: usize,
}

impl Image {
    pub fn steps(&self, function: usize) -> &[Step] {
        let function = &self.functions[function];
        function.steps.get_or_init(|| Step::decode(self.chip, &function.source.code))
    }

    pub fn step(&self, position: Position) -> &Step {
        &self.steps(position.function)[position.step]
    }

    pub fn address(&self, position: Position) -> u64 {
        self.functions[position.function].address + u64::from(self.step(position).offset)
    }

    fn function_at(&self, address: u64) -> Option<usize> {
        self.functions.partition_point(|function| function.address <= address).checked_sub(1)
    }

    pub fn find(&self, address: u64) -> Option<Position> {
        let function = self.function_at(address)?;
        let offset = address - self.functions[function].address;
        let step = self.steps(function).binary_search_by_key(&offset, |step| step.offset.into()).ok()?;
        Some(Position { function, step })
    }
}

pub fn load(container: &[u8], memory: &mut Memory) -> Result<Program, LoadError> {
    let mut object = CodeObject::read(container).map_err(|error| LoadError(error.to_string()))?;
    if let Some(name) = object.undefined().first() {
        return Err(LoadError(format!("the symbol `{name}` is not defined")));
    }
    // A failure must leave the caller's memory as it was.
    let mut extended = memory.clone();
    let size_of = |function: &isa::Function| function.code.len().next_multiple_of(WAVE * 4) as u64;
    let code = extended.allocate("code", object.functions.iter().map(size_of).sum())?;
    let constants = extended.allocate("constants", object.constants.bytes.len() as u64)?;
    let variables = extended.allocate("variables", object.variables.bytes.len() as u64)?;

    let (mut addresses, mut starts, mut next) = (HashMap::new(), Vec::new(), code.address());
    for function in &object.functions {
        addresses.insert(function.name.clone(), next);
        starts.push(next);
        next += size_of(function);
    }
    for (data, buffer) in [(&object.constants, &constants), (&object.variables, &variables)] {
        addresses.extend(
            data.symbols.iter().map(|symbol| (symbol.name.clone(), buffer.address() + symbol.offset)),
        );
    }
    let place = |bytes: &mut [u8], relocations: &[Relocation], buffer: &Buffer, address: u64| {
        relocations
            .iter()
            .for_each(|relocation| relocation.apply(bytes, address, addresses[&relocation.symbol]));
        buffer.write(address, bytes).expect("the buffer was made to fit");
    };
    for (data, buffer) in [(&mut object.constants, &constants), (&mut object.variables, &variables)] {
        place(&mut data.bytes, &data.relocations, buffer, buffer.address());
    }
    for (function, &address) in object.functions.iter_mut().zip(&starts) {
        place(&mut function.code, &function.relocations, &code, address);
    }
    extended.make_read_only(code.address());
    extended.make_read_only(constants.address());

    let functions = object.functions.into_iter().zip(starts);
    let functions =
        functions.map(|(source, address)| Function { source, address, steps: OnceLock::new() }).collect();
    let image = Arc::new(Image { chip: object.chip, functions });
    let kernels = image.functions.iter().enumerate().filter_map(|(function, Function { source, .. })| {
        Some(Box::new(GcnKernel { image: image.clone(), function, metadata: source.kernel.clone()? })
            as Box<dyn Kernel>)
    });
    *memory = extended;
    Ok(Program { kernels: kernels.collect(), data: vec![code, constants, variables] })
}

pub struct GcnKernel {
    pub image: Arc<Image>,
    pub function: usize,
    pub metadata: isa::Kernel,
}

impl Kernel for GcnKernel {
    fn signature(&self) -> &Signature {
        &self.metadata.signature
    }

    fn limits(&self) -> Limits {
        let (chip, descriptor) = (self.image.chip, &self.metadata.descriptor);
        let stack = descriptor.get(Setting::DynamicStack) * DYNAMIC_STACK_BYTES;
        Limits {
            subgroup_size: WAVE as u32,
            max_group_items: self
                .metadata
                .max_group_items
                .min(chip.group_items_for(descriptor.registers(chip).1)),
            shared_bytes: descriptor.get(Setting::SharedBytes),
            max_shared_bytes: chip.shared_bytes,
            private_bytes: descriptor.get(Setting::PrivateBytes).saturating_add(stack),
        }
    }

    fn launch(&self, memory: &Memory, launch: &Launch) -> Result<Counters, LaunchError> {
        self.run(memory, launch, None)
    }

    fn profile(&self, memory: &Memory, launch: &Launch) -> Result<Profile, LaunchError> {
        let ledger = Ledger::default();
        self.run(memory, launch, Some(&ledger))?;
        Ok(ledger.into_profile(|pc| {
            let function = self.image.function_at(pc).unwrap_or(self.function);
            let Function { source, address, .. } = &self.image.functions[function];
            ((function != self.function).then(|| source.name.clone()), (pc - address) as u32)
        }))
    }
}

impl GcnKernel {
    fn run(
        &self,
        memory: &Memory,
        launch: &Launch,
        ledger: Option<&Ledger>,
    ) -> Result<Counters, LaunchError> {
        let shared = launch.check(self.signature(), &self.limits())?;
        let mut memory = memory.clone();
        let prints = self.metadata.hidden.iter().any(|argument| argument.kind == Hidden::PrintfBuffer);
        let printed = prints.then(|| printf::allocate(&mut memory)).transpose()?;
        let dispatch =
            Dispatch::new(self, launch, &shared, printed.as_ref().map_or(0, Buffer::address), memory)?;
        let outcome = run_groups(launch, || Runner::new(&dispatch, ledger));
        if let Some(buffer) = printed {
            dispatch.memory.print(&printf::text(&buffer, &dispatch.memory));
        }
        Ok(outcome?)
    }
}
