//! `credence actor`.

mod add;

use anyhow::Result;

use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Register an actor, as an admin. Its new key or token is kept in the folder, for `--as NAME`
    Add(Box<add::Arguments>),
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Add(arguments) => add::run(context, *arguments).await,
    }
}
