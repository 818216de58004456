//! `credence audit` and `credence case telemetry`.

use anyhow::Result;
use credence_protocol::Role;
use credence_protocol::oversight::{Audit, Condition, Share, Telemetry};

use crate::context::Context;
use crate::describe::field;
use crate::describe::span;
use crate::exit::Exit;
use crate::output::table;

pub async fn run(context: &Context) -> Result<Exit> {
    let audit: Audit = context.client_for(Role::Admin)?.get("/v1/audit").await?;
    context.print(&audit, || {
        audit.conditions.iter().flat_map(condition).chain([precision(&audit.escalation_precision)]).collect()
    })?;
    Ok(Exit::Done)
}

pub async fn telemetry(context: &Context) -> Result<Exit> {
    let telemetry: Telemetry = context.client_for(Role::Admin)?.get("/v1/telemetry").await?;
    context.print(&telemetry, || {
        if telemetry.reviewers.is_empty() {
            return vec!["No person has decided a case yet.".into()];
        }
        let time = |millis: Option<u64>| millis.map_or("-".into(), |millis| span(millis / 1000));
        let rows = telemetry.reviewers.iter().map(|it| {
            [
                it.reviewer.to_string(),
                it.decisions.to_string(),
                time(it.median_millis),
                time(it.p90_millis),
                share(&it.overrides),
                it.superseded.to_string(),
                it.samples_decided.to_string(),
                share(&it.decoys_caught),
            ]
        });
        let header = ["REVIEWER", "DECISIONS", "MEDIAN", "P90", "OVERRIDES", "SUPERSEDED", "SAMPLES", "DECOYS CAUGHT"];
        let lines = table([header.map(String::from)].into_iter().chain(rows));
        [lines, vec![String::new(), precision(&telemetry.escalation_precision)]].concat()
    })?;
    Ok(Exit::Done)
}

fn condition(Condition { name, grade, figures, missing }: &Condition) -> Vec<String> {
    let figures = figures.iter().filter_map(|(name, value)| Some(field(&name.replace('_', " "), (*value)?)));
    let rows = table(figures.chain(missing.iter().map(|need| field("needs", need))));
    [vec![format!("{name}: {grade}")], rows, vec![String::new()]].concat()
}

fn precision(precision: &Share) -> String {
    format!("escalation precision: {} cases decided by a person", share(precision))
}

fn share(Share { count, of, share }: &Share) -> String {
    format!("{count} of {of}{}", share.map(|share| format!(" ({:.0}%)", share.to_f64() * 100.0)).unwrap_or_default())
}
