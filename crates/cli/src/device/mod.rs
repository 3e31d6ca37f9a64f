//! Launches a binary on a real GPU, through a driver that is loaded at run time.

#![allow(unsafe_code)]

mod hip;
mod opencl;

use std::ffi::CString;

use libloading::Library;
use treepie::{ParameterKind, Target};

use crate::dispatch::{Argument, Dispatch};
use crate::failure::{Failure, Result};

/// Declares a struct of a driver's functions, and its `load` from a library.
macro_rules! driver {
    ($Name:ident { $(fn $function:ident($($Parameter:ty),*) -> $Result:ty;)* }) => {
        #[allow(non_snake_case)]
        struct $Name {
            $($function: unsafe extern "C" fn($($Parameter),*) -> $Result,)*
        }

        impl $Name {
            fn load(library: &'static libloading::Library) -> Result<Self> {
                Ok(Self {
                    $($function: {
                        // SAFETY: each type is the one in the driver's header, and the library stays loaded.
                        let found = unsafe { library.get(stringify!($function)) };
                        *found.map_err(|_| Failure::input(concat!("the driver lacks ", stringify!($function))))?
                    },)*
                })
            }
        }
    };
}
use driver;

pub fn run(mut dispatch: Dispatch) -> Result {
    complete(&mut dispatch)?;
    let name = CString::new(&*dispatch.kernel.name).map_err(Failure::input)?;
    match dispatch.program.target() {
        Target::Ir => Err(Failure::usage("--device needs a target that is a GPU")),
        Target::Gfx900 => hip::run(dispatch, &name),
        _ => opencl::run(dispatch, &name),
    }
}

/// The first of `names` that loads. Drivers do not survive unloading, so it never is.
fn open(names: &[&str], advice: &str) -> Result<&'static Library> {
    // SAFETY: these are the system's GPU runtimes, whose initialisers are meant to run on loading.
    let library = names.iter().find_map(|&name| unsafe { Library::new(name) }.ok());
    let missing = || Failure::input(format!("--device cannot load {}: {advice}", names[0]));
    Ok(Box::leak(Box::new(library.ok_or_else(missing)?)))
}

/// Adds the buffer sizes and the local size, and checks what a driver would take on trust.
fn complete(dispatch: &mut Dispatch) -> Result {
    let Dispatch { kernel, global, local, buffers, arguments, .. } = dispatch;
    let refusal = |why: String| Failure::input(format!("kernel `{}`: {why}", kernel.name));
    if buffers.iter().any(|buffer| buffer.address.is_some()) {
        return Err(Failure::usage("--device cannot place a buffer at a chosen address"));
    }
    let given = arguments.len();
    for parameter in kernel.parameters.iter().skip(given) {
        let ParameterKind::BufferSize(of) = parameter.kind else { break };
        let size = match arguments.get(of) {
            Some(&Argument::Buffer(index, offset)) => {
                buffers[index].bytes.len().saturating_sub(offset as usize)
            }
            _ => 0,
        };
        arguments.push(Argument::Bytes(u32::try_from(size).unwrap_or(u32::MAX).to_le_bytes().into()));
    }
    if arguments.len() != kernel.parameters.len() {
        return Err(refusal(format!("{given} arguments do not fit it; `treepie info` lists its own")));
    }
    for (index, (argument, parameter)) in arguments.iter().zip(&kernel.parameters).enumerate() {
        let fits = match (argument, parameter.kind) {
            (Argument::Buffer(..) | Argument::Null, kind) => kind == ParameterKind::Buffer,
            (Argument::Shared(_), kind) => kind == ParameterKind::Shared,
            (_, ParameterKind::Buffer | ParameterKind::Shared) => false,
            (Argument::Bytes(bytes), _) => bytes.len() == parameter.size as usize,
        };
        if !fits {
            return Err(refusal(format!("argument {index} has the wrong kind or size; see `treepie info`")));
        }
    }

    if local.is_empty() {
        let across = (1..=kernel.simd).rev().find(|&size| global[0].is_multiple_of(size.into()));
        *local = kernel.required_local_size.unwrap_or([across.unwrap_or(1), 1, 1]).into();
    }
    let dimensions = global.len().max(local.iter().rposition(|&size| size != 1).map_or(1, |axis| axis + 1));
    global.resize(dimensions, 1);
    local.resize(dimensions, 1);
    if global.iter().zip(&*local).any(|(size, &group)| !size.is_multiple_of(group.into())) {
        return Err(refusal(format!("on a GPU the global size {global:?} must be a multiple of {local:?}")));
    }
    Ok(())
}

type Object = *mut std::ffi::c_void;

/// A driver's object that was just made, and the function that releases it.
struct Owned(Object, unsafe extern "C" fn(Object) -> i32);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the object's one release.
        unsafe { (self.1)(self.0) };
    }
}
