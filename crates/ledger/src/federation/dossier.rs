//! What peers have to do with one belief, and what follows when it changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use credence_protocol::federation::{Disagreement, Dispatch, Enclosure, FederationEvent, Reference};
use credence_protocol::{Certificate, Digest, Fraction, Refusal, RefusalCode, Stakes, Status, Verdict};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::reliance::Relied;
use super::{PeerEvent, Table, Writer};
use crate::beliefs::Belief;
use crate::tables::Keys;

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
    /// The index of the `PeerJudged` event, which [`Writer::witness`] fills in.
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

/// Brings a belief and its peers up to date with each other. Each step must see what the one before did to the belief.
pub(crate) const RECONCILIATION: [Reconcile; 3] = [
    |writer, id| writer.revise_dossier(id, Writer::end_dispute),
    |writer, id| writer.revise_dossier(id, Writer::begin_dispute),
    |writer, id| writer.revise_dossier(id, Writer::update_peers),
];

type Reconcile = fn(&mut Writer<'_>, &Digest) -> Result<(), StoreError>;

/// The disagreement with a peer that stands about a belief, if any does.
pub(crate) fn disagreement_about(view: &dyn View, belief: &Belief) -> Result<Option<Disagreement>, StoreError> {
    kv::load(view, &Table::Disagreements.nth(!belief.number))
}

/// An outcome overrides a verdict.
fn verdict_in_force(belief: &Belief) -> Option<&Verdict> {
    if belief.outcome.is_some() { None } else { belief.verdict.as_ref() }
}

impl Writer<'_> {
    pub(super) fn dossier(&self, id: &Digest) -> Result<Option<(Arc<Belief>, Dossier)>, StoreError> {
        let Some(belief) = self.beliefs().belief(id)? else { return Ok(None) };
        let dossier = Dossier::of(&self.store, &belief)?;
        Ok(Some((belief, dossier)))
    }

    /// Saves it, and has the belief looked at when the block ends.
    pub(super) fn file_dossier(&mut self, belief: &Belief, dossier: &Dossier) {
        self.store.put(Table::Dossiers.nth(belief.number), dossier);
        self.notice(belief.id);
    }

    /// Notes where a [`PeerEvent::Dealt`] was logged, if readers are shown a certificate of it.
    pub fn witness(&mut self, id: &Digest, dealing: &FederationEvent, index: u64) -> Result<(), StoreError> {
        self.revise_dossier(id, |this, _, dossier| {
            let witness = match dealing {
                FederationEvent::ReliedOn { .. } => dossier.relied.as_mut().map(|relied| &mut relied.witness),
                FederationEvent::PeerJudged { hive, .. } => {
                    let asked = dossier.asked.iter_mut().find(|asked| this.peer(asked.peer).hive == *hive);
                    asked.and_then(|asked| asked.answer.as_mut()).map(|answer| &mut answer.witness)
                }
                _ => None,
            };
            if let Some(witness) = witness {
                *witness = index;
            }
            Ok(())
        })
    }

    /// Runs `revise` on a belief's dossier, and saves that if it has changed.
    fn revise_dossier(
        &mut self,
        id: &Digest,
        revise: impl FnOnce(&mut Self, &Belief, &mut Dossier) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let Some((belief, before)) = self.dossier(id)? else { return Ok(()) };
        let mut dossier = before.clone();
        revise(self, &belief, &mut dossier)?;
        if dossier != before {
            self.store.put(Table::Dossiers.nth(belief.number), &dossier);
        }
        Ok(())
    }

    /// Ends a dispute that no longer stands as it is recorded.
    fn end_dispute(&mut self, belief: &Belief, dossier: &mut Dossier) -> Result<(), StoreError> {
        if belief.forgotten {
            self.erase_abroad(&belief.id, dossier)?;
        }
        self.grade_peers(belief, dossier);
        let ours = self.opposition(belief, dossier).map(|(disagreement, _)| disagreement.ours);
        let is_over = |dispute: &mut Dispute| !belief.life.withheld || ours != Some(dispute.disagreement.ours);
        if dossier.dispute.take_if(is_over).is_some() {
            self.store.delete(Table::Disagreements.nth(!belief.number));
            self.tell(PeerEvent::Withheld { belief: belief.id, is_withheld: false });
        }
        Ok(())
    }

    /// A peer that took the other side makes the belief inconclusive, until one of the two comes round or an outcome
    /// settles it.
    fn begin_dispute(&mut self, belief: &Belief, dossier: &mut Dossier) -> Result<(), StoreError> {
        if dossier.dispute.is_none()
            && let Some((disagreement, hive)) = self.opposition(belief, dossier)
        {
            let Disagreement { peer, ours, theirs, .. } = disagreement.clone();
            self.store.put(Table::Disagreements.nth(!belief.number), &disagreement);
            dossier.dispute = Some(Dispute { disagreement, own_event: belief.status_event });
            self.tell(PeerEvent::Dealt {
                belief: belief.id,
                dealing: FederationEvent::Disagreed { peer, hive, ours, theirs },
            });
            self.tell(PeerEvent::Withheld { belief: belief.id, is_withheld: true });
        }
        Ok(())
    }

    fn update_peers(&mut self, belief: &Belief, dossier: &mut Dossier) -> Result<(), StoreError> {
        self.note_dissent(belief, dossier);
        self.review_reliance(belief, dossier);
        // A round that is open will bring the belief back here.
        if !belief.is_open {
            self.answer_peers(belief, dossier);
        }
        self.offer_or_withdraw(belief, dossier);
        self.tell_stance(belief, dossier);
        Ok(())
    }

    fn erase_abroad(&mut self, id: &Digest, dossier: &mut Dossier) -> Result<(), StoreError> {
        // Every queue, since an offer may still wait in one though it has been withdrawn.
        for number in 0..self.state.peers.len() {
            self.unqueue(number, id)?;
        }
        for asked in &mut dossier.asked {
            if asked.awaited.take().is_some() {
                self.peer_mut(asked.peer).awaited -= 1;
                self.tell(PeerEvent::WaitEnded);
            }
            asked.refusal = asked.answer.is_none().then(|| Refusal::new(RefusalCode::NotFound, "it was forgotten"));
        }
        Ok(())
    }

    fn answer_peers(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let asked_at = std::mem::take(&mut dossier.owed_stakes);
        let judged_at = verdict_in_force(belief).map(|verdict| verdict.stakes);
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

    /// The first peer that was asked and took the other side, with its hive's id.
    fn opposition(&self, belief: &Belief, dossier: &Dossier) -> Option<(Disagreement, Digest)> {
        let ours = verdict_in_force(belief)?.status;
        dossier.asked.iter().find_map(|asked| {
            let (theirs, peer) = (asked.answer.as_ref()?.status, self.peer(asked.peer));
            let disagreement =
                Disagreement { belief: belief.id, peer: peer.name.clone(), ours, theirs, since: self.now() };
            (Disagreement::is_between(ours, theirs) && !peer.forked).then_some((disagreement, peer.hive))
        })
    }
}
