//! Compiles GPU compute programs to Intel Xe2 and AMD machine code, and runs them without a GPU.
//!
//! ```
//! # #[cfg(all(feature = "wgsl", feature = "xe", feature = "emulator"))] {
//! use treepie::{Language, Options, Source, Target};
//!
//! let source = Source::new("double.wgsl", Language::Wgsl, "
//!     @group(0) @binding(0) var<storage, read_write> data: array<u32>;
//!     @compute @workgroup_size(4)
//!     fn main(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] *= 2; }
//! ");
//! let program = treepie::compile(&source, &Options::new(Target::Bmg))?;
//! assert!(program.binary().starts_with(b"\x7fELF"));
//!
//! let mut data = [1u32, 2, 3, 4];
//! program.launch("main", &[4]).buffer(&mut data).run()?;
//! assert_eq!(data, [2, 4, 6, 8]);
//! # }
//! # Ok::<(), treepie::Error>(())
//! ```
//!
//! To make a kernel with no source text, see [`ir`].
//!
//! Every type is `Send + Sync`. The library has no global state, prints nothing and never exits.
//!
//! # Cargo features
//!
//! All are on by default. Asking for something that was left out is an [`ErrorKind::Unavailable`].
//!
//! | Feature | Gives |
//! |---|---|
//! | `spirv` | SPIR-V, binary and assembly |
//! | `llvm` | LLVM IR as text |
//! | `wgsl` | WGSL |
//! | `opencl-c` | OpenCL C, through a `clang` on `PATH` |
//! | `glsl` | GLSL, through a `glslc` or `glslangValidator` on `PATH` |
//! | `xe` | The Intel targets |
//! | `gcn` | The AMD target |
//! | `emulator` | `Program::launch` |

#![warn(missing_docs)]

mod compile;
mod error;
mod front;
pub mod ir;
mod kernel;
#[cfg(feature = "emulator")]
mod launch;
mod machine;
mod options;
mod program;
mod source;
mod target;
#[cfg(any(feature = "xe", feature = "gcn"))]
#[doc(hidden)]
pub mod trace;

pub use compile::{compile, optimize, passes};
pub use error::{Error, ErrorKind, Place, Result};
pub use kernel::{Binding, Function, Kernel, Parameter, ParameterKind};
#[cfg(feature = "emulator")]
pub use launch::{Counters, Launch};
pub use options::{Listing, Options, Specialization};
pub use program::Program;
pub use source::{Language, Source};
pub use target::Target;
#[cfg(feature = "emulator")]
pub use treepie_launch::{Cost, InstructionProfile, Profile};

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Error, Kernel, Options, Program, Source)>();
    is_shareable::<(ir::Array, ir::Builder, ir::Operand, ir::Variable)>();
    #[cfg(feature = "emulator")]
    is_shareable::<Launch>();
};
