//! Loads a module into device memory and launches its kernels.

use std::sync::{Arc, OnceLock};

use treepie_launch::{Buffer, Counters, Fault, FaultKind, Group, GroupRunner, Launch, LaunchError, Limits};
use treepie_launch::{Memory, MemoryError, SharedMemory, Signature, SourceLine, printf, run_groups};

use super::code::{Action, Code, Step};
use super::lanes::MOST_LANES;
use super::machine::{Context, Pause, Subgroup};
use crate::{FunctionId, Module, Segments, Space, SystemValue};

const MOST_GROUP_ITEMS: u32 = 1024;
const MOST_SHARED_BYTES: u32 = 128 << 10;
const MOST_PRIVATE_BYTES: u32 = 1 << 20;

/// A module with its variables in memory.
pub(super) struct Loaded {
    module: Module,
    segments: Segments,
    /// The addresses of the constant and the global segment.
    bases: [u64; 2],
}

impl Loaded {
    pub fn new(module: Module, memory: &mut Memory) -> Result<(Self, Vec<Buffer>), MemoryError> {
        let segments = Segments::new(&module);
        let mut data = Vec::new();
        let mut bases = [0; 2];
        let images = [("constants", &segments.constant), ("global variables", &segments.global)];
        for ((name, segment), base) in images.iter().zip(&mut bases) {
            if !segment.bytes.is_empty() {
                let buffer = memory.allocate_from(name, &segment.bytes)?;
                *base = buffer.address();
                data.push(buffer);
            }
        }
        for ((_, segment), base) in images.iter().zip(bases) {
            for relocation in &segment.relocations {
                let address = base_of(bases, relocation.target).wrapping_add_signed(relocation.addend);
                let written = memory.write(base + u64::from(relocation.offset), &address.to_le_bytes());
                written.expect("the validator keeps a pointer inside its global");
            }
        }
        memory.make_read_only(base_of(bases, Space::Constant));
        Ok((Self { module, segments, bases }, data))
    }

    pub fn code(&self, function: FunctionId) -> Code {
        Code::new(&self.module, function, &|global| {
            base_of(self.bases, self.module[global].space) + u64::from(self.segments.offset(global))
        })
    }
}

fn base_of(bases: [u64; 2], space: Space) -> u64 {
    bases[usize::from(space != Space::Constant)]
}

/// The kernels of one module.
pub struct Program {
    pub kernels: Vec<Kernel>,
    /// The constants and global variables, which loading added to the memory.
    pub data: Vec<Buffer>,
}

impl Program {
    /// Adds the data of a valid module to `memory`. A kernel that requires no subgroup size gets `subgroup_size`.
    pub fn load(module: Module, memory: &mut Memory, subgroup_size: u32) -> Result<Self, MemoryError> {
        let (loaded, data) = Loaded::new(module, memory)?;
        let loaded = Arc::new(loaded);
        let kernel = |(index, kernel): (usize, &crate::Kernel)| Kernel {
            loaded: Arc::clone(&loaded),
            index,
            subgroup_size: kernel.signature.required_subgroup_size.unwrap_or(subgroup_size),
            code: OnceLock::new(),
        };
        Ok(Self { kernels: loaded.module.kernels.iter().enumerate().map(kernel).collect(), data })
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.signature().name == name)
    }
}

/// A kernel that is ready to run.
pub struct Kernel {
    loaded: Arc<Loaded>,
    index: usize,
    subgroup_size: u32,
    code: OnceLock<Code>,
}

impl Kernel {
    pub fn signature(&self) -> &Signature {
        &self.loaded.module.kernels[self.index].signature
    }

    pub fn limits(&self) -> Limits {
        Limits {
            subgroup_size: self.subgroup_size,
            max_group_items: MOST_GROUP_ITEMS,
            shared_bytes: self.code().shared_bytes,
            max_shared_bytes: MOST_SHARED_BYTES,
            private_bytes: self.code().private_bytes,
        }
    }

    /// Gives a lowered kernel the shared and private memory that it addresses from 0, without variables.
    pub fn reserve(&mut self, shared_bytes: u32, private_bytes: u32) {
        let code = self.code();
        let (shared_bytes, private_bytes) =
            (code.shared_bytes.max(shared_bytes), code.private_bytes.max(private_bytes));
        self.code = Code { shared_bytes, private_bytes, ..code.clone() }.into();
    }

    /// Runs the kernel to its end. `memory` must hold the program's [`Program::data`].
    ///
    /// There is no latency model: an instruction counts as one cycle.
    pub fn launch(&self, memory: &Memory, launch: &Launch) -> Result<Counters, LaunchError> {
        let prints =
            |step: &Step| matches!(step.action, Action::System { value: SystemValue::PrintfBuffer, .. });
        if !self.code().steps.iter().any(prints) {
            return self.run(memory, launch, 0);
        }
        let mut memory = memory.clone();
        let buffer = printf::allocate(&mut memory)?;
        let outcome = self.run(&memory, launch, buffer.address());
        memory.print(&printf::text(&buffer, &memory));
        outcome
    }

    fn run(&self, memory: &Memory, launch: &Launch, printf_buffer: u64) -> Result<Counters, LaunchError> {
        let layout = launch.check(self.signature(), &self.limits())?;
        let refusal =
            |what| Err(LaunchError::Resources(format!("kernel `{}`: {what}", self.signature().name)));
        if !(1..=MOST_LANES).contains(&self.subgroup_size) {
            return refusal(format!("a subgroup has 1 to {MOST_LANES} lanes, not {}", self.subgroup_size));
        }
        if self.code().private_bytes > MOST_PRIVATE_BYTES {
            return refusal(format!("it needs more than {MOST_PRIVATE_BYTES} bytes of private memory"));
        }
        if launch.grid.group_count() == 0 {
            return Ok(Counters::default());
        }
        let arguments: Vec<_> =
            (0..launch.arguments.len()).map(|at| launch.argument_bytes(at, &layout)).collect();
        let runner = || Runner {
            kernel: self,
            spare: Vec::new(),
            context: Context {
                code: self.code(),
                memory,
                arguments: &arguments,
                options: launch.options,
                grid: launch.grid,
                group: launch.grid.group(0),
                subgroup_size: self.subgroup_size,
                printf_buffer,
                shared: SharedMemory::new(layout.total_bytes, &launch.options),
                counters: Counters::default(),
                owed: None,
            },
        };
        Ok(run_groups(launch, runner)?)
    }

    fn code(&self) -> &Code {
        self.code.get_or_init(|| self.loaded.code(self.loaded.module.kernels[self.index].function))
    }
}

struct Runner<'a> {
    kernel: &'a Kernel,
    context: Context<'a>,
    /// Finished subgroups, whose memory the next ones take over.
    spare: Vec<Subgroup>,
}

impl GroupRunner for Runner<'_> {
    fn run(&mut self, group: &Group) -> Result<Counters, Box<Fault>> {
        self.context.group = *group;
        self.context.shared.reset();
        (self.context.counters, self.context.owed) = (Counters::default(), None);
        let size = self.context.subgroup_size;
        let count = group.items().div_ceil(size);
        let mut paused = Vec::new();
        for id in 0..count {
            let lanes = size.min(self.context.grid.local_items() as u32);
            let mut subgroup = self.spare.pop().unwrap_or_else(|| Subgroup::new(self.context.code, lanes));
            subgroup.start(&self.context, id, size.min(group.items() - id * size));
            self.resume(subgroup, &mut paused)?;
        }
        while let Some((first, _)) = paused.first() {
            let all_wait = paused.iter().all(|(_, pause)| *pause == Pause::Barrier);
            if all_wait {
                let arrived = paused.iter().filter(|(other, _)| other.site().step == first.site().step);
                if arrived.count() != count as usize {
                    return Err(self.fault(FaultKind::BarrierDivergence, first));
                }
                self.context.shared.barrier();
            }
            for (subgroup, pause) in std::mem::take(&mut paused) {
                if all_wait || pause == Pause::Yielded {
                    self.resume(subgroup, &mut paused)?;
                } else {
                    paused.push((subgroup, pause));
                }
            }
        }
        let counters = self.context.counters;
        Ok(Counters { estimated_cycles: counters.executed_instructions, ..counters })
    }
}

impl Runner<'_> {
    fn resume(
        &mut self,
        mut subgroup: Subgroup,
        paused: &mut Vec<(Subgroup, Pause)>,
    ) -> Result<(), Box<Fault>> {
        match subgroup.run(&mut self.context) {
            Ok(Pause::Finished) => self.spare.push(subgroup),
            Ok(pause) => paused.push((subgroup, pause)),
            Err(kind) => return Err(self.fault(kind, &subgroup)),
        }
        Ok(())
    }

    fn fault(&self, kind: FaultKind, subgroup: &Subgroup) -> Box<Fault> {
        let (kind, site) = match (kind, &self.context.owed) {
            (FaultKind::Undefined(_), Some(owed)) => owed.clone(),
            (kind, _) => (kind, subgroup.site()),
        };
        let (module, step) = (&self.kernel.loaded.module, &self.context.code.steps[site.step]);
        let item = site.subgroup * self.context.subgroup_size + site.lane as u32;
        let source = module.place(step.location).and_then(|place| {
            Some(SourceLine { file: module.files.get(place.file as usize)?.clone(), line: place.line })
        });
        Box::new(Fault {
            work_item: Some(self.context.group.global_id(item)),
            instruction: Some(step.op.name().to_owned()),
            source,
            ..Fault::new(kind, &self.kernel.signature().name)
        })
    }
}
