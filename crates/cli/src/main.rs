//! The `credence` binary. Each subcommand is one module of [`commands`].

mod bulk;
mod card;
mod commands;
mod context;
mod describe;
mod destination;
mod exit;
mod input;
mod judge_options;
mod output;

use std::process::ExitCode;

use clap::Parser;
use credence_protocol::RefusalCode;

use commands::Command;
use context::Context;

/// Under load, the system's allocator takes a tenth of the processor.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks an AI agent's beliefs with independent validators, and certifies the verdict.
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `credence demo`, or `credence testnet up --facts FILE`.\n\n\
Exit codes: 0 done (for one belief: confirmed), 1 error or bad certificate, 2 usage, 3 contradicted,\n\
4 inconclusive, 5 rejected, 6 still pending."
)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
    match command.run(&context) {
        Ok(exit) => exit.into(),
        Err(error) => {
            if !error.is::<output::Closed>() {
                output::complain(&error);
            }
            match error.downcast_ref().and_then(credence_client::Error::code) {
                Some(RefusalCode::Inconclusive) => exit::Exit::Inconclusive.into(),
                _ => exit::Exit::Failed.into(),
            }
        }
    }
}
