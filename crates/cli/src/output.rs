//! Standard output, and files that are never left half written.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

#[cfg(unix)]
use nix::sys::signal::{SigSet, Signal};

use crate::failure::{Failure, Result};
use crate::progress;

/// Held while a temporary file exists, so that an interrupt waits for it to go.
#[cfg(unix)]
static WRITING: Mutex<()> = Mutex::new(());
#[cfg(unix)]
static WATCHING: Once = Once::new();

#[cfg(unix)]
const INTERRUPTS: [Signal; 3] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM];

/// The sources that have been read. No output replaces one.
static SOURCES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub fn protect(source: &Path) {
    if let (Ok(mut sources), Ok(real)) = (SOURCES.lock(), fs::canonicalize(source)) {
        sources.extend((!is_stream(source)).then_some(real));
    }
}

fn is_source(path: &Path) -> bool {
    path.is_file()
        && fs::canonicalize(path).is_ok_and(|real| SOURCES.lock().is_ok_and(|all| all.contains(&real)))
}

/// Whether a path stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path == "-"
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result {
    if !bytes.as_ref().is_empty() && io::stdout().is_terminal() {
        progress::hide();
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(unprintable)
}

pub fn unprintable(error: io::Error) -> Failure {
    Failure::input(format!("cannot write to standard output: {error}"))
}

/// Passes on what an outside compiler said.
pub fn warn(text: &str) {
    if !text.is_empty() {
        progress::hide();
        // A warning that cannot be shown is no reason to fail.
        let _ = writeln!(io::stderr(), "{text}");
    }
}

/// Writes to a file, or to standard output if there is none or it is `-`.
pub fn write(path: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result {
    match path.filter(|path| !is_stream(path)) {
        Some(path) if is_source(path) => {
            Err(Failure::usage(format!("{} is both the input and the output", path.display())))
        }
        Some(path) => replace(path, bytes.as_ref()).map_err(|error| {
            // The temporary file's name, which `tempfile` appends, would only confuse.
            let reason = error.to_string();
            Failure::file(
                path,
                format!("cannot write: {}", reason.split(" at path ").next().unwrap_or(&reason)),
            )
        }),
        None => print(bytes),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    uninterrupted(|| swap_in(&path, bytes, old))
}

/// Writes a temporary file beside `path`, and renames it.
fn swap_in(path: &Path, bytes: &[u8], old: Option<fs::Metadata>) -> io::Result<()> {
    let create = |path: &Path| fs::File::create_new(path);
    let mut file =
        tempfile::Builder::new().prefix(".treepie").make_in(path.parent().unwrap_or(path), create)?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Makes a write past the limit on file sizes an error like a full disk, and not the end of the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}

/// Starts a thread that tidies up if the command is interrupted.
pub fn clean_up_on_interrupt() {
    #[cfg(unix)]
    WATCHING.call_once(watch_for_interrupt);
}

/// Makes an interrupt wait for `work`, which is short. This costs a tenth of the thread's start.
#[cfg(unix)]
fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _writing = WRITING.lock();
    let signals = SigSet::from_iter(INTERRUPTS);
    // If they cannot be held back, a signal still ends the process, only less tidily.
    let _ = signals.thread_block();
    let result = work();
    let _ = signals.thread_unblock();
    result
}

#[cfg(not(unix))]
fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(unix)]
fn watch_for_interrupt() {
    // What the caller ignores, as `nohup` does, stays ignored. Only Linux tells which without `unsafe`.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let ignored = ignored.unwrap_or(1 << (Signal::SIGHUP as i32 - 1));
    let wanted =
        INTERRUPTS.map(|signal| signal as i32).into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
    // Without handlers a signal still ends the process, only less tidily.
    let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            let _writing = WRITING.lock();
            treepie_tools::abandon();
            Failure::input("interrupted").report();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}
