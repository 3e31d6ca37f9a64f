//! Finds a program on `PATH` and runs it on temporary files, under a time limit.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

#[cfg(target_os = "linux")]
use crate::descendants::Descendants;
use crate::{Error, Result};

/// Overrides [`DEFAULT_TIMEOUT_SECONDS`].
const TIMEOUT_VARIABLE: &str = "TREEPIE_TOOL_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A program on `PATH`, named `NAME` or `NAME-VERSION`.
#[derive(Clone, Debug)]
pub(crate) struct Installed {
    pub path: PathBuf,
    pub suffix: Option<u32>,
}

impl Installed {
    /// Every `name` and `name-VERSION` on `PATH`: the plain name first, then the newest.
    pub fn all(name: &str) -> Vec<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let entries = env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
        let mut found: Vec<Self> = entries
            .filter_map(|entry| {
                let file = entry.file_name().into_string().ok()?;
                let rest = file.strip_suffix(env::consts::EXE_SUFFIX)?.strip_prefix(name)?;
                let suffix = match rest {
                    "" => None,
                    _ => Some(rest.strip_prefix('-')?.parse().ok()?),
                };
                entry.path().is_file().then(|| Self { path: entry.path(), suffix })
            })
            .collect();
        found.sort_by_key(|program| std::cmp::Reverse(program.suffix.unwrap_or(u32::MAX)));
        found
    }

    pub fn first(name: &str) -> Option<Self> {
        Self::all(name).into_iter().next()
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// The major version of an LLVM tool, from its name or else from `--version`.
    pub fn version(&self, scratch: &Scratch) -> Result<Option<u32>> {
        if self.suffix.is_some() {
            return Ok(self.suffix);
        }
        let said = scratch.run(self.command().arg("--version"), "")?;
        let number = said.split_once("version ").and_then(|(_, rest)| rest.split('.').next());
        Ok(number.and_then(|number| number.parse().ok()))
    }
}

/// A temporary folder for one compilation, removed when dropped.
pub(crate) struct Scratch(tempfile::TempDir);

fn scratch_prefix() -> String {
    format!("treepie-{}-", std::process::id())
}

/// The programs that are running. The lock is also held to make a temporary folder, or a file in one.
fn running() -> MutexGuard<'static, Vec<Child>> {
    static RUNNING: Mutex<Vec<Child>> = Mutex::new(Vec::new());
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop(mut child: Child) {
    // Found first, since an orphan no longer names its parent.
    #[cfg(target_os = "linux")]
    let descendants = Descendants::of(&child);
    // It can only have ended by itself meanwhile, which is as good.
    let _ = child.kill().and_then(|()| child.wait());
    #[cfg(target_os = "linux")]
    descendants.kill();
}

/// Stops every program and removes every temporary folder, for when the process is about to end.
/// Threads that use this crate wait for that end.
pub fn abandon() {
    let mut running = running();
    running.drain(..).for_each(stop);
    std::mem::forget(running);
    for entry in fs::read_dir(env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&scratch_prefix()) {
            // Nothing more can be done about a failure on the way out.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::Unusable(format!("cannot write in {}: {error}", env::temp_dir().display()))
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let _running = running();
        tempfile::Builder::new().prefix(&scratch_prefix()).tempdir().map(Self).map_err(unwritable)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let name = name.as_ref();
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(Error::Rejected(format!("{} leaves its folder", name.display())));
        }
        let path = self.path(name);
        let folder = path.parent().unwrap_or(&path);
        let _running = running();
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes)).map_err(unwritable)?;
        Ok(path)
    }

    /// A file that a compiler should have written.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name))
            .map_err(|error| Error::Unusable(format!("the compiler wrote no output: {error}")))
    }

    /// The prerequisites in a Make rule that a compiler wrote, other than our temporary files.
    pub fn prerequisites(&self, name: &str) -> Vec<String> {
        let rule = fs::read_to_string(self.path(name)).unwrap_or_default();
        let list = rule.split_once(": ").map_or("", |(_, list)| list);
        let list = list.replace("\\\n", " ").replace("\\ ", "\0");
        list.split_whitespace()
            .map(|word| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$"))
            .filter(|file| Path::new(file).is_file() && !Path::new(file).starts_with(self.0.path()))
            .collect()
    }

    /// Runs `command` on `input` and returns all that it printed.
    pub fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        let name = name.to_string();
        let broken = |what: String| Error::Unusable(format!("{name} {what}"));
        // Files, unlike pipes, cannot fill up and stall either side.
        let stdin = File::open(self.write("stdin", input)?).map_err(unwritable)?;
        let log = File::options().write(true).open(self.write("log", "")?).map_err(unwritable)?;
        command.stdin(stdin).stdout(Stdio::from(log.try_clone().map_err(unwritable)?)).stderr(log);
        // A program that is stopped cannot remove its own temporary files.
        command.env("TMPDIR", self.0.path());
        let status = run_to_end(command, timeout_seconds()?).map_err(broken)?;
        let said = String::from_utf8_lossy(&self.read("log")?).trim().to_owned();
        match status.code() {
            Some(0) => Ok(said),
            Some(_) if !said.is_empty() => Err(Error::Rejected(said)),
            _ => Err(broken(format!("failed ({status}) {said}").trim_end().to_owned())),
        }
    }
}

fn timeout_seconds() -> Result<u64> {
    let Some(value) = env::var_os(TIMEOUT_VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(DEFAULT_TIMEOUT_SECONDS);
    };
    let refusal =
        || Error::Unusable(format!("{TIMEOUT_VARIABLE} is {value:?}, not a whole number of seconds"));
    value.to_str().and_then(|seconds| seconds.parse().ok()).ok_or_else(refusal)
}

fn run_to_end(command: &mut Command, limit: u64) -> std::result::Result<ExitStatus, String> {
    let start = Instant::now();
    let mut children = running();
    let mut child = command.spawn().map_err(|error| format!("cannot start: {error}"))?;
    loop {
        match child.try_wait().map_err(|error| format!("was lost: {error}"))? {
            Some(status) => return Ok(status),
            None if start.elapsed().as_secs() < limit => {}
            None => {
                stop(child);
                return Err(format!("was stopped after {limit} s; {TIMEOUT_VARIABLE} sets this limit"));
            }
        }
        let id = child.id();
        children.push(child);
        drop(children);
        thread::sleep(POLL_INTERVAL);
        children = running();
        child = children.extract_if(.., |other| other.id() == id).next().ok_or("was lost")?;
    }
}
