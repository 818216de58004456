//! Drawing seats. The draw spreads load and lets newcomers prove themselves. It can be biased, so safety never rests
//! on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use credence_protocol::{Actor, Digest, Mode, Name, Refusal, RefusalCode, ValidatorKind};
use credence_standing::Few;

use super::register::Rounds;
use super::terms::Terms;
use super::{OpenRound, Phase, Question, Round, Seat, Seeking, Writer};
use crate::registry;
use crate::registry::Registry;
use crate::standing::Standings;

/// How many waiting rounds a block may fail to seat before it stops trying. It bounds a block's work.
const MOST_PASSED_OVER: usize = 1024;

/// One round in this many has a trial seat, if a validator needs one. It earns a record at the pace of a quarter
/// share, and three rounds in four never wait a grace for it.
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

/// How far a block has got with the rounds that wait for seats.
#[derive(Default)]
pub(crate) struct SeatingProgress {
    /// A belief's number.
    from: u64,
    passed_over: usize,
}

/// By scope, domain and sponsor: the validators that cover them, each with its chance. Standing does not change while
/// this is in use, so it is worked out once for all the rounds of a block.
type Chances<'a> = BTreeMap<(Name, Name, Name), Vec<Candidate<'a>>>;

/// The validators that may sit on a round that `sponsor` opens.
pub(crate) fn eligible<'a>(
    registry: &'a Registry,
    standing: &'a Standings,
    question: &'a Question,
    sponsor: &'a Name,
) -> impl Iterator<Item = &'a Actor> + Clone {
    let validators = registry.directory().validators().map(AsRef::as_ref);
    validators
        .filter(move |actor| covers(actor, standing, question, sponsor) && !question.parties.contains(&actor.name))
}

fn covers(actor: &Actor, standing: &Standings, question: &Question, sponsor: &Name) -> bool {
    actor.scopes.covers(&question.scope)
        && actor.validator.as_ref().is_some_and(|profile| profile.domains.covers(&question.domain))
        && !standing.is_barred(actor)
        && actor.name != *sponsor
}

/// In `pbft` mode a barred owner counts as a seat that never answers. Otherwise one faulty node could stop every
/// such round by having itself barred. The winner still needs 2f+1 seats.
fn seats_needed(standing: &Standings, terms: &Terms) -> usize {
    let barred = if terms.mode == Mode::Pbft { standing.barred_owners() } else { 0 };
    (terms.least_seats() - terms.f.min(barred)) as usize
}

impl Rounds {
    /// Checks that a round on these terms could be held and seated.
    pub fn check_room(
        &self,
        registry: &Registry,
        standing: &Standings,
        question: &Question,
        sponsor: &Name,
        terms: &Terms,
    ) -> Result<(), Refusal> {
        let policy = registry.policy();
        Refusal::unless(self.opened_by(sponsor) < policy.open_rounds_per_agent, RefusalCode::Busy, || {
            format!("{sponsor} already has {} rounds open: wait for some verdicts", policy.open_rounds_per_agent)
        })?;
        Refusal::unless(self.len() < policy.open_rounds as usize, RefusalCode::Busy, || {
            format!("the hive already has {} rounds open: try again shortly", policy.open_rounds)
        })?;
        let needed = seats_needed(standing, terms);
        let found = registry::count_owners(eligible(registry, standing, question, sponsor), needed);
        Refusal::unless(found == needed, RefusalCode::TooFewValidators, || {
            format!(
                "{} mode needs validators of {needed} different owners for the domain {} and scope {}, \
                 and the hive has {found}: ask an admin to add validators",
                terms.mode, question.domain, question.scope
            )
        })
    }
}

impl<'a> Writer<'a> {
    /// Seats waiting rounds, oldest belief first. It stops when one ends, since that may change the next one's draw, and
    /// then returns true: call it again once the other subjects have heard.
    pub fn seat_waiting_rounds(&mut self, progress: &mut SeatingProgress) -> bool {
        let mut chances = Chances::new();
        while progress.passed_over < MOST_PASSED_OVER && self.state.events.is_empty() {
            let Some(OpenRound { question, round, .. }) = self.state.next_waiting(progress.from) else { break };
            let key = (question.scope.clone(), question.domain.clone(), round.sponsor.clone());
            let covering = chances.entry(key).or_insert_with(|| self.candidates(question, &round.sponsor));
            let (belief, number, draw) = (question.belief, question.number, self.draw(question, round, covering));
            progress.from = number + 1;
            match draw {
                Draw::Wait => progress.passed_over += 1,
                Draw::TooFew => self.abandon(&belief),
                Draw::Seats(seats, trial) => {
                    let Some(mut open) = self.state.take(number) else { continue };
                    for seat in &seats {
                        self.state.attendance.seated(&seat.validator, self.head.time, &mut self.store);
                    }
                    open.round.add_seats(seats, trial);
                    if open.round.terms.is_sealed() {
                        self.begin_phase(open, Phase::Sealing);
                    } else if self.count_early_ballots(&mut open) {
                        open.begin(Phase::Casting);
                        self.move_on(open);
                        // It may now seek more seats, whose ballots are here too.
                        progress.from = number;
                    } else {
                        self.begin_phase(open, Phase::Casting);
                    }
                }
            }
        }
        !self.state.events.is_empty()
    }

    fn candidates(&self, question: &Question, sponsor: &Name) -> Vec<Candidate<'a>> {
        let (standing, validators) = (self.standing, self.registry.directory().validators());
        let candidate = |actor: &'a Arc<Actor>| Candidate {
            actor,
            chance: standing.chance(&actor.name, &question.domain, sponsor, self.now()),
            tier: if standing.has_share(&actor.name) { Tier::WithShare } else { Tier::WithoutShare },
        };
        validators.filter(|actor| covers(actor, standing, question, sponsor)).map(candidate).collect()
    }

    /// How many seats a draw for those `seeking`, towards at least `target`, would add from the `eligible` validators.
    pub(super) fn seats_to_add<'e>(
        &self,
        round: &Round,
        seeking: Seeking,
        target: u32,
        eligible: impl Iterator<Item = &'e Actor> + Clone,
    ) -> usize {
        let (seated, f) = (round.seats.len(), round.terms.f as usize);
        let unseated = eligible.clone().filter(|actor| round.has_seat_for(actor));
        let to_reach = |target: usize| registry::count_owners(unseated.clone(), target.saturating_sub(seated));
        match seeking {
            Seeking::Sample => to_reach(target as usize),
            Seeking::Everyone => {
                let present = unseated.clone().filter(|actor| !self.is_away(&actor.name));
                let present = registry::count_owners(present, MOST_SEATS);
                to_reach((seated + present).min(MOST_SEATS).max(3 * f + 1).max(target as usize))
            }
            Seeking::Checkers => {
                let is_seated = |actor: &&Actor| round.seats.iter().any(|seat| seat.validator == actor.name);
                let sitting = registry::count_owners(eligible.filter(is_reality).filter(is_seated), f + 1);
                if sitting > f {
                    return 0;
                }
                // More than f must agree. With 2f+1, they still do when f are down.
                let free = registry::count_owners(unseated.filter(|actor| self.can_check(actor)), 2 * f + 1 - sitting);
                if sitting + free <= f { 0 } else { free }
            }
        }
    }

    /// Whether a round whose ballots are in is one of those that are checked.
    pub(super) fn is_picked_for_checking(&self, question: &Question) -> bool {
        self.dice(question).roll().is_multiple_of(CHECK_EVERY)
    }

    /// A check is not worth waiting for room, so it takes only validators that can start at once.
    fn can_check(&self, actor: &Actor) -> bool {
        let missed_lately = self.state.attendance.missed_lately(&actor.name, self.now(), self.usual_deadline());
        is_reality(&actor) && self.has_room(actor) && !missed_lately
    }

    /// Whether it has been silent for a whole deadline, and was tried again a moment ago.
    fn is_away(&self, validator: &Name) -> bool {
        let (attendance, deadline) = (&self.state.attendance, self.usual_deadline());
        attendance.is_silent(validator, self.now(), deadline)
            && attendance.missed_lately(validator, self.now(), deadline)
    }

    fn has_room(&self, actor: &Actor) -> bool {
        actor.validator.as_ref().is_some_and(|it| self.state.held_by(&actor.name) < it.capacity)
    }

    pub(super) fn usual_deadline(&self) -> Duration {
        Duration::from_secs(self.registry.policy().deadline_seconds.into())
    }

    /// The block's time is part of the seed, so that a sponsor cannot work the draw out from the last checkpoint.
    fn dice(&self, question: &Question) -> Dice {
        let word = |digest: &Digest| u64::from_be_bytes(std::array::from_fn(|byte| digest.0[byte]));
        Dice(word(&self.head.state) ^ word(&question.belief) ^ self.now().millis().cast_unsigned())
    }

    fn draw(&self, question: &Question, round: &Round, covering: &[Candidate<'_>]) -> Draw {
        let eligible = covering.iter().filter(|candidate| !question.parties.contains(&candidate.actor.name));
        let wanted =
            self.seats_to_add(round, round.seeking, round.target, eligible.clone().map(|candidate| candidate.actor));
        if round.seats.len() + wanted < seats_needed(self.standing, &round.terms) {
            return Draw::TooFew;
        }
        let can_sit = |actor: &Actor| match round.seeking {
            Seeking::Checkers => self.can_check(actor),
            Seeking::Sample | Seeking::Everyone => self.has_room(actor),
        };
        let mut candidates = Few::new();
        for candidate in eligible.filter(|it| round.has_seat_for(it.actor) && can_sit(it.actor)) {
            let name = &candidate.actor.name;
            let tier = if question.seated_before.as_ref().is_some_and(|seated| !seated.contains(name)) {
                Tier::NewToTheBelief
            } else if self.is_away(name) {
                Tier::Away
            } else if self.state.attendance.missed_lately(name, self.now(), self.usual_deadline()) {
                Tier::LatelySilent
            } else {
                candidate.tier
            };
            candidates.push(Candidate { tier, ..*candidate });
        }
        let mut dice = self.dice(question);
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
}

impl Round {
    /// Whether neither this validator nor its owner is seated yet.
    fn has_seat_for(&self, actor: &Actor) -> bool {
        self.seats.iter().all(|seat| seat.owner != actor.owner && seat.validator != actor.name)
    }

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
