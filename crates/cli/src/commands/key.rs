//! `credence key`.

use std::path::PathBuf;

use anyhow::Result;

use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a key pair in a new file that only you can read, and print its public key
    New { file: PathBuf },
    /// Print the public key of a key file
    Show { file: PathBuf },
}

pub fn run(context: &Context, action: Action) -> Result<Exit> {
    let key = match action {
        Action::New { file } => credence_secrets::create_key(&file)?,
        Action::Show { file } => credence_secrets::read_key(&file)?,
    };
    context.print(&serde_json::json!({"public_key": key.public()}), || vec![key.public().to_string()])?;
    Ok(Exit::Done)
}
