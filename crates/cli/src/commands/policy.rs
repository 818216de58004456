//! `credence policy`.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use credence_protocol::api::Hive;
use credence_protocol::{Change, Policy, Role, Threshold};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the policy and the version of the rules
    Show,
    /// As an admin, change some of the policy. Write a list with commas. `faults` and `approvals` follow the
    /// membership until you set them, and again once you set them to `auto`
    Set {
        #[arg(required = true, value_name = "SETTING=VALUE")]
        settings: Vec<String>,
    },
    /// As an admin, move to a later version of the rules. Upgraded nodes do this by themselves
    Rules { version: u32 },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let Hive { policy, membership, .. } = context.client_for(Role::Admin)?.agreed("/v1/hive").await?;
    let mut fields: Map<String, Value> = serde_json::from_value(json!(policy))?;
    // It is shown and set along with the thresholds that it names.
    fields.remove("fixed");
    let mut fixed = policy.fixed.clone();
    match action {
        Action::Show => {
            let rows = fields.iter().map(|(name, value)| match name.parse::<Threshold>() {
                Ok(threshold) if fixed.contains(&threshold) => [name.clone(), format!("{value} (set by the admins)")],
                Ok(_) => [name.clone(), format!("{value} (follows the membership)")],
                Err(_) => [name.clone(), value.to_string()],
            });
            let rows = rows.chain([["(rules version)".into(), membership.rules.to_string()]]);
            context.print(&json!({"policy": policy, "rules": membership.rules}), || output::table(rows))?;
            Ok(Exit::Done)
        }
        Action::Set { settings } => {
            settings.iter().try_for_each(|setting| set(&mut fields, &mut fixed, setting))?;
            let policy = Policy { fixed, ..credence_protocol::from_json(&serde_json::to_vec(&fields)?)? };
            policy.check()?;
            context.decide(Change::SetPolicy(policy), format!("Set {}.", settings.join(", "))).await
        }
        Action::Rules { version } if version == membership.rules => {
            let line = format!("The hive already runs version {version} of the rules.");
            context.print(&json!({"rules": version}), || vec![line])?;
            Ok(Exit::Done)
        }
        Action::Rules { version } => {
            context.decide(Change::SetRules { version }, format!("The hive runs version {version} of the rules.")).await
        }
    }
}

fn set(fields: &mut Map<String, Value>, fixed: &mut BTreeSet<Threshold>, setting: &str) -> Result<()> {
    let (name, text) = setting.split_once('=').with_context(|| format!("write {setting} as SETTING=VALUE"))?;
    if let Ok(threshold) = name.parse() {
        if text == "auto" {
            fixed.remove(&threshold);
            return Ok(());
        }
        fixed.insert(threshold);
    }
    let known = describe::list(fields.keys());
    let field = fields.get_mut(&name.replace('-', "_"));
    let field = field.with_context(|| format!("the policy has no setting {name}: it has {known}"))?;
    *field = match field {
        Value::Array(_) => text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
        Value::String(_) => text.into(),
        _ => text.parse().ok().with_context(|| format!("{text:?} is no value for {name}, which is now {field}"))?,
    };
    Ok(())
}
