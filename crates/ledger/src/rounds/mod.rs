//! Rounds: from drawing seats to a verdict.
//!
//! ```text
//!              ┌── more seats ──┐
//!              ▼                │
//!           Waiting ──▶ Casting ┴────────────────┬────────────────────▶ verdict
//!              └──────▶ Sealing ──▶ Opening ─────┴──▶ Reconsidering ──▶ verdict
//!                       (high and critical stakes)    (pbft mode)
//! ```
//!
//! A sealed round may draw again after sealing, and never once a ballot is open.
//!
//! Commands only note what seats said. Rounds move on once, at the end of the block, so the order of ballots within
//! a block changes nothing.
//!
//! A round knows of its belief only what its [`Question`] says, and ends with a [`RoundResult`].

mod attendance;
mod draw;
mod early;
mod phases;
mod register;
mod responses;
mod tally;
mod terms;
mod upgrade;
mod verdict;

use credence_protocol::standing::Violation;
use credence_protocol::{Ballot, Digest, Name, PhaseId, Task, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use self::attendance::silent_validators;
pub(crate) use self::draw::{SeatingProgress, eligible};
pub use self::early::EARLY_ROUND;
pub(crate) use self::register::{Rounds, stored_round};
pub(crate) use self::responses::{Response, not_seated};
pub(crate) use self::terms::{SEALED_FROM, Terms};
pub(crate) use self::upgrade::{beliefs_with_old_rounds, layouts};
pub(crate) use self::verdict::{Ending, RoundResult, could_decide, seats_on};
use crate::head::Head;
use crate::registry::Registry;
use crate::standing::Standings;
use crate::tables::{Store, tables};

tables! {
    /// By validator: since when it has not answered.
    Absences = 10,
    /// Only under version 1 of the rules. By belief number / 64: a bit for each belief whose row holds a round.
    OldOpen = 11,
    /// By validator: about when it last answered.
    Answered = 24,
    /// By page of belief numbers: the open rounds.
    Rounds = 25,
}

pub(crate) enum RoundEvent {
    /// A seat let a whole deadline pass.
    DeadlineMissed(Name, Violation),
    Ended(Box<RoundResult>),
}

pub(crate) struct Writer<'a> {
    state: &'a mut Rounds,
    store: Store<'a, Table>,
    head: &'a Head,
    registry: &'a Registry,
    standing: &'a Standings,
}

/// What a round needs to know of its belief.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Question {
    pub belief: Digest,
    /// The belief's.
    pub number: u64,
    pub scope: Name,
    pub domain: Name,
    /// Those who sponsor it or once did, besides the round's own sponsor. None of them may sit.
    pub parties: Vec<Name>,
    /// Whether its standing verdict had a winner.
    pub is_decided: bool,
    /// In a challenge, the validators that are not new to it. `None` if newcomers get no preference.
    pub seated_before: Option<Vec<Name>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct OpenRound {
    pub question: Question,
    pub round: Round,
    /// Ballots of this block that came before its draw.
    #[serde(skip)]
    early: Vec<Ballot>,
    /// It began a phase in this block.
    #[serde(skip)]
    is_called: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Round {
    /// Which of its belief's rounds, from 1.
    pub number: u32,
    pub terms: Terms,
    /// The agent whose request opened it.
    pub sponsor: Name,
    pub seats: Vec<Seat>,
    /// A validator without a share of the pool may answer too, so that it can earn one. It has no say.
    trial: Option<Box<Seat>>,
    phase: Phase,
    /// Counts the phases begun, so that a timeout names exactly one.
    step: u32,
    /// How many seats it is drawing towards, at the least.
    target: u32,
    #[serde(default)]
    seeking: Seeking,
    redrawn: bool,
    /// How often this phase's deadline has been put off for seats that were at work.
    #[serde(default)]
    extensions: u32,
    /// Set once the phase no longer needs the seats that still owe it something.
    grace_ends: Option<Timestamp>,
    /// The nodes that say that this phase has passed its deadline.
    timeouts: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    /// For validators to have room. No deadline runs.
    Waiting,
    Casting,
    Sealing,
    Opening,
    Reconsidering,
}

/// Whom a round's latest draw is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Seeking {
    /// As many as its target.
    #[default]
    Sample,
    /// Validators of kind `reality`, to check a sample that agreed.
    Checkers,
    Everyone,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub validator: Name,
    pub first: Option<Ballot>,
    owner: Name,
    seal: Option<Digest>,
    second: Option<Ballot>,
    /// It let a deadline pass, so nothing more is asked of it.
    lapsed: bool,
    /// Its seal came after sealing had closed without it.
    #[serde(default)]
    came_late: bool,
}

impl Writer<'_> {
    /// It replaces any round that its belief has open.
    pub fn open(&mut self, round: Box<OpenRound>) {
        self.cancel(&round.question.belief);
        self.state.add(round);
    }

    /// Drops a belief's open round, if it has one, without a result.
    pub fn cancel(&mut self, belief: &Digest) {
        if self.state.number_of(belief).and_then(|number| self.state.take(number)).is_some() {
            self.state.release(belief);
        }
    }

    /// A belief has a new sponsor, who may then not be drawn for it.
    pub fn exclude(&mut self, belief: &Digest, sponsor: Name) {
        if let Some(OpenRound { question, round, .. }) = self.state.touch(belief)
            && round.sponsor != sponsor
            && !question.parties.contains(&sponsor)
        {
            question.parties.push(sponsor);
        }
    }

    /// Ends a block. Returns the beliefs whose round began a phase in it, and is still open.
    pub fn save(&mut self) -> Vec<Digest> {
        self.state.save(&mut self.store)
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }
}

impl OpenRound {
    pub fn new(question: Question, round: Round) -> Box<Self> {
        Box::new(Self { question, round, early: Vec::new(), is_called: false })
    }

    fn begin(&mut self, phase: Phase) {
        self.round.begin(phase);
        self.is_called = true;
    }
}

impl Seat {
    /// In a round whose sealing has closed: whether that went on without waiting for it, and it is still unheard.
    fn is_passed_over(&self) -> bool {
        self.seal.is_none() && !self.lapsed && !self.came_late
    }
}

impl Round {
    /// `number` says which of its belief's rounds it is.
    pub fn new(number: u32, terms: Terms, sponsor: Name) -> Self {
        Self {
            number,
            target: terms.seats_wanted,
            // Whoever was seated after the ballots were opened could copy them.
            seeking: if terms.is_sealed() { Seeking::Everyone } else { Seeking::Sample },
            extensions: 0,
            terms,
            sponsor,
            seats: Vec::new(),
            trial: None,
            phase: Phase::Waiting,
            step: 0,
            redrawn: false,
            grace_ends: None,
            timeouts: Vec::new(),
        }
    }

    /// Has its next draw seat every validator that it can.
    pub fn seat_everyone(&mut self) {
        self.seeking = Seeking::Everyone;
    }

    pub fn seat(&self, validator: &Name) -> Option<&Seat> {
        self.all_seats().find(|seat| seat.validator == *validator)
    }

    fn seat_mut(&mut self, validator: &Name) -> Option<&mut Seat> {
        self.seats.iter_mut().chain(self.trial.as_deref_mut()).find(|seat| seat.validator == *validator)
    }

    pub fn all_seats(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().chain(self.trial.as_deref())
    }

    /// The trial seat, while the first vote waits for it. It is waited for only as long as a grace.
    fn owing_trial(&self) -> Option<&Seat> {
        self.trial.as_deref().filter(|seat| self.owed(seat).is_some())
    }

    /// What the current phase still wants from a seat.
    pub fn owed(&self, seat: &Seat) -> Option<Task> {
        let is_trial = || self.trial.as_ref().is_some_and(|trial| trial.validator == seat.validator);
        let task = match self.phase {
            Phase::Casting if seat.first.is_none() => Task::Cast,
            Phase::Sealing if seat.seal.is_none() => Task::Seal,
            Phase::Opening if seat.seal.is_some() && seat.first.is_none() => Task::Open,
            // Every seat is asked, or a liar could turn on a first ballot that a slow seat had missed.
            Phase::Reconsidering if seat.second.is_none() && !is_trial() => Task::Reconsider,
            _ => return None,
        };
        (!seat.lapsed).then_some(task)
    }

    pub fn phase_id(&self, belief: Digest) -> Option<PhaseId> {
        self.is_seated().then_some(PhaseId { belief, round: self.number, step: self.step })
    }

    fn is_seated(&self) -> bool {
        self.phase != Phase::Waiting
    }

    fn owing(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| self.owed(seat).is_some())
    }

    /// A seat's ballot in the vote now under way.
    fn ballot<'a>(&self, seat: &'a Seat) -> Option<&'a Ballot> {
        if self.phase == Phase::Reconsidering { seat.second.as_ref() } else { seat.first.as_ref() }
    }

    fn begin(&mut self, phase: Phase) {
        (self.phase, self.grace_ends, self.extensions) = (phase, None, 0);
        self.restart_deadline();
    }

    fn restart_deadline(&mut self) {
        self.step += 1;
        self.timeouts.clear();
    }
}
