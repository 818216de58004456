//! Who may give which command, and what needs more than one admin.

mod scopes;
mod thresholds;

use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::{
    Actor, Change, Command, Contents, Digest, Envelope, Grant, OrderedBlock, Policy, RefusalCode, Role, Submission,
    Token,
};
use credence_store::{View, Writes};
use serde_json::{Value, json};

use super::hive::{Hive, actor, key, name, refusal, vote};

use crate::{Ledger, Reader, Receipts};

fn missing(hive: &mut Hive, admin: &str, change: &Change) -> u32 {
    match hive.send(admin, Command::Approve { key: name("k"), change: change.clone().into() }) {
        Receipt::Approved { missing, .. } => missing,
        other => panic!("{other:?}"),
    }
}

impl Hive {
    /// Runs the block that takes over from earlier rules, on rows that the test has made to look like theirs.
    pub(crate) fn upgrade(&mut self, rows: &Writes) {
        self.store.apply(rows);
        let (height, time) = (self.ledger.head().height + 1, self.now);
        let block = OrderedBlock { height, time, chain: Digest::ZERO, envelopes: Vec::new() };
        let (ledger, executed) = Ledger::upgrade(&self.store, &self.network, &block, |_, _| Ok(None)).unwrap();
        self.store.apply(&executed.writes);
        self.ledger = ledger;
    }
}

fn order(hive: &mut Hive, envelope: &Envelope) -> Receipts {
    let (height, envelopes) = (hive.ledger.head().height + 1, vec![envelope.clone()]);
    let block = OrderedBlock { height, time: hive.now, chain: Digest::ZERO, envelopes };
    let mut executed = hive.ledger.execute(&hive.store, &hive.network, &block).unwrap();
    hive.store.apply(&executed.writes);
    executed.effects.receipts.remove(0).1
}

fn signed(hive: &Hive, signer: &str, seconds: u64, commands: Value) -> Envelope {
    let (hive, expires) = (hive.network.hive(), hive.now + Duration::from_secs(seconds));
    Envelope::sign(&key(signer), &Contents { hive, expires, nonce: 0, commands })
}

#[test]
fn an_envelope_takes_effect_once_and_a_bad_command_is_refused_alone() {
    let mut hive = Hive::new(4);
    let envelope = signed(&hive, "agent", 60, json!([{"submit": 5}, {"submit": {"content": "a"}}, "tick"]));
    let refusals: Vec<_> = order(&mut hive, &envelope).unwrap().into_iter().map(refusal).collect();
    assert_eq!(refusals, [Some(RefusalCode::Invalid), None, Some(RefusalCode::Forbidden)]);
    assert_eq!(order(&mut hive, &envelope).unwrap_err().code, RefusalCode::Replayed);

    hive.wait(Duration::from_secs(61));
    assert_eq!(crate::registry::envelopes_remembered(&hive.store).unwrap(), 0);
    assert_eq!(order(&mut hive, &envelope).unwrap_err().code, RefusalCode::Expired);
    for (signer, seconds, code) in [("agent", 3601, RefusalCode::Expired), ("nobody", 1, RefusalCode::Unauthenticated)]
    {
        let envelope = signed(&hive, signer, seconds, json!(["tick"]));
        assert_eq!(order(&mut hive, &envelope).unwrap_err().code, code);
    }
}

#[test]
fn a_token_works_only_through_its_nodes_and_only_as_an_agent() {
    let mut hive = Hive::new(4);
    let token = Some(Token { hash: Digest::ZERO, nodes: Grant::Only([name("node0")].into()) });
    hive.approve(Change::AddActor(Actor {
        token,
        roles: [Role::Agent, Role::Admin].into(),
        ..actor("kim", Role::Agent)
    }));
    let submit = Command::Submit(hive.fresh().into());
    let relay = |hive: &mut Hive, signer, command: &Command| {
        refusal(hive.send(signer, Command::OnBehalf { agent: name("kim"), command: command.clone().into() }))
    };
    assert_eq!(relay(&mut hive, "node0", &submit), None);
    assert_eq!(relay(&mut hive, "node1", &submit), Some(RefusalCode::Unauthenticated));
    assert_eq!(relay(&mut hive, "agent", &submit), Some(RefusalCode::Forbidden));
    let administer = Command::Approve { key: name("k"), change: Change::Snapshot.into() };
    assert_eq!(relay(&mut hive, "node0", &administer), Some(RefusalCode::Forbidden));
    hive.approve(Change::SetToken { name: name("kim"), token: None });
    assert_eq!(relay(&mut hive, "node0", &submit), Some(RefusalCode::Unauthenticated));
}

#[test]
fn no_one_owner_changes_validators_members_or_policy() {
    let mut hive = Hive::new(4);
    assert_eq!(missing(&mut hive, "admin0", &Change::AddActor(actor("kim", Role::Agent))), 0);
    hive.approve(Change::AddActor(Actor { owner: name("admin0"), ..actor("sock", Role::Admin) }));
    for change in [
        Change::AddActor(actor("new", Role::Validator)),
        Change::UpdateActor(actor("kim", Role::Oracle)),
        Change::UpdateActor(actor("oracle2", Role::Agent)),
        Change::SetPolicy(Policy { grace_millis: 1, ..hive.ledger.policy().clone() }),
        Change::RetireNode { name: name("node3") },
    ] {
        let counts = ["admin0", "admin0", "sock", "admin1", "admin2"].map(|admin| missing(&mut hive, admin, &change));
        assert_eq!(counts, [1, 1, 1, 0, 0], "{change:?}");
    }
    assert_eq!((hive.ledger.membership().epoch, hive.ledger.membership().members.len()), (1, 3));
    assert!(hive.ledger.directory().by_key(&key("v3").public()).is_none());

    let lock_out = Change::SetPolicy(Policy { approvals: 4, ..hive.ledger.policy().clone() });
    let receipt = hive.send("admin0", Command::Approve { key: name("k"), change: lock_out.into() });
    assert_eq!(refusal(receipt), Some(RefusalCode::Invalid));
}

#[test]
fn nothing_about_a_belief_crosses_a_scope() {
    let mut hive = Hive::new(4);
    let lee = Actor { scopes: Grant::Only([name("lee")].into()), ..actor("lee", Role::Agent) };
    hive.approve(Change::AddActor(lee.clone()));
    let kims = Submission { scope: Some(name("kim")), ..hive.fresh() };
    let id = hive.submit(kims.clone());
    hive.conclude(id, |_, _| vote(true));
    let mut reader = Reader::new(&hive.store);
    assert_eq!(reader.belief(&id, &lee, false).unwrap(), None);
    assert_eq!(reader.history(&id, &lee, None).unwrap(), None);
    assert_eq!(reader.entries(0..hive.ledger.head().log.size(), &lee).unwrap(), []);
    assert_eq!(refusal(hive.send("lee", Command::Submit(kims.into()))), Some(RefusalCode::Forbidden));
}

#[test]
fn forgetting_leaves_no_text_in_the_state() {
    let mut hive = Hive::new(4);
    let id =
        hive.submit(Submission { evidence: vec!["a secret source".into()], ..Submission::text("a secret belief") });
    let mut answers = hive.answers(id, |_, _| vote(false));
    for (_, command) in &mut answers {
        let Command::Cast { answer, .. } = command else { panic!("{command:?}") };
        answer.reasoning = "a secret reason".into();
    }
    hive.block(answers);
    let secrets = |hive: &Hive| {
        let mut found = 0;
        let mut count = |_: &[u8], value: &[u8]| {
            found += value.windows(6).filter(|window| window == b"secret").count();
            std::ops::ControlFlow::Continue(())
        };
        hive.store.scan(&[0], &[0xff], &mut count).unwrap();
        found
    };
    assert_eq!(secrets(&hive), 5);
    hive.approve(Change::Forget { belief: id });
    assert_eq!((secrets(&hive), hive.belief(id).content), (0, None));
}

#[test]
fn a_ballot_that_crosses_a_forget_is_erased_too_but_once_for_each_seat() {
    let mut hive = Hive::new(4);
    let id = hive.submit(Submission::text("a secret belief"));
    let on_its_way = hive.answers(id, |_, _| vote(true)).remove(0);
    hive.approve(Change::Forget { belief: id });
    let forgotten_at = hive.ledger.head().erased;
    assert_eq!(forgotten_at, hive.ledger.head().height);
    for _ in 0..2 {
        hive.block(vec![on_its_way.clone()]);
        assert_eq!(hive.ledger.head().erased, forgotten_at + 1);
    }
    assert_eq!(hive.belief(id).late_ballots, []);
}
