//! One hive's copy of a treaty.
//!
//! Each hive applies its own steps at once and the other's when they arrive, so steps cross. Both copies still end the
//! same, because each step has a revision above all that its hive had seen, odd for the proposer and even for the
//! other, and only the highest accepted offer and the highest suspension count.

use std::collections::BTreeMap;

use crate::protocol::federation::{Terms, TreatyAction, TreatyId, TreatyState};
use crate::protocol::{Invalid, Name, Refusal, RefusalCode, Timestamp};
use serde::{Deserialize, Serialize};

/// Offers of one hive that the other has not answered.
const OFFERS: usize = 8;
/// The other hive cannot use up the revisions, and so leave this one none to suspend or terminate with.
const THEIR_LAST_REVISION: u32 = u32::MAX / 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Treaty {
    pub id: TreatyId,
    proposer: Party,
    /// By revision. All are later than the agreed one.
    offers: BTreeMap<u32, Terms>,
    agreed: Option<(u32, Terms)>,
    suspended_at: u32,
    terminated: bool,
    latest: u32,
    pub reason: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Party {
    Us,
    Them,
}

impl Treaty {
    /// Before its first step, which must be the proposal.
    pub fn new(id: TreatyId, proposer: Party) -> Self {
        let offers = BTreeMap::new();
        Self { id, proposer, offers, agreed: None, suspended_at: 0, terminated: false, latest: 0, reason: None }
    }

    /// Takes a step of this hive's, and returns its revision. A refusal changes nothing.
    pub fn act(&mut self, action: &TreatyAction, now: Timestamp) -> Result<u32, Refusal> {
        match action {
            TreatyAction::Accept { revision } => self.require(self.offers.contains_key(revision), || {
                format!("has no open offer with the revision {revision}")
            })?,
            TreatyAction::Suspend => self.require(self.agreed.is_some(), || "has not been accepted yet".into())?,
            TreatyAction::Propose(terms) | TreatyAction::Modify(terms) => {
                Invalid::unless(terms.expires.is_none_or(|expires| expires > now), || {
                    "the terms have already expired: choose a later time".into()
                })?;
                let open = self.offers.keys().filter(|revision| self.author(**revision) == Party::Us).count();
                self.require(open < OFFERS, || format!("has {OFFERS} unanswered offers: wait, or propose another"))?;
            }
            TreatyAction::Terminate => {}
        }
        let next = self.latest.saturating_add(1);
        let revision = next.saturating_add(u32::from(self.author(next) != Party::Us));
        self.apply(Party::Us, revision, action).map(|()| revision)
    }

    /// Applies a step. A refusal changes nothing.
    pub fn apply(&mut self, by: Party, revision: u32, action: &TreatyAction) -> Result<(), Refusal> {
        self.require(!self.terminated, || "is terminated, which is final: propose another".into())?;
        self.require(self.author(revision) == by, || "got a step with the other hive's revision".into())?;
        self.require(by == Party::Us || revision <= THEIR_LAST_REVISION, || "has too many revisions".into())?;
        self.require(matches!(action, TreatyAction::Propose(_)) == (self.latest == 0), || {
            if self.latest == 0 { "was never proposed" } else { "was already proposed" }.into()
        })?;
        let agreed = self.revision().unwrap_or(0);
        match action {
            TreatyAction::Propose(terms) | TreatyAction::Modify(terms) => {
                terms.check()?;
                // Twice one hive's limit, and as much again for offers that crossed an acceptance.
                self.require(self.offers.len() < 4 * OFFERS, || "has too many unanswered offers".into())?;
                self.require(!self.offers.contains_key(&revision), || "already has that offer".into())?;
                self.offers.extend((revision > agreed).then(|| (revision, terms.clone())));
            }
            TreatyAction::Accept { revision: offer } => {
                Refusal::unless(self.author(*offer) != by, RefusalCode::Forbidden, || {
                    "a hive cannot accept its own proposal: only the other party can".into()
                })?;
                if *offer > agreed {
                    self.require(self.offers.contains_key(offer), || format!("has no offer {offer}"))?;
                    self.agreed = self.offers.remove_entry(offer);
                    self.offers.retain(|revision, _| revision > offer);
                }
            }
            TreatyAction::Suspend => self.suspended_at = self.suspended_at.max(revision),
            TreatyAction::Terminate => (self.terminated, self.offers) = (true, BTreeMap::new()),
        }
        self.latest = self.latest.max(revision);
        Ok(())
    }

    /// Suspends it beyond anything that the other hive could say.
    pub fn suspend_for_good(&mut self) {
        (self.suspended_at, self.offers) = (u32::MAX, BTreeMap::new());
    }

    pub fn state(&self, now: Timestamp) -> TreatyState {
        match &self.agreed {
            _ if self.terminated => TreatyState::Terminated,
            _ if self.suspended_at > self.revision().unwrap_or(0) => TreatyState::Suspended,
            None => TreatyState::Proposed,
            Some((_, terms)) if terms.expires.is_some_and(|expires| expires <= now) => TreatyState::Expired,
            Some(_) => TreatyState::Active,
        }
    }

    /// The revision of the terms that both have signed.
    pub fn revision(&self) -> Option<u32> {
        self.agreed.as_ref().map(|(revision, _)| *revision)
    }

    pub fn terms(&self) -> Option<&Terms> {
        self.agreed.as_ref().map(|(_, terms)| terms)
    }

    fn author(&self, revision: u32) -> Party {
        if (revision % 2 == 1) == (self.proposer == Party::Us) { Party::Us } else { Party::Them }
    }

    fn require(&self, holds: bool, detail: impl FnOnce() -> String) -> Result<(), Refusal> {
        Refusal::unless(holds, RefusalCode::Conflict, || format!("the treaty {:.8} {}", self.id, detail()))
    }
}
