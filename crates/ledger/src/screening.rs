//! Gathers what the poisoning screen needs to know, and acts on a conflict that only ballots could reveal.

use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{
    Actor, EventKind, Factor, Fraction, Mode, Name, Policy, Recommendation, Screening, Stakes, Statement, Status,
    Submission, Timestamp,
};
use credence_screen::{Spread, Subject, TRUSTED_REPUTATION};

use crate::belief::Belief;
use crate::execution::Execution;
use crate::keys::{self, Table};
use crate::rounds::Terms;
use crate::standing::Standings;
use crate::{Reader, life};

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
    /// A reader has none in memory.
    standings: Option<&'a Standings>,
}

impl Screener<'_> {
    fn screen(
        &self,
        belief: &Belief,
        statement: &Statement,
        submission: &Submission,
        sponsor: &Name,
    ) -> Result<Screening, StoreError> {
        let mut rivals = life::rival_claims(self.view, self.policy, statement)?;
        for id in &belief.life.conflicts {
            rivals.extend(Belief::find(self.view, id)?.map(|(rival, _)| rival));
        }
        Ok(credence_screen::screen(&Subject {
            statement,
            evidence: &submission.evidence,
            claimed: submission.claimed(),
            reputation: self.reputation(sponsor)?,
            validated: belief.life.confirmed_at.is_some(),
            conflicts_with_trusted: self.trusts_any(&rivals)?,
            spread: &kv::load(self.view, &spread_key(belief))?.unwrap_or_default(),
            lowest_lately: belief.sponsor(sponsor).and_then(|it| it.trajectory.lowest_lately(self.now)),
            known_context_keys: &self.policy.context_keys,
        }))
    }

    fn trusts_any(&self, beliefs: &[Belief]) -> Result<bool, StoreError> {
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

impl Reader<'_> {
    /// How a submission of `statement` by `agent` would be screened at `now`. The caller has checked its scope.
    pub fn screen(
        &self,
        statement: &Statement,
        submission: &Submission,
        agent: &Actor,
        now: Timestamp,
    ) -> Result<Screening, StoreError> {
        let (view, id) = (self.view(), statement.id());
        let belief = self.row(&id, agent)?.map_or_else(|| Belief::new(id, 0, statement), |(belief, _)| belief);
        let policy = &keys::required(view, &Table::Policy.key())?;
        Screener { view, policy, now, standings: None }.screen(&belief, statement, submission, &agent.name)
    }
}

impl Execution<'_> {
    pub(crate) fn screen(
        &self,
        belief: &Belief,
        statement: &Statement,
        submission: &Submission,
        sponsor: &Name,
    ) -> Result<Screening, StoreError> {
        self.screener().screen(belief, statement, submission, sponsor)
    }

    /// Adds a belief's first claim to those of its domain.
    pub(crate) fn count_claim(&mut self, belief: &Belief, claimed: Fraction) -> Result<(), StoreError> {
        let key = spread_key(belief);
        let mut spread: Spread = kv::load(&self.store, &key)?.unwrap_or_default();
        spread.add(claimed);
        self.store.writes.store(key, &spread);
        Ok(())
    }

    /// Screens the submission behind a round again, now that its ballots have named `rivals`. `None` lets the round's
    /// verdict stand.
    pub(crate) fn screen_again(
        &mut self,
        belief: &mut Belief,
        rivals: &[Belief],
        terms: &Terms,
        sponsor: &Name,
    ) -> Result<Option<Rescreened>, StoreError> {
        let factor = Factor::ConflictsWithTrustedKnowledge;
        if terms.trigger.is_some()
            || belief.screening.factors.contains(&factor)
            || !self.screener().trusts_any(rivals)?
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
        let mode = Some(terms.mode).filter(|mode| *mode != Mode::Majority);
        let request = Submission { mode, deadline: Some(terms.deadline), ..Submission::default() };
        let sealed = self.terms(&request, Stakes::High, terms.claimed).ok();
        Ok(sealed.filter(|_| !terms.is_sealed()).map(Rescreened::Quarantined))
    }

    fn screener(&self) -> Screener<'_> {
        let ledger = &*self.ledger;
        Screener { view: &self.store, policy: &ledger.policy, now: self.now(), standings: Some(&ledger.standing) }
    }
}

/// Each scope has its own, so that a score tells nothing of another. No name holds a zero byte.
fn spread_key(belief: &Belief) -> kv::Key {
    kv::key(&[&Table::Spreads.key(), belief.scope.as_ref(), &[0], belief.domain.as_ref()])
}
