//! A hive whose blocks the test orders by hand, on a store in memory.

use std::time::Duration;

use credence_protocol::api::{Belief, Receipt};
use credence_protocol::standing::{ActorReport, MeritReport};
use credence_protocol::{
    Actor, Answer, Assignment, Certified, Change, Checkpoint, Command, Contents, Digest, Envelope, EventKind, Genesis,
    Grant, Hasher, Member, Membership, Name, Network, OrderedBlock, Policy, RULES, RefusalCode, Role, SecretKey,
    Submission, Task, Timestamp, ValidatorKind, ValidatorProfile, Verifier, Vote, from_json,
};
use credence_store::{Memory, Overlay, Writes};

use crate::{Effects, Ledger, Reader, certified, genesis};

pub const DAY: Duration = Duration::from_secs(86_400);

/// Node `nodeN` hosts the validator `vN`. There are also `agent`, `reviewer`, and `adminN` and `oracleN` for N to 2.
pub struct Hive {
    pub ledger: Ledger,
    pub store: Memory,
    pub network: Network,
    pub now: Timestamp,
    /// Rebuilds the ledger from its store before every block.
    pub restarts: bool,
    /// The conflicts that every ballot names.
    pub named: Vec<Digest>,
    /// The validators whose judges are broken.
    pub broken: &'static [&'static str],
    /// Whether judges search for a refutation when they are asked to.
    pub searches: bool,
    /// Checks each belief that is read against its certificate.
    pub verifies: bool,
    /// Stores each block's certificate, as a node does.
    pub certifies: bool,
    /// Of the latest block.
    pub effects: Effects,
    checkpoint: Option<Checkpoint>,
    sent: u64,
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn key(of: &str) -> SecretKey {
    SecretKey::from_seed(Hasher::new("test key").bytes(of).finish().0)
}

pub fn actor(called: &str, role: Role) -> Actor {
    let profile = ValidatorProfile { kind: ValidatorKind::Agent, domains: Grant::All, capacity: 1000, host: None };
    let (key, validator) = (Some(key(called).public()), (role == Role::Validator).then_some(profile));
    Actor { key, validator, scopes: Grant::All, ..Actor::new(name(called), role) }
}

pub fn vote(confirms: bool) -> Option<Vote> {
    Some(if confirms { Vote::Confirm } else { Vote::Contradict })
}

pub fn refusal(receipt: Receipt) -> Option<RefusalCode> {
    if let Receipt::Refused(refusal) = receipt { Some(refusal.code) } else { None }
}

impl Hive {
    /// Under the default policy, so changes and outcomes need f+1 owners.
    pub fn new(nodes: usize) -> Self {
        Self::founded(nodes, 0)
    }

    /// Hives of different `age` have different ids.
    pub fn founded(nodes: usize, age: u64) -> Self {
        let (mut members, mut actors) =
            (Vec::new(), vec![actor("agent", Role::Agent), actor("reviewer", Role::Reviewer)]);
        for n in 0..nodes {
            let (node, mut validator) = (name(&format!("node{n}")), actor(&format!("v{n}"), Role::Validator));
            validator.owner = node.clone();
            validator.validator.as_mut().unwrap().host = Some(node.clone());
            actors.push(validator);
            let address = name(&format!("{node}:7500"));
            members.push(Member { key: key(node.as_str()).public(), owner: node.clone(), name: node, address });
        }
        for role in [Role::Admin, Role::Oracle] {
            actors.extend((0..3).map(|n| actor(&format!("{role}{n}"), role)));
        }
        let (membership, now) = (Membership { epoch: 0, rules: RULES, members }, Timestamp::ZERO + 20_000 * DAY);
        let network = Network::found(&Genesis {
            created: now - Duration::from_secs(age),
            membership,
            policy: Policy::for_nodes(nodes),
            actors,
        })
        .unwrap();
        let mut store = Memory::default();
        store.apply(&genesis(&network).unwrap());
        let ledger = Ledger::open(&store, network.hive()).unwrap().unwrap();
        Self {
            ledger,
            store,
            network,
            now,
            restarts: false,
            named: Vec::new(),
            broken: &[],
            searches: true,
            verifies: false,
            certifies: false,
            effects: Effects::default(),
            checkpoint: None,
            sent: 0,
        }
    }

    /// Four nodes that restart before every block, and a reader that checks every certificate.
    pub fn strict() -> Self {
        Self { restarts: true, verifies: true, ..Self::new(4) }
    }

    /// Executes one block, with an envelope for each command, and returns their receipts.
    pub fn block(&mut self, commands: Vec<(String, Command)>) -> Vec<Receipt> {
        if self.restarts {
            self.ledger = Ledger::open(&self.store, self.network.hive()).unwrap().unwrap();
        }
        self.sent += 1;
        let (hive, expires, nonce) = (self.network.hive(), self.now + Duration::from_secs(60), self.sent);
        let sign = |(signer, command): (String, _)| {
            Envelope::sign(&key(&signer), &Contents { hive, expires, nonce, commands: [command] })
        };
        let (height, envelopes) = (self.ledger.head().height + 1, commands.into_iter().map(sign).collect());
        let block = OrderedBlock { height, time: self.now, chain: Digest::ZERO, envelopes };
        let executed = self.ledger.execute(&self.store, &self.network, &block).unwrap();
        // Whatever the ledger holds in memory, one that has only the store must do the same.
        let mut restarted = Ledger::open(&self.store, self.network.hive()).unwrap().unwrap();
        assert_eq!(restarted.execute(&self.store, &self.network, &block).unwrap().checkpoint, executed.checkpoint);
        self.store.apply(&executed.writes);
        self.checkpoint = Some(executed.checkpoint);
        if self.certifies {
            let (certified, mut writes) = (self.certified(), Writes::default());
            certified::save(&certified, &mut writes);
            self.store.apply(&writes);
            certified.checkpoint.next.as_ref().inspect(|_| self.network.follow(&certified).unwrap());
        }
        self.effects = executed.effects;
        self.effects.receipts.iter().flat_map(|(_, receipts)| receipts.clone().unwrap()).collect()
    }

    fn certified(&self) -> Certified {
        let checkpoint = self.checkpoint.clone().unwrap();
        let members = self.network.membership(checkpoint.epoch).unwrap().members.iter();
        let signatures = members.map(|node| checkpoint.endorse(&key(node.name.as_str()))).collect();
        Certified { checkpoint, signatures }
    }

    /// A copy that can go its own way.
    pub fn twin(&self) -> Self {
        let ledger = Ledger::open(&self.store, self.network.hive()).unwrap().unwrap();
        let (store, network, checkpoint) = (self.store.clone(), self.network.clone(), self.checkpoint.clone());
        Self { ledger, store, network, checkpoint, named: Vec::new(), effects: Effects::default(), ..*self }
    }

    pub fn send(&mut self, signer: &str, command: Command) -> Receipt {
        self.block(vec![(signer.into(), command)]).remove(0)
    }

    /// Lets time pass, and makes a block.
    pub fn wait(&mut self, time: Duration) {
        self.now = self.now + time;
        self.block(Vec::new());
    }

    /// Every node says that every phase has passed its deadline.
    pub fn time_out_all(&mut self) {
        let timeout = Command::Timeout(self.ledger.phases().map(|(phase, _)| phase).collect());
        let nodes = self.ledger.membership().members.iter();
        self.block(nodes.map(|node| (node.name.to_string(), timeout.clone())).collect());
    }

    /// Has as many holders of `role` as the policy needs send `command`, and returns the last receipt.
    pub fn agree(&mut self, role: Role, command: Command) -> Receipt {
        let signers = 0..self.ledger.policy().approvals;
        self.block(signers.map(|n| (format!("{role}{n}"), command.clone())).collect()).pop().unwrap()
    }

    #[track_caller]
    pub fn approve(&mut self, change: Change) {
        let key = name(&self.sent.to_string());
        let receipt = self.agree(Role::Admin, Command::Approve { key, change: Box::new(change) });
        assert!(matches!(receipt, Receipt::Approved { missing: 0, .. }), "{receipt:?}");
    }

    #[track_caller]
    pub fn resolve(&mut self, belief: Digest, truth: bool) {
        assert_eq!(self.agree(Role::Oracle, Command::Resolve { belief, truth }), Receipt::Resolved { missing: 0 });
    }

    /// A belief that was never sent before.
    pub fn fresh(&self) -> Submission {
        Submission::text(format!("belief {}", self.sent))
    }

    #[track_caller]
    pub fn submit(&mut self, submission: Submission) -> Digest {
        match self.send("agent", Command::Submit(Box::new(submission))) {
            Receipt::Submitted { id, .. } => id,
            other => panic!("{other:?}"),
        }
    }

    /// What the validators now owe a belief's round. `judge` gives each one's vote, or `None` for silence.
    pub fn answers(&self, belief: Digest, judge: impl Fn(&str, Task) -> Option<Vote>) -> Vec<(String, Command)> {
        let answers = self.ledger.directory().validators().filter_map(|validator| {
            let name = &validator.name;
            let owed = self.ledger.assignment(&self.store, &belief, name).unwrap()?;
            let (mut answer, round, salt) =
                (Answer::new(judge(name.as_str(), owed.task)?, ""), owed.round, Digest::ZERO);
            if self.broken.contains(&name.as_str()) {
                answer = Answer::broken("no source");
            } else if self.searches && (owed.challenge || owed.own_context.is_some()) {
                answer = answer.searched("all");
            }
            answer.conflicts.clone_from(&self.named);
            let command = match owed.task {
                Task::Cast => Command::Cast { belief, round, answer, salt: None },
                Task::Seal => Command::Seal {
                    belief,
                    round,
                    seal: answer.seal(&self.network.hive(), &belief, round, name, &salt),
                },
                Task::Open => Command::Cast { belief, round, answer, salt: Some(salt) },
                Task::Reconsider => Command::Recast { belief, round, answer },
            };
            Some((name.to_string(), command))
        });
        answers.collect()
    }

    /// Sees a belief's round through, with a timeout whenever nobody answers.
    pub fn conclude(&mut self, id: Digest, judge: impl Fn(&str, Task) -> Option<Vote>) -> Belief {
        for _ in 0..20 {
            if !self.step(id, &judge) {
                return self.belief(id);
            }
        }
        panic!("the round does not end");
    }

    /// Makes one block for a belief's round, if it has one.
    fn step(&mut self, id: Digest, judge: impl Fn(&str, Task) -> Option<Vote>) -> bool {
        let Some((phase, deadline)) = self.ledger.phases().find(|(phase, _)| phase.belief == id) else { return false };
        let mut commands = self.answers(id, &judge);
        if commands.is_empty() {
            self.now = self.now + Duration::from_secs(deadline.into());
            let nodes = self.ledger.membership().members.iter();
            commands.extend(nodes.map(|node| (node.name.to_string(), Command::Timeout(vec![phase]))));
        }
        self.block(commands);
        true
    }

    /// Sends a fresh belief, on which each validator votes as `judge` says.
    pub fn judge(&mut self, judge: impl Fn(&str) -> Option<Vote>) -> Belief {
        let id = self.submit(self.fresh());
        self.conclude(id, |validator, _| judge(validator))
    }

    /// Sends a belief given as JSON, on which every validator casts `vote`.
    #[track_caller]
    pub fn put(&mut self, sponsor: &str, json: &str, vote: Vote) -> Belief {
        match self.send(sponsor, Command::Submit(from_json(json.as_bytes()).unwrap())) {
            Receipt::Submitted { id, .. } => self.conclude(id, |_, _| Some(vote)),
            other => panic!("{other:?}"),
        }
    }

    pub fn belief(&self, id: Digest) -> Belief {
        let admin = actor("admin0", Role::Admin);
        if !self.verifies {
            return Reader::new(&self.store).belief(&id, &admin, false).unwrap().unwrap();
        }
        let mut writes = Writes::default();
        certified::save(&self.certified(), &mut writes);
        let view = Overlay { base: &self.store, writes: &writes };
        let mut belief = Reader::new(&view).belief(&id, &admin, true).unwrap().unwrap();
        assert_eq!(
            Reader::new(&view).after([&self.effects]).belief(&id, &admin, true).unwrap().as_ref(),
            Some(&belief)
        );
        let number = crate::beliefs::Belief::find(&view, &id).unwrap().unwrap().number;
        let mark = crate::catalogue::Marks::around(&view, number).unwrap().of(number);
        assert_eq!((mark.status, mark.is_due), (belief.status, belief.check_due.is_some()));
        assert!(mark.lists_conflicts || belief.conflicts.is_empty());
        match belief.certificate.take() {
            Some(proof) => drop(Verifier::new(self.network.clone()).verify_answer(&id, &belief, &proof).unwrap()),
            None => assert_eq!(belief.status, credence_protocol::Status::Pending),
        }
        belief
    }

    /// Lets time pass as a node would, making a block whenever one is due and seeing each round through.
    pub fn live(&mut self, time: Duration, judge: impl Fn(&Assignment, &str) -> Option<Vote>) {
        let end = self.now + time;
        loop {
            let open = self.ledger.phases().next().map(|(phase, _)| phase.belief);
            if let Some(id) = open {
                let owed = self
                    .ledger
                    .directory()
                    .validators()
                    .find_map(|it| self.ledger.assignment(&self.store, &id, &it.name).unwrap());
                self.step(id, |validator, _| judge(owed.as_ref().unwrap(), validator));
            } else if let Some(due) = self.ledger.next_due().filter(|due| *due <= end) {
                self.wait(due.since(self.now));
            } else {
                return self.now = self.now.max(end);
            }
        }
    }

    /// What has happened to a belief.
    pub fn history(&self, id: Digest) -> Vec<EventKind> {
        let history = Reader::new(&self.store).history(&id, &actor("admin0", Role::Admin), None).unwrap().unwrap();
        history.events.into_iter().map(|entry| entry.event.what).collect()
    }

    pub fn standing(&self, of: &str) -> ActorReport {
        let admin = actor("admin0", Role::Admin);
        Reader::new(&self.store).actor(&name(of), &admin, &Name::GENERAL, self.now).unwrap().unwrap()
    }

    pub fn merit(&self, of: &str) -> MeritReport {
        self.standing(of).summary.merit.unwrap()
    }
}
