//! Requests for authority between hives.

use credence_protocol::api::Receipt;
use credence_protocol::federation::{
    AuthorityRequest, Dispatch, Enclosure, FederationEvent, Operation, Petition, Reference, WORDS_BYTES,
};
use credence_protocol::{Actor, Hasher, Invalid, Name, Refusal, RefusalCode};
use credence_store::{self as kv, StoreError, View};

use super::admission::Incoming;
use super::peer::Peer;
use super::{PeerEvent, Table, Writer};
use crate::fault::Fault;
use crate::tables::{Key, Keys};

#[derive(Clone, Copy)]
pub(super) enum Petitioner {
    Us,
    Them,
}

/// With the dispatch to answer, while a peer's is undecided.
type Row = (Petition, Option<Reference>);

impl Petitioner {
    /// Newest first.
    fn key(self, peer: usize, request: u64) -> Key<Table> {
        Table::Petitions.nth_at(2 * peer as u64 + self as u64, (!request).to_be_bytes())
    }

    pub fn latest(self, view: &dyn View, peer: usize, most: usize) -> Result<Vec<Petition>, StoreError> {
        let rows = kv::load_range::<Row>(view, &self.key(peer, u64::MAX), &self.key(peer, 0), most)?;
        Ok(rows.into_iter().map(|(_, (petition, _))| petition).collect())
    }
}

/// A request that `peer` made of this hive.
pub(crate) fn petition_of(view: &dyn View, peer: &Name, request: u64) -> Result<Option<Petition>, StoreError> {
    Ok(theirs(view, peer, request)?.map(|(_, (petition, _))| petition))
}

/// The same as it is stored, with the peer's number.
fn theirs(view: &dyn View, peer: &Name, request: u64) -> Result<Option<(usize, Row)>, StoreError> {
    let Some(Peer { number, .. }) = Peer::all(view)?.into_iter().find(|it| it.name == *peer) else { return Ok(None) };
    Ok(kv::load(view, &Petitioner::Them.key(number, request))?.map(|row| (number, row)))
}

impl Writer<'_> {
    pub fn petition(&mut self, agent: &Actor, peer: &Name, request: AuthorityRequest) -> Result<Receipt, Fault> {
        let AuthorityRequest { key, action, domain, level, justification } = request;
        let asked = Hasher::new("credence petition v1").bytes(&agent.name).bytes(peer).bytes(key).finish();
        if self.store.get(&Table::Petitioned.at(asked))?.is_some() {
            return Ok(Receipt::Done);
        }
        Invalid::unless(justification.len() <= WORDS_BYTES, || {
            format!("a justification is at most {WORDS_BYTES} bytes: shorten it")
        })?;
        agent.check_scope(&Name::SHARED)?;
        let (peer, domain, now) = (self.state.named(peer)?, domain.lower_case(), self.now());
        let (number, pact) = (peer.number, peer.permit(Operation::RequestAuthority, &domain, now)?);
        peer.check_queue()?;
        self.count_against_rate(agent)?;

        self.store.put(Table::Petitioned.at(asked), &());
        let (under, actor) = (self.peer_mut(number).spend(pact, Operation::RequestAuthority, now), agent.name.clone());
        let dispatch =
            Dispatch::Petition { under, actor: actor.clone(), action: action.clone(), domain: domain.clone(), level };
        let request = self.dispatch(number, dispatch, Some(Enclosure::Words(justification.clone())));
        let petition = Petition {
            request,
            actor,
            action,
            domain,
            level,
            justification,
            treaty: under.0,
            asked_at: now,
            approved: None,
        };
        self.keep_petition(number, Petitioner::Us, petition, None);
        Ok(Receipt::Done)
    }

    pub(super) fn take_petition(&mut self, number: usize, incoming: &Incoming, can_review: bool) -> Result<(), Fault> {
        let Dispatch::Petition { under, actor, action, domain, level } = incoming.dispatch.clone() else {
            return Ok(());
        };
        let pact = self.honour(number, under, Operation::RequestAuthority, &domain, incoming.time)?;
        let (request, justification, asked_at) = (incoming.reference.sequence, incoming.words()?.into(), self.now());
        let petition = Petition {
            request,
            actor,
            action,
            domain,
            level,
            justification,
            treaty: under.0,
            asked_at,
            approved: None,
        };
        Refusal::unless(can_review, RefusalCode::Conflict, || "the review queue is full: ask again later".into())?;
        self.tell(PeerEvent::Petitioned { peer: self.peer(number).name.clone(), petition: petition.clone().into() });
        self.count_use(number, pact, Operation::RequestAuthority, incoming.time);
        self.keep_petition(number, Petitioner::Them, petition, Some(incoming.reference));
        self.log_dealing(FederationEvent::Petitioned { peer: self.peer(number).name.clone(), request });
        Ok(())
    }

    pub(super) fn take_decision(
        &mut self,
        number: usize,
        request: &Reference,
        approved: bool,
    ) -> Result<(), StoreError> {
        let row = kv::load::<Row>(&self.store, &Petitioner::Us.key(number, request.sequence))?;
        if let Some((petition, _)) = row.filter(|(petition, _)| petition.approved.is_none()) {
            self.keep_petition(number, Petitioner::Us, Petition { approved: Some(approved), ..petition }, None);
        }
        Ok(())
    }

    /// Tells a peer how its request's case ended.
    pub(crate) fn answer_petition(&mut self, peer: &Name, request: u64, approved: bool) -> Result<(), StoreError> {
        if let Some((number, (petition, Some(request)))) = theirs(&self.store, peer, request)? {
            self.keep_petition(number, Petitioner::Them, Petition { approved: Some(approved), ..petition }, None);
            self.dispatch(number, Dispatch::Decision { request, approved }, None);
        }
        Ok(())
    }

    pub(crate) fn erase_petition(&mut self, peer: &Name, request: u64) -> Result<(), StoreError> {
        if let Some((number, (petition, open))) = theirs(&self.store, peer, request)? {
            self.keep_petition(number, Petitioner::Them, Petition { justification: String::new(), ..petition }, open);
        }
        Ok(())
    }

    fn keep_petition(&mut self, number: usize, by: Petitioner, petition: Petition, open: Option<Reference>) {
        self.store.put(by.key(number, petition.request), &(&petition, open));
    }
}
