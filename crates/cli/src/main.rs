//! The `credence` binary. Each subcommand is one module of [`commands`].

mod belief_options;
mod bulk;
mod card;
mod certificates;
mod commands;
mod context;
mod describe;
mod destination;
mod exit;
mod help;
mod ids;
mod input;
mod judge_options;
mod note_files;
mod output;
mod runtime;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use credence_client::Error;
use credence_protocol::RefusalCode;
use credence_testnet::{State, Testnet};

use commands::Command;
use context::Context;
use exit::Exit;

/// Under load, the system's allocator takes a tenth of the processor.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
/// How long freed memory is kept for reuse. The allocator's default of a second makes a busy node a quarter larger,
/// and a hundredth costs it 7% of its speed.
const PURGE_DELAY_MILLIS: std::ffi::c_long = 120;

/// Checks an AI agent's beliefs with independent validators, and certifies the verdict.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLIS);
    let matches = help::grouped(Cli::command()).get_matches();
    let Cli { context, command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    command.run(&context, Cli::command).unwrap_or_else(|error| fail(&context, &error)).into()
}

/// Says what went wrong, and chooses the exit code.
fn fail(context: &Context, error: &anyhow::Error) -> Exit {
    if !error.is::<output::Closed>() {
        output::complain(error);
    }
    match error.downcast_ref() {
        Some(Error::Refused(refusal)) if refusal.code == RefusalCode::Inconclusive => return Exit::Undecided,
        Some(Error::Unreachable(_)) if is_stopped_testnet(context) => {
            output::note("The testnet is stopped. `credence testnet up` resumes it.");
        }
        _ => {}
    }
    Exit::Failed
}

fn is_stopped_testnet(context: &Context) -> bool {
    let Ok(testnet) = Testnet::open(&context.dir) else { return false };
    testnet.all().into_iter().all(|node| matches!(testnet.state(node), Ok(State::Stopped)))
}
