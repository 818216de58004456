//! `credence act`.

use anyhow::{Context as _, Result};
use credence_protocol::oversight::{ActionRequest, Impact, Provenance, Reversibility, Tier, Verifiability};
use credence_protocol::{Fraction, Name};

use super::case::{self, ChangeOptions, IntentOptions, Waiting};
use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};

#[derive(clap::Args)]
#[command(after_help = case::EXIT_CODES)]
pub struct Arguments {
    /// The kind of action, which selects its panel: see `credence panel list`
    kind: Name,
    #[command(flatten)]
    change: ChangeOptions,
    #[command(flatten)]
    intent: IntentOptions,
    /// The id of a belief that the action relies on. Repeat it for more
    #[arg(long = "belief", value_name = "ID")]
    beliefs: Vec<IdPrefix>,
    /// Who can see the case [default: shared]
    #[arg(long)]
    scope: Option<Name>,
    /// Your field of work, for the reviewer. The panel alone says which domain's trust counts
    #[arg(long)]
    domain: Option<Name>,
    /// The capacity in which you act, which an admin must have granted
    #[arg(long)]
    capacity: Option<Name>,
    /// Your own view of the risk: low, medium, high or critical. It can only raise the tier
    #[arg(long)]
    tier: Option<Tier>,
    /// How sure you are, from 0 to 1
    #[arg(long)]
    confidence: Option<Fraction>,
    /// inspectable, partial or opaque. These three can tighten the panel's, and never loosen them
    #[arg(long)]
    verifiability: Option<Verifiability>,
    /// reversible, compensable or irreversible
    #[arg(long)]
    reversibility: Option<Reversibility>,
    /// bounded, significant or critical
    #[arg(long)]
    impact: Option<Impact>,
    /// A link to where the action came up
    #[arg(long, value_name = "URL")]
    context_url: Option<String>,
    /// The model that proposed it
    #[arg(long)]
    model: Option<String>,
    /// The passage of a source that led to it
    #[arg(long, value_name = "TEXT")]
    excerpt: Option<String>,
    /// Names this request, so that sending it again returns the same case [default: a new one]
    #[arg(long)]
    key: Option<Name>,
    #[command(flatten)]
    waiting: Waiting,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { kind, scope, domain, capacity, tier, confidence, model, excerpt, .. } = arguments;
    let (client, mut beliefs) = (context.client()?, Vec::new());
    for prefix in &arguments.beliefs {
        beliefs.push(ids::belief(&client, prefix).await?);
    }
    let request = ActionRequest {
        key: arguments.key.unwrap_or_else(fresh_key),
        kind,
        intent: arguments.intent.read(),
        change: arguments.change.read()?.context("give the change in full, with --change or --change-file")?,
        beliefs,
        scope,
        domain,
        capacity,
        tier,
        confidence,
        verifiability: arguments.verifiability,
        reversibility: arguments.reversibility,
        impact: arguments.impact,
        context_url: arguments.context_url,
        provenance: (model.is_some() || excerpt.is_some()).then_some(Provenance { model, excerpt }),
    };
    let id = client.request_authority(&request).await.map_err(|error| case::advise(error.into()))?;
    let waited = case::wait(context, &id, arguments.waiting).await.map_err(case::advise);
    waited.with_context(|| format!("the case {id} is open, and waiting for it failed"))
}
