//! The agent and the admin: what they send, what they are told, and whether that is right and lasts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use credence_engine::Committed;
use credence_ledger::Reader;
use credence_pbft::Lane;
use credence_protocol::api::{self, Receipt};
use credence_protocol::kv::View;
use credence_protocol::{
    Change, Command, Contents, Digest, Envelope, Network, Stakes, Status, Submission, Verdict, Verifier,
};

use crate::cast::{self, Holder};
use crate::dice::Dice;
use crate::host::Host;
use crate::{Scenario, Violation};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Clients<'a> {
    scenario: &'a Scenario,
    network: &'a Network,
    nonce: u64,
    /// Envelopes with no receipt yet, each with when to send it again.
    unanswered: Vec<(Envelope, Lane, Duration)>,
    ordered: BTreeSet<Digest>,
    /// Beliefs that the ledger took, each with the first verdict that an honest node gave.
    beliefs: BTreeMap<Digest, Option<Verdict>>,
}

pub fn is_true(belief: &str) -> bool {
    belief.ends_with("holds")
}

impl<'a> Clients<'a> {
    pub fn new(scenario: &'a Scenario, network: &'a Network) -> Self {
        Self { scenario, network, nonce: 0, unanswered: Vec::new(), ordered: BTreeSet::new(), beliefs: BTreeMap::new() }
    }

    fn sign(&mut self, holder: Holder, commands: &[Command]) -> Envelope {
        self.nonce += 1;
        let expires = cast::dawn() + Duration::from_secs(1800);
        Envelope::sign(cast::key(holder), &Contents { hive: self.network.hive(), expires, nonce: self.nonce, commands })
    }

    pub fn believe(&mut self, dice: &mut Dice) {
        let stakes =
            if dice.percent(85) { Stakes::Low } else { dice.one_of([Stakes::Medium, Stakes::High, Stakes::Critical]) };
        let text = format!("claim {} {}", self.nonce, dice.one_of(["holds", "fails"]));
        let submission = Submission { stakes: Some(stakes), ..Submission::text(text) };
        let envelope = self.sign(Holder::Agent, &[Command::Submit(submission.into())]);
        self.unanswered.push((envelope, Lane::Bulk, Duration::ZERO));
    }

    pub fn approve(&mut self, change: Change) {
        let key = cast::name("change", self.nonce as usize);
        let envelope = self.sign(Holder::Admin, &[Command::Approve { key, change: change.into() }]);
        self.unanswered.push((envelope, Lane::Urgent, Duration::ZERO));
    }

    /// Sends empty envelopes to one host, and never again.
    pub fn burst(&mut self, envelopes: usize, host: &mut Host, time: Duration) {
        (0..envelopes).for_each(|_| offer(self.sign(Holder::Agent, &[]), Lane::Bulk, host, time));
    }

    /// Sends each envelope that is due to some host, which may be down or faulty.
    pub fn send(&mut self, hosts: &mut [Host], time: Duration, dice: &mut Dice) {
        for (envelope, lane, due) in self.unanswered.iter_mut().filter(|(_, _, due)| *due <= time) {
            let host = &mut hosts[dice.below(hosts.len())];
            let reached = host.engine.as_ref().is_some_and(|engine| engine.replica().has_room(*lane));
            *due = if reached { time + RETRY_AFTER } else { time };
            offer(envelope.clone(), *lane, host, time);
        }
    }

    /// Takes what an honest host would now tell its clients.
    pub fn hear(&mut self, host: usize, state: &dyn View, committed: &Committed) -> Result<(), Violation> {
        for (_, effects) in &committed.blocks {
            for (envelope, receipts) in &effects.receipts {
                self.ordered.insert(*envelope);
                self.unanswered.retain(|(sent, ..)| sent.digest() != *envelope);
                for receipt in receipts.iter().flatten() {
                    if let Receipt::Submitted { id, .. } = receipt {
                        self.beliefs.entry(*id).or_default();
                    }
                }
            }
            for id in &effects.decided {
                if self.beliefs.get(id).is_none_or(Option::is_none) {
                    let belief = self.read(host, state, id, self.scenario.real_signatures)?;
                    self.check_verdict(&belief)?;
                    self.beliefs.insert(*id, belief.verdict);
                }
            }
        }
        Ok(())
    }

    fn read(&self, host: usize, state: &dyn View, id: &Digest, certify: bool) -> Result<api::Belief, Violation> {
        let found = Reader::new(state).belief(id, &cast::agent(), certify);
        let found = found.map_err(|error| Violation::Stopped { host, cause: error.to_string() })?;
        found.filter(|belief| belief.verdict.is_some()).ok_or(Violation::LostVerdict { host, belief: *id })
    }

    /// Faults may leave a belief undecided, but never decided wrongly.
    fn check_verdict(&self, belief: &api::Belief) -> Result<(), Violation> {
        let truth =
            if belief.content.as_deref().is_some_and(is_true) { Status::Confirmed } else { Status::Contradicted };
        if belief.status != truth && (belief.status != Status::Inconclusive || self.scenario.punctual) {
            return Err(Violation::WrongVerdict(belief.clone().into()));
        }
        let proven = belief
            .certificate
            .as_ref()
            .map(|certificate| Verifier::new(self.network.clone()).verify(certificate).map(drop));
        proven.transpose().map(drop).map_err(|error| Violation::Unproven(error.to_string()))
    }

    /// Every verdict that was given is in this host's store, unchanged.
    pub fn check_store(&self, host: usize, state: &dyn View) -> Result<(), Violation> {
        self.beliefs.iter().try_for_each(|(id, given)| {
            let kept = self.read(host, state, id, false)?.verdict == *given;
            kept.then_some(()).ok_or(Violation::LostVerdict { host, belief: *id })
        })
    }

    /// What they still wait for, if anything.
    pub fn waiting_for(&self, members: &[(usize, &Host)]) -> Option<&'static str> {
        let forgotten = |(_, host): &(usize, &Host)| host.admitted.iter().any(|digest| !self.ordered.contains(digest));
        if !self.unanswered.is_empty() {
            Some("an envelope has no receipt")
        } else if self.beliefs.values().any(Option::is_none) {
            Some("a belief has no verdict")
        } else {
            members.iter().any(forgotten).then_some("an envelope that an honest node admitted is not ordered")
        }
    }

    pub fn verdicts(&self) -> u64 {
        self.beliefs.len() as u64
    }
}

fn offer(envelope: Envelope, lane: Lane, host: &mut Host, time: Duration) {
    let (now, digest) = (host.now(time), envelope.digest());
    if time >= host.paused_until
        && let Some(engine) = &mut host.engine
        && engine.replica_mut().submit(envelope, lane, now).is_ok()
    {
        host.admitted.push(digest);
        host.step_soon(time);
    }
}
