//! What peers have to do with one belief, and what follows when it changes.

use std::collections::BTreeMap;

use credence_protocol::federation::{Disagreement, Dispatch, Enclosure, FederationEvent, Reference};
use credence_protocol::kv::{self, StoreError, View};
use credence_protocol::{Certificate, Digest, EventKind, Fraction, Refusal, RefusalCode, Stakes, Status};
use serde::{Deserialize, Serialize};

use super::reliance::Relied;
use crate::belief::{Belief, Row};
use crate::execution::Execution;
use crate::keys::Table;

/// Peers go by their number.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dossier {
    pub asked: Vec<Asked>,
    /// Peers' requests that wait for a round here.
    pub owed: Vec<(usize, Reference)>,
    /// The stakes of each of those peers' latest request.
    #[serde(default)]
    pub owed_stakes: BTreeMap<usize, Stakes>,
    pub imports: Vec<Import>,
    /// Whether the first of those is how this hive came to know it.
    pub is_foreign: bool,
    pub shared_with: Vec<usize>,
    /// Whether it is in the `Shareable` table.
    pub is_listed: bool,
    /// With a peer that this hive asked, which keeps the verdict here from counting.
    pub dispute: Option<Dispute>,
    /// With any other peer.
    #[serde(default)]
    pub dissent: Option<Disagreement>,
    /// The status that each peer was last told this hive gives it, and what those that were not asked have told.
    #[serde(default)]
    pub told: BTreeMap<usize, Status>,
    #[serde(default)]
    pub heard: BTreeMap<usize, Status>,
    #[serde(default)]
    pub relied: Option<Relied>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Asked {
    pub peer: usize,
    /// The latest request's number, until it is answered.
    pub awaited: Option<u64>,
    pub stakes: Stakes,
    pub answer: Option<Answer>,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Answer {
    pub status: Status,
    pub certificate: Certificate,
    /// The index of the `PeerJudged` event.
    pub witness: u64,
    /// How sure the peer was of its side. `None` if it took none, or answered after the outcome was known.
    pub sureness: Option<Fraction>,
    /// Whether an outcome found it right, and what that did to its reliability.
    pub graded: Option<(bool, i64)>,
    /// Whether the peer will say so when it changes its mind.
    #[serde(default)]
    pub is_kept_current: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Import {
    pub peer: usize,
    pub path: Vec<Digest>,
    pub status: Status,
    pub certificate: Certificate,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Dispute {
    pub disagreement: Disagreement,
    /// The event that gave the belief its status before. Peers are told that, so that no dissent travels on.
    pub own_event: Option<u64>,
}

impl Asked {
    /// Whether the peer may yet take a side of its own, or has. Sharing the belief would then tell it nothing.
    pub fn is_judging(&self) -> bool {
        self.awaited.is_some() || self.answer.as_ref().is_some_and(|answer| answer.status.side().is_some())
    }
}

impl Dossier {
    pub fn of(view: &dyn View, belief: &Belief) -> Result<Self, StoreError> {
        Ok(kv::load(view, &Table::Dossiers.nth(belief.number))?.unwrap_or_default())
    }
}

impl Execution<'_> {
    pub(super) fn dossier(&self, id: &Digest) -> Result<Option<(Row, Dossier)>, StoreError> {
        self.belief(id)?.map(|row| Dossier::of(&self.store, &row.0).map(|dossier| (row, dossier))).transpose()
    }

    /// Saves both, and has the belief looked at when the block ends.
    pub(super) fn file_dossier(&mut self, (mut belief, round): Row, dossier: &Dossier) {
        self.store.writes.store(Table::Dossiers.nth(belief.number), dossier);
        belief.federated = true;
        self.ledger.federation.notice(&mut belief);
        self.put_belief(belief, round);
    }

    /// Brings a belief and its peers up to date with each other.
    pub(super) fn reconcile(&mut self, id: &Digest) -> Result<(), StoreError> {
        let Some(((mut belief, round), before)) = self.dossier(id)? else { return Ok(()) };
        let mut dossier = before.clone();
        if belief.forgotten {
            self.erase_abroad(id, &mut dossier)?;
        }
        self.grade_peers(&belief, &mut dossier);
        let mut has_changed = self.weigh_opinions(&mut belief, &mut dossier)?;
        has_changed |= self.note_dissent(&mut belief, &mut dossier);
        has_changed |= self.review_reliance(&mut belief, &mut dossier)?;
        // A round that is open will bring the belief back here.
        if round.is_none() {
            self.answer_peers(&belief, &mut dossier);
        }
        self.offer_or_withdraw(&belief, &mut dossier);
        self.tell_stance(&belief, &mut dossier);
        if dossier != before {
            self.store.writes.store(Table::Dossiers.nth(belief.number), &dossier);
        }
        if has_changed {
            self.put_belief(belief, round);
        }
        Ok(())
    }

    fn erase_abroad(&mut self, id: &Digest, dossier: &mut Dossier) -> Result<(), StoreError> {
        // Every queue, since an offer may still wait in one though it has been withdrawn.
        for number in 0..self.ledger.federation.peers.len() {
            self.unqueue(number, id)?;
        }
        for asked in &mut dossier.asked {
            if asked.awaited.take().is_some() {
                self.peer_mut(asked.peer).awaited -= 1;
                self.effects.opinions = true;
            }
            asked.refusal = asked.answer.is_none().then(|| Refusal::new(RefusalCode::NotFound, "it was forgotten"));
        }
        Ok(())
    }

    fn answer_peers(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let asked_at = std::mem::take(&mut dossier.owed_stakes);
        let judged_at = belief.verdict.as_ref().filter(|_| belief.outcome.is_none()).map(|verdict| verdict.stakes);
        for (number, request) in std::mem::take(&mut dossier.owed) {
            // A round without a winner leaves a cheaper verdict standing, which is no answer at the peer's stakes.
            let is_too_cheap = judged_at.zip(asked_at.get(&number)).is_some_and(|(judged, asked)| judged < *asked);
            let why_not = match dossier.own_stance(belief) {
                Some(_) if is_too_cheap => "the validators reached no verdict at those stakes",
                Some((status, event)) => {
                    dossier.told.insert(number, status);
                    self.dispatch(number, Dispatch::Verdict { request, belief: belief.id, event }, None);
                    continue;
                }
                None => "the belief got no round",
            };
            let refusal = Dispatch::Refusal { request, belief: Some(belief.id), code: RefusalCode::Conflict };
            self.dispatch(number, refusal, Some(Enclosure::Words(why_not.into())));
        }
    }

    fn grade_peers(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let Some(outcome) = &belief.outcome else { return };
        for asked in &mut dossier.asked {
            let Some(Answer { status, sureness: Some(sureness), graded, .. }) = &mut asked.answer else { continue };
            let right = status.side() == Some(outcome.truth);
            // A later outcome that is no correction says that the world has changed, which is no fault of the peer's.
            if graded.is_none_or(|(was_right, _)| was_right != right && outcome.corrected) {
                let reputation = &mut self.peer_mut(asked.peer).reputation;
                match graded {
                    None => reputation.observe(right, *sureness),
                    Some(_) => reputation.reverse(right, *sureness),
                }
                *graded = Some((right, reputation.step(right, asked.stakes, graded.map_or(0, |(_, moved)| moved))));
            }
        }
    }

    /// A peer that took the other side makes the belief inconclusive, until one of the two comes round or an outcome
    /// settles it. Returns whether the belief changed.
    fn weigh_opinions(&mut self, belief: &mut Belief, dossier: &mut Dossier) -> Result<bool, StoreError> {
        let ours = belief.verdict.as_ref().filter(|_| belief.outcome.is_none()).map(|verdict| verdict.status);
        let opposed = dossier.asked.iter().find_map(|asked| {
            let (ours, theirs, peer) = (ours?, asked.answer.as_ref()?.status, self.peer(asked.peer));
            let disagreement =
                Disagreement { belief: belief.id, peer: peer.name.clone(), ours, theirs, since: self.now() };
            (Disagreement::is_between(ours, theirs) && !peer.forked).then_some((disagreement, peer.hive))
        });
        let standing = dossier.dispute.as_ref().filter(|_| belief.life.withheld).map(|it| it.disagreement.ours);
        if standing == opposed.as_ref().map(|(it, _)| it.ours) && standing.is_some() == dossier.dispute.is_some() {
            return Ok(false);
        }
        let key = Table::Disagreements.nth(!belief.number);
        if dossier.dispute.take().is_some() {
            self.store.writes.delete(key.clone());
            belief.life.withheld = false;
            self.restate(belief)?;
        }
        if let Some((disagreement, hive)) = opposed {
            let Disagreement { peer, ours, theirs, .. } = disagreement.clone();
            self.store.writes.store(key, &disagreement);
            dossier.dispute = Some(Dispute { disagreement, own_event: belief.status_event });
            self.record_about(belief, EventKind::Federation(FederationEvent::Disagreed { peer, hive, ours, theirs }));
            belief.life.withheld = true;
            self.restate(belief)?;
        }
        Ok(true)
    }
}
