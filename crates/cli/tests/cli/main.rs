//! Tests that run the `treepie` command as a user would.

mod amber;
mod code;
mod compile;
mod conversions;
mod gfx900;
mod kernels;
mod limits;
mod names;
mod random;
mod report;
mod run;
mod saved;
#[cfg(target_os = "linux")]
mod surroundings;
#[cfg(unix)]
mod tools;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Two kernels that need no front end. `add` adds a number to each element of a buffer.
const PAIR: &str = "
kernel @add(%data: buffer, %amount: b32) {
  %i = system(local_id 0)
  %offset = shl %i, 2
  %old: b32 = load(global) %data, %offset
  %new = iadd %old, %amount
  store(global) %data, %offset, %new
}
kernel @idle() {}
";

/// A temporary folder to run the command in.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    /// A folder that holds `pair.tir`.
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("pair.tir", PAIR)
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = treepie(line);
        command.current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line), b"")
    }
}

/// The command that was built with the tests, or the one in the folder that `TREEPIE_BUILD` names.
fn treepie(line: &str) -> Command {
    let finished = std::env::var_os("TREEPIE_BUILD").map(|folder| PathBuf::from(folder).join("treepie"));
    let mut command = Command::new(finished.unwrap_or(env!("CARGO_BIN_EXE_treepie").into()));
    command.args(line.split_whitespace());
    command
}

impl Outcome {
    fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn fails(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "wanted {message:?}: {self:#?}"
        );
        self
    }
}
