//! The simulator runs these same timers through crashes and view changes.

use std::time::Duration;

use credence_protocol::oversight::{ActionRequest, Because, CaseState, CaseStep, Choice, Obstacle, Oversee};
use credence_protocol::{Change, Command};

use super::{overseen, reasoned};
use crate::tests::hive::{DAY, Hive, name, vote};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn each_timer_rings_at_its_millisecond() {
    let mut hive = overseen();
    let (start, usual, required) = (hive.now, hive.act("scale"), hive.act("deploy"));
    hive.trust_agent(50);
    let trusted = hive.act("scale");
    let timers = [
        (5 * MINUTE, trusted, CaseState::Approved),
        (15 * MINUTE, usual, CaseState::Approved),
        (DAY + 5 * MINUTE, trusted, CaseState::Expired),
        (DAY + 15 * MINUTE, usual, CaseState::Expired),
        (3 * DAY, required, CaseState::EscalatedOnAge),
        (14 * DAY, required, CaseState::Expired),
    ];
    for (after, case, state) in timers {
        assert_eq!(hive.ledger.next_due(), Some(start + after));
        hive.wait((start + after).since(hive.now) - Duration::from_millis(1));
        assert_ne!(hive.card(case).case.state, state);
        hive.wait(Duration::from_millis(1));
        assert_eq!(hive.card(case).case.state, state);
    }
    assert_eq!((hive.ledger.next_due(), hive.queue()), (None, vec![]));
    assert!(hive.card(usual).decisions[0].machine && hive.card(usual).decisions[0].by.is_none());
    hive.refuses("reviewer", required, Oversee::Decide(reasoned(required, Choice::Approve)), Obstacle::NotPossible);
}

#[test]
fn timers_that_passed_in_an_outage_ring_once_and_in_order() {
    let mut hive = overseen();
    let case = hive.act("deploy");
    hive.now = hive.now + 20 * DAY;
    hive.live(DAY, |_, _| None);
    assert_eq!(hive.steps(case)[1..], [CaseStep::EscalatedOnAge, CaseStep::Expired]);
}

#[test]
fn an_objection_period_that_ended_in_an_outage_starts_again() {
    let mut hive = overseen();
    let case = hive.act("scale");
    hive.wait(20 * MINUTE);
    assert_eq!(hive.card(case).case.state, CaseState::Pending);
    assert_eq!(hive.ledger.next_due(), Some(hive.now + 15 * MINUTE));
    hive.wait(15 * MINUTE);
    assert_eq!(hive.card(case).case.state, CaseState::Approved);
}

#[test]
fn an_objection_in_the_last_block_wins() {
    let mut hive = overseen();
    let case = hive.act("scale");
    hive.now = hive.now + 15 * MINUTE;
    let card = hive.decide("reviewer", reasoned(case, Choice::Reject)).unwrap();
    assert_eq!((card.case.state, card.decisions.len()), (CaseState::Rejected, 1));
}

#[test]
fn nothing_approves_itself_once_its_belief_or_its_agent_has_fallen() {
    let mut hive = overseen();
    let belief = hive.judge(|_| vote(true)).id;
    let resting = hive.ask_for(ActionRequest { beliefs: vec![belief], ..hive.request("scale") }).unwrap().case.id;
    hive.send("agent", Command::Retract { belief });
    hive.wait(15 * MINUTE);
    let orphaned = hive.act("scale");
    hive.approve(Change::RevokeActor { name: name("agent") });
    hive.wait(15 * MINUTE);
    for (case, because) in [(resting, Because::UnconfirmedBelief), (orphaned, Because::AgentRevoked)] {
        assert_eq!((hive.card(case).case.state, hive.card(case).because), (CaseState::Pending, vec![because]));
    }
}

#[test]
fn nothing_approves_itself_on_a_belief_whose_check_is_due() {
    let mut hive = overseen();
    let belief = hive.judge(|_| vote(true)).id;
    let ask = |hive: &mut Hive, kind| {
        hive.ask_for(ActionRequest { beliefs: vec![belief], ..hive.request(kind) }).unwrap().case.id
    };
    let waiting = ask(&mut hive, "scale");
    hive.send("v0", Command::Revalidate { belief, challenge: false });
    let at_once = ask(&mut hive, "log");
    hive.wait(15 * MINUTE);
    for card in [waiting, at_once].map(|case| hive.card(case)) {
        assert_eq!((card.case.state, card.because), (CaseState::Pending, vec![Because::CheckDue]));
    }
    hive.conclude(belief, |_, _| vote(true));
    let checked = ask(&mut hive, "log");
    assert_eq!(hive.card(checked).case.state, CaseState::Approved);
}
