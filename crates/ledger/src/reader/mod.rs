//! Answers to readers, from one consistent view of certified state. Nothing here crosses a reader's scopes.
//!
//! The later subjects add their own reads to [`Reader`].

mod round_times;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use credence_protocol::api::{Entry, History, Hive};
use credence_protocol::standing::{ActorList, ActorReport, Gate};
use credence_protocol::{
    Actor, Certificate, Certified, Digest, Event, FORMAT, Name, Screening, Statement, Submission, Timestamp, Verdict,
};
use credence_store::{StoreError, View};

use crate::beliefs::{Belief, Request};
use crate::head::Head;
use crate::log::{NewLeaves, Prover};
use crate::{beliefs, certified, log, registry, rounds, standing};

/// Each event is a read of its own, so this bounds the work of one request.
const HISTORY_PAGE: usize = 256;

pub struct Reader<'a> {
    view: &'a dyn View,
    prover: Prover,
    anchor: Option<(Certified, Vec<Certified>)>,
    /// Beliefs that need no decoding.
    known: BTreeMap<Digest, Arc<Belief>>,
    /// False only if no text stands contradicted.
    may_have_disputes: bool,
}

/// What a block wrote, as the ledger held it. See [`Reader::after`].
#[derive(Debug)]
pub(crate) struct Written {
    /// Each belief that it changed, with its record unless that is still in use.
    pub beliefs: Vec<(Digest, Option<Arc<Belief>>)>,
    pub leaves: Arc<NewLeaves>,
    pub may_have_disputes: bool,
}

impl<'a> Reader<'a> {
    pub fn new(view: &'a dyn View) -> Self {
        Self { view, prover: Prover::default(), anchor: None, known: BTreeMap::new(), may_have_disputes: true }
    }

    /// Takes what a block wrote, or with `None` hears of a block that cannot say. Every later block in the view must follow.
    pub(crate) fn learn(&mut self, written: Option<&Written>) {
        let Some(Written { beliefs, leaves, may_have_disputes }) = written else { return *self = Self::new(self.view) };
        for (id, belief) in beliefs {
            match belief {
                Some(belief) => self.known.insert(*id, belief.clone()),
                None => self.known.remove(id),
            };
        }
        self.prover.learn(leaves.clone());
        self.may_have_disputes = *may_have_disputes;
    }

    /// For what other modules store.
    pub fn view(&self) -> &'a dyn View {
        self.view
    }

    pub fn head(&self) -> Result<Head, StoreError> {
        Head::load(self.view)
    }

    /// A page of a belief's events: the latest, or those before its event at `before`.
    pub fn history(&self, id: &Digest, reader: &Actor, before: Option<u64>) -> Result<Option<History>, StoreError> {
        let Some(belief) = self.visible_belief(id, reader)? else { return Ok(None) };
        let mut next = match before.filter(|index| Some(*index) <= belief.last_event) {
            Some(index) => {
                Some(self.event(index)?).filter(|event| event.belief == Some(*id)).and_then(|it| it.previous)
            }
            None => belief.last_event,
        };
        let mut events = Vec::new();
        while let Some(index) = next
            && events.len() < HISTORY_PAGE
        {
            let event = self.event(index)?;
            next = event.previous;
            events.push(Entry { index, event });
        }
        events.reverse();
        Ok(Some(History { events }))
    }

    /// The events in `range` that the reader may see.
    pub fn entries(&self, range: std::ops::Range<u64>, reader: &Actor) -> Result<Vec<Entry>, StoreError> {
        let mut entries = Vec::new();
        for (index, leaf) in range.clone().zip(log::leaves(self.view, range)?) {
            entries
                .extend(Some(Entry { index, event: log::parse(&leaf)? }).filter(|it| it.event.is_visible_to(reader)));
        }
        Ok(entries)
    }

    pub fn hive(&self) -> Result<Hive, StoreError> {
        Ok(Hive {
            membership: registry::stored_membership(self.view)?,
            policy: registry::stored_policy(self.view)?,
            equivocations: registry::equivocations(self.view)?,
        })
    }

    pub fn is_forgotten(&self, id: &Digest) -> Result<bool, StoreError> {
        Ok(Belief::find(self.view, id)?.is_some_and(|belief| belief.forgotten))
    }

    /// The results of a belief's latest rounds that it no longer shows, oldest first.
    pub fn earlier_rounds(&self, id: &Digest, reader: &Actor) -> Result<Vec<Verdict>, StoreError> {
        self.visible_belief(id, reader)?
            .map_or(Ok(Vec::new()), |belief| beliefs::earlier_rounds(self.view, belief.number))
    }

    /// How many beliefs were due a round `before` this time, and have not had it.
    pub fn overdue_checks(&self, before: Timestamp) -> Result<u64, StoreError> {
        beliefs::overdue_checks(self.view, before)
    }

    /// How a submission of `statement` by `agent` would be screened at `now`. The caller has checked its scope.
    pub fn screen(
        &self,
        statement: &Statement,
        submission: &Submission,
        agent: &Actor,
        now: Timestamp,
    ) -> Result<Screening, StoreError> {
        beliefs::screen_for_reader(self.view, &Request::of(statement.clone(), submission.clone()), agent, now)
    }

    /// The validators that have let a whole deadline pass, with the time since which each has owed a ballot.
    pub fn silent_validators(&self, now: Timestamp) -> Result<BTreeMap<Name, Timestamp>, StoreError> {
        Ok(self.silent_spans(now)?.into_iter().map(|(name, span)| (name, *span.start())).collect())
    }

    /// The same, each until the last round that it missed.
    pub fn silent_spans(&self, now: Timestamp) -> Result<BTreeMap<Name, RangeInclusive<Timestamp>>, StoreError> {
        rounds::silent_validators(self.view, now)
    }

    /// The validators, and every other actor that `reader` may see in full. Weights are those in `domain`.
    pub fn actors(&self, reader: &Actor, domain: &Name, now: Timestamp) -> Result<ActorList, StoreError> {
        standing::read::actors(self.view, reader, domain, now)
    }

    /// An actor that `reader` may not see is `None`, like one that does not exist.
    pub fn actor(
        &self,
        name: &Name,
        reader: &Actor,
        domain: &Name,
        now: Timestamp,
    ) -> Result<Option<ActorReport>, StoreError> {
        standing::read::actor(self.view, name, reader, domain, now)
    }

    /// Whether an agent may act in a capacity and domain; `None` unless `reader` may see all of its standing.
    pub fn gate(
        &self,
        name: &Name,
        reader: &Actor,
        capacity_and_domain: (&Name, &Name),
        now: Timestamp,
    ) -> Result<Option<Gate>, StoreError> {
        standing::read::gate(self.view, name, reader, capacity_and_domain, now)
    }

    /// `None` outside the reader's scopes.
    pub(crate) fn visible_belief(&self, id: &Digest, reader: &Actor) -> Result<Option<Arc<Belief>>, StoreError> {
        let belief = match self.known.get(id) {
            Some(known) => Some(known.clone()),
            None => Belief::find(self.view, id)?.map(Arc::new),
        };
        Ok(belief.filter(|belief| reader.scopes.covers(&belief.scope)))
    }

    /// The contradicted beliefs that say the same as `statement`, where it also holds.
    pub(crate) fn disputed_by(&self, statement: &Statement) -> Result<Vec<Digest>, StoreError> {
        if self.may_have_disputes { beliefs::disputed_by(self.view, statement) } else { Ok(Vec::new()) }
    }

    pub(crate) fn certificate(&mut self, index: u64, belief: Option<Statement>) -> Result<Certificate, StoreError> {
        let (certified, changes) = match &self.anchor {
            Some(anchor) => anchor,
            None => {
                let latest = certified::required(self.view)?;
                if latest.signatures.is_empty() {
                    return Err(StoreError::Failed(
                        "the snapshot that this node installed has no certificate yet".into(),
                    ));
                }
                let mut changes = certified::epoch_ends(self.view)?;
                changes.retain(|end| end.checkpoint.epoch < latest.checkpoint.epoch);
                self.anchor.insert((latest, changes))
            }
        }
        .clone();
        let (leaf, proof) = self.prover.prove(self.view, index, certified.checkpoint.log_size)?;
        Ok(Certificate { format: FORMAT, belief, leaf, index, proof, certified, changes })
    }

    pub(crate) fn event(&self, index: u64) -> Result<Event, StoreError> {
        log::event(self.view, index)
    }
}
