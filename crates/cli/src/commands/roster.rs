//! `credence testnet scenario`.

use anyhow::Result;
use credence_standing::roster::{self, Scene};

use super::actor::merit::{bars, share};
use crate::context::Context;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Scenario {
    /// Merit and the pool over ten seasons and a crash, for a fixed roster. It needs no running nodes
    Roster,
}

pub fn run(context: &Context, Scenario::Roster: Scenario) -> Result<()> {
    let scenes = roster::play();
    if context.json {
        return output::json_lines(&scenes);
    }
    let names = scenes.iter().take(1).flat_map(|scene| &scene.validators).map(|row| format!("{:>18}", row.name));
    let mut lines = vec!["Score, and share of the pool".into(), format!("season{}", names.collect::<String>())];
    for Scene { season, validators } in &scenes {
        let cells = validators.iter().map(|row| format!("{:>10.1}{:>8}", row.score, share(row.units)));
        lines.push(format!("{:>6}{}", season.map_or("crash".into(), |it| it.to_string()), cells.collect::<String>()));
    }
    for row in scenes.last().iter().flat_map(|scene| &scene.validators) {
        let fate = if row.barred { ", caught deceiving and barred" } else { "" };
        lines.extend([String::new(), format!("{}: {:.1}{fate}. Its last season:", row.name, row.score)]);
        lines.extend(row.breakdown.iter().flat_map(bars));
    }
    output::lines(lines)
}
