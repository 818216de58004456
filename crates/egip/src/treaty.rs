//! One hive's copy of a treaty.
//!
//! Each hive applies its own steps at once and the other's when they arrive, so steps cross. Both copies still end the
//! same, because each step has a revision above all that its hive had seen, odd for the proposer and even for the
//! other, and only the highest accepted offer and the highest suspension count.

use std::collections::BTreeMap;

use credence_protocol::federation::{Offer, Terms, TreatyAction, TreatyId, TreatyReport, TreatyState};
use credence_protocol::{Invalid, Name, Refusal, RefusalCode, Timestamp};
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

    pub fn report(&self, now: Timestamp) -> TreatyReport {
        let latest_of = |party| {
            let (revision, terms) = self.offers.iter().rfind(|(revision, _)| self.author(**revision) == party)?;
            Some(Offer { revision: *revision, ours: party == Party::Us, terms: terms.clone() })
        };
        let offers = [Party::Us, Party::Them].into_iter().filter_map(latest_of).collect();
        TreatyReport {
            id: self.id,
            state: self.state(now),
            terms: self.terms().cloned(),
            offers,
            reason: self.reason.clone(),
        }
    }

    fn author(&self, revision: u32) -> Party {
        if (revision % 2 == 1) == (self.proposer == Party::Us) { Party::Us } else { Party::Them }
    }

    fn require(&self, holds: bool, detail: impl FnOnce() -> String) -> Result<(), Refusal> {
        Refusal::unless(holds, RefusalCode::Conflict, || format!("the treaty {:.8} {}", self.id, detail()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use credence_protocol::federation::Operation;
    use credence_protocol::{Fraction, Grant};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const NOW: Timestamp = Timestamp::ZERO;

    fn terms(rate_per_minute: u32) -> Terms {
        let operations = [(Operation::Validate, Fraction::ZERO)].into();
        Terms { domains: Grant::All, operations, rate_per_minute, expires: None }
    }

    /// The proposer's copy and the other's, once the proposal has arrived.
    fn proposed() -> [Treaty; 2] {
        let mut copies = [Party::Us, Party::Them].map(|proposer| Treaty::new(TreatyId([1; 16]), proposer));
        step(&mut copies, 0, TreatyAction::Propose(terms(1)));
        copies
    }

    fn step(copies: &mut [Treaty; 2], by: usize, action: TreatyAction) -> [TreatyState; 2] {
        let revision = copies[by].act(&action, NOW).unwrap();
        copies[1 - by].apply(Party::Them, revision, &action).unwrap();
        [copies[0].state(NOW), copies[1].state(NOW)]
    }

    #[test]
    fn a_change_or_a_resumption_needs_both_and_termination_is_final() {
        let mut copies = proposed();
        let accept = |revision| TreatyAction::Accept { revision };
        assert_eq!(copies[0].act(&accept(1), NOW).unwrap_err().code, RefusalCode::Forbidden);
        assert_eq!(step(&mut copies, 1, accept(1)), [TreatyState::Active; 2]);
        step(&mut copies, 0, TreatyAction::Modify(terms(9)));
        assert_eq!(copies[1].terms(), Some(&terms(1)));
        assert_eq!(step(&mut copies, 0, TreatyAction::Suspend), [TreatyState::Suspended; 2]);
        assert_eq!(step(&mut copies, 1, accept(3)), [TreatyState::Suspended; 2], "an earlier offer resumed it");
        assert_eq!(step(&mut copies, 0, TreatyAction::Modify(terms(9))), [TreatyState::Suspended; 2]);
        assert_eq!(step(&mut copies, 1, accept(7)), [TreatyState::Active; 2]);
        assert_eq!(step(&mut copies, 1, TreatyAction::Terminate), [TreatyState::Terminated; 2]);
        assert!(copies[0].act(&TreatyAction::Modify(terms(1)), NOW).is_err());
    }

    #[test]
    fn no_step_of_the_others_can_keep_a_hive_from_leaving() {
        let [mut ours, _] = proposed();
        for revision in [u32::MAX - 1, THEIR_LAST_REVISION - 1] {
            let _ = ours.apply(Party::Them, revision, &TreatyAction::Modify(terms(2)));
            assert!(ours.act(&TreatyAction::Modify(terms(3)), NOW).is_ok());
        }
        assert!(ours.act(&TreatyAction::Terminate, NOW).is_ok());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Config::default() })]

        #[test]
        fn steps_that_cross_leave_both_copies_the_same(moves in prop::collection::vec((0..2_usize, 0..6_u32), 0..60)) {
            let (mut copies, mut flying) = (proposed(), [VecDeque::new(), VecDeque::new()]);
            for (count, (side, choice)) in (2..).zip(moves) {
                let theirs = copies[side].report(NOW).offers.into_iter().find(|offer| !offer.ours);
                let action = match (choice, theirs) {
                    (0, _) => TreatyAction::Modify(terms(count)),
                    (1, _) => TreatyAction::Suspend,
                    (2 | 3, Some(offer)) => TreatyAction::Accept { revision: offer.revision },
                    _ => {
                        if let Some((revision, action)) = flying[side].pop_front() {
                            copies[side].apply(Party::Them, revision, &action).unwrap();
                        }
                        continue;
                    }
                };
                flying[1 - side].extend(copies[side].act(&action, NOW).map(|revision| (revision, action)));
            }
            for (copy, steps) in copies.iter_mut().zip(flying) {
                steps.iter().for_each(|(revision, action)| copy.apply(Party::Them, *revision, action).unwrap());
            }
            let [ours, theirs] = copies.map(|copy| (copy.state(NOW), copy.agreed, copy.offers));
            prop_assert_eq!(ours, theirs);
        }
    }
}
