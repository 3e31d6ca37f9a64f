//! AMD GPUs, through HIP.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use super::{Object, Owned, driver, open};
use crate::dispatch::{Argument, Dispatch};
use crate::failure::{Failure, Result};

const LIBRARIES: [&str; 5] = [
    "libamdhip64.so",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
    "/opt/rocm/lib/libamdhip64.so",
];

driver!(Hip {
    fn hipInit(u32) -> i32;
    fn hipGetErrorString(i32) -> *const c_char;
    fn hipModuleLoadData(*mut Object, *const u8) -> i32;
    fn hipModuleUnload(Object) -> i32;
    fn hipModuleGetFunction(*mut Object, Object, *const c_char) -> i32;
    fn hipMalloc(*mut Object, usize) -> i32;
    fn hipFree(Object) -> i32;
    fn hipMemcpyHtoD(Object, *const u8, usize) -> i32;
    fn hipMemcpyDtoH(*mut u8, Object, usize) -> i32;
    fn hipModuleLaunchKernel(Object, u32, u32, u32, u32, u32, u32, u32, Object, *const *const u8, Object) -> i32;
    fn hipDeviceSynchronize() -> i32;
});

impl Hip {
    fn check(&self, step: &str, status: i32) -> Result {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: HIP gives a static string for every value.
        let reason = unsafe { CStr::from_ptr((self.hipGetErrorString)(status)) };
        Err(Failure::input(format!("HIP failed to {step}: {}", reason.to_string_lossy())))
    }
}

pub fn run(mut dispatch: Dispatch, name: &CStr) -> Result {
    let hip = &Hip::load(open(&LIBRARIES, "install AMD's HIP runtime (libamdhip64)")?)?;
    let (mut groups, mut local) = ([1; 3], [1; 3]);
    for (axis, (&items, &size)) in dispatch.global.iter().zip(&dispatch.local).enumerate() {
        let too_many = |_| Failure::input(format!("{items} work-items are too many for HIP"));
        (groups[axis], local[axis]) = (u32::try_from(items).map_err(too_many)? / size, size);
    }
    // SAFETY: each object is made before its use and released once, after it. Every other pointer is to a
    // live slice with its own size, and `complete` has checked the arguments against the kernel.
    unsafe {
        hip.check("find a GPU", (hip.hipInit)(0))?;
        let (mut module, mut function) = (null_mut(), null_mut());
        hip.check(
            "load the binary",
            (hip.hipModuleLoadData)(&mut module, dispatch.program.binary().as_ptr()),
        )?;
        let _module = Owned(module, hip.hipModuleUnload);
        hip.check("find the kernel", (hip.hipModuleGetFunction)(&mut function, module, name.as_ptr()))?;

        let mut buffers = Vec::new();
        for buffer in &dispatch.buffers {
            let (mut address, size) = (null_mut(), buffer.bytes.len());
            hip.check("make a buffer", (hip.hipMalloc)(&mut address, size.max(1)))?;
            buffers.push(Owned(address, hip.hipFree));
            hip.check("write a buffer", (hip.hipMemcpyHtoD)(address, buffer.bytes.as_ptr(), size))?;
        }
        let bytes = |argument: &Argument| match *argument {
            Argument::Bytes(ref bytes) => Ok(bytes.clone()),
            Argument::Buffer(index, offset) => {
                Ok((buffers[index].0 as u64 + u64::from(offset)).to_le_bytes().into())
            }
            Argument::Null => Ok(0u64.to_le_bytes().into()),
            Argument::Shared(_) => Err(Failure::input("HIP cannot pass a local: argument")),
        };
        let values = dispatch.arguments.iter().map(bytes).collect::<Result<Vec<Vec<u8>>>>()?;
        let pointers: Vec<_> = values.iter().map(Vec::as_ptr).collect();
        let ([x, y, z], [across, down, deep]) = (groups, local);
        let status = (hip.hipModuleLaunchKernel)(
            function,
            x,
            y,
            z,
            across,
            down,
            deep,
            0,
            null_mut(),
            pointers.as_ptr(),
            null_mut(),
        );
        hip.check("launch the kernel", status)?;
        hip.check("finish the kernel", (hip.hipDeviceSynchronize)())?;
        for (buffer, &Owned(address, _)) in dispatch.buffers.iter_mut().zip(&buffers) {
            hip.check(
                "read a buffer",
                (hip.hipMemcpyDtoH)(buffer.bytes.as_mut_ptr(), address, buffer.bytes.len()),
            )?;
        }
    }
    Ok(())
}
