//! `tiller`: the engine without a window.

mod client;
mod commands;
mod context;
mod events;
mod language;
mod output;
mod patch;
mod prompt;
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
mod static_libc;
mod transcript;

use std::{process::ExitCode, thread, time::Duration};

use clap::{Parser, error::ErrorKind};
use tiller_protocol::{Error, ErrorCode, Result, text};

use crate::{commands::Command, context::Flags};

/// A workbench for coding agents.
#[derive(Parser)]
#[command(name = "tiller", bin_name = "tiller", version, disable_help_subcommand = true, after_help = format!("{FIRST_STEPS}\n\n{EXIT_STATUS}"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

const STACK_BYTES: usize = 8 << 20;
const FIRST_STEPS: &str = "To begin, run `tiller doctor`, and then `tiller run \"Fix the failing test\"` in a project.";
const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 failed, 2 wrong usage or bad input, 3 needs a person, 4 out of budget, 130 interrupted.";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    NeedsPerson = 3,
    OverBudget = 4,
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.code {
            ErrorCode::BadInput
            | ErrorCode::NotFound
            | ErrorCode::UnknownOperation
            | ErrorCode::BadSettings
            | ErrorCode::NoModel => Self::BadInput,
            ErrorCode::OverBudget => Self::OverBudget,
            _ => Self::Failed,
        }
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    static_libc::use_built_in_lookups();
    tiller_sandbox::run_helper_if_asked();
    tiller_service::parse_pdf_if_asked();

    // The main thread has 1 MiB on Windows.
    let running = thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    running.map_or_else(|_| run(), |running| running.join().unwrap_or(ExitCode::FAILURE))
}

fn run() -> ExitCode {
    let exit = Cli::try_parse().map_or_else(explain_usage, execute).unwrap_or_else(|error| {
        output::note(text!("command-failed", error));
        Exit::from(&error)
    });
    ExitCode::from(exit as u8)
}

/// Help and the version come this way too.
fn explain_usage(usage: clap::Error) -> Result<Exit> {
    // Only now is it worth laying out the help, and translating it.
    let usage = commands::help::root().try_get_matches().err().unwrap_or(usage);
    let is_help = !usage.use_stderr() || usage.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if is_help || language::is_english() {
        usage.exit();
    }
    output::note(language::usage::describe(&usage));
    Ok(Exit::BadInput)
}

fn execute(Cli { command, flags }: Cli) -> Result<Exit> {
    // One session is one chain of waits, which more threads would only hand around.
    let mut builder = match command {
        Command::Serve(_) | Command::Remote(commands::remote::Command::Engine { .. }) => {
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    // Threads take turns at blocking work, so a server's own ticks would keep all of a burst's alive for the usual 10 s.
    let runtime = builder.thread_keep_alive(Duration::from_secs(1)).enable_all().build().map_err(Error::internal)?;
    let exit = runtime.block_on(command.execute(flags));
    runtime.shutdown_timeout(Duration::from_millis(200));
    exit
}
