//! Requests for authority between hives.

use crate::protocol::api::Receipt;
use crate::protocol::federation::{
    AuthorityRequest, Dispatch, Enclosure, FederationEvent, Operation, Petition, Reference, WORDS_BYTES,
};
use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::{Actor, Hasher, Invalid, Name};

use super::Peer;
use super::admission::Incoming;
use crate::ledger::execution::{Execution, Fault};
use crate::ledger::keys::Table;

#[derive(Clone, Copy)]
pub(super) enum Petitioner {
    Us,
    Them,
}

/// With the dispatch to answer, while a peer's is undecided.
type Row = (Petition, Option<Reference>);

impl Petitioner {
    /// Newest first.
    fn key(self, peer: usize, request: u64) -> kv::Key {
        Table::Petitions.nth_at(2 * peer as u64 + self as u64, (!request).to_be_bytes())
    }
}

/// The same as it is stored, with the peer's number.
fn theirs(view: &dyn View, peer: &Name, request: u64) -> Result<Option<(usize, Row)>, StoreError> {
    let Some(Peer { number, .. }) = Peer::all(view)?.into_iter().find(|it| it.name == *peer) else { return Ok(None) };
    Ok(kv::load(view, &Petitioner::Them.key(number, request))?.map(|row| (number, row)))
}

impl Execution<'_> {
    pub(super) fn petition(&mut self, agent: &Actor, peer: &Name, request: AuthorityRequest) -> Result<Receipt, Fault> {
        let AuthorityRequest { key, action, domain, level, justification } = request;
        let asked = Hasher::new("credence petition v1").bytes(&agent.name).bytes(peer).bytes(key).finish();
        if self.store.get(&Table::Petitioned.at(asked))?.is_some() {
            return Ok(Receipt::Done);
        }
        Invalid::unless(justification.len() <= WORDS_BYTES, || {
            format!("a justification is at most {WORDS_BYTES} bytes: shorten it")
        })?;
        agent.check_scope(&Name::SHARED)?;
        let (peer, domain, now) = (self.ledger.federation.named(peer)?, domain.lower_case(), self.now());
        let (number, pact) = (peer.number, peer.permit(Operation::RequestAuthority, &domain, now)?);
        peer.check_queue()?;
        self.count_against_rate(agent)?;

        self.store.writes.store(Table::Petitioned.at(asked), &());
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

    pub(super) fn take_petition(&mut self, number: usize, incoming: &Incoming) -> Result<(), Fault> {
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
        self.open_petition(&self.peer(number).name.clone(), &petition)?;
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
        self.store.writes.store(by.key(number, petition.request), &(&petition, open));
    }
}
