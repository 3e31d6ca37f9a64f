//! `treepie test`: runs the compute tests of Amber, in AmberScript or VkScript.
//!
//! Both forms are read into one [`script::Script`]. What cannot be run is a failure.

mod amber_script;
mod arguments;
mod check;
mod execute;
mod layout;
mod lines;
mod pipeline_block;
mod room;
mod script;
mod vk_script;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use clap::Args;
use treepie::Options;
use treepie_launch::limits::AMBER_BYTES;

use crate::dispatch::Runner;
use crate::failure::{Failure, Result};
use crate::input::{self, Machine};
use crate::output;
use crate::progress::Progress;

/// Run Amber scripts, which test compute shaders
#[derive(Args)]
#[command(after_help = "Example:\n  treepie test tests/*.amber -t gfx900")]
pub struct Test {
    /// Scripts in AmberScript or VkScript
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    runner: Runner,
}

impl Test {
    pub fn execute(self) -> Result {
        let options = self.machine.options()?;
        let progress = Progress::new(self.files.len() as u64, "tests");
        let mut failures = Vec::new();
        for file in &self.files {
            let attempt = catch_unwind(AssertUnwindSafe(|| self.run(file, &options)));
            if let Err(failure) = attempt.unwrap_or_else(|_| Err(Failure::panic().in_file(file))) {
                output::print(format!("FAIL {failure}\n"))?;
                failures.push(failure.status);
            }
            progress.advance();
        }
        output::print(format!("{} passed, {} failed\n", self.files.len() - failures.len(), failures.len()))?;
        Failure::after(failures.into_iter().max())
    }

    fn run(&self, file: &Path, options: &Options) -> Result {
        let (name, bytes) = (input::name(file), input::read(file)?);
        let text = lines::text(&bytes);
        if text.chars().take(2).any(|letter| letter == '\0') {
            return Err(Failure::file(
                file,
                "it looks like UTF-32, or UTF-16 with no byte-order mark; save it as UTF-8",
            ));
        }
        let mut lines = lines::Lines::new(&text);
        let beside = |name: &str| {
            let path = file.parent().unwrap_or(file).join(name);
            let bytes = AMBER_BYTES.read_file(&path);
            let bytes = bytes.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            Ok((path.display().to_string(), bytes))
        };
        let room = room::Room::new(AMBER_BYTES);
        let parsed = match text.trim_start().starts_with("#!amber") {
            true => amber_script::parse(&mut lines, &beside, &room),
            false => vk_script::parse(&mut lines, &room),
        };
        let script = parsed.map_err(|why| Failure::input(format!("{name}:{}: {why}", lines.number())))?;
        execute::execute(&name, script, options, &self.runner, &room)
    }
}
