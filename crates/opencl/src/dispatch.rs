//! The ICD dispatch table: every OpenCL function, and what answers it.

use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::buffer::Buffer;
use crate::context::Context;
use crate::device::Device;
use crate::event::Event;
use crate::ffi::shim::{Create, Enqueue, Query, Silent, Status, empty_table, refuse, wrap};
use crate::kernel::Kernel;
use crate::object::Handle;
use crate::platform::Platform;
use crate::program::Program;
use crate::queue::Queue;
use crate::{buffer, context, device, event, ffi, kernel, launch, platform, program, queue, svm, transfer};

pub static TABLE: LazyLock<cl_icd_dispatch> = LazyLock::new(|| cl_icd_dispatch {
    clGetPlatformIDs: wrap(Status, platform::ids),
    clGetPlatformInfo: wrap(Query, platform::info),
    clUnloadCompiler: refuse::<CL_SUCCESS, _>(),
    clUnloadPlatformCompiler: wrap(Status, Handle::<Platform>::check),
    clGetExtensionFunctionAddress: Some(ffi::extension_function),
    clGetExtensionFunctionAddressForPlatform: Some(ffi::platform_extension_function),

    clGetDeviceIDs: wrap(Status, device::ids),
    clGetDeviceInfo: wrap(Query, device::info),
    clRetainDevice: wrap(Status, Handle::<Device>::check),
    clReleaseDevice: wrap(Status, Handle::<Device>::check),
    clGetHostTimer: wrap(Status, device::host_timer),
    clGetDeviceAndHostTimer: wrap(Status, device::both_timers),
    clCreateSubDevices: refuse::<CL_INVALID_VALUE, _>(),

    clCreateContext: wrap(Create, context::create),
    clCreateContextFromType: wrap(Create, context::create_from_type),
    clRetainContext: wrap(Status, Handle::<Context>::retain),
    clReleaseContext: wrap(Status, Handle::<Context>::release),
    clGetContextInfo: wrap(Query, context::info),
    clSetContextDestructorCallback: wrap(Status, Handle::<Context>::on_destruction),

    clCreateCommandQueue: wrap(Create, queue::create),
    clCreateCommandQueueWithProperties: wrap(Create, queue::create_with_properties),
    clRetainCommandQueue: wrap(Status, Handle::<Queue>::retain),
    clReleaseCommandQueue: wrap(Status, Handle::<Queue>::release),
    clGetCommandQueueInfo: wrap(Query, queue::info),
    clFlush: wrap(Status, Handle::<Queue>::check),
    clFinish: wrap(Status, queue::finish),
    clEnqueueMarkerWithWaitList: wrap(Enqueue, queue::marker),
    clEnqueueBarrierWithWaitList: wrap(Enqueue, queue::barrier),
    clEnqueueMarker: wrap(Status, queue::plain_marker),
    clEnqueueBarrier: wrap(Status, queue::plain_barrier),
    clEnqueueWaitForEvents: wrap(Status, queue::wait_for_events),

    clCreateUserEvent: wrap(Create, event::create_user),
    clSetUserEventStatus: wrap(Status, event::set_user_status),
    clRetainEvent: wrap(Status, Handle::<Event>::retain),
    clReleaseEvent: wrap(Status, Handle::<Event>::release),
    clWaitForEvents: wrap(Status, event::wait_for),
    clSetEventCallback: wrap(Status, event::set_callback),
    clGetEventInfo: wrap(Query, event::info),
    clGetEventProfilingInfo: wrap(Query, event::profiling_info),

    clCreateBuffer: wrap(Create, buffer::create),
    clCreateBufferWithProperties: wrap(Create, buffer::create_with_properties),
    clCreateSubBuffer: wrap(Create, buffer::create_sub_buffer),
    clRetainMemObject: wrap(Status, Handle::<Buffer>::retain),
    clReleaseMemObject: wrap(Status, Handle::<Buffer>::release),
    clGetMemObjectInfo: wrap(Query, buffer::info),
    clSetMemObjectDestructorCallback: wrap(Status, Handle::<Buffer>::on_destruction),
    clEnqueueReadBuffer: wrap(Enqueue, transfer::read),
    clEnqueueWriteBuffer: wrap(Enqueue, transfer::write),
    clEnqueueCopyBuffer: wrap(Enqueue, transfer::copy),
    clEnqueueReadBufferRect: wrap(Enqueue, transfer::host_rectangle::<false>),
    clEnqueueWriteBufferRect: wrap(Enqueue, transfer::host_rectangle::<true>),
    clEnqueueCopyBufferRect: wrap(Enqueue, transfer::copy_rectangle),
    clEnqueueFillBuffer: wrap(Enqueue, transfer::fill),
    clEnqueueMapBuffer: wrap(Create, transfer::map),
    clEnqueueUnmapMemObject: wrap(Enqueue, transfer::unmap),
    clEnqueueMigrateMemObjects: wrap(Enqueue, transfer::migrate),

    clSVMAlloc: wrap(Silent, svm::allocate),
    clSVMFree: wrap(Silent, svm::free),
    clEnqueueSVMFree: wrap(Enqueue, svm::enqueue_free),
    clEnqueueSVMMemcpy: wrap(Enqueue, svm::copy),
    clEnqueueSVMMemFill: wrap(Enqueue, svm::fill),
    clEnqueueSVMMap: wrap(Enqueue, svm::map),
    clEnqueueSVMUnmap: wrap(Enqueue, svm::unmap),
    clEnqueueSVMMigrateMem: wrap(Enqueue, svm::migrate),

    clCreateProgramWithSource: wrap(Create, program::create_with_source),
    clCreateProgramWithIL: wrap(Create, program::create_with_il),
    clCreateProgramWithBinary: wrap(Create, program::create_with_binary),
    clCreateProgramWithBuiltInKernels: refuse::<CL_INVALID_VALUE, _>(),
    clRetainProgram: wrap(Status, Handle::<Program>::retain),
    clReleaseProgram: wrap(Status, Handle::<Program>::release),
    clSetProgramSpecializationConstant: wrap(Status, program::specialize),
    clBuildProgram: wrap(Status, program::build),
    clCompileProgram: wrap(Status, program::compile),
    clLinkProgram: wrap(Silent, program::link),
    clGetProgramInfo: wrap(Status, program::info),
    clGetProgramBuildInfo: wrap(Query, program::build_info),

    clCreateKernel: wrap(Create, kernel::create),
    clCreateKernelsInProgram: wrap(Status, kernel::create_all),
    clCloneKernel: wrap(Create, kernel::duplicate),
    clRetainKernel: wrap(Status, Handle::<Kernel>::retain),
    clReleaseKernel: wrap(Status, Handle::<Kernel>::release),
    clSetKernelArg: wrap(Status, kernel::set_argument),
    clSetKernelArgSVMPointer: wrap(Status, kernel::set_pointer_argument),
    clSetKernelExecInfo: wrap(Status, kernel::set_execution_info),
    clGetKernelInfo: wrap(Query, kernel::info),
    clGetKernelArgInfo: wrap(Query, kernel::argument_info),
    clGetKernelWorkGroupInfo: wrap(Query, kernel::work_group_info),
    clGetKernelSubGroupInfo: wrap(Status, kernel::subgroup_info),
    clGetKernelSubGroupInfoKHR: wrap(Status, kernel::subgroup_info),
    clEnqueueNDRangeKernel: wrap(Enqueue, launch::range),
    clEnqueueTask: wrap(Enqueue, launch::task),

    // The device reports no support for what follows.
    clSetCommandQueueProperty: refuse::<CL_INVALID_OPERATION, _>(),
    clSetDefaultDeviceCommandQueue: refuse::<CL_INVALID_OPERATION, _>(),
    clSetProgramReleaseCallback: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueNativeKernel: refuse::<CL_INVALID_OPERATION, _>(),
    clCreatePipe: refuse::<CL_INVALID_OPERATION, _>(),
    clGetPipeInfo: refuse::<CL_INVALID_MEM_OBJECT, _>(),
    clGetSupportedImageFormats: wrap(Status, context::image_formats),
    clCreateImage: refuse::<CL_INVALID_OPERATION, _>(),
    clCreateImage2D: refuse::<CL_INVALID_OPERATION, _>(),
    clCreateImage3D: refuse::<CL_INVALID_OPERATION, _>(),
    clCreateImageWithProperties: refuse::<CL_INVALID_OPERATION, _>(),
    clGetImageInfo: refuse::<CL_INVALID_MEM_OBJECT, _>(),
    clEnqueueReadImage: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueWriteImage: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueCopyImage: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueFillImage: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueMapImage: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueCopyImageToBuffer: refuse::<CL_INVALID_OPERATION, _>(),
    clEnqueueCopyBufferToImage: refuse::<CL_INVALID_OPERATION, _>(),
    clCreateSampler: refuse::<CL_INVALID_OPERATION, _>(),
    clCreateSamplerWithProperties: refuse::<CL_INVALID_OPERATION, _>(),
    clRetainSampler: refuse::<CL_INVALID_SAMPLER, _>(),
    clReleaseSampler: refuse::<CL_INVALID_SAMPLER, _>(),
    clGetSamplerInfo: refuse::<CL_INVALID_SAMPLER, _>(),
    clCreateFromGLBuffer: refuse::<CL_INVALID_CONTEXT, _>(),
    clCreateFromGLTexture: refuse::<CL_INVALID_CONTEXT, _>(),
    clCreateFromGLTexture2D: refuse::<CL_INVALID_CONTEXT, _>(),
    clCreateFromGLTexture3D: refuse::<CL_INVALID_CONTEXT, _>(),
    clCreateFromGLRenderbuffer: refuse::<CL_INVALID_CONTEXT, _>(),
    clGetGLObjectInfo: refuse::<CL_INVALID_GL_OBJECT, _>(),
    clGetGLTextureInfo: refuse::<CL_INVALID_GL_OBJECT, _>(),
    clEnqueueAcquireGLObjects: refuse::<CL_INVALID_CONTEXT, _>(),
    clEnqueueReleaseGLObjects: refuse::<CL_INVALID_CONTEXT, _>(),
    // The rest belong to extensions, whose functions are found by name.
    ..empty_table()
});
