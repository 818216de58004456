//! What the rules cost: verdicts executed on a store in memory, with no consensus and no signature checks.
//! Run `cargo bench -p credence-ledger [-- BATCHES]`.

use std::error::Error;
use std::ops::Range;
use std::time::{Duration, Instant};

use credence_ledger::{EARLY_ROUND, Executed, Ledger, genesis};

use credence_protocol::{
    Actor, Answer, Command, Contents, Digest, Envelope, Genesis, Grant, Member, Membership, Name, Network,
    OrderedBlock, Policy, RULES, Role, SecretKey, Submission, Timestamp, ValidatorKind, ValidatorProfile, Vote,
};
use credence_store::{Memory, Writes};

const BATCH: usize = 128;
const NODES: u8 = 4;
const AGENT: u8 = 200;
const ADMIN: u8 = 201;
const VALIDATORS: Range<u8> = 100..100 + NODES;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let batches = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(400);
    measure("ballots in the next block", batches, false)?;
    measure("early ballots, in the same block", batches, true)
}

fn measure(title: &str, batches: usize, is_early: bool) -> Outcome {
    let (network, mut store) = (network()?, Memory::default());
    store.apply(&genesis(&network)?);
    let mut ledger = Ledger::open(&store, network.hive())?.ok_or("no genesis")?;
    let (mut fastest, mut rows, mut bytes) = ([Duration::MAX; 2], 0, 0);
    for batch in 0..batches {
        let text = |number| format!("Record {number:03} of batch {batch:06} {}", "reads thus ".repeat(21));
        let submissions: Vec<_> = (0..BATCH).map(|number| Submission::text(text(number))).collect();
        let answer = Answer { evidence: vec![format!("facts:{batch}")], ..Answer::new(Vote::Confirm, "known") };
        let cast = |belief, round| Command::Cast { belief, round, answer: answer.clone(), salt: None };
        let mut commands = vec![(AGENT, submissions.iter().map(|it| Command::Submit(it.clone().into())).collect())];
        if is_early {
            let ids = submissions.iter().map(|it| it.statement().map(|statement| statement.id()));
            let ballots: Vec<_> = ids.map(|id| Ok(cast(id?, EARLY_ROUND))).collect::<Outcome<_>>()?;
            commands.extend(VALIDATORS.map(|validator| (validator, ballots.clone())));
        }
        // A node stores both blocks of a batch in one write.
        let mut stored = Writes::default();
        for fastest in &mut fastest[..if is_early { 1 } else { 2 }] {
            let block = next_block(&ledger, std::mem::take(&mut commands));
            #[expect(clippy::disallowed_methods, reason = "only the ledger itself has no clock")]
            let started = Instant::now();
            let Executed { writes, effects, .. } = ledger.execute(&store, &network, &block)?;
            drop(effects);
            *fastest = started.elapsed().min(*fastest);
            store.apply(&writes);
            stored.extend(writes);
            for validator in VALIDATORS {
                let owed = ledger.inbox(&store, &name(validator)?, BATCH)?;
                commands.push((validator, owed.iter().map(|assignment| cast(assignment.belief, 1)).collect()));
            }
        }
        for (key, value) in stored.iter() {
            rows += 1;
            bytes += key.len() + value.map_or(0, <[u8]>::len);
        }
    }
    let verdicts = batches * BATCH;
    assert_eq!(ledger.head().verdicts, verdicts as u64);
    let times: Vec<_> = fastest.iter().filter(|time| **time < Duration::MAX).map(|time| *time / BATCH as u32).collect();
    println!("{title}: a verdict takes {times:.1?} in the fastest blocks");
    println!("  stored: {} rows for 100 verdicts, and {} bytes for each", 100 * rows / verdicts, bytes / verdicts);
    Ok(())
}

/// With an envelope for each signer's commands.
fn next_block(ledger: &Ledger, commands: Vec<(u8, Vec<Command>)>) -> OrderedBlock {
    let (hive, height, time) = (ledger.head().hive, ledger.head().height + 1, ledger.head().time);
    let sign = |(signer, commands): &(u8, Vec<Command>)| {
        Envelope::sign_briefly(&key(*signer), &Contents { hive, expires: time, nonce: height, commands })
    };
    OrderedBlock { height, time, chain: Digest::ZERO, envelopes: commands.iter().map(sign).collect() }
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
        actors.push(Actor { owner: name.clone(), validator, ..actor(VALIDATORS.start + node, Role::Validator)? });
        members.push(Member { key: key(node).public(), owner: name.clone(), name, address });
    }
    let (membership, policy) = (Membership { epoch: 0, rules: RULES, members }, Policy::for_nodes(NODES.into()));
    let created = Timestamp::from_millis(1_800_000_000_000);
    Ok(Network::found(&Genesis { created, membership, policy: Policy { approvals: 1, ..policy }, actors })?)
}
