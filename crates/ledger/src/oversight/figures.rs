//! Running totals, so that telemetry and the audit never walk the cases.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use credence_protocol::Name;
use credence_protocol::oversight::{CaseState, Choice, Stage, Subject, Tier};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::{Table, Writer, rationale};
use crate::tables::{Key, Keys};

/// Enough for a steady 90th percentile, in a row of a few kilobytes.
const SERIES_KEPT: usize = 512;

/// The discriminants are stored, so the list only grows at its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(super) enum Figure {
    /// For the hive, and by scope.
    Queued,
    QueuedByAgent,
    Expired,
    MachineDecisions,
    /// Cases that a person decided, and those of them that needed one.
    Decided,
    Warranted,
    /// Actions that were ever approved, and those of them with a final receipt.
    Approved,
    Reported,
    Mismatched,
    AppliedManually,
    /// Applied actions whose panel says how long they take by hand, and that time.
    Priced,
    SavedSeconds,
    RepairsReported,
    Repairs,
    RepairSeconds,
    Delegations,
    /// The rest are for the hive, and by reviewer.
    Decisions,
    Reasoned,
    Timed,
    ReviewSeconds,
    Decoys,
    DecoysCaught,
    /// Decisions on cases that were not decoys, which the following count among.
    Genuine,
    Overrides,
    Superseded,
    Samples,
    ByJuniors,
    SubstantiveByJuniors,
    SupersededOfJuniors,
}

/// One reviewer's latest results, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Series {
    pub millis_to_decide: VecDeque<u64>,
    pub decoys_caught: VecDeque<bool>,
}

fn key(figure: Figure, of: Option<&Name>) -> Key<Table> {
    Table::Figures.at([&[figure as u8][..], of.map_or(&[][..], |name| name.as_ref())].concat())
}

pub(super) fn count(view: &dyn View, figure: Figure, of: Option<&Name>) -> Result<u64, StoreError> {
    Ok(kv::load(view, &key(figure, of))?.unwrap_or(0))
}

/// Every reviewer who has decided anything, by name.
pub(super) fn reviewers(view: &dyn View) -> Result<Vec<(Name, Series)>, StoreError> {
    Table::Series.values(view)
}

/// What one case adds to the totals.
#[derive(Default)]
struct Tally<'a>(BTreeMap<(Figure, Option<&'a Name>), u64>);

impl<'a> Tally<'a> {
    fn of(case: &'a Case) -> Self {
        let mut tally = Self::default();
        tally.add(Figure::Queued, Some(&case.scope), case.is_queued());
        tally.add(Figure::QueuedByAgent, case.agent.as_ref(), case.is_queued() && case.agent.is_some());
        for delegation in case.decisions.iter().filter(|decision| decision.choice == Choice::Delegate) {
            tally.add(Figure::ReviewSeconds, None, delegation.review_seconds.unwrap_or(0));
        }
        for (reviewer, decision) in case.judgements() {
            let mut add = |figure, amount: u64| tally.add(figure, Some(reviewer), amount);
            let (is_genuine, is_junior) = (!case.decoy, decision.delegated_by.is_some());
            add(Figure::ReviewSeconds, decision.review_seconds.unwrap_or(0).into());
            let counts = [
                (Figure::Decisions, true),
                (Figure::Reasoned, decision.rationale.as_deref().is_some_and(|text| rationale::length(text) > 0)),
                (Figure::Timed, decision.review_seconds.is_some()),
                (Figure::Genuine, is_genuine),
                (Figure::Overrides, is_genuine && case.is_overridden_by(decision)),
                (Figure::Superseded, is_genuine && decision.superseded),
                (Figure::Samples, is_genuine && case.sampled),
                (Figure::ByJuniors, is_genuine && is_junior),
                (Figure::SubstantiveByJuniors, is_genuine && is_junior && case.tier >= Tier::Medium),
                (Figure::SupersededOfJuniors, is_genuine && is_junior && decision.superseded),
            ];
            counts.into_iter().for_each(|(figure, counts)| add(figure, counts.into()));
        }
        if case.decoy {
            for (reviewer, caught) in case.first_judgements() {
                tally.add(Figure::Decoys, Some(reviewer), true);
                tally.add(Figure::DecoysCaught, Some(reviewer), caught);
            }
        } else {
            tally.add_results(case);
        }
        tally
    }

    fn add_results(&mut self, case: &Case) {
        let (is_decided, is_mismatched) = (case.judgements().next().is_some(), case.intent_match == Some(false));
        let is_overridden = case.judgements().any(|(_, decision)| case.is_overridden_by(decision));
        let was_approved = case.subject == Subject::Action && case.was_approved();
        let saved = if case.stage() == Some(Stage::Applied) { case.panel.by_hand_seconds } else { None };
        let counts = [
            (Figure::Expired, case.state == CaseState::Expired),
            (Figure::MachineDecisions, case.decisions.iter().any(|decision| decision.machine)),
            (Figure::Decided, is_decided),
            (Figure::Warranted, is_decided && (is_overridden || is_mismatched)),
            (Figure::Approved, was_approved),
            (Figure::Reported, was_approved && case.stage().is_some_and(Stage::is_final)),
            (Figure::Mismatched, is_mismatched),
            (Figure::AppliedManually, case.stage() == Some(Stage::AppliedManually)),
            (Figure::Priced, saved.is_some()),
            (Figure::Delegations, case.decisions.iter().any(|decision| decision.choice == Choice::Delegate)),
        ];
        counts.into_iter().for_each(|(figure, counts)| self.add(figure, None, counts));
        self.add(Figure::SavedSeconds, None, saved.unwrap_or(0));
        let with_decisions = case.decisions.iter().filter_map(|decision| decision.repair_seconds);
        let with_receipts = case.receipts.iter().filter_map(|receipt| receipt.repair_seconds);
        for seconds in with_decisions.chain(with_receipts).chain(case.repairs.iter().map(|repair| repair.seconds)) {
            self.add(Figure::RepairsReported, None, true);
            self.add(Figure::Repairs, None, seconds > 0);
            self.add(Figure::RepairSeconds, None, seconds);
        }
    }

    /// Adds to the hive's total, and to that of `whose`.
    fn add(&mut self, figure: Figure, whose: Option<&'a Name>, amount: impl Into<u64>) {
        let amount = amount.into();
        if amount == 0 {
            return;
        }
        for of in [None].into_iter().chain(whose.map(Some)) {
            *self.0.entry((figure, of)).or_default() += amount;
        }
    }
}

impl Case {
    /// Each reviewer who judged it, and whether they first did anything but approve.
    pub fn first_judgements(&self) -> impl Iterator<Item = (&Name, bool)> + use<'_> {
        let mut first = BTreeMap::new();
        self.judgements().for_each(|(by, it)| _ = first.entry(by).or_insert(it.choice != Choice::Approve));
        first.into_iter()
    }
}

impl Writer<'_> {
    pub(super) fn count_figures(&mut self, before: Option<&Case>, case: &Case) -> Result<(), StoreError> {
        let (Tally(old), Tally(new)) = (before.map(Tally::of).unwrap_or_default(), Tally::of(case));
        for place @ &(figure, of) in old.keys().chain(new.keys().filter(|place| !old.contains_key(place))) {
            let [old, new] = [&old, &new].map(|tally| tally.get(place).copied().unwrap_or(0));
            if old != new {
                match count(&self.store, figure, of)?.saturating_add(new).saturating_sub(old) {
                    0 => self.store.delete(key(figure, of)),
                    total => self.store.put(key(figure, of), &total),
                }
            }
        }
        Ok(())
    }

    /// `None` for a decision on a case that was not waiting for one.
    pub(super) fn note_time_to_decide(&mut self, reviewer: &Name, time: Option<Duration>) -> Result<(), StoreError> {
        self.extend_series(reviewer, |series| series.millis_to_decide.extend(time.map(|time| time.as_millis() as u64)))
    }

    pub(super) fn note_decoy(&mut self, reviewer: &Name, caught: bool) -> Result<(), StoreError> {
        self.extend_series(reviewer, |series| series.decoys_caught.push_back(caught))
    }

    fn extend_series(&mut self, reviewer: &Name, extend: impl FnOnce(&mut Series)) -> Result<(), StoreError> {
        let key = Table::Series.at(reviewer);
        let mut series = kv::load::<(Name, Series)>(&self.store, &key)?.map(|(_, series)| series).unwrap_or_default();
        extend(&mut series);
        series.millis_to_decide.drain(..series.millis_to_decide.len().saturating_sub(SERIES_KEPT));
        series.decoys_caught.drain(..series.decoys_caught.len().saturating_sub(SERIES_KEPT));
        self.store.put(key, &(reviewer, series));
        Ok(())
    }
}
