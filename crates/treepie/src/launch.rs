//! Running a kernel in the emulator.

use std::sync::Arc;

use bytemuck::{NoUninit, Pod};
use treepie_ir::interp;
use treepie_launch::{self as device, Buffer, Grid, LaunchError, Loan, Memory, Profile};

use crate::{Error, ErrorKind, Kernel, ParameterKind, Program, Result};

/// The most work-items in a group whose size nobody chose.
const AUTOMATIC_LOCAL_SIZE: u32 = 256;

/// One run of a kernel, set up step by step. Arguments are given in the kernel's order.
///
/// Buffer sizes that a shader takes as its last arguments may be left out.
///
/// ```
/// # #[cfg(all(feature = "wgsl", feature = "xe"))] {
/// # use treepie::{Language, Options, Source};
/// let source = Source::new("scale.wgsl", Language::Wgsl, "
///     @group(0) @binding(0) var<storage, read> x: array<f32>;
///     @group(0) @binding(1) var<storage, read_write> y: array<f32>;
///     var<immediate> factor: f32;
///     @compute @workgroup_size(2)
///     fn scale(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] = factor * x[id.x]; }
/// ");
/// let program = treepie::compile(&source, &Options::default())?;
///
/// let mut y = [0f32; 2];
/// let counters = program.launch("scale", &[2]).input(&[1f32, 2.0]).buffer(&mut y).value(1.5f32).run()?;
/// assert_eq!(y, [1.5, 3.0]);
/// assert!(counters.executed_instructions > 0);
/// # }
/// # Ok::<(), treepie::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until `run`"]
pub struct Launch<'a> {
    program: &'a Program,
    kernel: String,
    global: Vec<u64>,
    local: Vec<u32>,
    offset: Vec<u64>,
    arguments: Vec<Argument<'a>>,
    mapped: Vec<(u64, &'a mut [u8])>,
    printed: Option<&'a mut String>,
    options: device::Options,
    progress: Option<device::Progress>,
}

#[derive(Debug)]
enum Argument<'a> {
    Input(&'a [u8]),
    Buffer(&'a mut [u8]),
    Ready(device::Argument),
}

/// What a launch cost, summed over its subgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Each counts once for its whole subgroup.
    pub executed_instructions: u64,
    /// The loads, stores and atomics among them, in any kind of memory.
    pub memory_messages: u64,
    /// By a model of latencies that no hardware has checked, as if each subgroup ran alone.
    pub estimated_cycles: u64,
}

/// A program in the emulator, with its constants and global variables.
pub(crate) struct Loaded {
    data: Vec<Buffer>,
    kernels: Vec<Box<dyn treepie_emu::Kernel>>,
}

struct Interpreted(interp::Kernel);

impl treepie_emu::Kernel for Interpreted {
    fn signature(&self) -> &device::Signature {
        self.0.signature()
    }

    fn limits(&self) -> device::Limits {
        self.0.limits()
    }

    fn launch(
        &self,
        memory: &Memory,
        launch: &device::Launch,
    ) -> std::result::Result<device::Counters, LaunchError> {
        if launch.options.check_global_races {
            return Err(LaunchError::Arguments(
                "the target `ir` cannot check global memory for races".into(),
            ));
        }
        self.0.launch(memory, launch)
    }

    fn profile(&self, _: &Memory, _: &device::Launch) -> std::result::Result<Profile, LaunchError> {
        Err(LaunchError::Arguments("a profile is of machine code, and the target `ir` has none".into()))
    }
}

impl Program {
    /// Starts to set up a run of `kernel` over `global` work-items, in one to three dimensions.
    ///
    /// The program's global variables keep their values from one launch to the next.
    pub fn launch(&self, kernel: &str, global: &[u64]) -> Launch<'_> {
        Launch {
            program: self,
            kernel: kernel.into(),
            global: global.to_vec(),
            local: Vec::new(),
            offset: Vec::new(),
            arguments: Vec::new(),
            mapped: Vec::new(),
            printed: None,
            options: device::Options::default(),
            progress: None,
        }
    }

    fn load(&self) -> Result<Loaded> {
        let mut memory = Memory::new();
        let kernels = match &self.packed.module {
            Some((module, subgroup_size)) => {
                let loaded = interp::Program::load(module.clone(), &mut memory, *subgroup_size);
                let kernels = loaded.map_err(Error::input)?.kernels.into_iter();
                kernels.map(|kernel| Box::new(Interpreted(kernel)) as _).collect()
            }
            None => treepie_emu::Program::load(self.binary(), &mut memory).map_err(Error::input)?.kernels,
        };
        Ok(Loaded { data: memory.buffers().to_vec(), kernels })
    }
}

impl<'a> Launch<'a> {
    /// The size of a work-group. The default is the one that the kernel requires, or else one
    /// that divides the grid. Where it does not divide the grid, the last groups are smaller.
    pub fn local(self, size: &[u32]) -> Self {
        Self { local: size.to_vec(), ..self }
    }

    /// The global id of the first work-item.
    pub fn offset(self, offset: &[u64]) -> Self {
        Self { offset: offset.to_vec(), ..self }
    }

    /// Passes a number, an array or a `#[repr(C)]` struct by value.
    pub fn value(self, value: impl NoUninit) -> Self {
        self.bytes(bytemuck::bytes_of(&value))
    }

    /// Passes bytes by value.
    pub fn bytes(self, bytes: &[u8]) -> Self {
        self.with(Argument::Ready(device::Argument::Bytes(bytes.to_vec())))
    }

    /// Passes a buffer. What the kernel writes to it is dropped.
    pub fn input<T: NoUninit>(self, data: &'a [T]) -> Self {
        self.with(Argument::Input(bytemuck::cast_slice(data)))
    }

    /// Passes a buffer that the kernel may read and write.
    pub fn buffer<T: Pod>(self, data: &'a mut [T]) -> Self {
        self.with(Argument::Buffer(bytemuck::cast_slice_mut(data)))
    }

    /// Passes this many bytes of shared memory.
    pub fn shared(self, bytes: u32) -> Self {
        self.with(Argument::Ready(device::Argument::Shared(bytes)))
    }

    /// Passes a buffer as an address in what [`Launch::map`] placed, or as 0 for null.
    pub fn pointer(self, address: u64) -> Self {
        self.with(Argument::Ready(device::Argument::Buffer(address)))
    }

    /// Places `data` at a device address, for arguments that alias and for pointers inside buffers.
    /// Data whose own address is the same modulo 128 is used in place; other data is copied.
    /// Addresses from 2<sup>40</sup> to 2<sup>46</sup> may be taken by the emulator's own buffers.
    ///
    /// ```
    /// # #[cfg(feature = "xe")] {
    /// # use treepie::ir::{Builder, Type};
    /// let b = Builder::new("copy");
    /// let (from, to) = (b.input("from", Type::U32), b.buffer("to", Type::U32));
    /// to.store(0, from.load(0));
    /// let program = treepie::compile(&b.finish()?, &treepie::Options::default())?;
    ///
    /// let mut data = [7u32, 0];
    /// program.launch("copy", &[1]).map(0x1000, &mut data).pointer(0x1000).pointer(0x1004).run()?;
    /// assert_eq!(data, [7, 7]);
    /// # }
    /// # Ok::<(), treepie::Error>(())
    /// ```
    pub fn map<T: Pod>(mut self, address: u64, data: &'a mut [T]) -> Self {
        self.mapped.push((address, bytemuck::cast_slice_mut(data)));
        self
    }

    /// Appends what the kernel's `printf` calls print to `text`.
    pub fn print_to(self, text: &'a mut String) -> Self {
        Self { printed: Some(text), ..self }
    }

    /// A work-group that executes more instructions than this faults. The default is 2<sup>31</sup>.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.options.step_limit = steps;
        self
    }

    /// How many host threads run work-groups. The default, 0, means one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = threads;
        self
    }

    /// Whether a data race on shared memory is a fault. It is by default.
    pub fn check_races(mut self, check: bool) -> Self {
        self.options.check_races = check;
        self
    }

    /// Whether a data race on global memory is a fault. It is not by default, because the check is slow.
    /// It needs machine code.
    pub fn check_global_races(mut self, check: bool) -> Self {
        self.options.check_global_races = check;
        self
    }

    /// Whether it is a fault for an undefined value to reach a store, an address or a branch.
    /// It is not by default.
    pub fn check_undefined(mut self, check: bool) -> Self {
        self.options.check_undefined = check;
        self
    }

    /// Makes the hardware's approximate math instructions wrong by up to their documented error,
    /// in a way that `seed` picks. By default they give the nearest result.
    pub fn disturb_math(mut self, seed: u64) -> Self {
        self.options.disturb_math = Some(seed);
        self
    }

    /// Calls `report` with how many work-groups have finished and how many there are: at the start,
    /// and after each group on the thread that ran it.
    pub fn on_progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(device::Progress(Arc::new(report))), ..self }
    }

    /// Runs the kernel to its end. After a fault the buffers hold what was written until then.
    pub fn run(self) -> Result<Counters> {
        let program = self.program;
        let counters = self.execute(|kernel, memory, launch| kernel.launch(memory, launch));
        let device::Counters { executed_instructions, memory_messages, estimated_cycles } =
            counters.map_err(|error| error.in_file(&program.name))?;
        Ok(Counters { executed_instructions, memory_messages, estimated_cycles })
    }

    /// As [`Launch::run`], but slower, and with the cost of each machine instruction.
    pub fn profile(self) -> Result<Profile> {
        let program = self.program;
        let profile = self.execute(|kernel, memory, launch| kernel.profile(memory, launch));
        profile.map_err(|error| error.in_file(&program.name))
    }

    fn with(mut self, argument: Argument<'a>) -> Self {
        self.arguments.push(argument);
        self
    }

    fn execute<T>(
        self,
        run: impl FnOnce(
            &dyn treepie_emu::Kernel,
            &Memory,
            &device::Launch,
        ) -> std::result::Result<T, LaunchError>,
    ) -> Result<T> {
        let kernel = self.program.kernel(&self.kernel)?;
        let loaded =
            self.program.loaded.get_or_init(|| self.program.load()).as_ref().map_err(Error::clone)?;
        let runnable = loaded.kernels.iter().find(|other| other.signature().name == kernel.name);
        let runnable = runnable.ok_or_else(|| Error::input("it cannot run").in_kernel(&kernel.name))?;
        let grid = self
            .grid(kernel, runnable.limits())
            .map_err(|why| Error::request(why).in_kernel(&kernel.name))?;

        let mut memory = Memory::new();
        loaded
            .data
            .iter()
            .try_for_each(|buffer| memory.insert(buffer.clone()).map(drop))
            .map_err(Error::request)?;
        check_count(kernel, self.arguments.len())?;
        let loans = name_mappings(kernel, &self.arguments, self.mapped);
        let outcome = memory.with_loans(loans, |memory| {
            let mut memory = memory.clone();
            let (arguments, results) = place(kernel, self.arguments, &mut memory)?;
            let launch = device::Launch { grid, arguments, options: self.options, progress: self.progress };
            let outcome = run(runnable.as_ref(), &memory, &launch);
            for (buffer, bytes) in results {
                buffer.copy_changes(bytes).map_err(Error::request)?;
            }
            outcome.map_err(explain)
        });
        if let Some(printed) = self.printed {
            printed.push_str(&memory.take_printed());
        }
        outcome.map_err(Error::request)?
    }

    fn grid(&self, kernel: &Kernel, limits: device::Limits) -> std::result::Result<Grid, String> {
        let dimensions = self.global.len().max(self.local.len()).max(self.offset.len());
        let mut grid = Grid { dimensions: dimensions as u32, ..Grid::new(&self.global, &self.local) };
        grid.offset.iter_mut().zip(&self.offset).for_each(|(slot, offset)| *slot = *offset);
        if self.local.is_empty() {
            let most = AUTOMATIC_LOCAL_SIZE.min(limits.max_group_items);
            grid.local = kernel.required_local_size.unwrap_or_else(|| Grid::choose_local(grid.global, most));
        }
        // Such a kernel counts on every work-item of a group to fill its part of the memory.
        let needs_whole_groups = kernel.required_local_size == Some(grid.local) && limits.shared_bytes > 0;
        if needs_whole_groups && !grid.is_uniform() {
            let Grid { global, local, .. } = grid;
            return Err(format!(
                "the global size {global:?} counts work-items, and must be a multiple of {local:?}"
            ));
        }
        Ok(grid)
    }
}

fn check_count(kernel: &Kernel, given: usize) -> Result<()> {
    let is_size = |kind| matches!(kind, ParameterKind::BufferSize(_));
    let needed =
        kernel.parameters.iter().rposition(|parameter| !is_size(parameter.kind)).map_or(0, |last| last + 1);
    if (needed..=kernel.parameters.len()).contains(&given) {
        return Ok(());
    }
    let names: Vec<_> = (0..needed).map(|index| parameter_name(kernel, index)).collect();
    let count = format!("it takes {needed} arguments ({}), not {given}", names.join(", "));
    Err(Error::request(count.replace(" ()", "")).in_kernel(&kernel.name))
}

/// Faults call mapped memory by the first argument that points into it.
fn name_mappings<'a>(kernel: &Kernel, given: &[Argument], mapped: Vec<(u64, &'a mut [u8])>) -> Vec<Loan<'a>> {
    let named = |(address, bytes): (u64, &'a mut [u8])| {
        let inside = address..address.saturating_add(bytes.len().max(1) as u64);
        let user = given.iter().position(|argument| {
            matches!(argument, Argument::Ready(device::Argument::Buffer(pointer)) if inside.contains(pointer))
        });
        let name =
            user.map_or_else(|| format!("memory at {address:#x}"), |index| parameter_name(kernel, index));
        Loan { name, address, bytes }
    };
    mapped.into_iter().map(named).collect()
}

/// A device buffer, and where its contents go after the launch.
type Output<'a> = (Buffer, &'a mut [u8]);

/// Copies the caller's data into `memory`, and completes the arguments with buffer sizes.
fn place<'a>(
    kernel: &Kernel,
    given: Vec<Argument<'a>>,
    memory: &mut Memory,
) -> Result<(Vec<device::Argument>, Vec<Output<'a>>)> {
    let mut results = Vec::new();
    let mut arguments = Vec::new();
    for (index, argument) in given.into_iter().enumerate() {
        let mut copy = |bytes: &[u8]| {
            memory.allocate_from(&parameter_name(kernel, index), bytes).map_err(Error::request)
        };
        arguments.push(match argument {
            Argument::Ready(ready) => ready,
            Argument::Input(bytes) => device::Argument::Buffer(copy(bytes)?.address()),
            Argument::Buffer(bytes) => {
                let buffer = copy(bytes)?;
                let address = buffer.address();
                results.push((buffer, bytes));
                device::Argument::Buffer(address)
            }
        });
    }
    for parameter in &kernel.parameters[arguments.len()..] {
        let size = match parameter.kind {
            ParameterKind::BufferSize(of) => bytes_from(arguments.get(of), memory),
            _ => 0,
        };
        arguments.push(device::Argument::Bytes(size.to_le_bytes().to_vec()));
    }
    Ok((arguments, results))
}

/// The bytes from a buffer argument's address to the end of its buffer.
fn bytes_from(argument: Option<&device::Argument>, memory: &Memory) -> u32 {
    let Some(&device::Argument::Buffer(address)) = argument else { return 0 };
    let buffer = memory.find(device::Access::Read, address, 1);
    buffer.map_or(0, |buffer| (buffer.address() + buffer.size() - address).try_into().unwrap_or(u32::MAX))
}

fn parameter_name(kernel: &Kernel, index: usize) -> String {
    let name = &kernel.parameters[index].name;
    if name.is_empty() { format!("argument {index}") } else { name.clone() }
}

fn explain(error: LaunchError) -> Error {
    let LaunchError::Fault(mut fault) = error else { return Error::request(error) };
    match fault.source.take() {
        Some(source) => Error::new(ErrorKind::Fault, fault).at(&source.file, Some(source.line), None),
        None => Error::new(ErrorKind::Fault, fault),
    }
}
