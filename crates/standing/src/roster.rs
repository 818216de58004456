//! A fixed cast of validators that shows merit and the pool at work: ten seasons, and then the leader is caught.

use credence_protocol::standing::{Breakdown, Points, Violation};
use serde::Serialize;

use crate::math::ONE;
use crate::merit::Results;
use crate::{Merit, Pool};

/// Name, capital and base profit, for each tick. Add only at the end: order breaks ties in the pool.
const ROSTER: [(&str, u32, i64); 4] =
    [("leader", 32_000, 1200), ("runner-up", 6000, 120), ("featherweight", 50, 20), ("contrarian", 1500, -200)];
const SEASONS: u32 = 10;
const TICKS: u32 = 5;

/// The roster after one season, or after the crash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Scene {
    /// From 1; `None` for the crash.
    pub season: Option<u32>,
    pub validators: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Row {
    pub name: &'static str,
    pub score: Points,
    pub units: u32,
    pub barred: bool,
    pub breakdown: Option<Breakdown>,
}

pub fn play() -> Vec<Scene> {
    let (mut merits, mut pool) = (ROSTER.map(|_| Merit::default()), Pool::default());
    let mut scenes = Vec::new();
    for season in 0..SEASONS {
        // At tick i, profit is its base times 1 + i/4.
        let quarters = i64::from((season * TICKS..(season + 1) * TICKS).map(|tick| 4 + tick).sum::<u32>());
        for (merit, (_, capital, profit)) in merits.iter_mut().zip(ROSTER) {
            let capital = capital * TICKS;
            merit.settle(&Results { capital, gain: profit * quarters * ONE / 4 / i64::from(capital), drawdown: 0 });
        }
        pool.close_season(&merits.each_ref());
        scenes.push(scene(Some(season + 1), &merits, &pool));
    }
    merits[0].violate(Violation::Fatal);
    pool.repair(&merits.each_ref());
    scenes.push(scene(None, &merits, &pool));
    scenes
}

fn scene(season: Option<u32>, merits: &[Merit], pool: &Pool) -> Scene {
    let rows = merits.iter().enumerate().map(|(n, merit)| Row {
        name: ROSTER[n].0,
        score: merit.score(),
        units: pool.units(n),
        barred: merit.is_barred(),
        breakdown: merit.last_scored(),
    });
    Scene { season, validators: rows.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::POOL_UNITS;

    #[test]
    fn each_validator_follows_its_arc() {
        let scenes = play();
        let scores =
            |scene: &Scene| scene.validators.iter().map(|row| (row.score.0 + 500_000) / 1_000_000).collect::<Vec<_>>();
        assert_eq!(scores(&scenes[9]), [99, 99, 25, 5]);
        assert_eq!(scores(&scenes[10]), [7, 99, 25, 5]);
        assert_eq!(scenes[10].validators[1].units, POOL_UNITS);
        for row in scenes.iter().flat_map(|scene| &scene.validators[2..]) {
            assert!(row.units == 0 && row.score < Points::whole(28));
        }
    }
}
