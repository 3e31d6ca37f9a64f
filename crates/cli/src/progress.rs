//! A bar on standard error, shown only on a terminal and once the work has taken a while.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// How long nothing else must have been written before the bar appears.
const DELAY: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
const WIDTH: u64 = 24;

/// The terminal has one last line, so there is one bar at a time.
static BAR: Mutex<Option<Bar>> = Mutex::new(None);

struct Bar {
    unit: &'static str,
    done: u64,
    total: u64,
    start: Instant,
    quiet_since: Instant,
    /// The columns that it covers now.
    drawn: usize,
}

fn bar() -> MutexGuard<'static, Option<Bar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Bar {
    fn text(&self) -> String {
        let Self { unit, done, total, .. } = *self;
        let filled = "#".repeat((u128::from(WIDTH) * u128::from(done) / u128::from(total.max(1))) as usize);
        let seconds = self.start.elapsed().as_secs();
        format!("[{filled:width$}] {done}/{total} {unit}, {seconds} s", width = WIDTH as usize)
    }

    /// Writes over the bar with spaces rather than escapes, which not every terminal knows.
    fn draw(&mut self, text: &str) {
        let width = std::mem::replace(&mut self.drawn, text.len());
        if width + text.len() > 0 {
            // A bar that cannot be shown is no reason to fail.
            let _ = io::stderr().write_all(format!("\r{text:width$}\r").as_bytes());
        }
    }
}

/// Takes the bar off the line, for other output.
pub fn hide() {
    if let Some(bar) = &mut *bar() {
        bar.draw("");
        bar.quiet_since = Instant::now();
    }
}

/// Shows the bar for as long as it lives. Work inside other work has none of its own.
pub struct Progress {
    is_shown: bool,
}

impl Progress {
    pub fn new(total: u64, unit: &'static str) -> Self {
        static PAINTER: Once = Once::new();
        let mut slot = bar();
        let is_shown = slot.is_none() && io::stderr().is_terminal();
        if is_shown {
            let now = Instant::now();
            *slot = Some(Bar { unit, done: 0, total, start: now, quiet_since: now, drawn: 0 });
            // Without its thread the bar only stays hidden.
            PAINTER.call_once(|| drop(thread::Builder::new().spawn(paint)));
        }
        Self { is_shown }
    }

    /// What takes the count of finished units and of all, from any thread. `None` if nobody would see.
    pub fn reporter(&self) -> Option<fn(u64, u64)> {
        self.is_shown.then_some(|done, total| {
            if let Some(bar) = &mut *bar() {
                (bar.done, bar.total) = (bar.done.max(done), total);
            }
        })
    }

    /// Counts one more finished unit.
    pub fn advance(&self) {
        if let Some(bar) = bar().as_mut().filter(|_| self.is_shown) {
            bar.done += 1;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(mut bar) = bar().take_if(|_| self.is_shown) {
            bar.draw("");
        }
    }
}

/// A thread of its own keeps the clock going while one unit takes long.
fn paint() {
    loop {
        thread::sleep(REDRAW);
        if let Some(bar) = bar().as_mut().filter(|bar| bar.quiet_since.elapsed() > DELAY) {
            bar.draw(&bar.text());
        }
    }
}
