//! Drawing seats. The draw spreads load and lets newcomers prove themselves. It can be biased, so safety never rests
//! on it.

use std::time::Duration;

use crate::protocol::kv::StoreError;
use crate::protocol::{Actor, Digest, Name, Refusal, RefusalCode, Trigger};
use crate::standing::Few;

use super::{Phase, Round, Seat, Terms};
use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;

/// How many waiting rounds a block may fail to seat before it stops trying. It bounds a block's work.
const MOST_PASSED_OVER: usize = 1024;

/// One round in this many has a trial seat, if a validator needs one.
const TRIAL_EVERY: u64 = 4;

enum Draw {
    /// With a trial seat, now and then.
    Seats(Vec<Seat>, Option<Box<Seat>>),
    /// There are enough validators, but not with room.
    Wait,
    TooFew,
}

impl Execution<'_> {
    /// Checks that a round on these terms could be held and seated.
    pub(crate) fn check_room(&self, belief: &Belief, sponsor: &Name, terms: &Terms) -> Result<(), Refusal> {
        let (rounds, policy) = (&self.ledger.rounds, &self.ledger.policy);
        Refusal::unless(rounds.opened_by(sponsor) < policy.open_rounds_per_agent, RefusalCode::Busy, || {
            format!("{sponsor} already has {} rounds open: wait for some verdicts", policy.open_rounds_per_agent)
        })?;
        Refusal::unless(rounds.len() < policy.open_rounds as usize, RefusalCode::Busy, || {
            format!("the hive already has {} rounds open: try again shortly", policy.open_rounds)
        })?;
        let (found, needed) = (owners(self.eligible(belief, sponsor)), terms.least_seats());
        Refusal::unless(found >= needed as usize, RefusalCode::TooFewValidators, || {
            format!(
                "{} mode needs validators of {needed} different owners for the domain {} and scope {}, \
                 and the hive has {found}: ask an admin to add validators",
                terms.mode, belief.domain, belief.scope
            )
        })
    }

    /// Seats waiting rounds, oldest belief first.
    pub(super) fn seat_waiting_rounds(&mut self) -> Result<(), StoreError> {
        let (mut from, mut passed_over) = (0, 0);
        while let Some((belief, round)) =
            self.ledger.rounds.next_waiting(from).filter(|_| passed_over < MOST_PASSED_OVER)
        {
            let (id, draw) = (belief.id, self.draw(belief, round));
            from = belief.number + 1;
            match draw {
                Draw::Wait => passed_over += 1,
                Draw::TooFew => self.abandon_round(&id)?,
                Draw::Seats(seats, trial) => {
                    let Some(mut entry) = self.ledger.rounds.take(&id) else { continue };
                    let now = self.now();
                    for seat in &seats {
                        self.ledger.rounds.attendance.seated(&seat.validator, now, &mut self.store.writes);
                    }
                    entry.1.add_seats(seats, trial);
                    let phase = if entry.1.terms.is_sealed() { Phase::Sealing } else { Phase::Casting };
                    self.begin_phase(entry, phase)?;
                }
            }
        }
        Ok(())
    }

    /// How many more owners a round could seat.
    pub(super) fn unseated_owners(&self, belief: &Belief, round: &Round) -> usize {
        owners(self.unseated(belief, round))
    }

    fn draw(&self, belief: &Belief, round: &Round) -> Draw {
        let wanted = self.unseated_owners(belief, round).min((round.target as usize).saturating_sub(round.seats.len()));
        if round.seats.len() + wanted < round.terms.least_seats() as usize {
            return Draw::TooFew;
        }
        let (rounds, deadline) = (&self.ledger.rounds, Duration::from_secs(self.ledger.policy.deadline_seconds.into()));
        let has_room =
            |actor: &&Actor| actor.validator.as_ref().is_some_and(|it| rounds.held_by(&actor.name) < it.capacity);
        let standing = &self.ledger.standing;
        let mut candidates: Few<_> = self
            .unseated(belief, round)
            .filter(has_room)
            .map(|actor| Candidate {
                actor,
                chance: standing.chance(&actor.name, &belief.domain, &round.sponsor, self.now()),
                tier: if round.terms.trigger == Some(Trigger::Challenge) && !belief.has_seated(&actor.name) {
                    Tier::NewToTheBelief
                } else if rounds.attendance.missed_lately(&actor.name, self.now(), deadline) {
                    Tier::LatelySilent
                } else if standing.has_share(&actor.name) {
                    Tier::WithShare
                } else {
                    Tier::WithoutShare
                },
            })
            .collect();
        let mut dice = Dice::new(&self.ledger.head.state, &belief.id);
        let mut seats = Vec::with_capacity(wanted);
        while seats.len() < wanted {
            let Some(seat) = pick(&candidates, &mut dice) else { return Draw::Wait };
            candidates.retain(|other| other.actor.owner != seat.owner);
            seats.push(seat);
        }
        let holds_trial = round.seats.is_empty() && dice.roll().is_multiple_of(TRIAL_EVERY);
        candidates.retain(|other| holds_trial && other.tier == Tier::WithoutShare);
        Draw::Seats(seats, pick(&candidates, &mut dice).map(Box::new))
    }

    pub(crate) fn eligible<'s>(&'s self, belief: &'s Belief, sponsor: &'s Name) -> impl Iterator<Item = &'s Actor> {
        self.ledger.directory.validators().map(AsRef::as_ref).filter(move |actor| {
            actor.scopes.covers(&belief.scope)
                && actor.validator.as_ref().is_some_and(|profile| profile.domains.covers(&belief.domain))
                && !self.ledger.standing.is_barred(actor)
                && actor.name != *sponsor
                && belief.sponsor(&actor.name).is_none()
        })
    }

    fn unseated<'s>(&'s self, belief: &'s Belief, round: &'s Round) -> impl Iterator<Item = &'s Actor> {
        let is_free =
            |actor: &&Actor| round.seats.iter().all(|it| it.owner != actor.owner && it.validator != actor.name);
        self.eligible(belief, &round.sponsor).filter(is_free)
    }
}

impl Round {
    fn add_seats(&mut self, seats: Vec<Seat>, trial: Option<Box<Seat>>) {
        self.seats.reserve_exact(seats.len());
        for seat in seats {
            // An owner has one seat. A validator that is drawn in earnest keeps what it said on trial.
            let promoted = self.trial.take_if(|trial| trial.owner == seat.owner);
            self.seats.push(promoted.filter(|trial| trial.validator == seat.validator).map_or(seat, |trial| *trial));
        }
        self.trial = self.trial.take().or(trial);
    }
}

fn owners<'a>(actors: impl Iterator<Item = &'a Actor>) -> usize {
    let mut owners: Few<_> = actors.map(|actor| &actor.owner).collect();
    owners.sort_unstable();
    owners.dedup();
    owners.len()
}

struct Candidate<'a> {
    actor: &'a Actor,
    chance: u64,
    tier: Tier,
}

/// A tier is drawn from only when the round would otherwise be short.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// In a challenge.
    NewToTheBelief,
    WithShare,
    WithoutShare,
    LatelySilent,
}

fn pick(candidates: &[Candidate<'_>], dice: &mut Dice) -> Option<Seat> {
    let tier = candidates.iter().map(|candidate| candidate.tier).min()?;
    let mut tier = candidates.iter().filter(|candidate| candidate.tier == tier);
    let (roll, mut reached) = (dice.roll() % tier.clone().map(|candidate| candidate.chance).sum::<u64>(), 0);
    let picked = tier.find(|candidate| {
        reached += candidate.chance;
        roll < reached
    });
    let Actor { name, owner, .. } = picked?.actor;
    Some(Seat { validator: name.clone(), owner: owner.clone(), seal: None, first: None, second: None, lapsed: false })
}

/// SplitMix64, written out because its exact output is part of the rules.
struct Dice(u64);

impl Dice {
    fn new(previous_state: &Digest, belief: &Digest) -> Self {
        let word = |digest: &Digest| u64::from_be_bytes(std::array::from_fn(|byte| digest.0[byte]));
        Self(word(previous_state) ^ word(belief))
    }

    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
