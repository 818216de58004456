//! What the rules cost: verdicts executed on a store in memory, with no consensus and no signature checks.
//! Run `cargo bench -p credence-ledger [-- BATCHES]`.

use std::error::Error;
use std::time::{Duration, Instant};

use credence_ledger::{Ledger, genesis};
use credence_protocol::kv::{Memory, Writes};
use credence_protocol::{
    Actor, Answer, Command, Contents, Digest, Envelope, Genesis, Grant, Member, Membership, Name, Network,
    OrderedBlock, Policy, RULES, Role, SecretKey, Submission, Timestamp, ValidatorKind, ValidatorProfile, Vote,
};

const BATCH: usize = 128;
const NODES: u8 = 4;
const AGENT: u8 = 200;
const ADMIN: u8 = 201;
const FIRST_VALIDATOR: u8 = 100;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let batches = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(400);
    let (network, mut store) = (network()?, Memory::default());
    store.apply(&genesis(&network)?);
    let mut ledger = Ledger::open(&store, network.hive())?.ok_or("no genesis")?;
    let mut fastest = [Duration::MAX; 2];
    let (mut rows, mut bytes) = (0, 0);
    for batch in 0..batches {
        // A node stores both blocks of a batch in one write.
        let mut stored = Writes::default();
        let text = |number| format!("Record {number:03} of batch {batch:06} {}", "reads thus ".repeat(21));
        let submit = |number| Command::Submit(Box::new(Submission::text(text(number))));
        let mut commands = vec![(AGENT, (0..BATCH).map(submit).collect::<Vec<_>>())];
        for fastest in &mut fastest {
            let (hive, height, time) = (network.hive(), ledger.head().height + 1, ledger.head().time);
            let sign = |(signer, commands): (u8, Vec<_>)| {
                Envelope::sign_briefly(
                    &key(signer),
                    &Contents { hive, expires: time, nonce: height, commands: &commands },
                )
            };
            let block =
                OrderedBlock { height, time, chain: Digest::ZERO, envelopes: commands.drain(..).map(sign).collect() };
            #[expect(clippy::disallowed_methods, reason = "only the ledger itself has no clock")]
            let started = Instant::now();
            let executed = ledger.execute(&store, &network, &block)?;
            *fastest = started.elapsed().min(*fastest);
            store.apply(&executed.writes);
            stored.extend(executed.writes);
            for validator in FIRST_VALIDATOR..FIRST_VALIDATOR + NODES {
                let answer = Answer { evidence: vec![format!("facts:{batch}")], ..Answer::new(Vote::Confirm, "known") };
                let owed = ledger.inbox(&store, &name(validator)?, BATCH)?.into_iter();
                let cast = |belief| Command::Cast { belief, round: 1, answer: answer.clone(), salt: None };
                commands.push((validator, owed.map(|assignment| cast(assignment.belief)).collect()));
            }
        }
        for (key, value) in stored.iter() {
            rows += 1;
            bytes += key.len() + value.map_or(0, <[u8]>::len);
        }
    }
    assert_eq!(ledger.head().verdicts, (batches * BATCH) as u64);
    let [submitting, voting] = fastest.map(|time| time / BATCH as u32);
    println!("a verdict, in the fastest batch: {submitting:.1?} to open its round, {voting:.1?} to close it");
    let verdicts = batches * BATCH;
    println!("stored: {} rows for 100 verdicts, and {} bytes for each", 100 * rows / verdicts, bytes / verdicts);
    Ok(())
}

fn key(number: u8) -> SecretKey {
    SecretKey::from_seed([number; 32])
}

fn name(number: u8) -> Outcome<Name> {
    Ok(Name::new(&format!("member{number}"))?)
}

fn network() -> Outcome<Network> {
    let actor = |number, role| -> Outcome<_> {
        Ok(Actor { key: Some(key(number).public()), rate_per_minute: None, ..Actor::new(name(number)?, role) })
    };
    let (mut members, mut actors) = (Vec::new(), vec![actor(AGENT, Role::Agent)?, actor(ADMIN, Role::Admin)?]);
    for node in 0..NODES {
        let (name, address) = (name(node)?, Name::new(&format!("host{node}:7500"))?);
        let host = Some(name.clone());
        let validator =
            Some(ValidatorProfile { kind: ValidatorKind::Reality, domains: Grant::All, capacity: 1000, host });
        actors.push(Actor { owner: name.clone(), validator, ..actor(FIRST_VALIDATOR + node, Role::Validator)? });
        members.push(Member { key: key(node).public(), owner: name.clone(), name, address });
    }
    let (membership, policy) = (Membership { epoch: 0, rules: RULES, members }, Policy::for_nodes(NODES.into()));
    let created = Timestamp::from_millis(1_800_000_000_000);
    Ok(Network::found(&Genesis { created, membership, policy: Policy { approvals: 1, ..policy }, actors })?)
}
