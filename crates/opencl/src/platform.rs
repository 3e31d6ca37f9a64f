//! The one platform.

use std::sync::LazyLock;

use opencl_sys::*;

use crate::ffi::{Info, Out};
use crate::object::{Handle, Kind, Object, Ref};
use crate::{Result, ensure, settings};

pub const VENDOR: &str = "Treepie";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 Treepie ", env!("CARGO_PKG_VERSION"));
const ICD_EXTENSION: &str = "cl_khr_icd";

pub struct Platform;

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

pub static PLATFORM: LazyLock<Ref<Platform>> = LazyLock::new(|| Object::new(Platform));

/// Checks a platform argument, for which null means the default.
pub fn check_optional(platform: Handle<Platform>) -> Result {
    ensure(platform == Handle::NULL || platform == PLATFORM.handle(), CL_INVALID_PLATFORM)
}

/// Answers a request for a list of handles with the only one there is.
pub fn list_one<T>(only: Handle<T>, capacity: u32, list: Out<Handle<T>>, count: Out<u32>) -> Result {
    ensure(if list.is_null() { !count.is_null() } else { capacity > 0 }, CL_INVALID_VALUE)?;
    list.set(only);
    count.set(1);
    Ok(())
}

pub fn ids(capacity: u32, platforms: Out<Handle<Platform>>, count: Out<u32>) -> Result {
    settings::get()?;
    list_one(PLATFORM.handle(), capacity, platforms, count)
}

pub fn info(platform: Handle<Platform>, name: cl_platform_info) -> Result<Info> {
    check_optional(platform)?;
    Ok(match name {
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => Info::text(VENDOR),
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::of(make_version(3, 0, 0)),
        CL_PLATFORM_EXTENSIONS => Info::text(ICD_EXTENSION),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::versioned([(ICD_EXTENSION, make_version(1, 0, 0))]),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::of(1u64),
        _ => return Err(CL_INVALID_VALUE),
    })
}
