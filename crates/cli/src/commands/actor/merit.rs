//! Merit in words and bars.

use credence_protocol::standing::{Breakdown, MeritReport, Points, SeasonRecord};
use credence_standing::POOL_UNITS;

/// The width of the axis from 0 to 100.
const CELLS: usize = 50;

pub fn explain(merit: &MeritReport) -> Vec<String> {
    let MeritReport { score, bond, barred, units, season, season_ends, last_scored } = merit;
    let SeasonRecord { right, wrong, soft_violations: soft, hard_violations: hard, fatal_violations: fatal, .. } =
        season;
    let barred = if *barred { "; barred until the admins reinstate it" } else { "" };
    let until = season_ends.map(|ends| format!(", until {ends}")).unwrap_or_default();
    let mut lines = vec![
        format!("merit {score:.1}: {} of the pool, on a bond of {bond}{barred}", share(*units)),
        format!(
            "  this season{until}: {right} right, {wrong} wrong; violations: {soft} soft, {hard} hard, {fatal} fatal"
        ),
    ];
    if let Some(breakdown) = last_scored {
        lines.push("  its last scored season, which made 0.4 of the score:".into());
        lines.extend(bars(breakdown));
    }
    lines
}

pub fn share(units: u32) -> String {
    if units == 0 { "none".into() } else { format!("{:.1}%", 100.0 * f64::from(units) / f64::from(POOL_UNITS)) }
}

/// The three signed terms and their net, on one axis.
pub fn bars(breakdown: &Breakdown) -> Vec<String> {
    let Breakdown { performance, conduct, drawdown, net } = *breakdown;
    let bar = |name: &str, points: Points, gain: &str| {
        let cells = (points.0.unsigned_abs() as usize * CELLS + 50_000_000) / 100_000_000;
        let bar = if points.0 < 0 { "-" } else { gain }.repeat(cells);
        format!("  {name:<18} {points:>+6.1} |{bar:<CELLS$}|")
    };
    vec![
        bar("performance x size", performance, "+"),
        bar("conduct", conduct, "+"),
        bar("drawdown", drawdown, "+"),
        bar("net", net, "#"),
        format!("{:>29} {:>CELLS$}", 0, 100),
    ]
}
