//! An approval is used once, runs out, and never hides what was done under it.

use std::time::Duration;

use credence_protocol::oversight::{
    ActionReport, Amendment, Approval, CaseState, Choice, Decide, Intent, Obstacle, Oversee, RepairReport, Stage,
};
use credence_protocol::{Change, Digest, Role, Timestamp, Verifier};
use credence_store::Writes;

use super::receipts::by_hand;
use super::{applied, intent, overseen, reasoned};
use crate::Reader;
use crate::oversight::Table;
use crate::oversight::case::Case;
use crate::tables::Keys;
use crate::tests::hive::{DAY, Hive, actor, name};

const MOMENT: Duration = Duration::from_millis(1);

fn approved(hive: &mut Hive) -> Digest {
    let case = hive.act("deploy");
    hive.decide("reviewer", reasoned(case, Choice::Approve)).unwrap();
    case
}

fn receive(hive: &mut Hive, case: Digest) {
    hive.report(ActionReport::new(case, Stage::ConsumerReceived)).unwrap();
}

fn replacing(number: u32, case: Digest, choice: Choice) -> Decide {
    Decide { supersedes: Some(number), ..reasoned(case, choice) }
}

fn amending(case: Digest, change: &str, intent: Option<Intent>) -> Decide {
    Decide { amendment: Some(Amendment { change: change.into(), intent }), ..reasoned(case, Choice::Amend) }
}

fn certificate(hive: &Hive, case: Digest) -> Option<Approval> {
    Reader::new(&hive.store).approval(&case, &actor("agent", Role::Agent)).unwrap()
}

#[test]
fn no_decision_lets_an_action_go_ahead_once_its_result_is_reported() {
    let mut hive = overseen();
    for (stage, state) in [(Stage::Applied, CaseState::Used), (Stage::NotApplied, CaseState::Withdrawn)] {
        let case = approved(&mut hive);
        let card = hive.report(ActionReport { stage, ..applied(case) }).unwrap();
        assert_eq!((card.case.state, card.approved, card.case.usable_until), (state, None, None));
        assert_eq!(certificate(&hive, case).is_some(), stage == Stage::Applied);
    }

    let logged = hive.act("log");
    hive.report(applied(logged)).unwrap();
    let card = hive.decide("reviewer", reasoned(logged, Choice::Approve)).unwrap();
    assert_eq!((card.case.state, card.approved, card.case.overruled), (CaseState::Used, None, false));
    let proven = certificate(&hive, logged).unwrap().verify(&mut Verifier::new(hive.network.clone())).unwrap();
    assert!(proven.has_expired(hive.now));
}

#[test]
fn an_approval_expires_at_its_millisecond_and_nothing_revives_it() {
    let mut hive = overseen();
    let (case, end) = (approved(&mut hive), hive.now + DAY);
    let proven = certificate(&hive, case).unwrap().verify(&mut Verifier::new(hive.network.clone())).unwrap();
    assert_eq!([proven.expires_at, hive.ledger.next_due()], [Some(end); 2]);
    hive.wait(DAY - MOMENT);
    assert_eq!(hive.card(case).case.state, CaseState::Approved);
    hive.now = end;
    assert!(hive.report(ActionReport::new(case, Stage::ConsumerReceived)).is_err(), "its alarm rings after the block");
    let card = hive.card(case);
    assert_eq!((card.case.state, card.approved, certificate(&hive, case)), (CaseState::Expired, None, None));
    assert_eq!(card.choices, [Choice::Reject]);
    hive.refuses("agent", case, Oversee::Report(applied(case)), Obstacle::NotApproved);
    hive.refuses("admin0", case, by_hand(&hive, "admin0", (case, proven.digest)), Obstacle::NotApproved);
    hive.decide("second", replacing(1, case, Choice::Reject)).unwrap();
    hive.refuses("second", case, Oversee::Decide(replacing(2, case, Choice::Approve)), Obstacle::NotPossible);
}

#[test]
fn an_approval_lasts_no_longer_than_its_case_would_have_waited() {
    let mut hive = overseen();
    hive.panel(r#"{"kind": "note", "level": "notification", "expire_seconds": 5}"#);
    let case = hive.act("note");
    hive.live(Duration::from_secs(5), |_, _| None);
    assert_eq!((hive.card(case).case.state, hive.queue(), hive.ledger.next_due()), (CaseState::Expired, vec![], None));
}

#[test]
fn a_late_rejection_keeps_the_receipts_and_the_agents_report() {
    let mut hive = overseen();
    let case = approved(&mut hive);
    receive(&mut hive, case);
    let (before, trust) = (hive.card(case).receipts, hive.standing("agent").summary.trust);
    assert!(hive.decide("second", replacing(1, case, Choice::Reject)).unwrap().receipts.starts_with(&before));
    receive(&mut hive, case);
    let card = hive.report(applied(case)).unwrap();
    assert_eq!((card.case.state, card.case.stage), (CaseState::Rejected, Some(Stage::Applied)));
    assert_eq!((card.case.overruled, card.receipts.last().unwrap().decision), (true, Some(1)));
    assert_eq!(hive.standing("agent").summary.trust, trust);
}

#[test]
fn what_was_done_in_time_is_recorded_however_late_the_word_comes() {
    let mut hive = overseen();
    let [slow, amended, manual] = [(); 3].map(|()| approved(&mut hive));
    let [asked, for_hands] = [amended, manual].map(|case| hive.card(case).approved_digest);
    let signed = by_hand(&hive, "admin0", (manual, for_hands.unwrap()));
    receive(&mut hive, slow);
    receive(&mut hive, amended);
    hive.wait(MOMENT);
    hive.decide("second", Decide { supersedes: Some(1), ..amending(amended, "TRUNCATE users;", None) }).unwrap();
    hive.decide("second", replacing(1, manual, Choice::Reject)).unwrap();

    hive.refuses("agent", amended, Oversee::Report(applied(amended)), Obstacle::ChangedAction);
    assert!(hive.report(ActionReport { digest: asked, ..applied(amended) }).unwrap().case.overruled);
    assert_eq!(certificate(&hive, amended), None, "what stands approved was never done");
    hive.wait(2 * DAY);
    assert_eq!(hive.report(applied(slow)).unwrap().case.state, CaseState::Used);
    hive.oversee("agent", signed).unwrap();
    assert!(hive.card(manual).case.overruled);
}

#[test]
fn an_amendment_must_change_something_and_has_only_the_intent_that_it_gives() {
    let mut hive = overseen();
    let case = hive.act("deploy");
    for (change, intent) in [("DROP TABLE users;", intent("users")), ("DROP TABLE users;\r\n", None)] {
        hive.refuses("reviewer", case, Oversee::Decide(amending(case, change, intent)), Obstacle::Unchanged);
    }
    let card = hive.decide("reviewer", amending(case, "TRUNCATE users;", None)).unwrap();
    assert_eq!((card.approved.unwrap().intent, card.case.title.as_deref()), (None, Some("TRUNCATE users;")));
    let again = |change, intent| Decide { supersedes: Some(1), ..amending(case, change, intent) };
    hive.refuses("second", case, Oversee::Decide(again("TRUNCATE users;", None)), Obstacle::Unchanged);
    let card = hive.decide("second", again("DROP TABLE users;", intent("old users"))).unwrap();
    assert_eq!(card.approved.unwrap().intent, intent("old users"));
}

#[test]
fn an_applied_case_is_never_approved_as_something_else() {
    let mut hive = overseen();
    let case = hive.act("deploy");
    let digest = hive.decide("reviewer", amending(case, "TRUNCATE users;", None)).unwrap().approved_digest;
    assert_eq!(hive.report(ActionReport { digest, ..applied(case) }).unwrap().choices, [Choice::Reject]);
    hive.refuses("second", case, Oversee::Decide(replacing(1, case, Choice::Approve)), Obstacle::NotPossible);
    hive.decide("second", replacing(1, case, Choice::Reject)).unwrap();
    hive.refuses("second", case, Oversee::Decide(replacing(2, case, Choice::Approve)), Obstacle::NotPossible);
}

#[test]
fn time_spent_on_repair_and_on_delegating_counts_without_a_new_decision() {
    let mut hive = overseen();
    let repair = |case, key, seconds| {
        Oversee::Repair(RepairReport { case, key: name(key), seconds, note: Some("restored users".into()) })
    };
    let (pending, case) = (hive.act("deploy"), approved(&mut hive));
    hive.refuses("reviewer", pending, repair(pending, "a", 60), Obstacle::NotApproved);
    hive.report(applied(case)).unwrap();
    for (signer, key) in [("second", "a"), ("second", "a"), ("second", "b"), ("agent", "a")] {
        hive.oversee(signer, repair(case, key, 60)).unwrap();
    }
    hive.refuses("second", case, repair(case, "a", 61), Obstacle::KeyReused);
    let passed_on =
        Decide { to: Some(name("second")), review_seconds: Some(90), ..reasoned(pending, Choice::Delegate) };
    hive.decide("reviewer", passed_on).unwrap();
    let figures = Reader::new(&hive.store).audit().unwrap().conditions.remove(0).figures;
    assert_eq!(["repair_seconds", "review_seconds", "decisions"].map(|it| figures[it]), [Some(180), Some(90), Some(1)]);

    hive.approve(Change::ForgetCase { case });
    assert!(hive.card(case).repairs.iter().all(|repair| repair.note.is_none()));
}

#[test]
fn after_an_upgrade_an_old_approval_covers_what_it_did_and_its_time_starts() {
    let mut hive = overseen();
    let (amended, used) = (hive.act("deploy"), approved(&mut hive));
    let digest =
        hive.decide("reviewer", amending(amended, "TRUNCATE users;", intent("users"))).unwrap().approved_digest;
    hive.report(applied(used)).unwrap();
    let mut rows = Writes::default();
    for id in [amended, used] {
        let mut case = Case::find(&hive.store, &id).unwrap().unwrap();
        case.usable_until = None;
        case.receipts.iter_mut().for_each(|receipt| receipt.decision = None);
        case.decisions[0].amendment.iter_mut().for_each(|amendment| amendment.intent = None);
        rows.store(Table::Cases.nth(case.number), &case);
    }
    Table::Alarms.rows::<(Timestamp, u64)>(&hive.store).unwrap().iter().for_each(|(key, _)| rows.delete(key));
    hive.now = hive.now + 30 * DAY;
    hive.upgrade(&rows);

    assert_eq!((hive.card(amended).approved_digest, hive.ledger.next_due()), (digest, Some(hive.now + DAY)));
    assert_eq!(hive.card(used).case.state, CaseState::Used);
    assert!(hive.decide("second", replacing(1, used, Choice::Reject)).unwrap().case.overruled);
}
