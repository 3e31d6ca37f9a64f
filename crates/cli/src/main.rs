//! The `treepie` command. See `docs/cli.md`.

mod amber;
mod argument;
mod compile;
mod device;
mod dispatch;
mod failure;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod input;
mod inspect;
mod manual;
mod output;
mod progress;
mod report;
mod run;
mod selfcheck;

use std::panic;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use failure::{Failure, Result};

const AFTER_HELP: &str = "\
Examples:
  treepie compile kernel.cl -t bmg -o kernel.bin
  treepie run scale.wgsl --global 4 --arg 'inout:f32[1,2,3,4]'
  treepie disasm kernel.bin

Exit status: 0 success; 1 bad input, a kernel fault or a failed test; 2 usage; 70 a bug in Treepie.";

/// Compiles GPU compute programs to Intel Xe2 and AMD machine code, and runs them without a GPU
#[derive(Parser)]
#[command(name = "treepie", version, after_help = AFTER_HELP)]
enum Command {
    Compile(compile::Compile),
    Run(run::Run),
    Report(report::Report),
    Test(amber::Test),
    Info(inspect::Info),
    Disasm(inspect::Disasm),
    Asm(inspect::Asm),
    Opt(inspect::Opt),
    Selfcheck(selfcheck::Selfcheck),
    /// List the targets
    #[command(after_help = "Example:\n  treepie targets")]
    Targets,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  treepie completions bash > ~/.local/share/bash-completion/completions/treepie"
    )]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  treepie man | man -l -")]
    Man,
}

/// Describing every subcommand to clap would take a tenth of a short compilation.
#[derive(Parser)]
#[command(name = "treepie")]
enum OnlyCompile {
    Compile(compile::Compile),
}

impl From<OnlyCompile> for Command {
    fn from(OnlyCompile::Compile(command): OnlyCompile) -> Self {
        Self::Compile(command)
    }
}

impl Command {
    fn execute(self) -> Result {
        match self {
            Self::Compile(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Report(command) => command.execute(),
            Self::Test(command) => command.execute(),
            Self::Info(command) => command.execute(),
            Self::Disasm(command) => command.execute(),
            Self::Asm(command) => command.execute(),
            Self::Opt(command) => command.execute(),
            Self::Selfcheck(command) => command.execute(),
            Self::Targets => inspect::targets(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "treepie", &mut script);
                output::print(script)
            }
            Self::Man => output::print(manual::page(Self::command()).map_err(Failure::input)?),
        }
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::prefer_huge_pages();
    output::survive_file_size_limit();
    let parsed = match std::env::args_os().nth(1).is_some_and(|word| word == "compile") {
        true => OnlyCompile::try_parse().map(Command::from),
        false => Command::try_parse(),
    };
    let command = match parsed {
        Ok(command) => command,
        Err(misuse) if misuse.use_stderr() => misuse.exit(),
        Err(help) => return exit_code(help.print().map_err(output::unprintable)),
    };
    // A short compilation would notice the thread's start, so that command asks for it when it is needed.
    if !matches!(command, Command::Compile(_)) {
        output::clean_up_on_interrupt();
    }
    // The panic hook has already printed the message and its place.
    exit_code(panic::catch_unwind(|| command.execute()).unwrap_or_else(|_| Err(Failure::panic())))
}

fn exit_code(outcome: Result) -> ExitCode {
    outcome.map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}
