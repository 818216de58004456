//! Drawing seats. The draw spreads load and lets newcomers prove themselves. It can be biased, so safety never rests
//! on it.

use std::time::Duration;

use credence_protocol::kv::StoreError;
use credence_protocol::{Actor, Digest, Mode, Name, Refusal, RefusalCode, Trigger, ValidatorKind};
use credence_standing::Few;

use super::{Phase, Round, Seat, Seeking, Terms};
use crate::belief::Belief;
use crate::execution::Execution;

/// How many waiting rounds a block may fail to seat before it stops trying. It bounds a block's work.
const MOST_PASSED_OVER: usize = 1024;

/// One round in this many has a trial seat, if a validator needs one.
const TRIAL_EVERY: u64 = 4;

/// One round in this many whose seats all agree is checked by validators of kind `reality`. A liar's every lie is
/// checked anyway, since dissent seats everyone, so this share only has to grade those who agree.
const CHECK_EVERY: u64 = 4;

/// A round that seeks everyone stops here, which is 3f+1 for the largest f. It bounds the size of a verdict.
const MOST_SEATS: usize = 64;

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
        let (found, needed) = (owners(self.eligible(belief, sponsor)), self.seats_needed(terms));
        Refusal::unless(found >= needed as usize, RefusalCode::TooFewValidators, || {
            format!(
                "{} mode needs validators of {needed} different owners for the domain {} and scope {}, \
                 and the hive has {found}: ask an admin to add validators",
                terms.mode, belief.domain, belief.scope
            )
        })
    }

    /// In `pbft` mode a barred owner counts as a seat that never answers. Otherwise one faulty node could stop every
    /// such round by having itself barred. The winner still needs 2f+1 seats.
    fn seats_needed(&self, terms: &Terms) -> u32 {
        let barred = if terms.mode == Mode::Pbft { self.ledger.standing.barred_owners() } else { 0 };
        terms.least_seats() - terms.f.min(barred)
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

    /// How many seats the round's next draw would add.
    pub(super) fn seats_to_add(&self, belief: &Belief, round: &Round) -> usize {
        let (seated, f) = (round.seats.len(), round.terms.f as usize);
        let to_reach = |target: usize| owners(self.unseated(belief, round)).min(target.saturating_sub(seated));
        match round.seeking {
            Seeking::Sample => to_reach(round.target as usize),
            Seeking::Everyone => {
                let present = owners(self.unseated(belief, round).filter(|actor| !self.is_away(&actor.name)));
                to_reach((seated + present).min(MOST_SEATS).max(3 * f + 1).max(round.target as usize))
            }
            Seeking::Checkers => {
                let is_seated = |actor: &&Actor| round.seats.iter().any(|seat| seat.validator == actor.name);
                let sitting = owners(self.eligible(belief, &round.sponsor).filter(is_reality).filter(is_seated));
                let free = owners(self.unseated(belief, round).filter(|actor| self.can_check(actor)));
                // More than f must agree. With 2f+1, they still do when f are down.
                if sitting > f || sitting + free <= f { 0 } else { free.min(2 * f + 1 - sitting) }
            }
        }
    }

    /// Whether a round whose ballots are in is one of those that are checked.
    pub(super) fn is_picked_for_checking(&self, belief: &Belief) -> bool {
        self.dice(belief).roll().is_multiple_of(CHECK_EVERY)
    }

    /// A check is not worth waiting for room, so it takes only validators that can start at once.
    fn can_check(&self, actor: &Actor) -> bool {
        let missed_lately = self.ledger.rounds.attendance.missed_lately(&actor.name, self.now(), self.usual_deadline());
        is_reality(&actor) && self.has_room(actor) && !missed_lately
    }

    /// Whether it has been silent for a whole deadline, and was tried again a moment ago.
    fn is_away(&self, validator: &Name) -> bool {
        let (attendance, deadline) = (&self.ledger.rounds.attendance, self.usual_deadline());
        attendance.is_silent(validator, self.now(), deadline)
            && attendance.missed_lately(validator, self.now(), deadline)
    }

    fn has_room(&self, actor: &Actor) -> bool {
        actor.validator.as_ref().is_some_and(|it| self.ledger.rounds.held_by(&actor.name) < it.capacity)
    }

    pub(super) fn usual_deadline(&self) -> Duration {
        Duration::from_secs(self.ledger.policy.deadline_seconds.into())
    }

    /// The block's time is part of the seed, so that a sponsor cannot work the draw out from the last checkpoint.
    fn dice(&self, belief: &Belief) -> Dice {
        let word = |digest: &Digest| u64::from_be_bytes(std::array::from_fn(|byte| digest.0[byte]));
        Dice(word(&self.ledger.head.state) ^ word(&belief.id) ^ self.now().millis().cast_unsigned())
    }

    fn draw(&self, belief: &Belief, round: &Round) -> Draw {
        let wanted = self.seats_to_add(belief, round);
        if round.seats.len() + wanted < self.seats_needed(&round.terms) as usize {
            return Draw::TooFew;
        }
        let (rounds, deadline) = (&self.ledger.rounds, self.usual_deadline());
        let can_sit = |actor: &&Actor| match round.seeking {
            Seeking::Checkers => self.can_check(actor),
            Seeking::Sample | Seeking::Everyone => self.has_room(actor),
        };
        let standing = &self.ledger.standing;
        let mut candidates: Few<_> = self
            .unseated(belief, round)
            .filter(can_sit)
            .map(|actor| Candidate {
                actor,
                chance: standing.chance(&actor.name, &belief.domain, &round.sponsor, self.now()),
                tier: if round.terms.trigger == Some(Trigger::Challenge) && !belief.has_seated(&actor.name) {
                    Tier::NewToTheBelief
                } else if self.is_away(&actor.name) {
                    Tier::Away
                } else if rounds.attendance.missed_lately(&actor.name, self.now(), deadline) {
                    Tier::LatelySilent
                } else if standing.has_share(&actor.name) {
                    Tier::WithShare
                } else {
                    Tier::WithoutShare
                },
            })
            .collect();
        let mut dice = self.dice(belief);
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
                && !belief.withdrawn_claims.contains_key(&actor.name)
        })
    }

    /// How many distinct owners these actors have.
    pub(crate) fn owners_of<'n>(&self, names: impl Iterator<Item = &'n Name>) -> usize {
        owners(names.filter_map(|name| self.ledger.directory.by_name(name)).map(AsRef::as_ref))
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

fn is_reality(actor: &&Actor) -> bool {
    actor.validator.as_ref().is_some_and(|profile| profile.kind == ValidatorKind::Reality)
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
    Away,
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
    Some(Seat {
        validator: name.clone(),
        owner: owner.clone(),
        seal: None,
        first: None,
        second: None,
        lapsed: false,
        came_late: false,
    })
}

/// SplitMix64, written out because its exact output is part of the rules.
struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
