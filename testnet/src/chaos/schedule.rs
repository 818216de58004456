//! Which faults come, in what order and for how long. A seed decides it all.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use credence_protocol::Membership;
use credence_sim::{Attack, Dice};

use crate::adversary::name_of;

/// Faults that begin together and end together: at most f of them, or an outage.
#[derive(Debug, PartialEq)]
pub(super) struct Episode {
    pub calm: Duration,
    pub length: Duration,
    nodes: usize,
    /// Each victim is given by how many places it comes after whichever node is then the primary.
    faults: Vec<(usize, Fault)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The node's validator inverts its answers.
    Lie,
    Kill,
    /// SIGTERM.
    Stop,
    Pause,
    /// With the adversary's seed.
    Attack(Attack, u64),
    /// Every node is killed.
    Outage,
}

#[derive(Clone, Copy)]
pub(super) enum Victim {
    All,
    Primary(usize),
    Backup(usize),
}

impl Episode {
    pub fn draw(dice: &mut Dice, nodes: usize) -> Self {
        let (calm, length) = (dice.millis(200..1500), dice.millis(500..7000));
        if dice.percent(6) {
            return Self { calm, length, nodes, faults: vec![(0, Fault::Outage)] };
        }
        let (mut backups, mut faults) = ((1..nodes).collect::<Vec<_>>(), Vec::new());
        let tolerated = Membership::tolerated_of(nodes);
        for turn in 0..if dice.percent(70) { tolerated } else { 1 + dice.below(tolerated) } {
            let fault = match dice.below(16) {
                0..3 => Fault::Kill,
                3 => Fault::Stop,
                4..6 => Fault::Pause,
                6..8 => Fault::Lie,
                _ => Fault::Attack(dice.one_of(Attack::OUTGOING), dice.bits()),
            };
            let needs_the_primary = matches!(fault, Fault::Attack(Attack::Equivocate | Attack::SkewClock, _));
            let is_primary = turn == 0 && (needs_the_primary || dice.percent(50));
            faults.push((if is_primary { 0 } else { backups.swap_remove(dice.below(backups.len())) }, fault));
        }
        // A liar is restarted, and becomes ready only while its peers are well.
        faults.sort_by_key(|(_, fault)| *fault != Fault::Lie);
        Self { calm, length, nodes, faults }
    }

    pub fn cast(&self, primary: usize) -> Vec<(Victim, Fault)> {
        let victim = |place, fault| match (place, fault) {
            (_, Fault::Outage) => Victim::All,
            (0, _) => Victim::Primary(primary),
            _ => Victim::Backup((primary + place) % self.nodes),
        };
        self.faults.iter().map(|&(place, fault)| (victim(place, fault), fault)).collect()
    }
}

impl Fault {
    pub fn stops_the_node(self) -> bool {
        matches!(self, Self::Kill | Self::Stop | Self::Outage)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lie => "lie",
            Self::Kill => "kill",
            Self::Stop => "stop",
            Self::Pause => "pause",
            Self::Outage => "outage",
            Self::Attack(attack, _) => return f.write_str(&name_of(*attack)),
        })
    }
}

impl Victim {
    pub fn among(self, nodes: usize) -> Range<usize> {
        match self {
            Self::All => 0..nodes,
            Self::Primary(index) | Self::Backup(index) => index..index + 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_fixes_a_schedule_that_has_every_fault_and_never_more_than_f_at_once() {
        for nodes in 4..=16 {
            let (mut dice, mut same_dice, mut kinds) = (Dice::new(7), Dice::new(7), BTreeSet::new());
            for _ in 0..500 {
                let episode = Episode::draw(&mut dice, nodes);
                assert_eq!(episode, Episode::draw(&mut same_dice, nodes));
                let faults = episode.cast(nodes - 1);
                let victims: BTreeSet<_> = faults.iter().flat_map(|(victim, _)| victim.among(nodes)).collect();
                let is_tolerated = victims.len() == faults.len() && victims.len() <= (nodes - 1) / 3;
                assert!(is_tolerated || faults[0].1 == Fault::Outage, "{episode:?}");
                kinds.extend(faults.iter().map(|(_, fault)| fault.to_string()));
            }
            assert_eq!(kinds.len(), 5 + Attack::OUTGOING.len());
        }
    }
}
