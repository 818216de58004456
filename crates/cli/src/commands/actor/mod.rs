//! `credence actor`.

mod add;
pub mod merit;
mod standing;
mod update;

use anyhow::Result;
use credence_client::Client;
use credence_protocol::standing::{Experience, Report, Ruling};
use credence_protocol::{Change, Command, Name, Stakes};

use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Register an actor, as an admin. Its new key or token is kept in the folder, for `--as NAME`
    Add(Box<add::Arguments>),
    /// As an admin, change an actor's roles, scopes, key, rate or profile. What is not given stays
    Update(Box<update::Arguments>),
    /// As an admin, revoke an actor: its key and its token stop working
    Revoke { name: Name },
    /// List the actors, with their standing
    List {
        /// Show the weight earned in this domain
        #[arg(long, default_value_t = Name::GENERAL)]
        domain: Name,
    },
    /// Explain each number of an actor's standing from its evidence
    Show {
        name: Name,
        /// Lead with the weight earned in this domain
        #[arg(long, default_value_t = Name::GENERAL)]
        domain: Name,
    },
    /// As an admin, set a validator's bond
    Bond { name: Name, points: u32 },
    /// As an admin, uphold a charge of deception: trust falls in every domain, and a validator is barred
    Convict { name: Name },
    /// As an admin, lift a validator's bar
    Reinstate { name: Name },
    /// As an agent, say how dealing with an actor went. It steers the draw of seats for your beliefs
    Rapport {
        name: Name,
        #[arg(value_parser = ["good", "bad"])]
        went: String,
        #[arg(long, default_value_t = Stakes::Low)]
        stakes: Stakes,
    },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Add(arguments) => add::run(context, *arguments).await,
        Action::Update(arguments) => update::run(context, *arguments).await,
        Action::Revoke { name } => {
            context.decide(Change::RevokeActor { name: name.clone() }, format!("Revoked {name}.")).await
        }
        Action::List { domain } => {
            let actors = context.client()?.standings(&domain).await?.actors;
            if context.json { output::json_lines(&actors) } else { output::lines(standing::summaries(&actors)) }?;
            Ok(Exit::Done)
        }
        Action::Show { name, domain } => {
            let report = context.client()?.standing(&name, &domain).await?;
            context.print(&report, || standing::explain(&report, &domain)).map(|()| Exit::Done)
        }
        Action::Bond { name, points } => rule(context, name, Ruling::Bond(points)).await,
        Action::Convict { name } => rule(context, name, Ruling::Deception).await,
        Action::Reinstate { name } => rule(context, name, Ruling::Reinstate).await,
        Action::Rapport { name, went, stakes } => {
            report(context, context.client()?, name, Experience::Rapport { good: went == "good", stakes }).await
        }
    }
}

pub async fn rule(context: &Context, name: Name, ruling: Ruling) -> Result<Exit> {
    let done = format!("Done. `credence actor show {name}` has its standing.");
    context.decide(Change::Rule { name, ruling }, done).await
}

pub async fn report(context: &Context, client: Client, about: Name, experience: Experience) -> Result<Exit> {
    let receipt = client.send_one(Command::Report(Box::new(Report { key: fresh_key(), about, experience }))).await?;
    context.print(&receipt, || vec!["Recorded.".into()]).map(|()| Exit::Done)
}
