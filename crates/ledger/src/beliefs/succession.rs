//! Where no validator can check, a sponsor's newer statement supersedes its own older one that it conflicts with.
//!
//! Hiding a true memory is worse than keeping a stale one, so every doubt leaves both standing. Nothing is deleted:
//! a belief's successor is worked out again from its rivals whenever one of them changes, so it comes back by itself.
//! That is done once in a block, after the commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use credence_protocol::{Digest, Doubt, Name, Statement, Status, Submission, Timestamp, limits};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::belief::Belief;
use super::catalogue::{Mark, Tenure};
use super::{Lookup, Table, Writer};
use crate::log;
use crate::tables::Keys;

/// What more agents than this hold is nobody's own memory. It also bounds the work of comparing two beliefs.
const MOST_BACKERS: usize = 16;

/// When one sponsor last said a belief.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Saying {
    at: Option<Timestamp>,
    /// The size of the log then, which orders the sayings of one moment.
    order: u64,
    /// It was imported with no date, so it was said at some time before `at`.
    is_undated: bool,
}

impl Saying {
    pub fn date(&self) -> Option<Timestamp> {
        if self.is_undated { None } else { self.at }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Succession {
    /// The beliefs that it may supersede, or that may supersede it. Each of them lists it too. They are kept apart
    /// from its conflicts, which version 1 of the rules recorded on weaker grounds.
    rivals: Vec<Digest>,
    successor: Option<Successor>,
}

/// The earlier comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Successor {
    begins: Timestamp,
    order: u64,
    id: Digest,
}

/// What a block has left to be worked out.
#[derive(Default)]
pub(crate) struct Unsettled {
    pairs: BTreeSet<(Digest, Digest)>,
    beliefs: BTreeSet<Digest>,
}

impl Unsettled {
    /// Something about `belief` has changed.
    pub fn notice(&mut self, belief: &Belief) {
        if !belief.life.succession.rivals.is_empty() {
            self.beliefs.insert(belief.id);
        }
    }

    /// The two conflict.
    pub fn pair(&mut self, belief: &Belief, rival: &Belief) {
        if belief.life.confirmed_at.is_none() || rival.life.confirmed_at.is_none() {
            self.pairs.insert((belief.id, rival.id));
        }
    }
}

impl Belief {
    pub(crate) fn last_said(&self) -> Option<Saying> {
        self.backers().map(|backer| backer.said).max()
    }

    fn is_succeeded_by(&self, id: &Digest) -> bool {
        self.life.succession.successor.is_some_and(|successor| successor.id == *id)
    }
}

/// The unchecked beliefs that `belief` has taken over from.
pub(crate) fn superseded_by(view: &dyn View, belief: &Belief) -> Result<Vec<Digest>, StoreError> {
    let mut superseded = Vec::new();
    for id in &belief.life.succession.rivals {
        if Belief::find(view, id)?.is_some_and(|rival| rival.life.superseded_by == Some(belief.id)) {
            superseded.push(*id);
        }
    }
    Ok(superseded)
}

/// All that decides between two beliefs.
struct Party {
    belief: Arc<Belief>,
    /// `None` once forgotten.
    statement: Option<Statement>,
    mark: Mark,
}

impl Party {
    /// Whether it rests on its sponsors' word alone.
    fn is_hearsay(&self) -> bool {
        let Self { belief, mark, .. } = self;
        let verdict = belief.verdict.as_ref();
        verdict.is_some_and(|it| it.status == Status::Inconclusive && it.reason != Some(Doubt::Split))
            && belief.life.confirmed_at.is_none()
            && belief.outcome.is_none()
            && !mark.was_contradicted
            && !belief.is_relied_on
    }

    /// One that is superseded itself still can: it did replace the older one, in its time.
    fn can_supersede(&self) -> bool {
        let has_held = self.belief.life.confirmed_at.is_some() && self.belief.status != Status::Contradicted;
        (self.is_hearsay() || has_held || self.belief.status == Status::Confirmed || self.belief.is_relied_on)
            && !self.belief.holds_orders()
    }

    /// When this one takes over from `older`, if it does.
    fn succeeds(&self, older: &Self) -> Option<Successor> {
        let (new, old) = self.statement.as_ref().zip(older.statement.as_ref())?;
        if !self.can_supersede() || !older.is_hearsay() || !covers(new, old) {
            return None;
        }
        if older.belief.backers().count() > MOST_BACKERS {
            return None;
        }
        // Every sponsor of the older must have moved on, and it holds until the last of them has.
        let mut latest = None;
        for backer in older.belief.backers() {
            let sponsor = self.belief.sponsor(&backer.agent).filter(|sponsor| !sponsor.rejected)?;
            let said = sponsor.said;
            let began = (new.valid_from.or(if said.is_undated { None } else { said.at })?, said.order);
            let old_began = (old.valid_from.or(backer.said.at)?, backer.said.order);
            // The order of a file's rows is not the order in which they were said.
            let is_later = if sponsor.imported { began.0 > old_began.0 } else { began > old_began };
            // "Since 2020", said today, may correct what was said yesterday, or may fill in the past.
            if !is_later || (new.valid_from.is_none() && said < backer.said) {
                return None;
            }
            latest = latest.max(Some(began));
        }
        latest.map(|(begins, order)| Successor { begins, order, id: self.belief.id })
    }
}

/// Whether `new` speaks of every place where `old` holds, and of all the time that is left to it.
///
/// A domain only names a subject, and a key with a dot is some tool's own label, so neither narrows a belief.
fn covers(new: &Statement, old: &Statement) -> bool {
    let is_circumstance = |key: &&Name| **key != Name::DOMAIN && !key.as_str().contains('.');
    new.context.keys().filter(is_circumstance).all(|key| old.context.contains_key(key))
        && new.valid_until.is_none_or(|end| old.valid_until.is_some_and(|old_end| old_end <= end))
}

impl Lookup<'_> {
    /// When `agent` will have said `belief`, once `submission` is taken.
    pub(crate) fn saying(&self, belief: &Belief, agent: &Name, submission: &Submission) -> Saying {
        let at = submission.said_at.unwrap_or(self.now).min(self.now);
        let is_undated = submission.imported && submission.said_at.is_none();
        let anew = Saying { at: Some(at), order: self.log_size, is_undated };
        let Some(earlier) = belief.sponsor(agent).map(|sponsor| sponsor.said) else { return anew };
        let is_said_again = match submission.said_at {
            Some(_) => anew.at > earlier.at || earlier.is_undated,
            // Neither passing it on, nor asking for a check, nor a retry while it is being judged says it again.
            None if submission.imported || submission.recheck || belief.verdict.is_none() => false,
            // Without a rival the time decides nothing, and a repeat stays free of any write.
            None => !belief.life.succession.rivals.is_empty(),
        };
        if is_said_again { anew } else { earlier }
    }
}

impl Writer<'_> {
    /// Version 1 of the rules kept no such times. The nearest that it has is that of the belief's first verdict.
    pub(super) fn date_old_sayings(&mut self, id: &Digest) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            let Some(order) = belief.life.since.or(belief.last_event) else { return Ok(()) };
            let at = Some(log::event(&this.store, order)?.time);
            for sponsor in &mut belief.sponsors {
                sponsor.said = Saying { at, order, is_undated: sponsor.imported };
            }
            Ok(())
        })
    }

    pub(crate) fn settle_successions(&mut self) -> Result<(), StoreError> {
        for (one, other) in std::mem::take(&mut self.state.unsettled.pairs) {
            self.link(one, other)?;
        }
        // It ends, since being superseded changes nothing of what a belief supersedes.
        while let Some(id) = self.state.unsettled.beliefs.pop_first() {
            self.settle_succession(id)?;
        }
        Ok(())
    }

    fn link(&mut self, one: Digest, other: Digest) -> Result<(), StoreError> {
        if self.rivals_of(&one)?.contains(&other) || !self.make_room(one)? || !self.make_room(other)? {
            return Ok(());
        }
        self.change_rivals(one, |rivals| rivals.push(other))?;
        self.change_rivals(other, |rivals| rivals.push(one))?;
        self.state.unsettled.beliefs.insert(one);
        Ok(())
    }

    /// A full list drops its oldest rival on which nothing rests. Returns whether it then has room.
    fn make_room(&mut self, id: Digest) -> Result<bool, StoreError> {
        let Some(belief) = self.belief(&id)? else { return Ok(false) };
        if belief.life.succession.rivals.len() < limits::LIST_ITEMS {
            return Ok(true);
        }
        for &rival in belief.life.succession.rivals.iter().filter(|rival| !belief.is_succeeded_by(rival)) {
            if self.belief(&rival)?.is_some_and(|rival| !rival.is_succeeded_by(&id)) {
                self.change_rivals(id, |rivals| rivals.retain(|listed| *listed != rival))?;
                self.change_rivals(rival, |rivals| rivals.retain(|listed| *listed != id))?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn rivals_of(&self, id: &Digest) -> Result<Vec<Digest>, StoreError> {
        Ok(self.belief(id)?.map(|belief| belief.life.succession.rivals.clone()).unwrap_or_default())
    }

    fn change_rivals(&mut self, id: Digest, change: impl FnOnce(&mut Vec<Digest>)) -> Result<(), StoreError> {
        self.change(&id, |_, belief| {
            change(&mut belief.life.succession.rivals);
            Ok(())
        })
    }

    /// Finds a belief's successor, and queues each rival whose own successor may change because of it.
    fn settle_succession(&mut self, id: Digest) -> Result<(), StoreError> {
        let Some(belief) = self.belief(&id)? else { return Ok(()) };
        let party = self.party(belief)?;
        let (mut successors, mut from) = (Vec::new(), None);
        for rival_id in &party.belief.life.succession.rivals {
            let Some(rival) = self.belief(rival_id)? else { continue };
            let rival = self.party(rival)?;
            successors.extend(rival.succeeds(&party));
            let (ours, theirs) = (party.succeeds(&rival), rival.belief.life.succession.successor);
            let is_sooner = ours.is_some() && (theirs.is_none() || ours < theirs);
            if is_sooner || (rival.belief.is_succeeded_by(&id) && ours != theirs) {
                self.state.unsettled.beliefs.insert(*rival_id);
            }
            from = from.max(ours.map(|ours| ours.begins));
        }
        let successor = successors.into_iter().min();
        let from = if party.is_hearsay() { from } else { None };
        let tenure = Tenure { from, until: successor.map(|it| it.begins) };
        self.set_tenure(party.belief.number, tenure)?;

        let life = &party.belief.life;
        let before = (life.succession.successor, life.superseded_by);
        let superseded_by = match successor {
            Some(successor) if successor.begins <= self.now() => Some(successor.id),
            // One that begins later leaves the status alone. Recall goes by the tenure.
            _ => life.superseded_by.filter(|by| !party.belief.is_succeeded_by(by)),
        };
        if before != (successor, superseded_by) {
            self.change(&id, |this, belief| {
                (belief.life.succession.successor, belief.life.superseded_by) = (successor, superseded_by);
                this.restate_successor(belief, before.1)
            })?;
        }
        // What its new successor took over from may be news to that one.
        if before.0 != successor {
            self.state.unsettled.beliefs.extend(successor.map(|it| it.id));
        }
        Ok(())
    }

    fn party(&self, belief: Arc<Belief>) -> Result<Party, StoreError> {
        let mark = self.mark_of(belief.number)?;
        Ok(Party { statement: belief.statement(&self.store)?, mark, belief })
    }

    fn set_tenure(&mut self, number: u64, tenure: Tenure) -> Result<(), StoreError> {
        let key = Table::Tenures.nth(number);
        if kv::load(&self.store, &key)?.unwrap_or(Tenure::default()) == tenure {
            return Ok(());
        }
        if tenure == Tenure::default() {
            self.store.delete(key);
        } else {
            self.store.put(key, &tenure);
        }
        Ok(())
    }
}
