//! One request to run a kernel, and its check against the kernel's signature and limits.

use std::fmt;

use crate::{Fault, Grid, MemoryError, ParameterKind, Progress, Signature};

#[derive(Clone, Debug)]
pub struct Launch {
    pub grid: Grid,
    /// One for each parameter of the signature.
    pub arguments: Vec<Argument>,
    pub options: Options,
    pub progress: Option<Progress>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// For a value or buffer-size parameter, little-endian.
    Bytes(Vec<u8>),
    /// For a buffer parameter: a device address, or 0 for null.
    Buffer(u64),
    /// For a shared-memory parameter: its size in bytes.
    Shared(u32),
}

/// How strictly and on how many cores a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The most instructions that one work-group may execute.
    pub step_limit: u64,
    /// The host threads to use; 0 means one per core.
    pub threads: usize,
    /// Fault on a data race in shared memory.
    pub check_races: bool,
    /// Fault on one in global memory. That takes one host thread.
    pub check_global_races: bool,
    /// Fault when an undefined value reaches a store, an address or a branch.
    pub check_undefined: bool,
    /// With a seed, approximate instructions are off by up to their documented error.
    pub disturb_math: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            step_limit: 1 << 31,
            threads: 0,
            check_races: true,
            check_global_races: false,
            check_undefined: false,
            disturb_math: None,
        }
    }
}

/// What one compiled kernel needs and allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub subgroup_size: u32,
    /// The most work-items in a group.
    pub max_group_items: u32,
    /// The shared memory that the kernel declares itself.
    pub shared_bytes: u32,
    /// The most shared memory in a group, arguments included.
    pub max_shared_bytes: u32,
    /// The private memory of one work-item, spills included.
    pub private_bytes: u32,
}

/// Where the shared-memory arguments lie, after what the kernel declares itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedLayout {
    /// One for each parameter; 0 for those of another kind.
    pub offsets: Vec<u32>,
    pub total_bytes: u32,
}

/// Why a launch was refused or did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchError {
    Arguments(String),
    Grid(String),
    /// The launch needs more shared or private memory than there is.
    Resources(String),
    Fault(Box<Fault>),
}

impl Launch {
    pub fn new(grid: Grid, arguments: Vec<Argument>) -> Self {
        Self { grid, arguments, options: Options::default(), progress: None }
    }

    /// Checks that the kernel can run like this, and lays out its shared memory.
    pub fn check(&self, signature: &Signature, limits: &Limits) -> Result<SharedLayout, LaunchError> {
        let about = |problem| format!("kernel `{}`: {problem}", signature.name);
        self.check_grid(signature, limits).map_err(|problem| LaunchError::Grid(about(problem)))?;
        self.check_arguments(signature).map_err(|problem| LaunchError::Arguments(about(problem)))?;
        self.lay_out_shared(signature, limits).map_err(|problem| LaunchError::Resources(about(problem)))
    }

    fn check_grid(&self, signature: &Signature, limits: &Limits) -> Result<(), String> {
        let Grid { dimensions, local, .. } = self.grid;
        let most = limits.max_group_items;
        if !(1..=3).contains(&dimensions) {
            Err(format!("a grid has 1 to 3 dimensions, not {dimensions}"))
        } else if let Some(required) = signature.required_local_size.filter(|&required| required != local) {
            Err(format!("the local size must be {required:?}, not {local:?}"))
        } else if !(1..=most.into()).contains(&self.grid.local_items()) {
            Err(format!("a work-group has 1 to {most} work-items, not {local:?}"))
        } else if self.grid.group_counts().iter().any(|&count| count > u32::MAX.into()) {
            Err(format!("{:?} work-groups are too many", self.grid.group_counts()))
        } else {
            Ok(())
        }
    }

    fn check_arguments(&self, signature: &Signature) -> Result<(), String> {
        let (wanted, given) = (signature.parameters.len(), self.arguments.len());
        if wanted != given {
            return Err(format!("it takes {wanted} arguments, not {given}"));
        }
        for (index, (parameter, argument)) in signature.parameters.iter().zip(&self.arguments).enumerate() {
            let wanted = match (parameter.kind, argument) {
                (ParameterKind::Buffer { .. }, Argument::Buffer(_)) => continue,
                (ParameterKind::Buffer { .. }, _) => "a buffer".to_owned(),
                (ParameterKind::Shared { .. }, Argument::Shared(_)) => continue,
                (ParameterKind::Shared { .. }, _) => "a size of shared memory".to_owned(),
                (kind, Argument::Bytes(bytes)) if bytes.len() == kind.size() as usize => continue,
                (kind, _) => format!("a value of {} bytes", kind.size()),
            };
            let name =
                if parameter.name.is_empty() { String::new() } else { format!(" (`{}`)", parameter.name) };
            return Err(format!("argument {index}{name} must be {wanted}, not {argument}"));
        }
        Ok(())
    }

    fn lay_out_shared(&self, signature: &Signature, limits: &Limits) -> Result<SharedLayout, String> {
        let mut end = u64::from(limits.shared_bytes);
        let mut offsets = vec![0; self.arguments.len()];
        for ((parameter, argument), offset) in
            signature.parameters.iter().zip(&self.arguments).zip(&mut offsets)
        {
            if let (ParameterKind::Shared { align }, Argument::Shared(size)) = (parameter.kind, argument) {
                let start = end.next_multiple_of(align.max(1).into());
                *offset = start as u32;
                end = start + u64::from(*size);
            }
        }
        if end > limits.max_shared_bytes.into() {
            return Err(format!(
                "it needs {end} bytes of shared memory, and there are {}",
                limits.max_shared_bytes
            ));
        }
        Ok(SharedLayout { offsets, total_bytes: end as u32 })
    }

    /// The bytes that the kernel receives for argument `index`.
    pub fn argument_bytes(&self, index: usize, shared: &SharedLayout) -> Vec<u8> {
        match &self.arguments[index] {
            Argument::Bytes(bytes) => bytes.clone(),
            Argument::Buffer(address) => address.to_le_bytes().to_vec(),
            Argument::Shared(_) => shared.offsets[index].to_le_bytes().to_vec(),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "a value of {} bytes", bytes.len()),
            Self::Buffer(_) => write!(f, "a buffer"),
            Self::Shared(_) => write!(f, "a size of shared memory"),
        }
    }
}

impl fmt::Display for LaunchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arguments(problem) | Self::Grid(problem) | Self::Resources(problem) => f.write_str(problem),
            Self::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for LaunchError {}

impl From<Box<Fault>> for LaunchError {
    fn from(fault: Box<Fault>) -> Self {
        Self::Fault(fault)
    }
}

impl From<MemoryError> for LaunchError {
    fn from(error: MemoryError) -> Self {
        Self::Resources(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Parameter;

    fn check(local: u32, arguments: Vec<Argument>) -> Result<SharedLayout, String> {
        let kinds = [ParameterKind::Value { size: 4, align: 4 }, ParameterKind::Shared { align: 16 }];
        let parameters =
            kinds.map(|kind| Parameter { name: "p".into(), type_name: String::new(), kind }).to_vec();
        let signature = Signature { name: "k".into(), parameters, ..Signature::default() };
        let limits = Limits {
            subgroup_size: 16,
            max_group_items: 64,
            shared_bytes: 4,
            max_shared_bytes: 32,
            private_bytes: 0,
        };
        Launch::new(Grid::new(&[64], &[local]), arguments)
            .check(&signature, &limits)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn shared_arguments_follow_the_kernels_own() {
        let layout = check(64, vec![Argument::Bytes(vec![0; 4]), Argument::Shared(8)]);
        assert_eq!(layout, Ok(SharedLayout { offsets: vec![0, 16], total_bytes: 24 }));
    }

    #[test]
    fn a_wrong_launch_is_explained() {
        let refusal = |local, value, shared| check(local, vec![value, Argument::Shared(shared)]).unwrap_err();
        let value = || Argument::Bytes(vec![0; 4]);
        assert_eq!(refusal(0, value(), 8), "kernel `k`: a work-group has 1 to 64 work-items, not [0, 1, 1]");
        assert_eq!(
            refusal(8, value(), 17),
            "kernel `k`: it needs 33 bytes of shared memory, and there are 32"
        );
        assert_eq!(
            refusal(8, Argument::Buffer(0), 8),
            "kernel `k`: argument 0 (`p`) must be a value of 4 bytes, not a buffer"
        );
    }
}
