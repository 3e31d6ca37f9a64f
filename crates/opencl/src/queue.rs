//! Command queues.
//!
//! There is no worker thread. A command runs on the thread that enqueues it or, if it must wait
//! for an event, on the thread that ends that event.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};

use opencl_sys::*;

use crate::context::{self, Context};
use crate::device::{self, DEVICE, Device};
use crate::event::{self, Event};
use crate::ffi::{In, Info, Out};
use crate::object::{Handle, Kind, Object, Ref};
use crate::{Result, ensure, lock};

pub struct Queue {
    pub context: Ref<Context>,
    flags: cl_command_queue_properties,
    /// As the application gave them.
    properties: Vec<cl_queue_properties>,
    backlog: Mutex<Backlog>,
    idle: Condvar,
}

#[derive(Default)]
struct Backlog {
    pending: VecDeque<Pending>,
    /// Some thread is running this queue's commands.
    busy: bool,
}

struct Pending {
    kind: cl_command_type,
    work: Work,
    after: Vec<Ref<Event>>,
    event: Ref<Event>,
}

type Work = Box<dyn FnOnce() -> Result + Send>;

/// A checked request, ready to be enqueued.
pub struct Command {
    kind: cl_command_type,
    blocking: bool,
    work: Work,
}

/// Held while a command touches memory, so that those of different queues never overlap.
static DEVICE_LOCK: Mutex<()> = Mutex::new(());

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Command {
    /// A command whose work may call the application back, and so takes no lock by itself.
    pub fn unlocked(kind: cl_command_type, work: impl FnOnce() -> Result + Send + 'static) -> Self {
        Self { kind, blocking: false, work: Box::new(work) }
    }

    /// A command that moves bytes. `keep` stays alive until it has run.
    pub fn transfer(
        kind: cl_command_type,
        keep: impl Send + 'static,
        work: impl FnOnce() + Send + 'static,
    ) -> Self {
        Self::unlocked(kind, move || {
            on_device(work);
            drop(keep);
            Ok(())
        })
    }

    /// A command that only takes its place in the order.
    pub fn empty(kind: cl_command_type) -> Self {
        Self::unlocked(kind, || Ok(()))
    }

    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    pub fn enqueue(
        self,
        queue: &Ref<Queue>,
        count: u32,
        waits: In<Handle<Event>>,
        event: Out<Handle<Event>>,
    ) -> Result {
        let waits = waits.list(count).ok_or(CL_INVALID_EVENT_WAIT_LIST)?;
        let after: Result<Vec<_>> = waits.into_iter().map(Handle::get).collect();
        let submitted = self.submit(queue, after.or(Err(CL_INVALID_EVENT_WAIT_LIST))?)?;
        if !event.is_null() {
            event.set(submitted.retain());
        }
        Ok(())
    }

    fn submit(self, queue: &Ref<Queue>, after: Vec<Ref<Event>>) -> Result<Ref<Event>> {
        after.iter().try_for_each(|event| context::ensure_same(&event.context, &queue.context))?;
        let event = Object::new(Event::new(queue.context.clone(), Some(queue.clone()), self.kind));
        let pending =
            Pending { kind: self.kind, work: self.work, after: after.clone(), event: event.clone() };
        lock(&queue.backlog).pending.push_back(pending);
        for awaited in after {
            let queue = queue.clone();
            awaited.listen(CL_COMPLETE, move |_| queue.run_ready());
        }
        queue.run_ready();
        if self.blocking {
            event.wait()?;
        }
        Ok(event)
    }
}

/// Runs `work` as the only user of device memory.
pub fn on_device<T>(work: impl FnOnce() -> T) -> T {
    let _alone = lock(&DEVICE_LOCK);
    work()
}

impl Pending {
    fn is_ready(&self) -> bool {
        self.after.iter().all(|event| event.status() <= CL_COMPLETE)
    }

    fn run(self) {
        let outcome = if self.after.iter().any(|event| event.status() < 0) {
            Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        } else {
            self.event.advance(CL_RUNNING);
            catch_unwind(AssertUnwindSafe(self.work)).unwrap_or(Err(CL_OUT_OF_RESOURCES))
        };
        self.event.advance(outcome.err().unwrap_or(CL_COMPLETE));
    }
}

impl Queue {
    pub fn is_profiled(&self) -> bool {
        self.flags & CL_QUEUE_PROFILING_ENABLE != 0
    }

    /// The first command that may run now. Out of order, it may pass any waiting one but a barrier.
    fn next(&self, pending: &VecDeque<Pending>) -> Option<usize> {
        let in_order = self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        for (index, command) in pending.iter().enumerate() {
            let waits_for_all =
                matches!(command.kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && command.after.is_empty();
            if command.is_ready() && (index == 0 || !waits_for_all) {
                return Some(index);
            }
            if in_order || command.kind == CL_COMMAND_BARRIER {
                break;
            }
        }
        None
    }

    /// Runs commands until the rest have to wait, unless another call is doing so already.
    fn run_ready(&self) {
        let mut backlog = lock(&self.backlog);
        if std::mem::replace(&mut backlog.busy, true) {
            return;
        }
        while let Some(next) = self.next(&backlog.pending).and_then(|index| backlog.pending.remove(index)) {
            drop(backlog);
            next.run();
            backlog = lock(&self.backlog);
        }
        backlog.busy = false;
        self.idle.notify_all();
    }
}

fn new(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
) -> Result<Handle<Queue>> {
    let context = context.get()?;
    device.check()?;
    let known = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        | CL_QUEUE_PROFILING_ENABLE
        | CL_QUEUE_ON_DEVICE
        | CL_QUEUE_ON_DEVICE_DEFAULT;
    ensure(flags & !known == 0, CL_INVALID_VALUE)?;
    ensure(flags & !device::QUEUE_PROPERTIES == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    let (backlog, idle) = Default::default();
    Ok(Object::create(Queue { context, flags, properties, backlog, idle }))
}

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
) -> Result<Handle<Queue>> {
    new(context, device, flags, Vec::new())
}

pub fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Handle<Queue>> {
    let properties = properties.properties();
    let flags = match properties[..] {
        [] | [0] => 0,
        [name, flags, 0] if name == CL_QUEUE_PROPERTIES.into() => flags,
        _ => return Err(CL_INVALID_VALUE),
    };
    new(context, device, flags, properties)
}

pub fn info(queue: Handle<Queue>, name: cl_command_queue_info) -> Result<Info> {
    let queue = queue.get()?;
    Ok(match name {
        CL_QUEUE_CONTEXT => Info::handle(queue.context.handle()),
        CL_QUEUE_DEVICE => Info::handle(DEVICE.handle()),
        CL_QUEUE_REFERENCE_COUNT => queue.reference_count(),
        CL_QUEUE_PROPERTIES => Info::of(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => Info::list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => Info::handle(Handle::<Queue>::NULL),
        // Only queues on the device have a size.
        CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn finish(queue: Handle<Queue>) -> Result {
    let queue = queue.get()?;
    let working = |backlog: &mut Backlog| backlog.busy || !backlog.pending.is_empty();
    drop(queue.idle.wait_while(lock(&queue.backlog), working).map_err(PoisonError::into_inner));
    Ok(())
}

pub fn marker(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::empty(CL_COMMAND_MARKER))
}

pub fn barrier(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::empty(CL_COMMAND_BARRIER))
}

pub fn plain_marker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Result {
    let queue = queue.get()?;
    ensure(!event.is_null(), CL_INVALID_VALUE)?;
    event.set(marker(&queue)?.submit(&queue, Vec::new())?.retain());
    Ok(())
}

pub fn plain_barrier(queue: Handle<Queue>) -> Result {
    let queue = queue.get()?;
    barrier(&queue)?.submit(&queue, Vec::new()).map(drop)
}

pub fn wait_for_events(queue: Handle<Queue>, count: u32, events: In<Handle<Event>>) -> Result {
    let queue = queue.get()?;
    barrier(&queue)?.submit(&queue, event::nonempty_list(count, events)?).map(drop)
}
