//! What readers are shown of federation.

use credence_egip::ForkEvidence;
use credence_protocol::federation::{
    Abroad, Disagreement, Opinion, Origin, PeerDetail, PeerList, PeerReport, Reliance, uri,
};
use credence_protocol::{Actor, Certificate, Name, Statement, Status, Timestamp};
use credence_store::{self as kv, StoreError};

use super::Table;
use super::dossier::Dossier;
use super::inbox::STATEMENTS;
use super::peer::Peer;
use super::petitions::Petitioner;
use crate::beliefs::Belief;
use crate::reader::Reader;
use crate::tables::Keys;

/// How many petitions a peer's page shows in each direction: the latest, and more than a person reads.
const LISTED: usize = 256;

impl Reader<'_> {
    pub fn peers(&self, now: Timestamp) -> Result<PeerList, StoreError> {
        let peers = Peer::all(self.view())?.iter().map(|peer| self.summarise(peer, now)).collect::<Result<_, _>>()?;
        Ok(PeerList { uri: uri(&self.head()?.hive), peers })
    }

    pub fn peer(&self, name: &Name) -> Result<Option<Peer>, StoreError> {
        Ok(Peer::all(self.view())?.into_iter().find(|peer| peer.name == *name))
    }

    pub fn peer_detail(&self, peer: &Peer, now: Timestamp) -> Result<PeerDetail, StoreError> {
        let (view, [from, to]) =
            (self.view(), [0, 1].map(|next| Table::TrustStatements.nth(peer.number as u64 + next)));
        let statements = kv::load_range(view, &from, &to, STATEMENTS as usize)?;
        Ok(PeerDetail {
            peer: self.summarise(peer, now)?,
            trust_events: peer.trust.events().cloned().collect(),
            statements: statements.into_iter().map(|(_, statement)| statement).collect(),
            petitions: Petitioner::Them.latest(view, peer.number, LISTED)?,
            own_petitions: Petitioner::Us.latest(view, peer.number, LISTED)?,
            last_refusal: peer.last_refusal.clone(),
        })
    }

    pub fn fork_evidence(&self, peer: &Peer) -> Result<Option<ForkEvidence>, StoreError> {
        kv::load(self.view(), &Table::Forks.nth(peer.number as u64))
    }

    /// Those that still stand, newest belief first.
    pub fn disagreements(&self, reader: &Actor) -> Result<Vec<Disagreement>, StoreError> {
        if reader.scopes.covers(&Name::SHARED) { Table::Disagreements.values(self.view()) } else { Ok(Vec::new()) }
    }

    /// `statement` goes into the certificates, which come only with `certify`.
    pub(crate) fn abroad(
        &mut self,
        belief: &Belief,
        statement: Option<&Statement>,
        certify: bool,
    ) -> Result<Option<Box<Abroad>>, StoreError> {
        if !belief.federated {
            return Ok(None);
        }
        let (view, dossier, mut abroad) = (self.view(), Dossier::of(self.view(), belief)?, Abroad::default());
        let completed = |peer: &Peer, stored: Certificate| {
            let epoch = stored.certified.checkpoint.epoch as usize;
            let changes = if epoch == 0 {
                Vec::new()
            } else {
                peer.network(view)?.changes().iter().take(epoch).cloned().collect()
            };
            Ok::<_, StoreError>(Box::new(Certificate { belief: statement.cloned(), changes, ..stored }))
        };
        for asked in dossier.asked {
            let peer = Peer::load(view, asked.peer)?;
            let cut_off = if asked.awaited.is_some() { peer.check_linked().err() } else { None };
            let status = asked.answer.as_ref().map_or(Status::Pending, |answer| answer.status);
            let answer = if certify { asked.answer } else { None };
            let witness = answer.as_ref().map(|answer| self.certificate(answer.witness, None)).transpose()?;
            abroad.opinions.push(Opinion {
                status,
                awaited: asked.awaited.is_some() && cut_off.is_none(),
                refusal: cut_off.or(asked.refusal),
                certificate: answer.map(|answer| completed(&peer, answer.certificate)).transpose()?,
                witness: witness.map(Box::new),
                peer: peer.name,
                hive: peer.hive,
            });
        }
        for import in dossier.imports {
            let peer = Peer::load(view, import.peer)?;
            let certificate = certify.then(|| completed(&peer, import.certificate)).transpose()?;
            abroad.origins.push(Origin { peer: peer.name, path: import.path, status: import.status, certificate });
        }
        for number in dossier.shared_with {
            abroad.shared_with.push(Peer::load(view, number)?.name);
        }
        abroad.disagreement = dossier.dispute.map(|dispute| dispute.disagreement).or(dossier.dissent);
        if let Some(relied) = dossier.relied {
            let peer = Peer::load(view, relied.peer)?;
            // The ledger takes some blocks to go through its beliefs, and an end to reliance must hold at once.
            if peer.is_relied_on_in(&belief.domain) {
                let witness = certify.then(|| self.certificate(relied.witness, None)).transpose()?;
                abroad.reliance = Some(Reliance { peer: peer.name, hive: peer.hive, witness: witness.map(Box::new) });
            }
        }
        Ok((abroad != Abroad::default()).then(|| abroad.into()))
    }

    fn summarise(&self, peer: &Peer, now: Timestamp) -> Result<PeerReport, StoreError> {
        Ok(PeerReport {
            name: peer.name.clone(),
            hive: peer.hive,
            uri: uri(&peer.hive),
            epoch: peer.epoch,
            nodes: peer.network(self.view())?.latest().members.iter().map(|member| member.name.clone()).collect(),
            removed: peer.removed,
            forked: peer.forked,
            trust: peer.trust(now),
            relied_on: peer.reliance().cloned(),
            reputation: peer.reputation.report(),
            treaties: peer.pacts.iter().map(|pact| pact.treaty.report(now)).collect(),
            sent: peer.sent,
            queued: peer.queued(),
            received: peer.received,
            awaited: peer.awaited,
            link: None,
            height: peer.held.as_ref().map_or(0, |held| held.checkpoint.height),
        })
    }
}
