//! `credence panel`.

use anyhow::Result;
use credence_protocol::oversight::{AuthorityLevel, Impact, Panel, Reversibility, Tier, Verifiability};
use credence_protocol::{Change, Fraction, Name, Role, from_json};
use serde::Serialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::exit::Exit;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show each kind of action, and who must decide it
    List,
    /// As an admin, define the panel of a kind of action, or change some of it
    Set {
        /// The kind `belief` governs cases about beliefs, and has verdicts sampled
        kind: Name,
        #[command(flatten)]
        settings: Box<Settings>,
        /// Start from the defaults, and not from the panel as it is
        #[arg(long)]
        reset: bool,
    },
    /// As an admin, remove a panel. Actions of that kind then always wait for a person
    Remove { kind: Name },
}

/// The fields are named as [`Panel`]'s are.
#[derive(clap::Args, Serialize)]
pub struct Settings {
    /// inspectable, partial or opaque [default: partial]
    #[arg(long)]
    verifiability: Option<Verifiability>,
    /// reversible, compensable or irreversible [default: compensable]
    #[arg(long)]
    reversibility: Option<Reversibility>,
    /// bounded, significant or critical [default: significant]
    #[arg(long)]
    impact: Option<Impact>,
    /// The least tier: low, medium, high or critical [default: medium]
    #[arg(long)]
    tier: Option<Tier>,
    /// required, recommended or notification [default: required]
    #[arg(long)]
    level: Option<AuthorityLevel>,
    /// Trust above this lowers the level one step; 1 means never [default: 0.8]
    #[arg(long, value_name = "TRUST")]
    trust_to_lower: Option<Fraction>,
    /// The domain whose trust counts [default: general]
    #[arg(long)]
    domain: Option<Name>,
    /// The capacity that an agent must hold
    #[arg(long)]
    capacity: Option<Name>,
    /// How many supporting beliefs a request must name [default: 0]
    #[arg(long, value_name = "COUNT")]
    beliefs: Option<u32>,
    /// The node that picks cases for review [default: the first]
    #[arg(long, value_name = "NODE")]
    sampler: Option<Name>,
    /// The share that it picks [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    sample: Option<Fraction>,
    /// How long a recommended action waits for an objection [default: 900]
    #[arg(long, value_name = "SECONDS")]
    objection_seconds: Option<u32>,
    /// The same when trust is 0.5 or more [default: 300]
    #[arg(long, value_name = "SECONDS")]
    trusted_objection_seconds: Option<u32>,
    /// When a pending case is marked as overdue [default: 72 hours]
    #[arg(long, value_name = "SECONDS")]
    escalate_seconds: Option<u32>,
    /// When it expires [default: 14 days]
    #[arg(long, value_name = "SECONDS")]
    expire_seconds: Option<u32>,
    /// How long an approval can be used, if that is less than --expire-seconds [default: 24 hours]
    #[arg(long, value_name = "SECONDS")]
    approval_seconds: Option<u32>,
    /// How long a person would take to do one such action, for the audit
    #[arg(long, value_name = "SECONDS")]
    by_hand_seconds: Option<u32>,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::List => {
            let panels = context.client()?.panels().await?.panels;
            if context.json { output::json_lines(&panels) } else { output::lines(describe(&panels)) }?;
            Ok(Exit::Done)
        }
        Action::Set { kind, settings, reset } => {
            let (kind, panels) = (kind.lower_case(), context.client_for(Role::Admin)?.panels().await?.panels);
            let current = panels.into_iter().find(|panel| panel.kind == kind && !reset);
            let panel = settings.over(&current.unwrap_or(Panel { kind: kind.clone(), ..Panel::default() }))?;
            context.decide(Change::SetPanel(panel), format!("Set the panel of {kind}.")).await
        }
        Action::Remove { kind } => {
            context.decide(Change::RemovePanel { kind: kind.clone() }, format!("Removed the panel of {kind}.")).await
        }
    }
}

impl Settings {
    fn over(&self, panel: &Panel) -> Result<Panel> {
        let (mut fields, Value::Object(given)) = (json!(panel), json!(self)) else { unreachable!("it is a struct") };
        given.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(name, value)| fields[name] = value);
        let mut panel: Panel = from_json(&serde_json::to_vec(&fields)?)?;
        if self.trusted_objection_seconds.is_none() {
            panel.trusted_objection_seconds = panel.trusted_objection_seconds.min(panel.objection_seconds);
        }
        panel.check()?;
        Ok(panel)
    }
}

fn describe(panels: &[Panel]) -> Vec<String> {
    if panels.is_empty() {
        return vec![
            "No panels, so every action waits for a person. Define one with `credence panel set KIND`.".into(),
        ];
    }
    let rows = panels.iter().map(|panel| {
        let needs = panel.capacity.iter().map(|capacity| format!("the capacity {capacity}"));
        let needs = needs.chain((panel.beliefs > 0).then(|| format!("beliefs: {}", panel.beliefs)));
        let properties = format!("{}, {}, {}", panel.verifiability, panel.reversibility, panel.impact);
        let (kind, tier, level) = (panel.kind.to_string(), panel.tier.to_string(), panel.level.to_string());
        [kind, tier, level, properties, panel.sample.to_string(), crate::describe::list(needs)]
    });
    let header = ["KIND", "LEAST TIER", "LEVEL", "PROPERTIES", "SAMPLE", "NEEDS"].map(String::from);
    output::table([header].into_iter().chain(rows))
}
