//! The admins' changes: counting approvals, and checking a change before the subjects that it concerns are told.

mod changes;
mod jurisdiction;
mod proposals;

use std::collections::BTreeSet;

use credence_protocol::api::Proposal;
use credence_protocol::standing::Ruling;
use credence_protocol::{Actor, Digest, Membership, Name, Policy, Timestamp};
use credence_store::StoreError;

use crate::beliefs::{Lookup, Sources};
use crate::federation::{Federation, Step};
use crate::head::Head;
use crate::log::Log;
use crate::oversight::PanelStep;
use crate::reader::Reader;
use crate::registry::Registry;
use crate::subject::{Block, Events};
use crate::tables::{Keys, Layout, Store, tables};

tables! {
    /// By proposal id: those that wait for admins, and those that took effect.
    Proposals = 5,
    Enacted = 6,
}

/// All that it keeps is in the store.
#[derive(Default)]
pub(crate) struct Governance {
    pub events: Events<Enactment>,
}

/// One part of a change that has its approvals.
pub(crate) enum Enactment {
    Actor(Box<Actor>),
    Policy(Box<Policy>),
    Peer(Box<Step>),
    NextMembers(Membership),
    Snapshot,
    Panel(Box<PanelStep>),
    Ruling(Name, Ruling),
    CorrectOutcome(Digest),
    /// It comes before a belief is forgotten.
    AbandonRound(Digest),
    /// With the validators that may still send ballots about it.
    Forget(Digest, BTreeSet<Name>),
}

pub(crate) struct Writer<'a> {
    state: &'a mut Governance,
    store: Store<'a, Table>,
    log: &'a mut Log,
    head: &'a Head,
    others: Sources<'a>,
    registry: &'a Registry,
    federation: &'a Federation,
}

impl Governance {
    pub fn writer<'a>(
        &'a mut self,
        Block { rows, log, head }: Block<'a>,
        others: Sources<'a>,
        federation: &'a Federation,
    ) -> Writer<'a> {
        Writer { state: self, store: Store::new(rows), log, head, others, registry: others.registry, federation }
    }
}

impl Writer<'_> {
    fn beliefs(&self) -> Lookup<'_> {
        self.others.lookup(&self.store, self.now(), self.log.size())
    }

    fn now(&self) -> Timestamp {
        self.head.time
    }
}

impl Reader<'_> {
    /// Changes that wait for more admins.
    pub fn proposals(&self) -> Result<Vec<Proposal>, StoreError> {
        let (mut proposals, now) = (Table::Proposals.values::<Proposal>(self.view())?, self.head()?.time);
        proposals.retain(|proposal| proposal.expires > now);
        Ok(proposals)
    }
}

pub(crate) fn layouts() -> Vec<Layout> {
    vec![Layout::of::<Proposal>(Table::Proposals)]
}
