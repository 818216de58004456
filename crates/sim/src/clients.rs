//! The agent and the admin: what they send, what they are told, and whether that is right and lasts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::convert::Infallible;
use std::time::Duration;

use credence_engine::{Committed, Settled};
use credence_ledger::{Reader, Receipts};
use credence_pbft::Lane;
use credence_protocol::api::{self, Receipt};
use credence_protocol::oversight::{CaseState, Stage, case_id};
use credence_protocol::{
    Change, Command, Contents, Digest, Envelope, Network, RefusalCode, Stakes, Status, Submission, Verdict, Verifier,
};
use credence_store::View;

use crate::cast::{self, Holder};
use crate::dice::Dice;
use crate::host::Host;
use crate::{Report, Scenario, Violation};

/// Longer than a request takes in calm weather, so that repeats come mostly from faults.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Clients<'a> {
    scenario: &'a Scenario,
    network: &'a Network,
    nonce: u64,
    conversations: Vec<Conversation>,
    ordered: BTreeSet<Digest>,
    /// Beliefs that the ledger took, each with the first verdict that an honest node gave.
    beliefs: BTreeMap<Digest, Option<Verdict>>,
    cases: Vec<Digest>,
    token_commands: u64,
}

/// Requests that are sent one after another, each until it has a receipt.
struct Conversation {
    requests: VecDeque<Request>,
    lane: Lane,
    /// When to send the first request again.
    due: Duration,
    may_be_refused: bool,
}

pub enum Request {
    Signed(Envelope),
    /// The agent shows its token, and each node that it asks signs an envelope of its own.
    WithToken(Ticket, Command),
}

/// Tells a request that is made with a token from every other.
pub type Ticket = u64;

pub fn is_true(belief: &str) -> bool {
    belief.ends_with("holds")
}

pub fn right_status(belief: &str) -> Status {
    if is_true(belief) { Status::Confirmed } else { Status::Contradicted }
}

impl<'a> Clients<'a> {
    pub fn new(scenario: &'a Scenario, network: &'a Network) -> Self {
        let (conversations, ordered, beliefs, cases) = Default::default();
        Self { scenario, network, nonce: 0, conversations, ordered, beliefs, cases, token_commands: 0 }
    }

    fn sign(&mut self, holder: Holder, commands: &[Command]) -> Envelope {
        self.nonce += 1;
        let expires = cast::dawn() + Duration::from_secs(1800);
        Envelope::sign(cast::key(holder), &Contents { hive: self.network.hive(), expires, nonce: self.nonce, commands })
    }

    pub fn as_agent(&mut self, command: Command, dice: &mut Dice) -> Request {
        if dice.percent(60) {
            return Request::Signed(self.sign(Holder::Agent, &[command]));
        }
        (self.nonce, self.token_commands) = (self.nonce + 1, self.token_commands + 1);
        Request::WithToken(self.nonce, Command::OnBehalf { agent: cast::agent().name, command: command.into() })
    }

    pub fn as_admin(&mut self, change: Change) -> Request {
        let key = cast::name("change", self.nonce as usize);
        Request::Signed(self.sign(Holder::Admin, &[Command::Approve { key, change: change.into() }]))
    }

    /// None of the requests may be refused.
    pub fn begin(&mut self, requests: impl Into<VecDeque<Request>>) {
        self.conversations.push(Conversation::new(requests.into(), Lane::Bulk));
    }

    pub fn believe(&mut self, dice: &mut Dice) {
        let stakes =
            if dice.percent(85) { Stakes::Low } else { dice.one_of([Stakes::Medium, Stakes::High, Stakes::Critical]) };
        self.believe_at(stakes, dice);
    }

    pub fn believe_at(&mut self, stakes: Stakes, dice: &mut Dice) {
        let text = format!("claim {} {}", self.nonce, dice.one_of(["holds", "fails"]));
        let submission = Submission { stakes: Some(stakes), ..Submission::text(text) };
        let request = self.as_agent(Command::Submit(submission.into()), dice);
        // High stakes need more validators than a hive may have left, once one is retired or barred.
        self.conversations.push(Conversation {
            may_be_refused: stakes >= Stakes::High,
            ..Conversation::new([request].into(), Lane::Bulk)
        });
    }

    /// The agent asks for authority, the reviewer gives it, and the agent reports that it has acted.
    pub fn act(&mut self, dice: &mut Dice) {
        let key = cast::name("action", self.nonce as usize);
        let case = case_id(&cast::agent().name, &key);
        let oversee = |json: String| {
            Command::Oversee(credence_protocol::from_json(json.as_bytes()).expect("these commands are well-formed"))
        };
        let ask = oversee(format!(r#"{{"act": {{"key": "{key}", "kind": "drop", "change": "DROP TABLE t;"}}}}"#));
        let approve = oversee(format!(
            r#"{{"decide": {{"case": "{case}", "choice": "approve", "rationale": "The table was archived last week."}}}}"#
        ));
        let report = oversee(format!(r#"{{"report": {{"case": "{case}", "stage": "applied"}}}}"#));
        let requests = [
            self.as_agent(ask, dice),
            Request::Signed(self.sign(Holder::Admin, &[approve])),
            self.as_agent(report, dice),
        ];
        self.begin(requests);
        self.cases.push(case);
    }

    /// Reforms race each other, so the ledger may rightly refuse one.
    pub fn reform(&mut self, change: Change) {
        let request = self.as_admin(change);
        self.conversations
            .push(Conversation { may_be_refused: true, ..Conversation::new([request].into(), Lane::Urgent) });
    }

    /// Sends empty envelopes to one host, and never again.
    pub fn burst(&mut self, envelopes: usize, host: &mut Host, time: Duration) {
        for _ in 0..envelopes {
            Request::Signed(self.sign(Holder::Agent, &[])).offer(Lane::Bulk, host, time);
        }
    }

    /// Sends each request that is due to some host, which may be down or faulty.
    pub fn send(&mut self, hosts: &mut [Host], time: Duration, dice: &mut Dice) {
        for conversation in self.conversations.iter_mut().filter(|conversation| conversation.due <= time) {
            let host = &mut hosts[dice.below(hosts.len())];
            if conversation.requests[0].offer(conversation.lane, host, time) {
                conversation.due = time + RETRY_AFTER;
            }
        }
    }

    /// Takes what an honest host would now tell its clients.
    pub fn hear(&mut self, host: usize, state: &dyn View, committed: &Committed) -> Result<(), Violation> {
        for (_, effects) in &committed.blocks {
            for (envelope, receipts) in &effects.receipts {
                self.ordered.insert(*envelope);
                self.conclude(|request| matches!(request, Request::Signed(it) if it.digest() == *envelope), receipts)?;
                for receipt in receipts.iter().flatten() {
                    if let Receipt::Submitted { id, .. } = receipt {
                        self.beliefs.entry(*id).or_default();
                    }
                }
            }
            for id in &effects.decided {
                let belief = self.read(host, state, id, self.scenario.real_signatures)?;
                self.check_verdict(&belief)?;
                let given = self.beliefs.entry(*id).or_default();
                *given = given.take().or(belief.verdict);
            }
        }
        Ok(())
    }

    /// Takes what a host answers to requests that were made with a token.
    pub fn tell(&mut self, settled: Vec<Settled<Ticket, Infallible>>) -> Result<(), Violation> {
        for Settled::Command(ticket, receipt) in settled {
            // That node has no room, was retired meanwhile, or has a wrong clock. The agent asks another.
            if matches!(&receipt, Receipt::Refused(it) if matches!(it.code, RefusalCode::Unavailable | RefusalCode::Busy))
            {
                continue;
            }
            self.conclude(|request| matches!(request, Request::WithToken(it, _) if *it == ticket), &Ok(vec![receipt]))?;
        }
        Ok(())
    }

    /// Moves on the conversation whose request has got these receipts.
    fn conclude(&mut self, is_answered: impl Fn(&Request) -> bool, receipts: &Receipts) -> Result<(), Violation> {
        for conversation in self.conversations.iter_mut().filter(|it| is_answered(&it.requests[0])) {
            if let Err(refusal) | Ok([Receipt::Refused(refusal)]) = receipts.as_deref()
                && !conversation.may_be_refused
            {
                return Err(Violation::Refused(refusal.clone()));
            }
            conversation.requests.pop_front();
            conversation.due = Duration::ZERO;
        }
        self.conversations.retain(|conversation| !conversation.requests.is_empty());
        Ok(())
    }

    fn read(&self, host: usize, state: &dyn View, id: &Digest, certify: bool) -> Result<api::Belief, Violation> {
        let found = Reader::new(state).belief(id, &cast::agent(), certify);
        let found = found.map_err(|error| Violation::Stopped { host, cause: error.to_string() })?;
        found.filter(|belief| belief.verdict.is_some()).ok_or(Violation::LostVerdict { host, belief: *id })
    }

    /// Faults may leave a belief undecided, but never decided wrongly.
    fn check_verdict(&self, belief: &api::Belief) -> Result<(), Violation> {
        let truth = right_status(belief.content.as_deref().unwrap_or_default());
        if belief.status != truth && (belief.status != Status::Inconclusive || self.scenario.punctual) {
            return Err(Violation::WrongVerdict(belief.clone().into()));
        }
        let proven = belief
            .certificate
            .as_ref()
            .map(|certificate| Verifier::new(self.network.clone()).verify(certificate).map(drop));
        proven.transpose().map(drop).map_err(|error| Violation::Unproven(error.to_string()))
    }

    /// Every verdict that was given is in this host's store, unchanged unless a later round has replaced it. So is each
    /// case, which was decided once however often its commands were sent.
    pub fn check_store(&self, host: usize, state: &dyn View) -> Result<(), Violation> {
        for (id, given) in &self.beliefs {
            let kept = self.read(host, state, id, false)?.verdict;
            let is_replaced = kept.as_ref().zip(given.as_ref()).is_some_and(|(kept, given)| kept.round > given.round);
            if kept != *given && !is_replaced {
                return Err(Violation::LostVerdict { host, belief: *id });
            }
        }
        for &case in &self.cases {
            let card = Reader::new(state).card(&case, &cast::admin()).ok().flatten();
            let seen = card.map(|card| (card.case.state, card.case.stage, card.decisions.len()));
            if seen != Some((CaseState::Used, Some(Stage::Applied), 1)) {
                return Err(Violation::WrongCase { host, case });
            }
        }
        Ok(())
    }

    /// What they still wait for, if anything.
    pub fn waiting_for(&self, members: &[(usize, &Host)]) -> Option<&'static str> {
        let forgotten = |(_, host): &(usize, &Host)| host.admitted.iter().any(|digest| !self.ordered.contains(digest));
        if !self.conversations.is_empty() {
            Some("a request has no receipt")
        } else if self.beliefs.values().any(Option::is_none) {
            Some("a belief has no verdict")
        } else if members.iter().any(|(_, host)| !host.outbox.is_empty()) {
            Some("a request that an honest node took is not answered")
        } else {
            members.iter().any(forgotten).then_some("an envelope that an honest node admitted is not ordered")
        }
    }

    pub fn report(&self) -> Report {
        let (verdicts, cases) = (self.beliefs.len() as u64, self.cases.len() as u64);
        Report { verdicts, cases, token_commands: self.token_commands, ..Report::default() }
    }
}

impl Conversation {
    fn new(requests: VecDeque<Request>, lane: Lane) -> Self {
        Self { requests, lane, due: Duration::ZERO, may_be_refused: false }
    }
}

impl Request {
    /// Returns whether the host took it.
    fn offer(&self, lane: Lane, host: &mut Host, time: Duration) -> bool {
        let now = host.now(time);
        let Some(engine) = host.serving(time) else { return false };
        match self {
            Self::Signed(envelope) => {
                if engine.replica_mut().submit(envelope.clone(), lane, now).is_err() {
                    return false;
                }
                host.admitted.push(envelope.digest());
            }
            Self::WithToken(ticket, command) => host.outbox.add_command(cast::agent().name, command.clone(), *ticket),
        }
        host.step_soon(time);
        true
    }
}
