//! What a caller can learn about one compiled kernel or function.

use std::time::Duration;

use treepie_launch as launch;

/// A kernel's arguments, limits and size.
///
/// ```
/// # #[cfg(feature = "xe")] {
/// use treepie::{Language, Options, ParameterKind, Source};
///
/// let source = Source::new("k.tir", Language::Ir, "kernel @k(data: buffer, count: b32) {}");
/// let binary = treepie::compile(&source, &Options::default())?.binary().to_vec();
///
/// let program = treepie::compile(&Source::detect("k.bin", binary)?, &Options::default())?;
/// let kernel = program.kernel("k")?;
/// assert_eq!(kernel.parameters[0].kind, ParameterKind::Buffer);
/// assert_eq!((kernel.parameters[1].size, kernel.max_local_size), (4, 1024));
/// # }
/// # Ok::<(), treepie::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The name to launch it by.
    pub name: String,
    /// In the order that a launch gives them. A shader's are its buffers by set and binding, then
    /// its push constants, then the buffer sizes that it needs.
    pub parameters: Vec<Parameter>,
    /// The only work-group size that it may be launched with.
    pub required_local_size: Option<[u32; 3]>,
    /// The most work-items in a group.
    pub max_local_size: u32,
    /// The work-items in a subgroup.
    pub simd: u32,
    /// Machine instructions, without padding.
    pub instructions: u32,
    /// The size of its code.
    pub code_bytes: u32,
    /// General registers on Intel, vector registers on AMD.
    pub registers: u32,
    /// Scratch memory for values that did not fit in registers: for a thread on Intel, for a
    /// work-item on AMD.
    pub spill_bytes: u32,
    /// The shared memory that it declares itself.
    pub shared_bytes: u32,
    /// The private memory of one work-item, spills included.
    pub private_bytes: u32,
    /// The time that it took to optimize and compile, with an equal share of reading its module
    /// but not of an outside compiler. Zero for a binary that was loaded.
    pub compile_time: Duration,
    /// The text that [`Options::listing`](crate::Options::listing) asked for.
    pub listing: Option<String>,
    #[cfg(any(feature = "xe", feature = "gcn"))]
    #[doc(hidden)]
    pub trace: Option<std::sync::Arc<crate::trace::Trace>>,
}

/// A plain function that a program exports for other code to call. Only AMD's code objects have them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// Machine instructions, without padding.
    pub instructions: u32,
    /// The size of its code.
    pub code_bytes: u32,
}

/// One argument that a launch supplies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Empty when the source gave none.
    pub name: String,
    /// The type as OpenCL C spells it. Empty when the source gave none.
    pub type_name: String,
    /// What a launch passes for it.
    pub kind: ParameterKind,
    /// The bytes of a value, an address or a size.
    pub size: u32,
    /// A buffer in OpenCL's `constant` address space.
    pub constant: bool,
    /// A buffer that the kernel does not write.
    pub read_only: bool,
    /// Where a shader binds the buffer.
    pub binding: Option<Binding>,
}

/// What a launch passes for a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A scalar, a vector, a struct or a shader's push constants.
    Value,
    /// A buffer.
    Buffer,
    /// An amount of shared memory.
    Shared,
    /// The size in bytes, as a `u32`, of the buffer at this index among the parameters.
    BufferSize(usize),
}

/// A place in a shader's descriptor sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set, or WGSL's group.
    pub set: u32,
    /// The binding within the set.
    pub binding: u32,
    /// The position in a descriptor array, else 0.
    pub element: u32,
}

impl Kernel {
    /// A description whose figures are still zero.
    pub(crate) fn new(signature: &launch::Signature) -> Self {
        Self {
            name: signature.name.clone(),
            parameters: signature.parameters.iter().map(Parameter::new).collect(),
            required_local_size: signature.required_local_size,
            max_local_size: 0,
            simd: 0,
            instructions: 0,
            code_bytes: 0,
            registers: 0,
            spill_bytes: 0,
            shared_bytes: 0,
            private_bytes: 0,
            compile_time: Duration::ZERO,
            listing: None,
            #[cfg(any(feature = "xe", feature = "gcn"))]
            trace: None,
        }
    }
}

impl Parameter {
    fn new(parameter: &launch::Parameter) -> Self {
        let of_kind = |kind| Self {
            name: parameter.name.clone(),
            type_name: parameter.type_name.clone(),
            kind,
            size: parameter.kind.size(),
            constant: false,
            read_only: false,
            binding: None,
        };
        match parameter.kind {
            launch::ParameterKind::Value { .. } => of_kind(ParameterKind::Value),
            launch::ParameterKind::Shared { .. } => of_kind(ParameterKind::Shared),
            launch::ParameterKind::BufferSize { of } => of_kind(ParameterKind::BufferSize(of as usize)),
            launch::ParameterKind::Buffer { constant, read_only, binding } => Self {
                constant,
                read_only,
                binding: binding.map(|launch::Binding { set, binding, element }| Binding {
                    set,
                    binding,
                    element,
                }),
                ..of_kind(ParameterKind::Buffer)
            },
        }
    }
}
