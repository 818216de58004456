use std::collections::BTreeSet;

use credence_protocol::oversight::{ActionRequest, CaseQuery, CaseState, Choice, Oversee, Sampler, Subject};
use credence_protocol::{Change, Command, RefusalCode, Role};

use super::{applied, overseen, reasoned};
use crate::Reader;
use crate::tests::hive::{DAY, Hive, actor, key, name, vote};

impl Hive {
    /// What `node` would answer if it held the secret of `secret`.
    fn draw(&self, node: &str, secret: &str) -> Option<Oversee> {
        self.ledger.draw(&self.store, &key(node).public(), &Sampler::of(&key(secret))).unwrap()
    }

    pub(super) fn draw_all(&mut self, node: &str) {
        while let Some(draw) = self.draw(node, node) {
            self.oversee(node, draw).unwrap();
        }
    }
}

#[test]
fn sampling_picks_a_tenth_of_ten_thousand_cases_and_another_secret_picks_others() {
    let mut hive = overseen();
    hive.restarts = false;
    hive.panel(r#"{"kind": "log", "level": "notification", "tier": "low", "sampler": "node2"}"#);
    let request = |number: u32| Oversee::Act(ActionRequest::new(name(&number.to_string()), name("log"), "x"));
    hive.block((0..10_000).map(|number| ("agent".into(), Command::Oversee(request(number).into()))).collect());
    assert!(hive.queue().is_empty() && hive.draw("node0", "node0").is_none());

    let first = hive.draw("node2", "node2").unwrap();
    let [real, guessed] = [first.clone(), hive.draw("node2", "node1").unwrap()].map(|draw| match draw {
        Oversee::Draw { picked, .. } => BTreeSet::from_iter(picked),
        _ => panic!(),
    });
    assert!(real.intersection(&guessed).count() * 7 < real.len(), "a guess is right about one time in ten");
    assert_eq!(hive.oversee("node1", first.clone()).unwrap_err().code, RefusalCode::Invalid);
    assert_eq!(hive.oversee("agent", first.clone()).unwrap_err().code, RefusalCode::Forbidden);
    hive.draw_all("node2");
    hive.oversee("node2", first).unwrap();

    let page = Reader::new(&hive.store).cases(&CaseQuery::default(), &actor("reviewer", Role::Reviewer)).unwrap();
    println!("picked {} of 10,000", page.waiting);
    // Three standard deviations.
    assert!((910..=1090).contains(&page.waiting), "{}", page.waiting);
    assert!(page.cases.iter().all(|case| case.sampled && case.state == CaseState::Approved));
}

#[test]
fn verdicts_are_sampled_only_under_a_belief_panel() {
    let mut hive = overseen();
    hive.judge(|_| vote(true));
    assert!(hive.draw("node0", "node0").is_none());
    hive.panel(r#"{"kind": "belief", "sample": 1}"#);
    let belief = hive.judge(|_| vote(false));
    hive.draw_all("node0");
    let [case] = hive.queue().try_into().unwrap();
    assert_eq!((case.subject, case.sampled, case.title), (Subject::Verdict, true, belief.content));
    hive.decide("reviewer", reasoned(case.id, Choice::Reject)).unwrap();
    let [figures] = Reader::new(&hive.store).telemetry().unwrap().reviewers.try_into().unwrap();
    assert_eq!((figures.samples_decided, figures.overrides.count), (1, 0), "it agreed with the verdict");
}

#[test]
fn a_retired_samplers_lots_pass_on_and_an_unreviewed_sample_leaves_the_queue_as_it_was() {
    let mut hive = overseen();
    hive.panel(r#"{"kind": "log", "level": "notification", "tier": "low", "sampler": "node3", "sample": 1}"#);
    let case = hive.act("log");
    hive.approve(Change::RetireNode { name: name("node3") });
    hive.wait(DAY / 2);
    hive.draw_all("node0");
    assert_eq!(hive.queue()[0].id, case);
    hive.report(applied(case)).unwrap();
    hive.live(14 * DAY, |_, _| None);
    assert_eq!((hive.card(case).case.state, hive.queue()), (CaseState::Used, vec![]));
}
