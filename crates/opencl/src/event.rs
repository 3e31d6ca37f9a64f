//! Events: the progress of a command, with its times and whoever waits for it.

use std::mem;
use std::sync::{Condvar, Mutex, PoisonError};

use opencl_sys::*;

use crate::context::{self, Context};
use crate::ffi::{EventNotify, Host, In, Info};
use crate::object::{Handle, Kind, Object, Ref};
use crate::queue::Queue;
use crate::{Result, device, ensure, lock};

/// Receives the status that it waited for, or the error that came instead.
type Listener = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    pub context: Ref<Context>,
    /// Absent for a user event.
    queue: Option<Ref<Queue>>,
    command: cl_command_type,
    state: Mutex<State>,
    changed: Condvar,
}

/// A status counts down from `CL_QUEUED` to `CL_COMPLETE`, or ends negative.
struct State {
    status: cl_int,
    /// When each status was reached, indexed by it.
    times: [u64; CL_QUEUED as usize + 1],
    listeners: Vec<(cl_int, Listener)>,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub fn new(context: Ref<Context>, queue: Option<Ref<Queue>>, command: cl_command_type) -> Self {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let state = State { status, times: [device::now(); _], listeners: Vec::new() };
        Self { context, queue, command, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn status(&self) -> cl_int {
        lock(&self.state).status
    }

    /// Moves on to `status`. False if the event had already ended.
    pub fn advance(&self, status: cl_int) -> bool {
        let mut state = lock(&self.state);
        if state.status <= CL_COMPLETE {
            return false;
        }
        let reached = state.status as usize;
        state.times[..reached].fill(device::now());
        state.status = status;
        let listeners = mem::take(&mut state.listeners).into_iter();
        let (due, waiting): (Vec<_>, _) = listeners.partition(|(wanted, _)| status <= *wanted);
        state.listeners = waiting;
        drop(state);
        self.changed.notify_all();
        for (wanted, listener) in due {
            listener(if status < 0 { status } else { wanted });
        }
        true
    }

    /// Calls `listener` once the event has reached `wanted`, which may be now.
    pub fn listen(&self, wanted: cl_int, listener: impl FnOnce(cl_int) + Send + 'static) {
        let mut state = lock(&self.state);
        let status = state.status;
        if status > wanted {
            return state.listeners.push((wanted, Box::new(listener)));
        }
        drop(state);
        listener(if status < 0 { status } else { wanted });
    }

    pub fn wait(&self) -> Result {
        let state = self.changed.wait_while(lock(&self.state), |state| state.status > CL_COMPLETE);
        let status = state.unwrap_or_else(PoisonError::into_inner).status;
        ensure(status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }
}

/// A list of one or more events of one context.
pub fn nonempty_list(count: u32, events: In<Handle<Event>>) -> Result<Vec<Ref<Event>>> {
    let handles = events.list(count).filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)?;
    let events = handles.into_iter().map(Handle::get).collect::<Result<Vec<_>>>()?;
    events.iter().try_for_each(|event| context::ensure_same(&event.context, &events[0].context))?;
    Ok(events)
}

pub fn create_user(context: Handle<Context>) -> Result<Handle<Event>> {
    Ok(Object::create(Event::new(context.get()?, None, CL_COMMAND_USER)))
}

pub fn set_user_status(event: Handle<Event>, status: cl_int) -> Result {
    let event = event.get()?;
    ensure(event.queue.is_none(), CL_INVALID_EVENT)?;
    ensure(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    ensure(event.advance(status), CL_INVALID_OPERATION)
}

pub fn wait_for(count: u32, events: In<Handle<Event>>) -> Result {
    // Every event is waited for, even after one has failed.
    nonempty_list(count, events)?.iter().map(|event| event.wait()).fold(Ok(()), Result::and)
}

pub fn set_callback(handle: Handle<Event>, on: cl_int, notify: EventNotify, data: Host) -> Result {
    let event = handle.get()?;
    ensure(!notify.is_null() && (CL_COMPLETE..=CL_SUBMITTED).contains(&on), CL_INVALID_VALUE)?;
    event.listen(on, move |status| notify.call(handle, status, data));
    Ok(())
}

pub fn info(event: Handle<Event>, name: cl_event_info) -> Result<Info> {
    let event = event.get()?;
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => {
            Info::handle(event.queue.as_ref().map_or(Handle::NULL, |queue| queue.handle()))
        }
        CL_EVENT_CONTEXT => Info::handle(event.context.handle()),
        CL_EVENT_COMMAND_TYPE => Info::of(event.command),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Info::of(event.status()),
        CL_EVENT_REFERENCE_COUNT => event.reference_count(),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn profiling_info(event: Handle<Event>, name: cl_profiling_info) -> Result<Info> {
    let event = event.get()?;
    let profiled = event.queue.as_ref().is_some_and(|queue| queue.is_profiled());
    ensure(profiled && event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return Err(CL_INVALID_VALUE),
    };
    Ok(Info::of(lock(&event.state).times[status as usize]))
}
