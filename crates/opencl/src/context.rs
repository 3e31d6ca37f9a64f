//! Contexts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::device::{self, DEVICE, Device};
use crate::ffi::{Allocation, ContextNotify, Host, In, Info, Out};
use crate::object::{Handle, Kind, Object, Ref};
use crate::platform::Platform;
use crate::{Result, ensure};

pub struct Context {
    properties: Vec<cl_context_properties>,
    notify: ContextNotify,
    user_data: Host,
    /// Shared virtual memory, by its start.
    pub shared: Mutex<BTreeMap<Host, Arc<Allocation>>>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    /// Explains an error to the user, and to the application if it listens.
    pub fn report(&self, error: &treepie::Error) {
        eprintln!("treepie: {error}");
        self.notify.call(&error.to_string(), self.user_data);
    }
}

pub fn ensure_same(a: &Ref<Context>, b: &Ref<Context>) -> Result {
    ensure(Arc::ptr_eq(a, b), CL_INVALID_CONTEXT)
}

pub fn create(
    properties: In<cl_context_properties>,
    count: u32,
    devices: In<Handle<Device>>,
    notify: ContextNotify,
    user_data: Host,
) -> Result<Handle<Context>> {
    ensure(count > 0, CL_INVALID_VALUE)?;
    device::check_list(count, devices)?;
    create_from_type(properties, CL_DEVICE_TYPE_ALL, notify, user_data)
}

pub fn create_from_type(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    notify: ContextNotify,
    user_data: Host,
) -> Result<Handle<Context>> {
    let properties = properties.properties();
    let (pairs, _) = properties.as_chunks();
    for (index, &[name, value]) in pairs.iter().enumerate() {
        ensure(pairs[..index].iter().all(|earlier| earlier[0] != name), CL_INVALID_PROPERTY)?;
        match name {
            CL_CONTEXT_PLATFORM => Handle::<Platform>::at(value as usize).check()?,
            CL_CONTEXT_INTEROP_USER_SYNC => ensure(matches!(value, 0 | 1), CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    notify.check_optional(user_data)?;
    device::check_type(types)?;
    Ok(Object::create(Context { properties, notify, user_data, shared: Mutex::default() }))
}

pub fn info(context: Handle<Context>, name: cl_context_info) -> Result<Info> {
    let context = context.get()?;
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => context.reference_count(),
        CL_CONTEXT_NUM_DEVICES => Info::of(1u32),
        CL_CONTEXT_DEVICES => Info::handle(DEVICE.handle()),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn image_formats(
    context: Handle<Context>,
    _: cl_mem_flags,
    _: cl_mem_object_type,
    capacity: u32,
    formats: Out<cl_image_format>,
    count: Out<u32>,
) -> Result {
    context.check()?;
    ensure(capacity > 0 || formats.is_null(), CL_INVALID_VALUE)?;
    count.set(0);
    Ok(())
}
