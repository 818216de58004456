//! Dispatches that wait for a peer's certified receipt.

use credence_protocol::federation::{Dispatch, ENCLOSURE_BYTES, Enclosure, FederationEvent};
use credence_protocol::standing::TrustCause;
use credence_protocol::{Digest, Refusal, RefusalCode, Statement, codec};
use credence_store::{self as kv, StoreError};
use serde::{Deserialize, Serialize};

use super::peer::Peer;
use super::{Table, Writer};
use crate::tables::{Key, Keys};

/// Past this many, new requests are refused. Answers and withdrawals are owed, so they always go in.
const QUEUED: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub(super) struct Queued {
    pub sequence: u64,
    /// The indexes of its `Dispatched` event, and of the event that it cites.
    pub index: u64,
    pub cites: Option<u64>,
    pub enclosure: Option<Enclosure>,
}

pub(super) fn key(peer: usize, sequence: u64) -> Key<Table> {
    Table::Outbox.nth_at(peer as u64, sequence.to_be_bytes())
}

pub(super) fn enclose(statement: Statement) -> Result<Enclosure, Refusal> {
    Refusal::unless(codec::encode(&statement).len() <= ENCLOSURE_BYTES, RefusalCode::TooLarge, || {
        format!("a belief that leaves the hive is at most {ENCLOSURE_BYTES} bytes with its context: shorten it")
    })?;
    Ok(Enclosure::Belief(statement))
}

impl Peer {
    pub(super) fn check_queue(&self) -> Result<(), Refusal> {
        Refusal::unless(self.queued() < QUEUED, RefusalCode::Busy, || {
            format!("{QUEUED} dispatches are waiting for {}: try again once it is reachable", self.name)
        })
    }
}

impl Writer<'_> {
    /// Returns its sequence number.
    pub(super) fn dispatch(&mut self, number: usize, dispatch: Dispatch, enclosure: Option<Enclosure>) -> u64 {
        self.peer_mut(number).sent += 1;
        let sequence = self.peer(number).sent;
        self.enqueue_dispatch(number, sequence, dispatch, enclosure);
        sequence
    }

    pub(super) fn acknowledge(&mut self, number: usize, through: u64) {
        let (now, before) = (self.now(), self.peer(number).acknowledged);
        if through > before {
            (before + 1..=through).for_each(|sequence| self.store.delete(key(number, sequence)));
            let peer = self.peer_mut(number);
            peer.acknowledged = through;
            peer.trust.observe(TrustCause::Receipt, None, now);
        }
    }

    /// Erases a belief's text from a peer's queue. A blank takes each number, so that the line has no gap; if the
    /// original has already arrived, the blank is passed over.
    pub(super) fn unqueue(&mut self, number: usize, belief: &Digest) -> Result<(), StoreError> {
        let (from, to) = (key(number, self.peer(number).acknowledged + 1), key(number, u64::MAX));
        for (_, queued) in kv::load_range::<Queued>(&self.store, &from, &to, usize::MAX)? {
            if matches!(&queued.enclosure, Some(Enclosure::Belief(statement)) if statement.id() == *belief) {
                self.enqueue_dispatch(number, queued.sequence, Dispatch::Blank, None);
            }
        }
        Ok(())
    }

    fn enqueue_dispatch(&mut self, number: usize, sequence: u64, dispatch: Dispatch, enclosure: Option<Enclosure>) {
        let (to, cites, digest) = (self.peer(number).hive, dispatch.cites(), enclosure.as_ref().map(Enclosure::digest));
        let index = self.log_dealing(FederationEvent::Dispatched {
            to,
            sequence,
            dispatch: dispatch.into(),
            enclosure: digest,
        });
        self.store.put(key(number, sequence), &Queued { sequence, index, cites, enclosure });
    }
}
