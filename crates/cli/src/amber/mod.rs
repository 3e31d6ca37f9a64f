//! `treepie test`: runs the compute tests of Amber, in AmberScript or VkScript.
//!
//! What cannot be run is a failure.

mod execute;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use clap::Args;
use treepie::Options;
use treepie_formats::amber::{amber_script, lines, room, vk_script};
use treepie_launch::limits::AMBER_BYTES;
use treepie_launch::text::check_encoding;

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
        check_encoding(&bytes).map_err(|why| Failure::file(file, why))?;
        let text = lines::text(&bytes);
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
