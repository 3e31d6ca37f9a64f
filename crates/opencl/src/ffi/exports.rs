//! The symbols by which an ICD loader finds the platform.

use std::ffi::{c_char, c_void};

use opencl_sys::{CL_INVALID_PLATFORM, cl_int, cl_platform_id, cl_uint};

use super::{Argument, Text};
use crate::dispatch::TABLE;

#[unsafe(export_name = "clIcdGetPlatformIDsKHR")]
unsafe extern "C" fn platform_ids(
    capacity: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the arguments are passed on unchanged.
    TABLE.clGetPlatformIDs.map_or(CL_INVALID_PLATFORM, |f| unsafe { f(capacity, platforms, count) })
}

#[unsafe(export_name = "clGetExtensionFunctionAddress")]
pub unsafe extern "C" fn extension_function(name: *const c_char) -> *mut c_void {
    // SAFETY: OpenCL requires a string that ends in a zero byte.
    let name = unsafe { Text::from_c(name) }.string();
    let function = match name.as_deref() {
        Some("clIcdGetPlatformIDsKHR") => Some(platform_ids as *mut c_void),
        Some("clGetPlatformInfo") => TABLE.clGetPlatformInfo.map(|f| f as *mut c_void),
        Some("clCreateProgramWithILKHR") => TABLE.clCreateProgramWithIL.map(|f| f as *mut c_void),
        Some("clGetKernelSubGroupInfoKHR") => TABLE.clGetKernelSubGroupInfo.map(|f| f as *mut c_void),
        _ => None,
    };
    function.unwrap_or_default()
}

pub unsafe extern "C" fn platform_extension_function(_: cl_platform_id, name: *const c_char) -> *mut c_void {
    // SAFETY: the argument is passed on unchanged.
    unsafe { extension_function(name) }
}
