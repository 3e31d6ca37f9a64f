//! The one device: the emulator, modelling the chosen target.

use std::sync::LazyLock;
use std::time::Instant;

use opencl_sys::*;

use crate::ffi::{In, Info, Out};
use crate::object::{Handle, Kind, Object, Ref};
use crate::platform::{self, PLATFORM, Platform};
use crate::{Result, ensure, settings};

pub const EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_il_program",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// The optional parts of OpenCL C 3.0 that kernels may use.
pub const FEATURES: &[&str] = &[
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_subgroups",
];

/// The size of `long16`, to which every buffer is aligned.
pub const BASE_ALIGNMENT: usize = 128;
pub const MAX_ALLOCATION: usize = 1 << 30;
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
const GLOBAL_MEMORY: u64 = 4 << 30;
const MAX_ARGUMENT_BYTES: usize = 1024;
const SPIRV_MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=4;
const FLOAT_BASICS: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;

pub struct Device;

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

pub static DEVICE: LazyLock<Ref<Device>> = LazyLock::new(|| Object::new(Device));

/// Nanoseconds on the clock that the host and the device share.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// Checks that the device is among the `types` asked for.
pub fn check_type(types: cl_device_type) -> Result {
    let ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
    let known = ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    let valid = types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !known == 0);
    ensure(valid, CL_INVALID_DEVICE_TYPE)?;
    ensure(types & ours != 0, CL_DEVICE_NOT_FOUND)
}

/// Checks a list of devices, which may be absent.
pub fn check_list(count: u32, devices: In<Handle<Device>>) -> Result {
    devices.list(count).ok_or(CL_INVALID_VALUE)?.into_iter().try_for_each(Handle::check)
}

pub fn ids(
    platform: Handle<Platform>,
    types: cl_device_type,
    capacity: u32,
    devices: Out<Handle<Device>>,
    count: Out<u32>,
) -> Result {
    platform::check_optional(platform)?;
    check_type(types).inspect_err(|_| count.set(0))?;
    platform::list_one(DEVICE.handle(), capacity, devices, count)
}

pub fn host_timer(device: Handle<Device>, time: Out<u64>) -> Result {
    both_timers(device, time, time)
}

pub fn both_timers(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> Result {
    device.check()?;
    ensure(!on_device.is_null() && !on_host.is_null(), CL_INVALID_VALUE)?;
    let time = now();
    on_device.set(time);
    on_host.set(time);
    Ok(())
}

pub fn info(device: Handle<Device>, name: cl_device_info) -> Result<Info> {
    device.check()?;
    let target = settings::get()?.target;
    let answer = identity(name, target).or_else(|| limit(name, target));
    answer.or_else(|| capability(name)).or_else(|| absence(name)).ok_or(CL_INVALID_VALUE)
}

fn identity(name: cl_device_info, target: treepie::Target) -> Option<Info> {
    Some(match name {
        CL_DEVICE_NAME => Info::text(&format!("Treepie {target} emulator")),
        CL_DEVICE_TYPE => Info::of(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_VENDOR => Info::text(platform::VENDOR),
        CL_DEVICE_VENDOR_ID => Info::of(0u32),
        CL_DEVICE_PLATFORM => Info::handle(PLATFORM.handle()),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::of(make_version(3, 0, 0)),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_REFERENCE_COUNT => Info::of(1u32),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        // OpenCL 3.0 reports the newest version that is backward compatible in full.
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 Treepie"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::versioned(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            Info::versioned(FEATURES.iter().map(|&name| (name, make_version(3, 0, 0))))
        }
        CL_DEVICE_EXTENSIONS => Info::text(&EXTENSIONS.join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            Info::versioned(EXTENSIONS.iter().map(|&name| (name, make_version(1, 0, 0))))
        }
        CL_DEVICE_IL_VERSION => {
            let names = SPIRV_MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}"));
            Info::text(&names.collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            Info::versioned(SPIRV_MINOR_VERSIONS.map(|minor| ("SPIR-V", make_version(1, minor, 0))))
        }
        _ => return None,
    })
}

fn limit(name: cl_device_info, target: treepie::Target) -> Option<Info> {
    let group_size = target.max_local_size() as usize;
    let subgroup_size = target.subgroup_size();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::of(1u32),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::of(1000u32),
        CL_DEVICE_ADDRESS_BITS => Info::of(64u32),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::of(3u32),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::of([group_size; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::of(group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::of(subgroup_size as usize),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Info::of(target.max_local_size() / target.simd_widths().first()?),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::of(GLOBAL_MEMORY),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::of(MAX_ALLOCATION as u64),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::of(1usize << 16)
        }
        CL_DEVICE_LOCAL_MEM_SIZE => Info::of(u64::from(target.max_shared_bytes())),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::of(MAX_ARGUMENT_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::of((MAX_ARGUMENT_BYTES / size_of::<u64>()) as u32),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::of(BASE_ALIGNMENT as u32 * u8::BITS),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::of(BASE_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::of(64u32),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::of(1usize),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::of(1usize << 20),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::of(1u32),
        _ => return None,
    })
}

fn capability(name: cl_device_info) -> Option<Info> {
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
    Some(match name {
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Info::flag(true),
        CL_DEVICE_HALF_FP_CONFIG | CL_DEVICE_DOUBLE_FP_CONFIG => Info::of(FLOAT_BASICS),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::of(FLOAT_BASICS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::of(CL_LOCAL),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::of(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::of(QUEUE_PROPERTIES),
        CL_DEVICE_SVM_CAPABILITIES => {
            Info::of(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES | CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Info::of(atomics),
        _ => return None,
    })
}

/// What the device lacks, as a zero of each query's type.
fn absence(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_GLOBAL_MEM_CACHE_TYPE
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => Info::of(0u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Info::of(0u64),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
        | CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES => Info::of(0usize),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info::default(),
        _ => return None,
    })
}
