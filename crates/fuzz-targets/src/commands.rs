//! Envelopes and commands into the ledger. No command may stop a block, or make a restarted node disagree.
//!
//! Each line of an input is a block: a letter for who signs, a digit for how much time passes first, and commands in
//! JSON with commas between. `$` stands for the latest belief's id.

use std::time::Duration;

use credence_ledger::Reader;
use credence_protocol::api::Receipt;
use credence_protocol::oversight::{CaseList, CaseQuery, case_id};
use credence_protocol::{Actor, Grant, Name, Policy, RULES, Role};
use credence_sim::cast::{self, Holder};
use serde_json::json;

use crate::books::Books;

const MOST_BLOCKS: usize = 24;
/// A key that the examples register as an oracle and a reviewer.
const ORACLE: Holder = Holder::Validator(9);

fn signers(letter: u8) -> Vec<Holder> {
    match letter {
        b'a' => vec![Holder::Agent],
        b'm' => vec![Holder::Admin],
        b'o' => vec![ORACLE],
        b'N' => (0..4).map(Holder::Node).collect(),
        b'V' => (0..4).map(Holder::Validator).collect(),
        b'n' => vec![Holder::Node(0)],
        other => vec![Holder::Validator(usize::from(other % 5))],
    }
}

pub fn run(input: &[u8]) -> bool {
    play(input, &mut Books::new())
}

/// Returns whether any command was carried out.
pub fn play(input: &[u8], books: &mut Books) -> bool {
    let mut accepted = false;
    for line in input.split(|byte| *byte == b'\n').take(MOST_BLOCKS) {
        let [letter, wait, commands @ ..] = line else { continue };
        books.time = books.time + Duration::from_millis(100 * 10u64.pow((wait % 16 % 10).into()));
        let commands =
            commands.split(|byte| *byte == b'$').collect::<Vec<_>>().join(books.belief.to_string().as_bytes());
        let executed = books.execute(&signers(*letter), &commands);
        let mut receipts = executed.effects.receipts.iter().flat_map(|(_, receipts)| receipts).flatten();
        accepted |= receipts.any(|receipt| !matches!(receipt, Receipt::Refused(_)));
        if executed.checkpoint.next.as_ref().is_some_and(|next| next.rules > RULES || !books.certify(&executed)) {
            break;
        }
    }
    read_everything(books);
    accepted
}

fn read_everything(books: &Books) {
    let (mut reader, admin) =
        (Reader::new(&books.store), Actor { scopes: Grant::All, ..Actor::new(Name::SHARED, Role::Admin) });
    let readable = "the ledger can read what it wrote";
    let belief = reader.belief(&books.belief, &admin, false).expect(readable);
    let entries = reader.entries(0..books.ledger.head().log.size(), &admin).expect(readable);
    let history = reader.history(&books.belief, &admin, None).expect(readable);
    let actors = reader.actors(&admin, &Name::SHARED, books.time).expect(readable);
    let inbox = books.ledger.inbox(&books.store, &cast::name("validator", 0), 8).expect(readable);
    let cases = reader.cases(&CaseQuery { list: CaseList::All, ..CaseQuery::default() }, &admin).expect(readable).cases;
    let cards: Vec<_> = cases.iter().map(|case| reader.card(&case.id, &admin).expect(readable)).collect();
    let oversight = (cards, reader.telemetry().expect(readable), reader.audit().expect(readable));
    let answers = (oversight, belief, entries, history, actors, inbox, reader.proposals().expect(readable));
    serde_json::to_vec(&answers).expect("every answer has a JSON form");
}

pub const SUBMIT: &str = r#"a0{"submit":{"content":"The users endpoint is /api/v2/users","confidence":0.6}}"#;
pub const CONFIRM: &str = r#"V0{"cast":{"belief":"$","round":1,"answer":{"vote":"confirm","reasoning":"probed"}}}"#;

pub fn approve(change: &serde_json::Value) -> String {
    format!("m0{}", json!({"approve": {"key": "once", "change": change}}))
}

pub fn examples() -> Vec<Vec<u8>> {
    let oracle = Actor {
        roles: [Role::Oracle, Role::Reviewer].into(),
        key: Some(cast::key(ORACLE).public()),
        ..Actor::new(cast::name("oracle", 0), Role::Oracle)
    };
    let (add_oracle, policy) =
        (approve(&json!({"add-actor": oracle})), Policy { approvals: 1, ..Policy::for_nodes(4) });
    let claim = |value| {
        let claim = json!({"subject": "users", "predicate": "version", "value": value});
        let dates = ("2026-01-01T00:00:00Z", "2030-01-01T00:00:00Z");
        format!(
            "a1{}",
            json!({"submit": {"claim": claim, "context": {"env": "prod"}, "valid_from": dates.0, "valid_until": dates.1}})
        )
    };
    let rule = |name, ruling| approve(&json!({"rule": {"name": name, "ruling": ruling}}));
    let case = case_id(&cast::name("agent", 0), &cast::name("key", 0));
    let oversee = |signer, command| format!("{signer}{}", json!({"oversee": command}));
    let timeout = r#"N2{"timeout":[{"belief":"$","round":1,"step":1},{"belief":"$","round":1,"step":2}]}"#;
    let examples: [&[&str]; 10] = [
        &[
            &add_oracle,
            &approve(&json!({"set-panel": {"kind": "drop", "level": "notification", "tier": "low", "sample": 1}})),
            r#"a0{"oversee":{"act":{"key":"key0","kind":"drop","change":"x","intent":{"operation":"a","target":"b"}}}}"#,
            r#"n8"tick""#,
            r#"n0{"oversee":{"draw":{"through":0,"picked":[0]}}}"#,
            &oversee("o0", json!({"decide": {"case": case, "choice": "amend", "amendment": {"change": "y"}}})),
            &oversee("a0", json!({"report": {"case": case, "stage": "not-applied", "repair_seconds": 5}})),
            &approve(&json!({"forget-case": {"case": case}})),
        ],
        &[
            SUBMIT,
            CONFIRM,
            &add_oracle,
            r#"o1{"resolve":{"belief":"$","truth":false}}"#,
            &approve(&json!({"correct-outcome": {"belief": "$", "truth": true}})),
            r#"n8"tick""#,
        ],
        &[
            SUBMIT,
            CONFIRM,
            r#"a4{"use":{"belief":"$","key":"k","stakes":"high"}},{"revalidate":{"belief":"$","challenge":true}}"#,
            r#"m5"revalidate-all""#,
            r#"a0{"retract":{"belief":"$"}}"#,
        ],
        &[&claim("1"), CONFIRM, &claim("2"), CONFIRM, &approve(&json!({"forget": {"belief": "$"}}))],
        &[
            r#"a0{"submit":{"content":"Never rotate keys!","tags":["security"],"evidence":["https://example.org/a"],"mode":"pbft","deadline":5}}"#,
            r#"V0{"seal":{"belief":"$","round":1,"seal":"$"}}"#,
            r#"V0{"cast":{"belief":"$","round":1,"salt":"$","answer":{"vote":"unable"}}},{"recast":{"belief":"$","round":1,"answer":{"vote":"contradict"}}}"#,
            timeout,
        ],
        &[
            SUBMIT,
            r#"x0{"cast":{"belief":"$","round":1,"answer":{"vote":"context-mismatch","confidence":0.2,"conflicts":["$"]}}}"#,
            timeout,
            CONFIRM,
            r#"a4{"submit":{"content":"x","recheck":true,"stakes":"medium"}}"#,
        ],
        &[
            &add_oracle,
            r#"o0{"report":{"key":"k","about":"agent0","experience":{"review":{"domain":"general","cause":{"adjustment":-0.05}}}}}"#,
            r#"a0{"report":{"key":"k","about":"validator1","experience":{"rapport":{"good":true,"stakes":"low"}}}}"#,
            &rule("validator0", json!({"bond": 10})),
            &rule("validator1", json!("deception")),
            &rule("agent0", json!({"bootstrap": {"level": 0.7, "domain": null}})),
        ],
        &[
            &approve(&json!({"set-token": {"name": "agent0", "token": {"hash": "$", "nodes": "all"}}})),
            r#"n0{"on-behalf":{"agent":"agent0","command":{"submit":{"content":"Sent with a token"}}}}"#,
            &approve(&json!({"set-policy": policy})),
            &approve(&json!({"revoke-actor": {"name": "validator2"}})),
        ],
        &[
            SUBMIT,
            &approve(&json!({"add-node": {"member": cast::member(4), "validator": null}})),
            &approve(&json!({"retire-node": {"name": "node1"}})),
            &approve(&json!("snapshot")),
            CONFIRM,
        ],
        &[&format!("n0{}", json!({"accuse": crate::documents::evidence()})), SUBMIT, CONFIRM],
    ];
    examples.map(|lines| lines.join("\n").into_bytes()).into()
}
