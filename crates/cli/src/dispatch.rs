//! One launch of a kernel, and where it runs: in the emulator or on a real GPU.

use std::num::NonZero;

use clap::Args;
use treepie::{Counters, Kernel, Launch, Profile, Program};
pub use treepie_formats::data::Argument;

use crate::failure::Result;
use crate::progress::Progress;
use crate::{device, output};

pub struct Dispatch<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub global: Vec<u64>,
    /// Empty to leave the choice open.
    pub local: Vec<u32>,
    pub buffers: Vec<Buffer<'a>>,
    /// The buffer sizes that end a shader's parameters may be left out.
    pub arguments: Vec<Argument>,
}

pub struct Buffer<'a> {
    pub bytes: &'a mut [u8],
    /// Where the user wants it.
    pub address: Option<u64>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Running")]
pub struct Runner {
    /// Run on a real GPU, through Intel's OpenCL driver or HIP
    #[arg(long, conflicts_with_all = ["max_steps", "check_undefined", "allow_races", "check_global_races", "disturb_math", "jobs"])]
    pub device: bool,
    /// Fault when a work-group executes more instructions than this [default: 2147483648]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Fault when an undefined value reaches a store, an address or a branch
    #[arg(long)]
    check_undefined: bool,
    /// Do not fault on a data race in shared memory
    #[arg(long)]
    allow_races: bool,
    /// Fault on a data race in global memory too; slow, and on one thread
    #[arg(long)]
    check_global_races: bool,
    /// Make approximate math instructions wrong by up to their documented error
    #[arg(long, value_name = "SEED")]
    disturb_math: Option<u64>,
    /// How many threads run work-groups [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

/// Above the emulator's own buffers, and far enough apart that running off one does not reach the next.
fn default_address(buffer: usize) -> u64 {
    (1 << 46) + ((buffer as u64 + 1) << 36)
}

impl Runner {
    pub fn new(device: bool) -> Self {
        Self { device, ..Self::default() }
    }

    /// Runs a kernel and prints what it prints. A real GPU gives no counters.
    pub fn run(&self, dispatch: Dispatch) -> Result<Option<Counters>> {
        if self.device {
            return device::run(dispatch).map(|()| None);
        }
        let (printed, outcome) = self.emulate(dispatch, |launch| launch.run());
        output::print(printed)?;
        Ok(Some(outcome?))
    }

    /// What the kernel prints goes to standard error, since the report may go to standard output.
    pub fn profile(&self, dispatch: Dispatch) -> Result<Profile> {
        let (printed, outcome) = self.emulate(dispatch, |launch| launch.profile());
        output::warn(printed.trim_end());
        Ok(outcome?)
    }

    /// Gives what the kernel printed, and what `start` made of its launch.
    fn emulate<T>(&self, dispatch: Dispatch, start: impl FnOnce(Launch) -> T) -> (String, T) {
        let Dispatch { program, kernel, global, local, buffers, arguments } = dispatch;
        let mut printed = String::new();
        let mut launch = program.launch(&kernel.name, &global).local(&local).print_to(&mut printed);
        launch = launch.check_undefined(self.check_undefined).check_races(!self.allow_races);
        launch = launch.check_global_races(self.check_global_races);
        launch = launch.threads(self.jobs.map_or(0, NonZero::get));
        if let Some(steps) = self.max_steps {
            launch = launch.max_steps(steps);
        }
        if let Some(seed) = self.disturb_math {
            launch = launch.disturb_math(seed);
        }
        let mut addresses = Vec::new();
        for (index, Buffer { bytes, address }) in buffers.into_iter().enumerate() {
            addresses.push(address.unwrap_or(default_address(index)));
            launch = launch.map(addresses[index], bytes);
        }
        for argument in arguments {
            launch = match argument {
                Argument::Bytes(bytes) => launch.bytes(&bytes),
                Argument::Buffer(index, offset) => launch.pointer(addresses[index] + u64::from(offset)),
                Argument::Null => launch.pointer(0),
                Argument::Shared(bytes) => launch.shared(bytes),
            };
        }
        let progress = Progress::new(1, "work-groups");
        if let Some(report) = progress.reporter() {
            launch = launch.on_progress(report);
        }
        let outcome = start(launch);
        drop(progress);
        (printed, outcome)
    }
}
