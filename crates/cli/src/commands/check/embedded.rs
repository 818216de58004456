//! A hive of one node that lives in memory for one command: the real ledger and judges, with nobody to agree with.
//!
//! Its keys die with it, so a certificate from it would prove nothing, and it makes none. It writes no file.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context as _, Result, anyhow, bail};
use credence_judges::{Config, Judge, Panel};
use credence_ledger::{Ledger, Reader};
use credence_protocol::api::Receipt;
use credence_protocol::{
    Actor, Answer, Assignment, Command, Contents, Digest, Envelope, Genesis, Grant, Member, Membership, Name, Network,
    OrderedBlock, Policy, RULES, Role, SecretKey, Submission, Task, Timestamp, ValidatorKind, ValidatorProfile,
};
use credence_secrets::new_key;
use credence_store::Memory;
use futures::future::join_all;

use super::result::Reply;

/// Rounds that are open at once: as many as the default policy lets one agent have.
const ROUNDS: usize = 4096;
/// Commands under one signature. So many of the longest still fit an envelope.
const COMMANDS: usize = 16;
/// What the judges may take for one note. A model on a laptop can need minutes.
const DEADLINE_SECONDS: u32 = 600;

struct Hive {
    network: Network,
    store: Memory,
    ledger: Ledger,
    agent: (Actor, SecretKey),
    validator: (Name, SecretKey),
    /// Its clock stands still, so no round runs out of time while a judge thinks.
    now: Timestamp,
    nonce: u64,
}

pub(super) async fn judge(judges: &[Config], submissions: &[Submission]) -> Result<Vec<Reply>> {
    let panel = Panel::start(judges, Path::new(".")).await.map_err(|error| error.cause)?;
    let mut hive = Hive::found()?;
    let at_once = Config::capacity(judges).map_or(ROUNDS, |capacity| capacity as usize);
    let mut replies = Vec::new();
    for batch in submissions.chunks(at_once) {
        let ids = hive.submit(batch)?;
        hive.vote(&panel).await?;
        let mut reader = Reader::new(&hive.store);
        for id in ids {
            replies.push(match id {
                Ok(id) => Ok(reader.belief(&id, &hive.agent.0, false)?.map(Box::new)),
                Err(refusal) => Err(refusal),
            });
        }
    }
    Ok(replies)
}

impl Hive {
    fn found() -> Result<Self> {
        let (node, now) = (Name::new("local")?, SystemTime::now().into());
        let actor = |name, role, key: &SecretKey| {
            anyhow::Ok(Actor { key: Some(key.public()), ..Actor::new(Name::new(name)?, role) })
        };
        let (agent_key, validator_key) = (new_key(), new_key());
        let agent = actor("notes", Role::Agent, &agent_key)?;
        let host = Some(node.clone());
        let profile =
            ValidatorProfile { kind: ValidatorKind::Reality, domains: Grant::All, capacity: ROUNDS as u32, host };
        let validator = actor("judges", Role::Validator, &validator_key)?;
        let validator = Actor { owner: node.clone(), validator: Some(profile), ..validator };
        let member =
            Member { key: new_key().public(), owner: node.clone(), name: node, address: Name::new("localhost:1")? };
        let network = Network::found(&Genesis {
            created: now,
            membership: Membership { epoch: 0, rules: RULES, members: vec![member] },
            policy: Policy { deadline_seconds: DEADLINE_SECONDS, ..Policy::for_nodes(1) },
            actors: vec![agent.clone(), validator.clone(), actor("admin", Role::Admin, &new_key())?],
        })?;
        let mut store = Memory::default();
        store.apply(&credence_ledger::genesis(&network)?);
        let ledger = Ledger::open(&store, network.hive())?.context("the genesis was not written")?;
        Ok(Self {
            network,
            store,
            ledger,
            agent: (agent, agent_key),
            validator: (validator.name, validator_key),
            now,
            nonce: 0,
        })
    }

    /// Each belief's id, or why it was refused.
    fn submit(&mut self, submissions: &[Submission]) -> Result<Vec<Result<Digest, String>>> {
        let commands: Vec<_> = submissions.iter().map(|it| Command::Submit(Box::new(it.clone()))).collect();
        let id = |receipt| match receipt {
            Receipt::Submitted { id, .. } => Ok(id),
            Receipt::Refused(refusal) => Err(refusal.to_string()),
            other => Err(format!("the ledger answered {other:?}")),
        };
        Ok(self.order(&self.agent.1.clone(), &commands)?.into_iter().map(id).collect())
    }

    /// Answers until every round has ended. The screen has some notes judged in a sealed round, which takes two blocks.
    async fn vote(&mut self, panel: &Panel) -> Result<()> {
        let (name, key) = self.validator.clone();
        let mut sealed = HashMap::<Digest, Answer>::new();
        loop {
            let owed = self.ledger.inbox(&self.store, &name, ROUNDS)?;
            if owed.is_empty() {
                return Ok(());
            }
            let answer = async |assignment: &Assignment| match sealed.get(&assignment.belief) {
                Some(kept) if assignment.task == Task::Open => kept.clone(),
                _ => credence_validator::trimmed(panel.judge(assignment).await),
            };
            let answers = join_all(owed.iter().map(answer)).await;
            let mut commands = Vec::new();
            // There is no other validator to keep a ballot from.
            let salt = Digest::ZERO;
            for (Assignment { belief, round, task, .. }, answer) in owed.into_iter().zip(answers) {
                commands.push(match task {
                    Task::Cast => Command::Cast { belief, round, answer, salt: None },
                    Task::Open => Command::Cast { belief, round, answer, salt: Some(salt) },
                    Task::Reconsider => Command::Recast { belief, round, answer },
                    Task::Seal => {
                        let seal = answer.seal(&self.network.hive(), &belief, round, &name, &salt);
                        sealed.insert(belief, answer);
                        Command::Seal { belief, round, seal }
                    }
                });
            }
            for receipt in self.order(&key, &commands)? {
                if let Receipt::Refused(refusal) = receipt {
                    bail!("the ledger refused a ballot: {refusal}");
                }
            }
        }
    }

    /// Executes one block.
    fn order(&mut self, key: &SecretKey, commands: &[Command]) -> Result<Vec<Receipt>> {
        let mut envelopes = Vec::new();
        for commands in commands.chunks(COMMANDS) {
            self.nonce += 1;
            let contents = Contents { hive: self.network.hive(), expires: self.now, nonce: self.nonce, commands };
            envelopes.push(Envelope::sign(key, &contents));
        }
        let block =
            OrderedBlock { height: self.ledger.head().height + 1, time: self.now, chain: Digest::ZERO, envelopes };
        let executed = self.ledger.execute(&self.store, &self.network, &block)?;
        self.store.apply(&executed.writes);
        let mut all = Vec::new();
        for (_, receipts) in executed.effects.receipts {
            all.extend(receipts.map_err(|refusal| anyhow!("the ledger refused the notes: {refusal}"))?);
        }
        Ok(all)
    }
}
