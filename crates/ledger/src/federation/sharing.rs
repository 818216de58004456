//! Confirmed beliefs that go to peers, and theirs that come here.

use credence_protocol::federation::{Dispatch, FederationEvent, HOPS, Operation};
use credence_protocol::{Digest, Fraction, Invalid, Name, Refusal, RefusalCode, Stakes, Status, Submission, Timestamp};
use credence_store::StoreError;

use super::admission::Incoming;
use super::dossier::{Dossier, Import};
use super::peer::{Peer, SPONSOR_PREFIX};
use super::{PeerEvent, Sponsored, Table, Writer, outbox};
use crate::beliefs::{Belief, Request};
use crate::fault::Fault;
use crate::tables::{self, Keys};

/// Beliefs considered for one peer in one block. It keeps a backlog from holding up that block's verdicts.
const A_BLOCK: u64 = 256;
/// Sharing pauses at this many queued dispatches, so that requests and answers do not wait behind it.
const QUEUED: u64 = 512;

fn may_leave(belief: &Belief) -> bool {
    belief.status == Status::Confirmed
        && belief.scope == Name::SHARED
        && !belief.forgotten
        && belief.backers().any(|sponsor| sponsor.shareable)
}

impl Peer {
    /// Whether a block now would offer it more of the `listed` beliefs.
    pub(super) fn takes_shares(&self, listed: u64, now: Timestamp) -> bool {
        let operation = Operation::ShareBeliefs;
        let open = || self.pacts.iter().filter(|pact| pact.is_open(operation, self.trust(now), now).is_ok());
        self.offered < listed
            && self.queued() < QUEUED
            && self.check_linked().is_ok()
            && open().next().is_some()
            && open().all(|pact| pact.has_room(&pact.sent, operation, now).is_ok())
    }
}

impl Writer<'_> {
    /// A withdrawal holds no text, so it follows a belief whatever has become of the treaty.
    pub(super) fn offer_or_withdraw(&mut self, belief: &Belief, dossier: &mut Dossier) {
        let was_listed = std::mem::replace(&mut dossier.is_listed, may_leave(belief));
        if !dossier.is_listed {
            let status = if belief.status == Status::Confirmed { Status::Retracted } else { belief.status };
            for number in std::mem::take(&mut dossier.shared_with) {
                self.dispatch(number, Dispatch::Withdraw { belief: belief.id, status }, None);
            }
        } else if !was_listed {
            let listed = &mut self.state.shareable;
            self.store.put(Table::Shareable.nth(*listed), &belief.id);
            *listed += 1;
            self.store.put(Table::Shareable.key(), listed);
            self.tell(PeerEvent::PeerChanged);
        }
    }

    /// Each peer works through the list at its treaty's rate, so a burst is delayed and never dropped.
    pub(super) fn share_backlog(&mut self, number: usize) -> Result<(), StoreError> {
        for _ in 0..A_BLOCK {
            if !self.peer(number).takes_shares(self.state.shareable, self.now()) {
                break;
            }
            let id = tables::required(&self.store, &Table::Shareable.nth(self.peer(number).offered))?;
            self.peer_mut(number).offered += 1;
            self.share(number, &id)?;
        }
        Ok(())
    }

    fn share(&mut self, number: usize, id: &Digest) -> Result<(), StoreError> {
        let Some((belief, mut dossier)) = self.dossier(id)? else { return Ok(()) };
        let (peer, now) = (self.peer(number), self.now());
        let source = if dossier.is_foreign { dossier.imports.first() } else { None };
        let path = source.map(|import| import.path.clone()).unwrap_or_default();
        let has_it = dossier.shared_with.contains(&number)
            || dossier.asked.iter().any(|asked| asked.peer == number && asked.is_judging())
            || dossier.imports.iter().any(|import| import.path.contains(&peer.hive));
        if !may_leave(&belief) || has_it || path.len() >= HOPS {
            return Ok(());
        }
        let permit = peer.permit(Operation::ShareBeliefs, &belief.domain, now);
        let enclosure = belief.statement(&self.store)?.map(outbox::enclose);
        let (Ok(pact), Some(Ok(enclosure)), Some(event)) = (permit, enclosure, belief.status_event) else {
            return Ok(());
        };
        let confidence = belief.confidence.unwrap_or(Fraction::HALF);
        let under = self.peer_mut(number).spend(pact, Operation::ShareBeliefs, now);
        self.dispatch(number, Dispatch::Share { under, belief: *id, event, confidence, path }, Some(enclosure));
        dossier.shared_with.push(number);
        self.store.put(Table::Dossiers.nth(belief.number), &dossier);
        Ok(())
    }

    pub(super) fn import(&mut self, number: usize, incoming: &Incoming) -> Result<(), Fault> {
        let Dispatch::Share { under, belief: id, confidence, mut path, .. } = incoming.dispatch.clone() else {
            return Ok(());
        };
        let (submission, domain) = self.enclosed(number, incoming, &id)?;
        let pact = self.honour(number, under, Operation::ShareBeliefs, &domain, incoming.time)?;
        let confirmed = incoming.verdict(&id).ok().filter(|(status, ..)| *status == Status::Confirmed);
        let (Some((status, _, certificate)), true) = (confirmed, path.len() < HOPS) else {
            let flaw =
                Invalid::new(format!("a shared belief must be confirmed, and pass through at most {HOPS} hives"));
            return Err(self.violation(number, flaw).into());
        };
        path.push(self.peer(number).hive);
        let known = self.dossier(&id)?;
        let is_ours = known.as_ref().is_some_and(|(_, dossier)| !dossier.is_foreign && !dossier.shared_with.is_empty());
        Refusal::unless(!is_ours && !path.contains(&self.head.hive), RefusalCode::Conflict, || {
            "this belief has come home, which is not new evidence".into()
        })?;
        // Where an agent here already stands behind it, a peer's word adds a reference and no more.
        let is_local = |belief: &Belief| belief.backers().any(|it| !it.agent.as_str().starts_with(SPONSOR_PREFIX));
        let is_foreign = known.as_ref().is_none_or(|(belief, _)| !is_local(belief));
        let (belief, mut dossier) = match known {
            Some(known) if !is_foreign => known,
            known => {
                // Quarantine is a sealed round at high stakes.
                let (confidence, stakes) = (Some(confidence), Some(Stakes::High));
                let request = Request::new(Submission { confidence, stakes, imported: true, ..submission })?;
                let Sponsored { belief, .. } = self.sponsor(&self.peer(number).as_sponsor(), request)?;
                (belief, known.map(|(_, dossier)| dossier).unwrap_or_default())
            }
        };
        self.count_use(number, pact, Operation::ShareBeliefs, incoming.time);

        let imported = FederationEvent::Imported { peer: self.peer(number).name.clone(), origin: path[0], status };
        self.tell(PeerEvent::Dealt { belief: belief.id, dealing: imported });
        dossier.is_foreign |= is_foreign;
        dossier.imports.retain(|import| import.peer != number);
        dossier.imports.push(Import { peer: number, path, status, certificate });
        self.file_dossier(&belief, &dossier);
        Ok(())
    }

    pub(super) fn withdraw_import(&mut self, number: usize, id: &Digest, status: Status) -> Result<(), Fault> {
        let Some((belief, mut dossier)) = self.dossier(id)? else { return Ok(()) };
        let Some(import) = dossier.imports.iter_mut().find(|import| import.peer == number) else { return Ok(()) };
        if status == Status::Confirmed {
            return Err(Refusal::new(RefusalCode::Invalid, "a withdrawal cannot confirm").into());
        }
        import.status = status;
        let (peer, origin) = (self.peer(number), import.path[0]);
        let (sponsor, imported) =
            (peer.as_sponsor(), FederationEvent::Imported { peer: peer.name.clone(), origin, status });
        self.tell(PeerEvent::Dealt { belief: belief.id, dealing: imported });

        self.file_dossier(&belief, &dossier);
        self.tell(PeerEvent::Retracted { belief: *id, sponsor: sponsor.name });
        // An agent here may stand behind it too, so it is judged again rather than dropped on a peer's word.
        if status.side() == Some(false) {
            self.tell(PeerEvent::Refuted(*id));
        }
        Ok(())
    }
}
