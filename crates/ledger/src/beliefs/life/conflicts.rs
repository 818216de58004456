//! Beliefs that cannot both hold. A conflict deletes nothing: it reopens the older belief, which is superseded only
//! once validators no longer confirm it. Where they never could, succession decides.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use credence_protocol::{Digest, EventKind, Hasher, Name, Policy, Statement, Status, Trigger, Verdict, api, limits};
use credence_store::{self as kv, StoreError, View};

use crate::beliefs::belief::Belief;
use crate::beliefs::cache::BeliefCache;
use crate::beliefs::{Table, Writer, catalogue};
use crate::tables::{Key, Keys};

/// For one subject and predicate. It bounds the work that a claim causes.
const CLAIMS_COMPARED: usize = 128;
/// How many rivals that are superseded already a belief may still succeed, so that a few in a row can be retracted.
const SUPERSEDED_RIVALS: usize = 4;

/// The claims that give `statement`'s subject another value, where it can have only one.
pub(in crate::beliefs) fn rival_claims(
    view: &dyn View,
    cache: &BeliefCache,
    policy: &Policy,
    statement: &Statement,
) -> Result<Vec<Arc<Belief>>, StoreError> {
    let Some((key, claim)) = slot(policy, statement).zip(statement.claim.as_ref()) else { return Ok(Vec::new()) };
    let differs =
        |other: &Statement| other.claim.as_ref().is_some_and(|it| !it.value.eq_ignore_ascii_case(&claim.value));
    let mut rivals = Vec::new();
    for number in kv::load::<Vec<u64>>(view, &key)?.unwrap_or_default() {
        if catalogue::statement(view, number)?.is_some_and(|other| differs(&other) && other.overlaps(statement)) {
            rivals.push(cache.nth(view, number)?);
        }
    }
    Ok(rivals)
}

pub(crate) fn standing_conflicts(view: &dyn View, belief: &Belief) -> Result<Vec<api::Conflict>, StoreError> {
    let mut rivals = Vec::new();
    for id in &belief.life.conflicts {
        rivals.extend(Belief::find(view, id)?.filter(Belief::stands));
    }
    rivals.sort_by_key(|rival| Reverse(rival.life.since));
    let newer = |rival: &Belief| match belief.life.confirmed_at.or(rival.life.confirmed_at) {
        Some(_) => belief.life.since.is_some() && rival.life.since > belief.life.since,
        None => belief.life.since.is_some() && rival.last_said() > belief.last_said(),
    };
    Ok(rivals.iter().map(|rival| api::Conflict { id: rival.id, status: rival.status, newer: newer(rival) }).collect())
}

fn slot(policy: &Policy, statement: &Statement) -> Option<Key<Table>> {
    let claim = statement.claim.as_ref()?;
    let predicate = Name::new(&claim.predicate).ok()?.lower_case();
    policy.single_valued.contains(&predicate).then(|| {
        let mut hasher = Hasher::new("credence slot v1");
        Table::Claims.at(hasher
            .bytes(&statement.scope)
            .bytes(claim.subject.to_ascii_lowercase())
            .bytes(&predicate)
            .finish())
    })
}

impl Belief {
    /// Whether it once stood, and its validators have since turned against it or can no longer confirm it.
    fn has_fallen(&self) -> bool {
        let is_contradicted = self.verdict.as_ref().is_some_and(|verdict| verdict.status == Status::Contradicted);
        self.life.since.is_some() && (is_contradicted || self.life.is_stale)
    }
}

impl Writer<'_> {
    /// The beliefs that more seats name than can lie, if they can conflict with this one at all.
    pub(crate) fn named_conflicts(&self, belief: &Belief, verdict: &Verdict) -> Result<Vec<Arc<Belief>>, StoreError> {
        let mut seats = BTreeMap::<_, BTreeSet<_>>::new();
        for ballot in verdict.first_ballots.iter().chain(&verdict.ballots) {
            for id in ballot.conflicts.iter().filter(|id| **id != belief.id) {
                seats.entry(id).or_default().insert(&ballot.validator);
            }
        }
        let mut named = Vec::new();
        for (id, _) in seats.into_iter().filter(|(_, seats)| seats.len() > verdict.f as usize) {
            let Some(rival) = self.belief(id)?.filter(|it| it.scope == belief.scope) else { continue };
            let statements = belief.statement(&self.store)?.zip(rival.statement(&self.store)?);
            named.extend(statements.is_some_and(|(ours, theirs)| ours.overlaps(&theirs)).then_some(rival));
        }
        Ok(named)
    }

    /// Follows the verdict just logged at `index`, while the belief still has its earlier status.
    pub(crate) fn settle_conflicts(
        &mut self,
        belief: &mut Belief,
        named: Vec<Arc<Belief>>,
        index: u64,
    ) -> Result<(), StoreError> {
        let has_begun = match belief.verdict.as_ref().map(|verdict| verdict.status) {
            Some(Status::Confirmed) => belief.status != Status::Confirmed,
            Some(Status::Inconclusive) => belief.life.since.is_none(),
            _ => false,
        };
        if has_begun {
            belief.life.since = Some(index);
        }
        self.confront(belief, named, has_begun)
    }

    /// Links a belief with `rivals` and with the claims that it conflicts with, and acts on each link. `has_begun`
    /// makes the links that it already has count as new.
    pub(super) fn confront(
        &mut self,
        belief: &mut Belief,
        mut rivals: Vec<Arc<Belief>>,
        has_begun: bool,
    ) -> Result<(), StoreError> {
        let may_have_slot = belief.is_claim && !self.registry.policy().single_valued.is_empty();
        if may_have_slot && let Some(statement) = belief.statement(&self.store)? {
            rivals.extend(rival_claims(&self.store, &self.state.cache, self.registry.policy(), &statement)?);
            self.file_claim(belief, &statement)?;
        }
        if belief.life.since.is_some() {
            let superseded = rivals.iter().rev().filter(|rival| rival.status == Status::Superseded);
            let current = rivals.iter().rev().filter(|rival| rival.status != Status::Superseded);
            for rival in current.take(limits::LIST_ITEMS).chain(superseded.take(SUPERSEDED_RIVALS)) {
                self.state.unsettled.pair(belief, rival);
            }
        }
        rivals.retain(|rival| !matches!(rival.status, Status::Superseded | Status::Retracted | Status::Rejected));
        // The strongest go last, so that a full list keeps them.
        rivals.sort_by_key(|rival| (rival.status == Status::Confirmed, rival.number));
        for rival in &rivals[rivals.len().saturating_sub(limits::LIST_ITEMS)..] {
            self.list_conflict(belief, rival.id);
        }
        // A belief that was contradicted from the first unsettles nobody.
        if belief.life.since.is_none() {
            return Ok(());
        }
        let is_confirmed = belief.verdict.as_ref().is_some_and(|verdict| verdict.status == Status::Confirmed);
        for id in belief.life.conflicts.clone() {
            self.change(&id, |this, rival| {
                let is_new = this.list_conflict(rival, belief.id) || has_begun;
                let is_older = rival.life.since < belief.life.since;
                if !is_older && belief.has_fallen() && rival.status == Status::Confirmed {
                    belief.life.superseded_by.get_or_insert(id);
                } else if is_older && rival.has_fallen() && is_confirmed && !belief.life.is_retracted {
                    rival.life.superseded_by.get_or_insert(belief.id);
                } else if is_older && is_new && rival.stands() && !belief.has_fallen() {
                    rival.want(Trigger::Conflict);
                }
                this.restate(rival)
            })?;
        }
        Ok(())
    }

    /// Like [`Self::restate`], for a belief that was superseded by `earlier`: its certificate names the successor too.
    pub(crate) fn restate_successor(&mut self, belief: &mut Belief, earlier: Option<Digest>) -> Result<(), StoreError> {
        if belief.status == Status::Superseded && belief.life.superseded_by != earlier {
            self.log_restatement(belief)?;
        }
        self.restate(belief)
    }

    /// Returns whether the conflict is new to the belief. A full list drops its oldest.
    pub(crate) fn list_conflict(&mut self, belief: &mut Belief, with: Digest) -> bool {
        let conflicts = &mut belief.life.conflicts;
        if conflicts.contains(&with) {
            return false;
        }
        conflicts.push(with);
        conflicts.drain(..conflicts.len().saturating_sub(limits::LIST_ITEMS));
        self.record_about(belief, EventKind::Conflict { with });
        true
    }

    /// Confirmed claims are the last to make way, so that a flood of unconfirmed ones cannot push them out.
    fn file_claim(&mut self, belief: &Belief, statement: &Statement) -> Result<(), StoreError> {
        let (Some(key), Some(_)) = (slot(self.registry.policy(), statement), belief.life.since) else {
            return Ok(());
        };
        let mut numbers: Vec<u64> = kv::load(&self.store, &key)?.unwrap_or_default();
        if numbers.contains(&belief.number) {
            return Ok(());
        }
        if numbers.len() >= CLAIMS_COMPARED {
            let mut weakest = None;
            for (position, &number) in numbers.iter().enumerate() {
                if self.mark_of(number)?.status != Status::Confirmed {
                    weakest = Some(position);
                    break;
                }
            }
            let is_confirmed = belief.verdict.as_ref().is_some_and(|verdict| verdict.status == Status::Confirmed);
            let Some(position) = weakest.or(is_confirmed.then_some(0)) else { return Ok(()) };
            numbers.remove(position);
        }
        numbers.push(belief.number);
        self.store.put(key, &numbers);
        Ok(())
    }
}
