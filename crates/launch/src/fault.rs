//! What a kernel did wrong, and where.

use std::fmt;

/// The end of a launch that broke a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub kernel: String,
    /// The global id of the work-item, or of the first one in its subgroup.
    pub work_item: Option<[u64; 3]>,
    /// The offset of the instruction in the kernel's code.
    pub offset: Option<u64>,
    /// The instruction as text.
    pub instruction: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    OutOfBounds {
        space: Space,
        access: Access,
        address: u64,
        size: u64,
        buffer: Option<NearBuffer>,
    },
    Misaligned {
        space: Space,
        access: Access,
        address: u64,
        alignment: u32,
    },
    ReadOnly {
        address: u64,
        buffer: NearBuffer,
    },
    /// Two subgroups reached one byte of shared memory with no barrier between, and one changed it.
    Race {
        address: u32,
        access: Access,
        earlier: Access,
        other_subgroup: Option<u32>,
    },
    /// The same in global memory, where the other subgroup may be of another work-group.
    GlobalRace {
        buffer: Box<str>,
        offset: u64,
        access: Access,
        earlier: Access,
        other_group: Option<[u32; 3]>,
    },
    /// Part of a work-group waits at a barrier that the rest never reaches.
    BarrierDivergence,
    /// A register was used before the instruction that owns it was waited for. The text says which.
    MissingWait(String),
    /// A value that nothing defined reached the named use, such as "an address".
    Undefined(&'static str),
    /// The named instruction or feature is valid on hardware, but is not modelled.
    Unmodelled(String),
    /// The code is not valid on hardware. The text says why.
    Illegal(String),
    /// The kernel trapped, or reached code that it declared unreachable.
    Trap,
    StepLimit(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Private,
    /// The kernel's arguments.
    Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// The buffer that a faulting access was probably meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NearBuffer {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

impl Fault {
    /// A fault with no place inside the kernel yet.
    pub fn new(kind: FaultKind, kernel: &str) -> Self {
        Self {
            kind,
            kernel: kernel.to_owned(),
            work_item: None,
            offset: None,
            instruction: None,
            source: None,
        }
    }
}

impl FaultKind {
    /// An access outside a memory that is one range of `capacity` bytes from address 0.
    #[cold]
    pub fn outside(space: Space, access: Access, address: u64, size: u64, capacity: u64) -> Self {
        let buffer = Some(NearBuffer { name: space.to_string(), address: 0, size: capacity });
        Self::OutOfBounds { space, access, address, size, buffer }
    }

    /// Whether this is a read that ends a little past the end of a buffer, as compilers' widened loads do.
    /// A machine that follows undefined values may hold such a fault back until the bytes are used.
    pub fn is_overhang(&self) -> bool {
        const SLACK: u64 = 256;
        let Self::OutOfBounds {
            space: Space::Global,
            access: Access::Read,
            address,
            size,
            buffer: Some(buffer),
        } = self
        else {
            return false;
        };
        *address >= buffer.address && (address - buffer.address).saturating_add(*size) <= buffer.size + SLACK
    }

    /// Faults unless `address` is a multiple of `alignment`, a power of two.
    #[inline]
    pub fn check_alignment(space: Space, access: Access, address: u64, alignment: u32) -> Result<(), Self> {
        match address & u64::from(alignment - 1) {
            0 => Ok(()),
            _ => Err(Self::Misaligned { space, access, address, alignment }),
        }
    }
}

impl std::error::Error for Fault {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}`", self.kernel)?;
        if let Some([x, y, z]) = self.work_item {
            write!(f, ", work-item ({x}, {y}, {z})")?;
        }
        write!(f, ": {}", self.kind)?;
        if let Some(SourceLine { file, line }) = &self.source {
            write!(f, "\n  at {file}:{line}")?;
        }
        match (self.offset, &self.instruction) {
            (Some(offset), Some(text)) => write!(f, "\n  at offset {offset:#x}: {text}"),
            (Some(offset), None) => write!(f, "\n  at offset {offset:#x}"),
            (None, Some(text)) => write!(f, "\n  in: {text}"),
            (None, None) => Ok(()),
        }
    }
}

impl std::error::Error for FaultKind {}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfBounds { space, access, address, size, buffer } => {
                write!(f, "{access} of {size} bytes at ")?;
                let Some(buffer) = buffer else {
                    return write!(f, "{address:#x} in {space}, outside every buffer");
                };
                let offset = address.wrapping_sub(buffer.address).cast_signed();
                let quote = if *space == Space::Global { "`" } else { "" };
                write!(f, "offset {offset} of {quote}{}{quote}, which has {} bytes", buffer.name, buffer.size)
            }
            Self::Misaligned { space, access, address, alignment } => {
                write!(f, "{access} at {address:#x} in {space} is not aligned to {alignment} bytes")
            }
            Self::ReadOnly { address, buffer } => {
                write!(
                    f,
                    "write at offset {} of `{}`, which is read-only",
                    address - buffer.address,
                    buffer.name
                )
            }
            Self::Race { address, access, earlier, other_subgroup } => {
                write!(
                    f,
                    "data race at offset {address} of shared memory: no barrier between this {access} and the "
                )?;
                match other_subgroup {
                    Some(other) => write!(f, "{earlier} by subgroup {other}"),
                    None => write!(f, "{earlier} by other subgroups"),
                }
            }
            Self::GlobalRace { buffer, offset, access, earlier, other_group } => {
                write!(
                    f,
                    "data race at offset {offset} of `{buffer}`: nothing orders this {access} and the "
                )?;
                match other_group {
                    Some([x, y, z]) => write!(f, "{earlier} by work-group ({x}, {y}, {z})"),
                    None => write!(f, "{earlier} by another subgroup"),
                }
            }
            Self::BarrierDivergence => write!(f, "part of the work-group never reaches this barrier"),
            Self::MissingWait(what) => write!(f, "missing wait: {what}"),
            Self::Undefined(used) => write!(f, "an undefined value reaches {used}"),
            Self::Unmodelled(what) => write!(f, "the emulator does not model {what}"),
            Self::Illegal(why) => write!(f, "illegal code: {why}"),
            Self::Trap => write!(f, "the kernel trapped or reached unreachable code"),
            Self::StepLimit(limit) => write!(f, "the work-group ran past the limit of {limit} instructions"),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global memory",
            Self::Shared => "shared memory",
            Self::Private => "private memory",
            Self::Arguments => "the argument block",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic access",
        })
    }
}
