//! Telemetry and the audit, read from the running totals.

use credence_protocol::Name;
use credence_protocol::oversight::{Audit, Condition, Grade, ReviewerFigures, Share, Telemetry};
use credence_store::{StoreError, View};

use super::figures;
use super::figures::{Figure, Series};
use crate::reader::Reader;

/// Fewer observations than this are anecdotes.
const ENOUGH: u64 = 10;

impl Reader<'_> {
    pub fn telemetry(&self) -> Result<Telemetry, StoreError> {
        let reviewers = figures::reviewers(self.view())?.into_iter().map(|row| reviewer(self.view(), row));
        Ok(Telemetry { reviewers: reviewers.collect::<Result<_, _>>()?, escalation_precision: precision(self.view())? })
    }

    pub fn audit(&self) -> Result<Audit, StoreError> {
        let conditions = [net_value, control, accountability, learning, junior_work, own_words];
        let conditions = conditions.into_iter().map(|grade| grade(self.view())).collect::<Result<_, _>>()?;
        Ok(Audit { conditions, escalation_precision: precision(self.view())? })
    }
}

fn counts<const N: usize>(view: &dyn View, of: Option<&Name>, wanted: [Figure; N]) -> Result<[u64; N], StoreError> {
    let mut found = [0; N];
    for (count, figure) in found.iter_mut().zip(wanted) {
        *count = figures::count(view, figure, of)?;
    }
    Ok(found)
}

fn precision(view: &dyn View) -> Result<Share, StoreError> {
    counts(view, None, [Figure::Warranted, Figure::Decided]).map(|[count, of]| Share::new(count, of))
}

fn reviewer(view: &dyn View, (reviewer, series): (Name, Series)) -> Result<ReviewerFigures, StoreError> {
    use Figure::{Decisions, Decoys, DecoysCaught, Genuine, Overrides, Samples, Superseded};
    let [decisions, genuine, overrides, superseded, samples_decided, decoys, caught] =
        counts(view, Some(&reviewer), [Decisions, Genuine, Overrides, Superseded, Samples, Decoys, DecoysCaught])?;
    let mut times = Vec::from(series.millis_to_decide);
    times.sort_unstable();
    let rank = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
    Ok(ReviewerFigures {
        reviewer,
        decisions,
        median_millis: rank(50),
        p90_millis: rank(90),
        overrides: Share::new(overrides, genuine),
        superseded,
        samples_decided,
        decoys_caught: Share::new(caught, decoys),
    })
}

/// `absent` unless it `has_data`, and `measured` once every need is met.
fn condition(name: &str, has_data: bool, cited: &[(&str, u64)], needs: &[(bool, &str)]) -> Condition {
    let missing: Vec<_> = needs.iter().filter(|(is_met, _)| !is_met).map(|(_, need)| (*need).to_owned()).collect();
    let grade = match (has_data, missing.is_empty()) {
        (false, _) => Grade::Absent,
        (true, false) => Grade::Partial,
        (true, true) => Grade::Measured,
    };
    let figures = cited.iter().map(|(figure, count)| ((*figure).to_owned(), i64::try_from(*count).ok())).collect();
    Condition { name: name.into(), grade, figures, missing }
}

fn is_most(part: u64, whole: u64) -> bool {
    whole > 0 && part >= whole - whole / 5
}

fn net_value(view: &dyn View) -> Result<Condition, StoreError> {
    use Figure::{Decisions, Priced, RepairSeconds, RepairsReported, ReviewSeconds, SavedSeconds, Timed};
    let [decisions, timed, review, priced, saved, repairs, repair] =
        counts(view, None, [Decisions, Timed, ReviewSeconds, Priced, SavedSeconds, RepairsReported, RepairSeconds])?;
    let cited = [
        ("decisions", decisions),
        ("decisions_timed", timed),
        ("review_seconds", review),
        ("applied_with_a_baseline", priced),
        ("saved_seconds", saved),
        ("repair_reports", repairs),
        ("repair_seconds", repair),
    ];
    let needs = [
        (priced >= ENOUGH, "10 applied actions whose panel has by_hand_seconds"),
        (is_most(timed, decisions), "review_seconds on 80% of decisions"),
        (repairs > 0, "a report of repair_seconds, even of 0"),
    ];
    let mut condition = condition("net-value", timed + priced + repairs > 0, &cited, &needs);
    let net = i128::from(saved) - i128::from(review) - i128::from(repair);
    // With a cost uncounted, the difference would flatter.
    let net = if condition.grade == Grade::Measured { i64::try_from(net).ok() } else { None };
    condition.figures.insert("net_seconds".into(), net);
    Ok(condition)
}

fn control(view: &dyn View) -> Result<Condition, StoreError> {
    use Figure::{Decided, Decoys, DecoysCaught, Expired, MachineDecisions, Overrides, Samples};
    let [decided, overrides, machine, expired, samples, decoys, caught] =
        counts(view, None, [Decided, Overrides, MachineDecisions, Expired, Samples, Decoys, DecoysCaught])?;
    let cited = [
        ("decided_by_people", decided),
        ("overrides", overrides),
        ("decided_by_machine", machine),
        ("expired", expired),
        ("samples_decided", samples),
        ("decoys", decoys),
        ("decoys_caught", caught),
    ];
    let needs =
        [(decided >= ENOUGH, "10 cases decided by people"), (samples + decoys > 0, "a decided decoy or sample")];
    Ok(condition("meaningful-control", decided + decoys > 0, &cited, &needs))
}

fn accountability(view: &dyn View) -> Result<Condition, StoreError> {
    use Figure::{AppliedManually, Approved, Mismatched, Repairs, Reported, Superseded};
    let [approved, reported, mismatched, superseded, repairs, manual] =
        counts(view, None, [Approved, Reported, Mismatched, Superseded, Repairs, AppliedManually])?;
    let cited = [
        ("approved", approved),
        ("with_a_final_receipt", reported),
        ("intent_mismatches", mismatched),
        ("decisions_superseded", superseded),
        ("repairs", repairs),
        ("applied_manually", manual),
    ];
    let needs = [
        (approved >= ENOUGH, "10 approved actions"),
        (is_most(reported, approved), "a final receipt on 80% of approved actions"),
        (superseded + repairs + manual > 0, "a superseded decision, a repair or a manual continuation"),
    ];
    Ok(condition("accountability-and-recovery", approved > 0, &cited, &needs))
}

fn learning(view: &dyn View) -> Result<Condition, StoreError> {
    let (mut compared, mut each_half, mut earlier, mut later) = (0, 0, 0, 0);
    for (_, Series { decoys_caught: results, .. }) in figures::reviewers(view)? {
        if results.len() as u64 >= ENOUGH {
            let half = results.len() / 2;
            (compared, each_half) = (compared + 1, each_half + half as u64);
            earlier += results.iter().take(half).filter(|caught| **caught).count() as u64;
            later += results.iter().rev().take(half).filter(|caught| **caught).count() as u64;
        }
    }
    let decoys = figures::count(view, Figure::Decoys, None)?;
    let cited = [
        ("decoys", decoys),
        ("reviewers_compared", compared),
        ("decoys_in_each_half", each_half),
        ("caught_in_the_earlier_half", earlier),
        ("caught_in_the_later_half", later),
    ];
    Ok(condition("reviewer-learning", decoys > 0, &cited, &[(compared > 0, "a reviewer who has met 10 decoys")]))
}

fn junior_work(view: &dyn View) -> Result<Condition, StoreError> {
    use Figure::{ByJuniors, Delegations, SubstantiveByJuniors, SupersededOfJuniors};
    let [delegated, decisions, substantive, superseded] =
        counts(view, None, [Delegations, ByJuniors, SubstantiveByJuniors, SupersededOfJuniors])?;
    let cited = [
        ("cases_delegated", delegated),
        ("decisions_by_juniors", decisions),
        ("at_medium_or_above", substantive),
        ("superseded", superseded),
    ];
    let needs = [(substantive >= ENOUGH, "10 decisions by juniors at the medium tier or above")];
    Ok(condition("junior-work", decisions > 0, &cited, &needs))
}

fn own_words(view: &dyn View) -> Result<Condition, StoreError> {
    let [decisions, reasoned] = counts(view, None, [Figure::Decisions, Figure::Reasoned])?;
    let needs =
        [(decisions >= ENOUGH, "10 decisions"), (is_most(reasoned, decisions), "a rationale on 80% of decisions")];
    Ok(condition("own-words", reasoned > 0, &[("decisions", decisions), ("with_a_rationale", reasoned)], &needs))
}
