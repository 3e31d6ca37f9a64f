//! Reference-counted objects, and the handles by which the application names them.
//!
//! A handle is the object's address, since the ICD loader reads the dispatch table through it.
//! We only ever look it up in a registry, so a stale or mistyped handle is an error code.

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_VALUE, cl_int};

use crate::ffi::{Host, Info, Notify};
use crate::{Result, dispatch, ensure, lock};

pub trait Kind: Send + Sync + 'static {
    /// The error for a handle that names no object of this kind.
    const INVALID: cl_int;
}

#[repr(C)]
pub struct Object<T> {
    dispatch: &'static cl_icd_dispatch,
    destructors: Mutex<Vec<(Notify, Host)>>,
    value: T,
}

pub type Ref<T> = Arc<Object<T>>;

#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    /// The application's references. Other objects can keep this one alive without any.
    retained: Vec<Arc<dyn Any + Send + Sync>>,
}

static REGISTRY: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

impl<T: Kind> Object<T> {
    /// An object to which the application holds no reference yet.
    pub fn new(value: T) -> Ref<T> {
        let object = Arc::new(Self { dispatch: &dispatch::TABLE, destructors: Mutex::default(), value });
        let entry = Entry { object: Arc::<Self>::downgrade(&object), retained: Vec::new() };
        lock(&REGISTRY).insert(object.handle().0, entry);
        object
    }

    /// An object with one reference, which is the application's.
    pub fn create(value: T) -> Handle<T> {
        Self::new(value).retain()
    }

    pub fn retain(self: Arc<Self>) -> Handle<T> {
        let handle = self.handle();
        lock(&REGISTRY).entry(handle.0).and_modify(|entry| entry.retained.push(self.clone()));
        handle
    }

    pub fn reference_count(&self) -> Info {
        let count = lock(&REGISTRY).get(&self.handle().0).map_or(0, |entry| entry.retained.len());
        Info::of(count as u32)
    }
}

impl<T> Object<T> {
    pub fn handle(&self) -> Handle<T> {
        Handle::at(std::ptr::from_ref(self).expose_provenance())
    }
}

impl<T> Deref for Object<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        lock(&REGISTRY).remove(&self.handle().0);
        for (notify, data) in lock(&self.destructors).drain(..).rev() {
            notify.call(self.handle(), data);
        }
    }
}

impl<T> Handle<T> {
    pub const NULL: Self = Self::at(0);

    pub const fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    pub fn address(self) -> usize {
        self.0
    }
}

impl<T: Kind> Handle<T> {
    pub fn get(self) -> Result<Ref<T>> {
        let object = lock(&REGISTRY).get(&self.0).and_then(|entry| entry.object.upgrade());
        object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }

    pub fn check(self) -> Result {
        self.get().map(drop)
    }

    pub fn retain(self) -> Result {
        self.get()?.retain();
        Ok(())
    }

    pub fn release(self) -> Result {
        // Holding the object puts off its destruction until the registry is unlocked.
        let _object = self.get()?;
        let released = lock(&REGISTRY).get_mut(&self.0).and_then(|entry| entry.retained.pop());
        ensure(released.is_some(), T::INVALID)
    }

    pub fn on_destruction(self, notify: Notify, data: Host) -> Result {
        let object = self.get()?;
        ensure(!notify.is_null(), CL_INVALID_VALUE)?;
        lock(&object.destructors).push((notify, data));
        Ok(())
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
