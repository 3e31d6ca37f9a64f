//! A kernel as its caller sees it, whatever it was compiled from and to.

/// The name, parameters and launch requirements of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The only work-group size that the kernel may be launched with.
    pub required_local_size: Option<[u32; 3]>,
    /// The most work-items in a group that the source means the kernel for. On gfx900, its code must allow as many.
    pub max_group_items: Option<u32>,
    /// The only subgroup size that the kernel may be compiled for.
    pub required_subgroup_size: Option<u32>,
}

/// One argument that the caller supplies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Empty when the source gave none.
    pub name: String,
    /// The type as OpenCL C spells it, such as `float4*`. Empty when the source gave none.
    pub type_name: String,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// Bytes passed by value: a scalar, a vector, a struct or a shader's push constants.
    Value { size: u32, align: u32 },
    /// The 64-bit address of a buffer.
    Buffer {
        /// The buffer is in OpenCL's `constant` address space.
        constant: bool,
        /// The kernel does not write through this parameter.
        read_only: bool,
        /// Where a shader binds the buffer.
        binding: Option<Binding>,
    },
    /// The 32-bit address of shared memory whose size the caller chooses.
    Shared { align: u32 },
    /// The size in bytes, as 32 bits, of the buffer that is passed as parameter `of`.
    BufferSize { of: u32 },
}

/// A place in a shader's descriptor sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// The position in a descriptor array, else 0.
    pub element: u32,
}

impl ParameterKind {
    /// The bytes that the argument takes in the kernel's argument block.
    pub fn size(self) -> u32 {
        match self {
            Self::Value { size, .. } => size,
            Self::Buffer { .. } => 8,
            Self::Shared { .. } | Self::BufferSize { .. } => 4,
        }
    }

    /// The alignment of the argument in the kernel's argument block.
    pub fn align(self) -> u32 {
        match self {
            Self::Value { align, .. } => align,
            other => other.size(),
        }
    }
}
