//! `credence completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, mut definition: clap::Command) -> Result<Exit> {
    // The generator panics if a write fails, as it would on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition, env!("CARGO_BIN_NAME"), &mut script);
    output::write(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}
