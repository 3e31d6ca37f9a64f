//! What a program has started, such as the compiler behind a wrapper script.
//!
//! A process group would hold these too, but would hide them from the terminal's interrupt.

use std::fs;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

pub(crate) struct Descendants(Vec<Pid>);

impl Descendants {
    pub fn of(child: &Child) -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<_> =
            entries.filter_map(|entry| with_parent(entry.file_name().to_str()?)).collect();
        let (mut found, mut parents) = (Vec::new(), vec![Pid::from_child(child)]);
        while let Some(parent) = parents.pop() {
            for (process, _) in others.extract_if(.., |other| other.1 == parent) {
                found.push(process);
                parents.push(process);
            }
        }
        Self(found)
    }

    pub fn kill(self) {
        for process in self.0 {
            // It can only have ended by itself meanwhile, which is as good.
            let _ = kill_process(process, Signal::KILL);
        }
    }
}

fn with_parent(process: &str) -> Option<(Pid, Pid)> {
    let id = |digits: &str| Pid::from_raw(digits.parse().ok()?);
    let (own, stat) = (id(process)?, fs::read(format!("/proc/{process}/stat")).ok()?);
    // The state and the parent follow the name, which may hold any byte.
    Some((own, id(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?)?))
}
