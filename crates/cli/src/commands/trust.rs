//! `credence trust`.

use anyhow::Result;
use credence_protocol::standing::{Experience, Gate, Points, Ruling, TrustCause};
use credence_protocol::{Fraction, Name, Role};

use super::actor::{report, rule};
use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub enum Action {
    /// As an admin, lift the hive's trust in an agent to at least a level
    Bootstrap {
        name: Name,
        #[arg(default_value = "0.1")]
        level: Fraction,
        /// Only in this domain [default: in all, present and future]
        #[arg(long)]
        domain: Option<Name>,
    },
    /// As a reviewer, tell the hive how an actor did
    Review(Observation),
    /// As an agent, keep your own trust in an actor. It grants nothing
    Note(Observation),
    /// As an admin, let an agent act in a capacity wherever it has the trust
    Grant {
        name: Name,
        /// cto, guardian, researcher, architect, builder, tester, reviewer, integrator, or your own with --needs
        capacity: Name,
        /// The trust that it needs [default: the capacity's usual]
        #[arg(long, value_name = "TRUST")]
        needs: Option<Fraction>,
    },
    /// As an admin, take a capacity away
    Withdraw { name: Name, capacity: Name },
    /// Exit with 0 if an agent may act in a capacity, and with 5 if not
    Check {
        name: Name,
        capacity: Name,
        #[arg(long, default_value_t = Name::GENERAL)]
        domain: Name,
    },
}

#[derive(clap::Args)]
pub struct Observation {
    name: Name,
    /// task-on-time, commitment-honoured, review-approved, corroboration, routine-act, deadline-missed,
    /// expectation-violated, contradiction, deception; or an adjustment from -0.1 to 0.1
    #[arg(allow_negative_numbers = true, value_parser = cause)]
    cause: TrustCause,
    #[arg(long, default_value_t = Name::GENERAL)]
    domain: Name,
}

fn cause(text: &str) -> Result<TrustCause, credence_protocol::Invalid> {
    text.parse::<Points>().map(TrustCause::Adjustment).or_else(|_| text.parse())
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Bootstrap { name, level, domain } => rule(context, name, Ruling::Bootstrap { level, domain }).await,
        Action::Review(Observation { name, cause, domain }) => {
            report(context, context.client_for(Role::Reviewer)?, name, Experience::Review { domain, cause }).await
        }
        Action::Note(Observation { name, cause, domain }) => {
            report(context, context.client()?, name, Experience::Trust { domain, cause }).await
        }
        Action::Grant { name, capacity, needs } => rule(context, name, Ruling::Grant { capacity, needs }).await,
        Action::Withdraw { name, capacity } => rule(context, name, Ruling::Withdraw { capacity }).await,
        Action::Check { name, capacity, domain } => {
            let gate = context.client()?.gate(&name, &capacity, &domain).await?;
            let Gate { open, needs, trust } = gate;
            context.print(&gate, || {
                let why = match needs {
                    Some(needs) => format!("its trust is {trust}, and that needs {needs}"),
                    None => "no admin has granted it that".into(),
                };
                vec![format!("{name} {} act as {capacity} in {domain}: {why}.", if open { "may" } else { "may not" })]
            })?;
            Ok(if open { Exit::Done } else { Exit::Rejected })
        }
    }
}
