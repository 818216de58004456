//! Beliefs: who sponsors each, what its rounds found, what proved true of it, and when it is judged again.
//!
//! A belief is changed only inside [`Writer::change`], which has it saved when the block ends.

mod attempts;
mod belief;
mod cache;
pub mod catalogue;
mod disputes;
mod earlier_rounds;
mod forgetting;
mod from_peers;
mod late_ballots;
mod life;
mod outcomes;
mod reality;
pub mod review;
mod screening;
mod sponsorship;
mod succession;
mod upgrade;
mod verdicts;

use std::sync::Arc;

use credence_protocol::{
    Actor, Digest, EventKind, Fraction, IdPrefix, Invalid, Name, Refusal, RefusalCode, Stakes, Submission, Timestamp,
    Trigger,
};
use credence_screen::Spread;
use credence_store::{StoreError, View};

pub(crate) use self::belief::Belief;
use self::cache::BeliefCache;
use self::catalogue::{Backed, Marks};
use self::disputes::DisputedTexts;
pub(crate) use self::disputes::disputed_by;
pub(crate) use self::earlier_rounds::earlier_rounds;
use self::life::Schedule;
pub(crate) use self::life::{LOOKS_A_BLOCK, overdue_checks, standing_conflicts};
pub(crate) use self::screening::screen_for_reader;
pub(crate) use self::sponsorship::{Decision, Request};
use self::succession::Unsettled;
pub(crate) use self::succession::superseded_by;
pub(crate) use self::upgrade::{layouts, old_round};
use crate::fault::Fault;
use crate::head::Head;
use crate::log::Log;
use crate::registry::{RateUse, Registry};
use crate::rounds;
use crate::rounds::{OpenRound, Round, Rounds, Terms};
use crate::standing::{Inquiry, Proof, Standings};
use crate::subject::{Block, Events};
use crate::tables::{self, Cache, Store, tables};

tables! {
    /// From a belief's id to its number. The large tables are keyed by number, so that their writes are sequential.
    Numbers = 12,
    /// By belief number.
    Beliefs = 13,
    Statements = 14,
    /// By belief number and sponsor: tags and evidence.
    Attachments = 15,
    /// By text id: the beliefs with that text that stand contradicted.
    Disputes = 16,
    /// By scope and domain: the confidences claimed there.
    Spreads = 17,
    /// By the hash of a scope, subject and single-valued predicate: the claims that may hold it.
    Claims = 18,
    /// By priority, time and belief number / 64: a bit for each belief that is due a round then.
    Due = 19,
    Surveys = 20,
    /// By page of belief numbers: each one's status and confidence.
    Marks = 21,
    /// By belief number: whether its text is gone. And how often that has changed.
    Forgotten = 22,
    Erasures = 23,
    /// By belief number and round: results that a later one has replaced.
    EarlierRounds = 26,
    /// By page of belief numbers and agent: a bit for each belief that it backs.
    Backed = 30,
    /// By belief number: when an unchecked belief was the current one.
    Tenures = 31,
}

pub(crate) struct Beliefs {
    /// How many beliefs there are, and how many verdicts there have been.
    count: u64,
    verdicts: u64,
    cache: BeliefCache,
    marks: Cache<Table, Marks>,
    backed: Cache<Table, Backed>,
    spreads: Cache<Table, Spread>,
    disputed: DisputedTexts,
    schedule: Schedule,
    unsettled: Unsettled,
    pub events: Events<BeliefEvent>,
}

pub(crate) enum BeliefEvent {
    /// It replaces any round that the belief has open.
    RoundOpened(Box<OpenRound>),
    /// An agent has joined a belief whose round is open.
    SponsorJoined {
        belief: Digest,
        sponsor: Name,
    },
    /// An outcome has made the belief's open round needless.
    RoundCancelled(Digest),
    /// The belief's round is over, and no other has taken its place.
    Decided(Digest),
    /// A verdict has replaced the belief's last.
    VerdictGiven(Digest),
    /// A round had independent ballots on both sides: each validator, and whether it confirmed.
    Contested(Vec<(Name, bool)>),
    /// A validator has answered a round that ended without it.
    HeardLate(Name),
    /// The belief's status, confidence or reliance has been set.
    Shown {
        belief: Digest,
        needs_a_person: bool,
    },
    /// Something has happened to a belief that peers may know, or may be told of.
    ConcernsPeers(Digest),
    Proved(Proof),
    /// These name a belief by its number.
    OutcomeCorrected {
        belief: u64,
        domain: Name,
        truth: bool,
    },
    InquiryChanged {
        belief: u64,
        inquiry: Box<Inquiry>,
    },
    InquiryDropped(u64),
    Forgotten {
        belief: Digest,
        rounds: u32,
    },
    /// Text has been deleted that blocks still hold.
    TextErased,
    RateUsed(RateUse),
}

/// The beliefs, and the subjects before them, for a later subject to read.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub registry: &'a Registry,
    pub standing: &'a Standings,
    pub rounds: &'a Rounds,
    pub beliefs: &'a Beliefs,
}

impl<'a> Sources<'a> {
    pub fn lookup(self, view: &'a dyn View, now: Timestamp, log_size: u64) -> Lookup<'a> {
        let Self { registry, standing, rounds, beliefs } = self;
        Lookup { beliefs, view, now, log_size, registry, standing, rounds }
    }
}

/// What it takes to decide about a belief, and nothing with which to change one.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    beliefs: &'a Beliefs,
    view: &'a dyn View,
    now: Timestamp,
    log_size: u64,
    registry: &'a Registry,
    standing: &'a Standings,
    rounds: &'a Rounds,
}

pub(crate) struct Writer<'a> {
    state: &'a mut Beliefs,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
    registry: &'a Registry,
    standing: &'a Standings,
    rounds: &'a Rounds,
}

impl Beliefs {
    pub fn load(view: &dyn View, head: &Head) -> Result<Self, StoreError> {
        Ok(Self {
            count: head.beliefs,
            verdicts: head.verdicts,
            cache: BeliefCache::default(),
            marks: Cache::default(),
            backed: Cache::default(),
            spreads: Cache::default(),
            disputed: DisputedTexts::load(view)?,
            schedule: Schedule::load(view)?,
            unsettled: Unsettled::default(),
            events: Events::default(),
        })
    }

    pub fn writer<'a>(
        &'a mut self,
        Block { rows, log, head }: Block<'a>,
        registry: &'a Registry,
        standing: &'a Standings,
        rounds: &'a Rounds,
    ) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head, registry, standing, rounds }
    }

    /// A belief as it stands now.
    pub fn get(&self, view: &dyn View, id: &Digest) -> Result<Option<Arc<Belief>>, StoreError> {
        self.cache.get(view, id)
    }

    /// Notes that no belief has this id yet, as [`Self::get`] has just found.
    pub fn note_absent(&mut self, id: Digest) {
        self.cache.note_absent(id);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn verdicts(&self) -> u64 {
        self.verdicts
    }
}

impl Lookup<'_> {
    pub fn belief(&self, id: &Digest) -> Result<Option<Arc<Belief>>, StoreError> {
        self.beliefs.get(self.view, id)
    }

    /// A belief in one of the actor's scopes.
    fn belief_for(&self, actor: &Actor, id: &Digest) -> Result<Arc<Belief>, Fault> {
        let belief = self.belief(id)?.filter(|belief| actor.scopes.covers(&belief.scope));
        Ok(belief
            .ok_or_else(|| Refusal::new(RefusalCode::NotFound, format!("no belief in your scopes has the id {id}")))?)
    }

    /// The terms of a round that opens now.
    fn terms(&self, submission: &Submission, stakes: Stakes, claimed: Fraction) -> Result<Terms, Invalid> {
        let policy = self.registry.policy();
        Terms::new(submission, stakes, claimed, policy.faults, policy)
    }

    /// Checks that a round on these terms could be held and seated.
    fn check_room(&self, belief: &Belief, sponsor: &Name, terms: &Terms) -> Result<(), Refusal> {
        self.rounds.check_room(self.registry, self.standing, &belief.question(sponsor, None), sponsor, terms)
    }

    /// How many of the validators that may sit on a belief are `wanted`.
    fn count_eligible(&self, belief: &Belief, sponsor: &Name, wanted: impl Fn(&Name) -> bool) -> usize {
        let question = belief.question(sponsor, None);
        rounds::eligible(self.registry, self.standing, &question, sponsor).filter(|actor| wanted(&actor.name)).count()
    }
}

impl Writer<'_> {
    /// Ends a block. Returns each belief that it changed, with its record unless it has a round open.
    pub fn save(&mut self) -> Vec<(Digest, Option<Arc<Belief>>)> {
        let Beliefs { cache, marks, backed, spreads, schedule, unsettled, .. } = &mut *self.state;
        // Peers can change a belief after successions are settled. That is not stored, so it must not reach the next block.
        *unsettled = Unsettled::default();
        marks.save(&mut self.store);
        backed.save(&mut self.store);
        spreads.save(&mut self.store);
        schedule.save(&mut self.store);
        cache.save(&mut self.store)
    }

    /// Runs `change` on a belief that exists. Nothing else can see that belief meanwhile, so `change` must not look it up.
    fn change<T>(
        &mut self,
        id: &Digest,
        change: impl FnOnce(&mut Self, &mut Belief) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let shared = self.state.cache.take(&self.store, id)?;
        self.change_taken(shared, change)
    }

    /// The same for a belief that is out of the cache, or was never in it.
    fn change_taken<T>(
        &mut self,
        mut shared: Arc<Belief>,
        change: impl FnOnce(&mut Self, &mut Belief) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let belief = Arc::make_mut(&mut shared);
        let before = belief.attention();
        let result = change(self, belief)?;
        if belief.attention() != before {
            self.mark_attention(belief)?;
        }
        self.state.cache.put(shared);
        Ok(result)
    }

    /// Logs an event in a belief's history, and returns its index.
    fn record_about(&mut self, belief: &mut Belief, what: EventKind) -> u64 {
        if belief.federated || belief.backers().any(|sponsor| sponsor.shareable) {
            self.tell(BeliefEvent::ConcernsPeers(belief.id));
        }
        *belief.last_event.insert(self.log.record_about(belief.id, belief.scope.clone(), belief.last_event, what))
    }

    /// Starts the belief's next round, and returns its number.
    fn open_round(&mut self, belief: &mut Belief, terms: Terms, sponsor: Name, seats_everyone: bool) -> u32 {
        (belief.rounds, belief.stakes, belief.is_open) = (belief.rounds + 1, terms.stakes, true);
        if terms.trigger != Some(Trigger::Variation) {
            belief.begin_check();
        }
        let question = belief.question(&sponsor, terms.trigger);
        let mut round = Round::new(belief.rounds, terms, sponsor);
        if seats_everyone {
            round.seat_everyone();
        }
        self.tell(BeliefEvent::RoundOpened(OpenRound::new(question, round)));
        belief.rounds
    }

    fn count_against_rate(&mut self, actor: &Actor) -> Result<(), Fault> {
        if let Some(used) = self.registry.check_rate(&self.store, actor, self.now())? {
            self.tell(BeliefEvent::RateUsed(used));
        }
        Ok(())
    }

    fn lookup(&self) -> Lookup<'_> {
        let Self { registry, standing, rounds, .. } = *self;
        Lookup {
            beliefs: self.state,
            view: &self.store,
            now: self.now(),
            log_size: self.log.size(),
            registry,
            standing,
            rounds,
        }
    }

    fn belief(&self, id: &Digest) -> Result<Option<Arc<Belief>>, StoreError> {
        self.state.get(&self.store, id)
    }

    fn tell(&mut self, event: BeliefEvent) {
        self.state.events.tell(event);
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }
}

pub(crate) fn ids_starting(view: &dyn View, prefix: &IdPrefix) -> Result<Vec<Digest>, StoreError> {
    tables::ids_starting(Table::Numbers, view, prefix)
}
