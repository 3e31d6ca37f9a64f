//! Intel GPUs, through the OpenCL driver.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::{array, env};

use opencl_sys::*;

use super::{Object, Owned, driver, open};
use crate::dispatch::{Argument, Dispatch};
use crate::failure::{Failure, Result};

/// Picks the platform whose name holds this variable's value, in place of [`PLATFORM`].
const PLATFORM_VARIABLE: &str = "TREEPIE_DEVICE_PLATFORM";
const PLATFORM: &str = "Intel";
const ADVICE: &str = "install Intel's compute runtime (intel-opencl-icd) and an OpenCL loader";
/// The most platforms, and the most GPUs of each, that are looked at.
const MOST: usize = 16;

/// A callback, its data, or a list that is always left out.
type Absent = *const c_void;

driver!(OpenCl {
    fn clGetPlatformIDs(u32, *mut Object, *mut u32) -> i32;
    fn clGetPlatformInfo(Object, u32, usize, *mut u8, *mut usize) -> i32;
    fn clGetDeviceIDs(Object, u64, u32, *mut Object, *mut u32) -> i32;
    fn clCreateContext(Absent, u32, *const Object, Absent, Absent, *mut i32) -> Object;
    fn clCreateCommandQueueWithProperties(Object, Object, Absent, *mut i32) -> Object;
    fn clCreateProgramWithBinary(Object, u32, *const Object, *const usize, *const *const u8, *mut i32, *mut i32) -> Object;
    fn clBuildProgram(Object, u32, Absent, Absent, Absent, Absent) -> i32;
    fn clCreateKernel(Object, *const c_char, *mut i32) -> Object;
    fn clCreateBuffer(Object, u64, usize, *const u8, *mut i32) -> Object;
    fn clCreateSubBuffer(Object, u64, u32, *const [usize; 2], *mut i32) -> Object;
    fn clSetKernelArg(Object, u32, usize, *const c_void) -> i32;
    fn clEnqueueNDRangeKernel(Object, Object, u32, Absent, *const usize, *const usize, u32, Absent, *mut Object) -> i32;
    fn clEnqueueReadBuffer(Object, Object, u32, usize, usize, *mut u8, u32, Absent, Absent) -> i32;
    fn clWaitForEvents(u32, *const Object) -> i32;
    fn clReleaseEvent(Object) -> i32;
    fn clReleaseMemObject(Object) -> i32;
    fn clReleaseKernel(Object) -> i32;
    fn clReleaseProgram(Object) -> i32;
    fn clReleaseCommandQueue(Object) -> i32;
    fn clReleaseContext(Object) -> i32;
});

fn check(step: &str, status: i32) -> Result {
    match status {
        CL_SUCCESS => Ok(()),
        _ => Err(Failure::input(format!("the OpenCL driver failed to {step}: error {status}"))),
    }
}

fn create(
    step: &str,
    release: unsafe extern "C" fn(Object) -> i32,
    make: impl FnOnce(*mut i32) -> Object,
) -> Result<Owned> {
    let mut status = CL_SUCCESS;
    let object = make(&raw mut status);
    check(step, status).map(|()| Owned(object, release))
}

/// Runs on the first GPU that takes the binary.
pub fn run(mut dispatch: Dispatch, name: &CStr) -> Result {
    let cl = OpenCl::load(open(&["libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll"], ADVICE)?)?;
    let wanted = env::var(PLATFORM_VARIABLE).unwrap_or(PLATFORM.into());
    let mut refusal =
        Failure::input(format!("--device finds no GPU on an {wanted} OpenCL platform: {ADVICE}"));
    let binary = dispatch.program.binary();
    let load = format!("load a binary for {}; is that the GPU's target?", dispatch.program.target());
    for device in cl.devices(&wanted) {
        // SAFETY: each call has objects that are alive, and lists of the one element that it is told of.
        unsafe {
            let context = create("make a context", cl.clReleaseContext, |status| {
                (cl.clCreateContext)(null(), 1, &device, null(), null(), status)
            })?;
            let program = create(&load, cl.clReleaseProgram, |status| {
                (cl.clCreateProgramWithBinary)(
                    context.0,
                    1,
                    &device,
                    &binary.len(),
                    &binary.as_ptr(),
                    null_mut(),
                    status,
                )
            });
            let built = program.and_then(|program| {
                check(&load, (cl.clBuildProgram)(program.0, 0, null(), null(), null(), null()))
                    .map(|()| program)
            });
            match built {
                Ok(program) => return cl.launch([device, context.0, program.0], name, &mut dispatch),
                Err(failure) => refusal = failure,
            }
        }
    }
    Err(refusal)
}

impl OpenCl {
    fn devices(&self, wanted: &str) -> Vec<Object> {
        // A call that fails leaves its list null.
        let filled = |list: [Object; MOST]| list.into_iter().filter(|object| !object.is_null());
        let (mut platforms, mut found) = ([null_mut(); MOST], Vec::new());
        // SAFETY: each list has the room that its call is told of.
        unsafe {
            (self.clGetPlatformIDs)(MOST as u32, platforms.as_mut_ptr(), null_mut());
            for platform in filled(platforms) {
                let (mut name, mut devices) = ([0; 256], [null_mut(); MOST]);
                (self.clGetPlatformInfo)(
                    platform,
                    CL_PLATFORM_NAME,
                    name.len(),
                    name.as_mut_ptr(),
                    null_mut(),
                );
                if String::from_utf8_lossy(&name).contains(wanted) {
                    (self.clGetDeviceIDs)(
                        platform,
                        CL_DEVICE_TYPE_GPU,
                        MOST as u32,
                        devices.as_mut_ptr(),
                        null_mut(),
                    );
                    found.extend(filled(devices));
                }
            }
        }
        found
    }

    /// # Safety
    /// The device, its context and a built program of that context are alive.
    unsafe fn launch(
        &self,
        [device, context, program]: [Object; 3],
        name: &CStr,
        dispatch: &mut Dispatch,
    ) -> Result {
        let global: [usize; 3] =
            array::from_fn(|axis| dispatch.global.get(axis).map_or(1, |&size| size as usize));
        let local: [usize; 3] =
            array::from_fn(|axis| dispatch.local.get(axis).map_or(1, |&size| size as usize));
        // SAFETY: the caller's promise. Every other pointer is to a live slice or local, with its own size,
        // and the reads block.
        unsafe {
            let queue = create("make a queue", self.clReleaseCommandQueue, |status| {
                (self.clCreateCommandQueueWithProperties)(context, device, null(), status)
            })?;
            let kernel = create("find the kernel", self.clReleaseKernel, |status| {
                (self.clCreateKernel)(program, name.as_ptr(), status)
            })?;
            let (mut buffers, mut parts) = (Vec::new(), Vec::new());
            for buffer in &dispatch.buffers {
                // OpenCL has no empty buffer.
                let bytes = if buffer.bytes.is_empty() { &[0] } else { &*buffer.bytes };
                buffers.push(create("make a buffer", self.clReleaseMemObject, |status| {
                    (self.clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_ptr(), status)
                })?);
            }
            for (position, argument) in (0..).zip(&dispatch.arguments) {
                let set = |size, value| {
                    check("set an argument", (self.clSetKernelArg)(kernel.0, position, size, value))
                };
                let set_buffer = |buffer: Object| set(size_of::<Object>(), (&raw const buffer).cast());
                match *argument {
                    Argument::Bytes(ref bytes) => set(bytes.len(), bytes.as_ptr().cast())?,
                    Argument::Shared(size) => set(size as usize, null())?,
                    Argument::Null => set_buffer(null_mut())?,
                    Argument::Buffer(index, 0) => set_buffer(buffers[index].0)?,
                    Argument::Buffer(index, offset) => {
                        let rest = dispatch.buffers[index].bytes.len().saturating_sub(offset as usize);
                        let (whole, region) = (buffers[index].0, [offset as usize, rest]);
                        let part =
                            create("bind a buffer at an offset", self.clReleaseMemObject, move |status| {
                                (self.clCreateSubBuffer)(
                                    whole,
                                    0,
                                    CL_BUFFER_CREATE_TYPE_REGION,
                                    &region,
                                    status,
                                )
                            })?;
                        set_buffer(part.0)?;
                        parts.push(part);
                    }
                }
            }
            let event = create("launch the kernel", self.clReleaseEvent, |status| {
                let (mut event, dimensions) = (null_mut(), dispatch.global.len() as u32);
                let (global, local) = (global.as_ptr(), local.as_ptr());
                *status = (self.clEnqueueNDRangeKernel)(
                    queue.0,
                    kernel.0,
                    dimensions,
                    null(),
                    global,
                    local,
                    0,
                    null(),
                    &mut event,
                );
                event
            })?;
            check("finish the kernel", (self.clWaitForEvents)(1, &event.0))?;
            for (buffer, object) in dispatch.buffers.iter_mut().zip(&buffers) {
                let (size, to) = (buffer.bytes.len(), buffer.bytes.as_mut_ptr());
                if size > 0 {
                    check(
                        "read a buffer",
                        (self.clEnqueueReadBuffer)(
                            queue.0,
                            object.0,
                            CL_TRUE,
                            0,
                            size,
                            to,
                            0,
                            null(),
                            null(),
                        ),
                    )?;
                }
            }
        }
        Ok(())
    }
}
