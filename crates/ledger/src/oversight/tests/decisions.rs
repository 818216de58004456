use credence_protocol::api::Receipt;
use credence_protocol::oversight::{ActionRequest, Amendment, CaseState, Choice, Decide, Obstacle, Oversee, Stage};
use credence_protocol::{Actor, Change, Command, Digest, Fraction, Grant, Role, Token};
use credence_store::View;

use super::{WHY, applied, overseen, reasoned};
use crate::tests::hive::{DAY, Hive, actor, name};

#[track_caller]
fn refuses(hive: &mut Hive, signer: &str, decide: Decide, reason: Obstacle) {
    hive.refuses(signer, decide.case, Oversee::Decide(decide), reason);
}

fn delegation(case: Digest, to: &str) -> Decide {
    Decide { to: Some(name(to)), ..reasoned(case, Choice::Delegate) }
}

#[test]
fn a_high_tier_needs_a_rationale_of_twenty_characters() {
    let mut hive = overseen();
    let (high, medium) = (hive.act("drop"), hive.act("deploy"));
    let saying =
        |case, text: Option<&str>| Decide { rationale: text.map(Into::into), ..reasoned(case, Choice::Approve) };
    for short in [None, Some("nineteen characters"), Some("fine                      ."), Some("十分に確認しました")]
    {
        refuses(&mut hive, "reviewer", saying(high, short), Obstacle::ShortRationale);
    }
    assert_eq!(hive.card(high).refusals[0].stage, Some(Stage::ProjectionCommitted));
    assert_eq!(
        hive.decide("reviewer", saying(high, Some("twenty characters ok"))).unwrap().case.state,
        CaseState::Approved
    );
    assert_eq!(hive.decide("reviewer", saying(medium, None)).unwrap().decisions[0].rationale, None);
    assert_eq!(hive.standing("agent").summary.trust, Some(Fraction::percent(36)));
}

#[test]
fn nobody_reviews_their_own_request_and_a_token_reviews_nothing() {
    let mut hive = overseen();
    let token = Some(Token { hash: Token::hash_of("secret"), nodes: Grant::All });
    hive.approve(Change::AddActor(Actor {
        roles: [Role::Agent, Role::Reviewer].into(),
        token,
        ..actor("both", Role::Agent)
    }));
    hive.approve(Change::AddActor(Actor { owner: name("both"), ..actor("twin", Role::Reviewer) }));
    let Ok(Receipt::Opened { case: own }) = hive.oversee("both", Oversee::Act(hive.request("deploy"))) else {
        panic!()
    };
    refuses(&mut hive, "both", reasoned(own, Choice::Approve), Obstacle::OwnRequest);
    refuses(&mut hive, "twin", reasoned(own, Choice::Approve), Obstacle::OwnRequest);
    refuses(&mut hive, "admin0", delegation(own, "both"), Obstacle::OwnRequest);
    refuses(&mut hive, "admin0", reasoned(own, Choice::Approve), Obstacle::NoAuthority);

    let others = hive.act("deploy");
    for (case, cause) in [(own, "a token cannot decide"), (others, "no case that you may see")] {
        let command = Command::Oversee(Oversee::Decide(reasoned(case, Choice::Approve)).into()).into();
        let receipt = hive.send("node0", Command::OnBehalf { agent: name("both"), command });
        assert!(matches!(&receipt, Receipt::Refused(refusal) if refusal.detail.contains(cause)), "{receipt:?}");
        assert_eq!(hive.card(case).case.state, CaseState::Pending);
    }
    assert_eq!(hive.decide("both", reasoned(others, Choice::Approve)).unwrap().case.state, CaseState::Approved);
}

#[test]
fn a_junior_decides_only_a_case_that_an_admin_delegated_to_them() {
    let mut hive = overseen();
    let (theirs, other) = (hive.act("scale"), hive.act("deploy"));
    refuses(&mut hive, "junior", reasoned(theirs, Choice::Approve), Obstacle::NotDelegated);
    refuses(&mut hive, "reviewer", delegation(theirs, "junior"), Obstacle::NoAuthority);
    refuses(&mut hive, "admin0", delegation(theirs, "oracle0"), Obstacle::NotPossible);
    assert_eq!(hive.decide("admin0", delegation(theirs, "junior")).unwrap().case.delegated_to, Some(name("junior")));
    hive.live(DAY, |_, _| None);
    assert_eq!(hive.card(theirs).case.state, CaseState::Pending, "it no longer approves itself");
    refuses(&mut hive, "junior", reasoned(other, Choice::Approve), Obstacle::NotDelegated);
    refuses(&mut hive, "junior", delegation(theirs, "second"), Obstacle::NoAuthority);

    let chain = hive.decide("junior", reasoned(theirs, Choice::Approve)).unwrap().decisions;
    let authors: Vec<_> = chain.into_iter().map(|it| (it.by.unwrap(), it.delegated_by)).collect();
    assert_eq!(authors, [(name("admin0"), None), (name("junior"), Some(name("admin0")))]);
    hive.decide("reviewer", Decide { supersedes: Some(2), ..reasoned(theirs, Choice::Reject) }).unwrap();
    let overruling = Decide { supersedes: Some(3), ..reasoned(theirs, Choice::Approve) };
    refuses(&mut hive, "junior", overruling, Obstacle::NotDelegated);
}

#[test]
fn a_later_decision_supersedes_the_one_that_it_names_and_both_remain() {
    let mut hive = overseen();
    let case = hive.act("deploy");
    let first = hive.decide("reviewer", reasoned(case, Choice::Approve));
    assert_eq!(hive.decide("reviewer", reasoned(case, Choice::Approve)), first, "a retry counts once");
    refuses(&mut hive, "second", reasoned(case, Choice::Reject), Obstacle::AlreadyDecided);
    let card = hive.decide("second", Decide { supersedes: Some(1), ..reasoned(case, Choice::Reject) }).unwrap();
    let chain: Vec<_> = card.decisions.iter().map(|it| (it.choice, it.superseded)).collect();
    assert_eq!(chain, [(Choice::Approve, true), (Choice::Reject, false)]);
    assert_eq!((card.case.state, card.standing, card.approved), (CaseState::Rejected, Some(2), None));
    hive.refuses("agent", case, Oversee::Report(applied(case)), Obstacle::NotApproved);
}

#[test]
fn the_log_holds_no_free_text_and_forgetting_leaves_none_in_the_state() {
    let mut hive = overseen();
    let holds = |hive: &Hive, from: u8, text: &str| {
        let mut found = false;
        let mut look = |_: &[u8], value: &[u8]| {
            found |= value.windows(text.len()).any(|window| window == text.as_bytes());
            std::ops::ControlFlow::Continue(())
        };
        hive.store.scan(&[from], &[u8::MAX], &mut look).unwrap();
        found
    };
    let request = ActionRequest { context_url: Some("https://example.org/7".into()), ..hive.request("drop") };
    let case = hive.ask_for(request).unwrap().case.id;
    let amendment = Some(Amendment { change: "TRUNCATE".into(), intent: None });
    let digest =
        hive.decide("reviewer", Decide { amendment, ..reasoned(case, Choice::Amend) }).unwrap().approved_digest;
    let mut report = applied(case);
    (report.digest, report.note) = (digest, Some("it took a while".into()));
    hive.report(report).unwrap();
    let texts = ["users", "example.org", "TRUNCATE", WHY, "a while"];
    assert!(texts.iter().all(|text| holds(&hive, 0, text) && !holds(&hive, crate::log::PREFIXES[0], text)));

    hive.approve(Change::ForgetCase { case });
    assert!(texts.iter().all(|text| !holds(&hive, 0, text)) && hive.ledger.head().erased > 0);
    let card = hive.card(case);
    assert_eq!((card.forgotten, card.case.stage, card.choices), (true, Some(Stage::Applied), vec![]));
}
