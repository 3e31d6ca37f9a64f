//! The `treepie` command. See `docs/cli.md`.

mod amber;
mod argument;
mod compile;
mod data;
mod device;
mod dispatch;
mod failure;
mod input;
mod inspect;
mod npy;
mod output;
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
    Test(amber::Test),
    Info(inspect::Info),
    Disasm(inspect::Disasm),
    Asm(inspect::Asm),
    Opt(inspect::Opt),
    Selfcheck(selfcheck::Selfcheck),
    /// List the targets
    Targets,
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

impl Command {
    fn execute(self) -> Result {
        match self {
            Self::Compile(command) => command.execute(),
            Self::Run(command) => command.execute(),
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
            Self::Man => output::print(manual().map_err(Failure::input)?),
        }
    }
}

/// One page for the command and all its subcommands.
fn manual() -> std::io::Result<Vec<u8>> {
    let mut command = Command::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for subcommand in command.get_subcommands() {
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
        let heading = format!(".SH \"TREEPIE {}\"", subcommand.get_name().to_uppercase());
        page.extend(String::from_utf8_lossy(&options).replace(".SH OPTIONS", &heading).bytes());
    }
    Ok(page)
}

fn main() -> ExitCode {
    let command = Command::parse();
    #[cfg(unix)]
    output::clean_up_on_interrupt();
    // The panic hook has already printed the message and its place.
    let outcome = panic::catch_unwind(|| command.execute()).unwrap_or_else(|_| Err(Failure::panic()));
    outcome.map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}
