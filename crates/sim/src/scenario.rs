//! What a seed stands for: a hive, its faulty nodes, and a schedule of faults and work.

use std::time::Duration;

use clap::ValueEnum;
use credence_pbft::Timing;

use credence_protocol::{Membership, Network, RULES};

use crate::dice::Dice;
use crate::network::CHECKPOINTS;
use crate::{Attack, cast};

/// Hosts are numbered: the founders, then twins and joiners.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub founders: usize,
    /// The version of the rules in its genesis. A hive founded under an earlier one must upgrade amid its faults.
    pub rules: u32,
    /// Whether consensus messages carry Ed25519 signatures. Envelopes always do.
    pub real_signatures: bool,
    /// At most t. They stay faulty to the end.
    pub faulty: Vec<(usize, Flaw)>,
    /// The founders whose validators vote against the truth. With the faulty nodes, they are at most f owners.
    pub liars: Vec<usize>,
    /// The founders whose validators also answer beliefs that are still being ordered, as a set of bits.
    pub quick_judges: u32,
    pub weather: Weather,
    /// The faults stop here, and the hive must then finish all its work.
    pub calm_at: Duration,
    pub plan: Vec<(Duration, Step)>,
    /// Short in some runs, so that many views fit in.
    pub patience: Duration,
    pub deadline_seconds: u32,
    /// Set when every honest ballot reaches an honest node in time, so that no seat may be counted silent.
    pub punctual: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Runs(Attack),
    /// Its key runs on two hosts, each of which reaches some of the others.
    Twin,
    /// It stops for good partway through.
    Dies,
}

/// The network until the faults stop.
#[derive(Clone, Copy, Debug)]
pub struct Weather {
    pub delay_millis: u64,
    pub lost_percent: usize,
    pub repeated_percent: usize,
    /// Held up for as long as seconds.
    pub late_percent: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Belief,
    /// One at critical stakes, so that every validator must seal a ballot.
    SealedBelief,
    /// An action that is requested, approved and reported as applied.
    Case,
    /// A treaty with another hive, which is then asked about a belief.
    Federate,
    /// Envelopes that the ledger refuses, sent at once to fill blocks and queues.
    Burst {
        envelopes: usize,
    },
    Admin(Reform),
    /// Drops some kinds of message from some hosts to some others. Each field is a set of bits.
    Cut {
        from: u32,
        to: u32,
        kinds: u32,
        lasting: Duration,
    },
    /// In one view, some hosts get no prepares, some no commits, and the view changes of some are lost.
    Spoil {
        view: u64,
        unprepared: u32,
        uncommitted: u32,
        unheard: u32,
        lasting: Duration,
    },
    Partition {
        side: u32,
        lasting: Duration,
    },
    /// Each host in the set crashes when it has written `writes` more times to its journal, or at once for 0.
    Crash {
        hosts: u32,
        writes: usize,
        power_lost: bool,
        lasting: Duration,
    },
    Pause {
        host: usize,
        lasting: Duration,
    },
    SkewClock {
        host: usize,
        seconds: i64,
        lasting: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reform {
    AddNode,
    Retire(usize),
    /// Its place goes to a new host with a new key and empty disks.
    Replace(usize),
    /// Nodes prune their journals after it.
    Snapshot,
}

impl Scenario {
    pub fn from_seed(seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let founders = if dice.percent(60) { 4 } else { dice.one_of([1, 2, 3, 5, 5, 6, 7, 7, 7, 8, 9, 10]) };
        let tolerated = Membership::tolerated_of(founders);
        let some = dice.bits() as u32;
        let mut scenario = Self {
            seed,
            founders,
            rules: RULES,
            real_signatures: dice.percent(2),
            faulty: Vec::new(),
            liars: Vec::new(),
            quick_judges: dice.one_of([0, !0, !0, some]),
            weather: Weather {
                delay_millis: dice.one_of([1, 1, 5, 20, 60]),
                lost_percent: dice.one_of([0, 0, 2, 10, 25]),
                repeated_percent: dice.one_of([0, 0, 5]),
                late_percent: dice.one_of([0, 0, 2, 10]),
            },
            calm_at: dice.millis(500..5000),
            plan: Vec::new(),
            patience: Timing::default().patience,
            deadline_seconds: dice.one_of([1, 2, 4]),
            punctual: false,
        };
        if tolerated > 0 && dice.percent(3) {
            scenario.sit_on_ballots(dice);
        } else if tolerated > 0 && dice.percent(3) {
            scenario.stagger(dice);
        } else if founders >= 4 && dice.percent(20) {
            scenario.choose_flaws(dice);
            scenario.storm(dice);
        } else {
            scenario.choose_flaws(dice);
            scenario.schedule_faults(dice);
            scenario.schedule_reforms(dice);
            scenario.schedule_upgrade_and_federation(dice);
        }
        let others = (0..founders).rev().filter(|node| scenario.flaw(*node).is_none());
        let suspects = scenario.faulty.iter().map(|(node, _)| *node).chain(others).take(tolerated);
        for suspect in suspects.collect::<Vec<_>>() {
            if dice.percent(50) {
                scenario.liars.push(suspect);
            }
        }
        for _ in 0..2 + dice.below(5) {
            scenario.sometime(dice, Step::Belief);
        }
        if dice.percent(25) {
            scenario.sometime(dice, Step::Case);
        }
        if dice.percent(3) {
            let envelopes = dice.one_of([20, 150, 600]);
            scenario.sometime(dice, Step::Burst { envelopes });
        }
        scenario.plan.sort_by_key(|(at, _)| *at);
        scenario
    }

    /// The only fault is a first primary that keeps the hive busy with beliefs while their deadlines run out.
    fn sit_on_ballots(&mut self, dice: &mut Dice) {
        self.faulty = vec![(0, Flaw::Runs(Attack::SitOnBallots))];
        self.weather = Weather { lost_percent: 0, late_percent: 0, ..self.weather };
        (self.punctual, self.deadline_seconds, self.calm_at) = (true, dice.one_of([1, 2, 3]), Duration::from_secs(7));
        self.plan.extend((0..7).map(|second| (Duration::from_secs(second) + dice.millis(0..400), Step::Belief)));
    }

    /// The only fault is a first primary that keeps something waiting at all times, while its validator seals nothing.
    fn stagger(&mut self, dice: &mut Dice) {
        self.faulty = vec![(0, Flaw::Runs(Attack::Stagger))];
        self.weather = Weather { lost_percent: 0, late_percent: 0, ..self.weather };
        self.plan.push((dice.millis(0..self.calm_at.as_millis() as u64), Step::SealedBelief));
    }

    /// Each has checkpoints checked as a client would check them.
    fn schedule_upgrade_and_federation(&mut self, dice: &mut Dice) {
        if dice.percent(8) {
            (self.rules, self.real_signatures) = (1, true);
        }
        // A peer hears only nodes that it knows, and a reform may replace a lone one.
        if dice.percent(6) && self.founders > 1 {
            self.real_signatures = true;
            self.sometime(dice, Step::Federate);
        }
    }

    /// View after view fails halfway: only some nodes learn that a block is prepared, and fewer that it is committed.
    fn storm(&mut self, dice: &mut Dice) {
        (self.patience, self.calm_at) = (Duration::from_millis(300), dice.millis(1000..2600));
        self.weather = Weather { delay_millis: 5, lost_percent: 0, late_percent: 0, ..self.weather };
        if self.faulty.len() == 1 && dice.percent(25) {
            self.faulty = vec![(1 + dice.below(2), Flaw::Runs(Attack::ForgeNewView))];
        }
        let (start, lasting) = (Duration::ZERO, self.calm_at);
        self.plan
            .extend([(start, Step::Belief), (start, Step::Cut { from: !0, to: !0, kinds: 1 << CHECKPOINTS, lasting })]);
        let lonely = 1u32 << dice.below(self.founders);
        for view in 0..4 {
            let [one, other] = [(); 2].map(|()| 1u32 << dice.below(self.founders));
            let unprepared = dice.one_of([!lonely, !lonely, lonely, lonely, !one, one, 0]);
            let (uncommitted, unheard) = (dice.one_of([!other, !other, !0]), dice.one_of([0, lonely, one]));
            self.plan.push((start, Step::Spoil { view, unprepared, uncommitted, unheard, lasting }));
        }
    }

    fn choose_flaws(&mut self, dice: &mut Dice) {
        // The first primaries are the most harmful places for them.
        let first = if dice.percent(75) { dice.below(3) / 2 } else { dice.below(self.founders) };
        let stride = dice.one_of([1, 1, 2]);
        for nth in 0..Membership::tolerated_of(self.founders) {
            let attack = dice.pick(Attack::value_variants()).map(|attack| Flaw::Runs(*attack));
            let flaw = match dice.below(20) {
                0..=3 => None,
                4..=6 => Some(Flaw::Twin),
                7 => Some(Flaw::Dies),
                _ => attack,
            };
            self.faulty.extend(flaw.map(|flaw| ((first + nth * stride) % self.founders, flaw)));
        }
    }

    fn schedule_faults(&mut self, dice: &mut Dice) {
        for nth in 0..dice.below(7) {
            let lasting = if dice.percent(50) { dice.millis(1..300) } else { dice.millis(300..4000) };
            let host = if dice.percent(40) { dice.below(self.founders.min(2)) } else { dice.below(self.founders) };
            let (some, others) = (dice.bits() as u32, dice.bits() as u32);
            let step = match dice.below(16) {
                0..=2 => Step::Cut { from: !0, to: some | others, kinds: 1 << dice.below(9), lasting: 2 * lasting },
                3..=4 => Step::Cut { from: some, to: others, kinds: dice.bits() as u32, lasting },
                5..=7 => Step::Partition { side: dice.one_of([some, 1 << host]), lasting },
                8..=13 => {
                    let hosts = dice.one_of([1 << host, 1 << host, 1 << host, some, !0]);
                    Step::Crash { hosts, writes: dice.below(6), power_lost: dice.percent(75), lasting }
                }
                14 => Step::Pause { host, lasting },
                // A quorum of wrong clocks would move the ledger's time for good, so only one clock is ever far off.
                _ if nth == 0 && self.founders > 2 => {
                    Step::SkewClock { host, seconds: dice.one_of([-3600, 30, 7200]), lasting }
                }
                _ => Step::SkewClock { host, seconds: dice.one_of([-8, 8]), lasting },
            };
            self.sometime(dice, step);
        }
    }

    fn schedule_reforms(&mut self, dice: &mut Dice) {
        let node = dice.below(self.founders);
        // The hive must still tolerate its faulty nodes afterwards.
        let can_shrink = self.founders > 1 && (self.founders - 2) / 3 >= self.faulty.len();
        let reforms = [(Reform::AddNode, 10), (Reform::Snapshot, 15), (Reform::Snapshot, 5)];
        let departure = if can_shrink && dice.percent(60) { Reform::Retire(node) } else { Reform::Replace(node) };
        for (reform, percent) in reforms.into_iter().chain([(departure, 15)]) {
            if dice.percent(percent) {
                // The engine checks an epoch's last certificate as any client would.
                self.real_signatures |= reform != Reform::Snapshot;
                self.sometime(dice, Step::Admin(reform));
            }
        }
    }

    /// Steps often come in clusters, since a fault does most harm while a block is in flight.
    fn sometime(&mut self, dice: &mut Dice, step: Step) {
        let anytime = dice.millis(0..self.calm_at.as_millis() as u64);
        let spread = 4 * self.weather.delay_millis;
        let time = match dice.pick(&self.plan) {
            Some((at, _)) if dice.percent(50) => {
                (*at + dice.millis(0..2 * spread)).saturating_sub(Duration::from_millis(spread))
            }
            _ => anytime,
        };
        self.plan.push((time.min(self.calm_at), step));
    }

    pub(crate) fn network(&self) -> &'static Network {
        cast::network_under(self.rules, self.founders, self.deadline_seconds)
    }

    pub(crate) fn flaw(&self, founder: usize) -> Option<Flaw> {
        self.faulty.iter().find(|(node, _)| *node == founder).map(|(_, flaw)| *flaw)
    }
}
