//! A loaded container and its kernels, whatever the machine.

use std::fmt;

use treepie_launch::{
    Buffer, Counters, Launch, LaunchError, Limits, Memory, MemoryError, Profile, Signature,
};

use crate::MACHINES;

/// A kernel that is ready to run.
pub trait Kernel: Send + Sync {
    fn signature(&self) -> &Signature;

    fn limits(&self) -> Limits;

    /// Runs the kernel to its end. `memory` must hold the program's [`Program::data`].
    fn launch(&self, memory: &Memory, launch: &Launch) -> Result<Counters, LaunchError>;

    /// As [`Self::launch`], but slower, and with the cost of each instruction.
    fn profile(&self, memory: &Memory, launch: &Launch) -> Result<Profile, LaunchError>;
}

/// The kernels of one container.
pub struct Program {
    pub kernels: Vec<Box<dyn Kernel>>,
    /// The constants and global variables, which loading added to the memory.
    pub data: Vec<Buffer>,
}

impl Program {
    /// Reads a zebin or a code object, adds its data to `memory` and applies its relocations.
    pub fn load(container: &[u8], memory: &mut Memory) -> Result<Self, LoadError> {
        const MACHINE_FIELD: usize = 18;
        let field = container.get(MACHINE_FIELD..).and_then(<[u8]>::first_chunk);
        let machine = match field {
            Some(&field) if container.starts_with(b"\x7fELF") => u16::from_le_bytes(field),
            _ => return Err(LoadError("not a GPU binary: it has no ELF header".into())),
        };
        match MACHINES.iter().find(|(known, _)| *known == machine) {
            Some((_, load)) => load(container, memory),
            None => Err(LoadError(format!("no emulator for ELF machine {machine}"))),
        }
    }

    pub fn kernel(&self, name: &str) -> Option<&dyn Kernel> {
        self.kernels.iter().map(Box::as_ref).find(|kernel| kernel.signature().name == name)
    }
}

/// Why a container cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(pub String);

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LoadError {}

impl From<MemoryError> for LoadError {
    fn from(error: MemoryError) -> Self {
        Self(error.to_string())
    }
}
