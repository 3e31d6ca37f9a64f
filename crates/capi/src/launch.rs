//! Running a kernel for C.

use std::ffi::c_char;

use crate::error::guarded;
use crate::program::Program;
use crate::{Failure, Result, array, kind, text};

/// `treepie_argument`.
#[repr(C)]
struct Argument {
    kind: u32,
    data: *mut u8,
    size: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn treepie_program_launch(
    program: Option<&Program>,
    kernel: *const c_char,
    dimensions: usize,
    global: *const u64,
    local: *const u32,
    count: usize,
    arguments: *const Argument,
) -> Option<Box<Failure>> {
    guarded(|| {
        let program = &program.ok_or_else(|| Failure::null("the program"))?.inner;
        // SAFETY: the header asks for a string, and for arrays of these lengths.
        unsafe {
            let grid =
                (array(global, dimensions, "the global size")?, array(local, dimensions, "").unwrap_or(&[]));
            run(
                program,
                text(kernel, "the kernel's name")?,
                grid,
                array(arguments, count, "the list of arguments")?,
            )
        }
    })
}

/// # Safety
/// Each value and buffer has its `size` bytes at `data`, and nothing else uses the buffers meanwhile.
unsafe fn run(
    program: &treepie::Program,
    kernel: &str,
    (global, local): (&[u64], &[u32]),
    arguments: &[Argument],
) -> Result {
    let buffers = arguments.iter().filter(|argument| argument.kind == kind::BUFFER && argument.size > 0);
    let mut spans: Vec<_> = buffers.map(|buffer| (buffer.data.addr(), buffer.size)).collect();
    spans.sort_unstable();
    if spans.array_windows().any(|[(start, size), (next, _)]| next - start < *size) {
        return Err(Failure::request("two buffers overlap".into()));
    }
    let mut launch = program.launch(kernel, global).local(local);
    for &Argument { kind, data, size } in arguments {
        launch = match kind {
            // SAFETY: the caller's promise.
            kind::VALUE => launch.bytes(unsafe { array(data, size, "a value")? }),
            kind::BUFFER if data.is_null() => launch.pointer(0),
            // SAFETY: the caller's promise, and no two buffers overlap.
            kind::BUFFER => launch.buffer(unsafe { std::slice::from_raw_parts_mut(data, size) }),
            kind::SHARED => launch.shared(size.try_into().unwrap_or(u32::MAX)),
            _ => return Err(Failure::request(format!("{kind} is not a kind of argument"))),
        };
    }
    launch.run()?;
    Ok(())
}
