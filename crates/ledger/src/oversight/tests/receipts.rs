use credence_protocol::oversight::{
    ActionReport, ActionRequest, Amendment, CaseState, Choice, Continuation, Decide, Intent, Obstacle, Oversee, Stage,
};
use credence_protocol::{Digest, Fraction, RefusalCode, Role, Verifier};

use super::{applied, intent, overseen, reasoned};
use crate::Reader;
use crate::tests::hive::{DAY, Hive, actor, key};

#[track_caller]
fn refuses(hive: &mut Hive, report: ActionReport, reason: Obstacle) {
    hive.refuses("agent", report.case, Oversee::Report(report), reason);
}

fn approved(hive: &mut Hive) -> (Digest, Digest) {
    let case = hive.act("drop");
    (case, hive.decide("reviewer", reasoned(case, Choice::Approve)).unwrap().approved_digest.unwrap())
}

pub(super) fn by_hand(hive: &Hive, admin: &str, (case, digest): (Digest, Digest)) -> Oversee {
    let (performed_by, evidence, signed_at) = ("Kim".into(), "ticket 7".into(), hive.now);
    let hive = hive.network.hive();
    let continuation = Continuation { hive, case, digest, performed_by, evidence, did: None, signed_at };
    Oversee::Continue(continuation.sign(&key(admin)))
}

#[test]
fn a_receipt_never_moves_backwards() {
    use Stage::{Applied, ConsumerReceived, NotApplied, ProjectionCommitted, RelayAccepted, Signed};
    let mut hive = overseen();
    let pending = hive.act("deploy");
    refuses(&mut hive, ActionReport::new(pending, ConsumerReceived), Obstacle::NotPossible);
    refuses(&mut hive, applied(pending), Obstacle::NotApproved);
    assert_eq!(hive.report(ActionReport::new(pending, NotApplied)).unwrap().case.state, CaseState::Withdrawn);
    hive.refuses("reviewer", pending, Oversee::Decide(reasoned(pending, Choice::Approve)), Obstacle::NotPossible);

    let (case, _) = approved(&mut hive);
    hive.refuses("reviewer", case, Oversee::Report(applied(case)), Obstacle::NoAuthority);
    refuses(&mut hive, ActionReport::new(case, Stage::AppliedManually), Obstacle::NoAuthority);
    hive.report(ActionReport::new(case, ConsumerReceived)).unwrap();
    refuses(&mut hive, ActionReport::new(case, ProjectionCommitted), Obstacle::Backwards);
    let card = hive.report(applied(case)).unwrap();
    let stages: Vec<_> = card.receipts.iter().map(|receipt| receipt.stage).collect();
    assert_eq!(stages, [Signed, RelayAccepted, ProjectionCommitted, ConsumerReceived, Applied]);
    assert_eq!(hive.report(applied(case)).unwrap(), card, "a retry counts once");
    for stage in [Signed, ConsumerReceived, NotApplied] {
        refuses(&mut hive, ActionReport::new(case, stage), Obstacle::Backwards);
    }
    let reversal = Decide { supersedes: Some(1), ..reasoned(case, Choice::Reject) };
    assert_eq!(hive.decide("second", reversal).unwrap().case.stage, Some(Applied));
}

#[test]
fn what_was_done_is_compared_with_the_intent_and_moves_trust() {
    let mut hive = overseen();
    let trust = |hive: &Hive| hive.standing("agent").summary.trust.unwrap();
    let (kept, _) = approved(&mut hive);
    refuses(&mut hive, ActionReport::new(kept, Stage::Applied), Obstacle::Incomplete);
    let did = Some(Intent { operation: " DROP".into(), target: "users ".into() });
    assert_eq!(hive.report(ActionReport { did, ..applied(kept) }).unwrap().case.intent_match, Some(true));
    assert_eq!(trust(&hive), Fraction::percent(37));

    let (logged, broken) = (hive.act("log"), hive.act("log"));
    let silent = hive.ask_for(ActionRequest { intent: None, ..hive.request("log") }).unwrap().case.id;
    assert_eq!([logged, silent].map(|case| hive.report(applied(case)).unwrap().case.intent_match), [Some(true), None]);
    assert_eq!(trust(&hive), Fraction::percent(37), "its own word earns nothing");
    assert_eq!(
        hive.report(ActionReport { did: intent("Users"), ..applied(broken) }).unwrap().case.intent_match,
        Some(false)
    );
    assert_eq!(trust(&hive), Fraction::percent(22));
}

#[test]
fn after_an_amendment_only_the_amended_action_is_applied() {
    let mut hive = overseen();
    let (case, asked) = approved(&mut hive);
    let amendment = Some(Amendment { change: "DROP TABLE old_users;".into(), intent: intent("old_users") });
    let card =
        hive.decide("second", Decide { amendment, supersedes: Some(1), ..reasoned(case, Choice::Amend) }).unwrap();
    assert_eq!((card.case.state, card.case.stage), (CaseState::Amended, Some(Stage::ProjectionCommitted)));
    for digest in [None, Some(asked)] {
        refuses(&mut hive, ActionReport { digest, ..applied(case) }, Obstacle::ChangedAction);
    }
    let report = ActionReport { digest: card.approved_digest, did: intent("old_users"), ..applied(case) };
    assert_eq!(hive.report(report).unwrap().case.intent_match, Some(true));
}

#[test]
fn a_manual_continuation_needs_an_admin_and_the_very_action_that_stands_approved() {
    let mut hive = overseen();
    let (case, digest) = approved(&mut hive);
    let approval = Reader::new(&hive.store).approval(&case, &actor("agent", Role::Agent)).unwrap().unwrap();
    let (mut verifier, mut altered) = (Verifier::new(hive.network.clone()), approval.clone());
    altered.action.change.push_str(" DROP TABLE orders;");
    assert!(approval.verify(&mut verifier).is_ok() && approval.digest() == digest);
    assert!(altered.verify(&mut verifier).unwrap_err().to_string().contains("altered"));

    hive.refuses("agent", case, by_hand(&hive, "admin0", (case, altered.digest())), Obstacle::ChangedAction);
    let pending = hive.act("drop");
    let unapproved = (pending, hive.card(pending).proposal.unwrap().digest(&pending));
    hive.refuses("agent", pending, by_hand(&hive, "admin0", unapproved), Obstacle::NotApproved);
    assert_eq!(
        hive.oversee("agent", by_hand(&hive, "reviewer", (case, digest))).unwrap_err().code,
        RefusalCode::Forbidden
    );
    let signed = by_hand(&hive, "admin0", (case, digest));
    let Oversee::Continue(mut forged) = signed.clone() else { panic!() };
    forged.continuation.performed_by = "Lee".into();
    assert_eq!(hive.oversee("agent", Oversee::Continue(forged)).unwrap_err().code, RefusalCode::Invalid);

    hive.wait(30 * DAY);
    for _ in 0..2 {
        hive.oversee("agent", signed.clone()).unwrap();
    }
    let card = hive.card(case);
    assert_eq!((card.case.stage, card.receipts.len(), card.case.intent_match), (Some(Stage::AppliedManually), 4, None));
}
