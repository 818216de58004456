//! Gathers what the poisoning screen needs to know, and acts on a conflict that only ballots could reveal.

use std::sync::Arc;

use credence_protocol::{
    Actor, EventKind, Factor, Fraction, Mode, Name, Policy, Recommendation, Screening, Stakes, Status, Submission,
    Timestamp,
};
use credence_screen::{Spread, Subject, TRUSTED_REPUTATION};
use credence_store::{StoreError, View};

use super::belief::Belief;
use super::cache::BeliefCache;
use super::sponsorship::Request;
use super::{Beliefs, Lookup, Table, Writer, life};
use crate::registry;
use crate::rounds::Terms;
use crate::standing::Standings;
use crate::tables::{Cache, Key, Keys};

/// A belief is trusted for the sake of one of its first sponsors. It bounds the work of a screening.
const SPONSORS_WEIGHED: usize = 16;

pub(crate) enum Rescreened {
    /// The round starts again on these terms.
    Quarantined(Terms),
    Rejected,
}

/// The same for the ledger and for a reader, so that `credence screen` shows what a submission would get.
struct Screener<'a> {
    view: &'a dyn View,
    policy: &'a Policy,
    now: Timestamp,
    cache: &'a BeliefCache,
    spreads: &'a Cache<Table, Spread>,
    /// A reader has none in memory.
    standings: Option<&'a Standings>,
}

impl Screener<'_> {
    fn screen(&self, belief: &Belief, request: &Request, sponsor: &Name) -> Result<Screening, StoreError> {
        let Request { statement, submission, holds_orders, .. } = request;
        let mut rivals = life::rival_claims(self.view, self.cache, self.policy, statement)?;
        for id in &belief.life.conflicts {
            rivals.extend(self.cache.get(self.view, id)?);
        }
        let subject = Subject {
            statement,
            evidence: &submission.evidence,
            claimed: submission.claimed(),
            reputation: self.reputation(sponsor)?,
            validated: belief.life.confirmed_at.is_some(),
            conflicts_with_trusted: self.trusts_any(&rivals)?,
            spread: &self.spreads.get(self.view, &spread_key(belief))?.unwrap_or_default(),
            lowest_lately: belief.sponsor(sponsor).and_then(|it| it.trajectory.lowest_lately(self.now)),
            known_context_keys: &self.policy.context_keys,
        };
        Ok(credence_screen::screen_scanned(&subject, *holds_orders))
    }

    fn trusts_any(&self, beliefs: &[Arc<Belief>]) -> Result<bool, StoreError> {
        let confirmed = beliefs.iter().filter(|belief| belief.status == Status::Confirmed && !belief.forgotten);
        for sponsor in confirmed.flat_map(|belief| belief.backers().take(SPONSORS_WEIGHED)) {
            if self.reputation(&sponsor.agent)? > TRUSTED_REPUTATION {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reputation(&self, actor: &Name) -> Result<Fraction, StoreError> {
        self.standings.map_or_else(|| Standings::stored_reputation(self.view, actor), |it| Ok(it.reputation(actor)))
    }
}

/// How a request by `agent` would be screened at `now`, from the store alone.
pub(crate) fn screen_for_reader(
    view: &dyn View,
    request: &Request,
    agent: &Actor,
    now: Timestamp,
) -> Result<Screening, StoreError> {
    let known = Belief::find(view, &request.id)?.filter(|belief| agent.scopes.covers(&belief.scope));
    let belief = known.unwrap_or_else(|| Belief::new(request.id, 0, &request.statement));
    let (policy, cache, spreads) = (&registry::stored_policy(view)?, &BeliefCache::default(), &Cache::default());
    Screener { view, policy, now, cache, spreads, standings: None }.screen(&belief, request, &agent.name)
}

impl<'a> Lookup<'a> {
    pub(super) fn screen(&self, belief: &Belief, request: &Request, sponsor: &Name) -> Result<Screening, StoreError> {
        self.screener().screen(belief, request, sponsor)
    }

    fn screener(&self) -> Screener<'a> {
        let Self { view, now, beliefs: Beliefs { cache, spreads, .. }, .. } = *self;
        Screener { view, policy: self.registry.policy(), now, cache, spreads, standings: Some(self.standing) }
    }
}

impl Writer<'_> {
    /// Adds a belief's first claim to those of its domain.
    pub(super) fn count_claim(&mut self, belief: &Belief, claimed: Fraction) -> Result<(), StoreError> {
        self.state.spreads.change(&self.store, spread_key(belief))?.get_or_insert_default().add(claimed);
        Ok(())
    }

    /// Screens the submission behind a round again, now that its ballots have named `rivals`. `None` lets the round's
    /// verdict stand.
    pub(crate) fn screen_again(
        &mut self,
        belief: &mut Belief,
        rivals: &[Arc<Belief>],
        terms: &Terms,
        sponsor: &Name,
    ) -> Result<Option<Rescreened>, StoreError> {
        let factor = Factor::ConflictsWithTrustedKnowledge;
        if terms.trigger.is_some()
            || belief.screening.factors.contains(&factor)
            || !self.lookup().screener().trusts_any(rivals)?
        {
            return Ok(None);
        }
        let screening = credence_screen::weigh(belief.screening.factors.iter().copied().chain([factor]));
        belief.screening = screening.clone();
        let recommendation = screening.recommendation;
        if recommendation < Recommendation::Quarantine {
            return Ok(None);
        }
        self.record_about(belief, EventKind::Screened { sponsor: sponsor.clone(), screening });
        // A rejection binds one submission, so it cannot end a round that another sponsor waits for.
        let is_alone = belief.verdict.is_none() && belief.backers().all(|backer| backer.agent == *sponsor);
        if recommendation == Recommendation::Reject && is_alone {
            belief.sponsors.iter_mut().filter(|it| !it.rejected).for_each(|it| it.reject());
            for rival in rivals {
                self.list_conflict(belief, rival.id);
            }
            belief.life.is_rejected = true;
            self.restate(belief)?;
            return Ok(Some(Rescreened::Rejected));
        }
        if terms.is_sealed() {
            return Ok(None);
        }
        let mode = Some(terms.mode).filter(|mode| *mode != Mode::Majority);
        let request = Submission { mode, deadline: Some(terms.deadline), ..Submission::default() };
        Ok(self.lookup().terms(&request, Stakes::High, terms.claimed).ok().map(Rescreened::Quarantined))
    }
}

/// Each scope has its own, so that a score tells nothing of another. No name holds a zero byte.
fn spread_key(belief: &Belief) -> Key<Table> {
    Table::Spreads.join(&[belief.scope.as_ref(), &[0], belief.domain.as_ref()])
}
