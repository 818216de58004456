//! A belief's record. Its text is stored apart, once, and so are its sponsors' tags and evidence.

use std::collections::BTreeMap;

use credence_protocol::kv::{self, StoreError, View, Writes};
use credence_protocol::standing::Outcome;
use credence_protocol::{
    Ballot, Digest, Fraction, Hasher, Name, Screening, Stakes, Statement, Status, Timestamp, Verdict,
};
use credence_screen::Trajectory;
use serde::{Deserialize, Serialize};

use crate::keys::{self, Table};
use crate::life::Life;
use crate::standing::Lessons;
use crate::succession::Saying;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Belief {
    pub id: Digest,
    /// Its place in the order of arrival.
    pub number: u64,
    pub scope: Name,
    pub domain: Name,
    pub is_claim: bool,
    /// These two are what `status_event` proves.
    pub status: Status,
    pub confidence: Option<Fraction>,
    pub screening: Screening,
    pub life: Life,
    pub sponsors: Vec<Sponsorship>,
    /// What agents claimed before they retracted or claimed less. An outcome holds them to it.
    #[serde(default)]
    pub withdrawn_claims: BTreeMap<Name, Fraction>,
    /// The highest so far, which every later round inherits.
    pub stakes: Stakes,
    /// How many rounds have been opened.
    pub rounds: u32,
    pub verdict: Option<Verdict>,
    /// It overrides the verdict until the world changes.
    pub outcome: Option<Outcome>,
    #[serde(default)]
    pub lessons: Lessons,
    /// The seats of its last finished round whose answer may still come, each with its seal if it sent one.
    pub awaited: Vec<(Name, Option<Digest>)>,
    pub late_ballots: Vec<Ballot>,
    pub recheck_after: Option<Timestamp>,
    pub last_event: Option<u64>,
    /// The event that its certificate proves.
    pub status_event: Option<u64>,
    pub forgotten: bool,
    /// It may have a dossier, so its changes are of interest to federation.
    pub federated: bool,
    /// No validator here can check it, and a peer on which the admins rely has confirmed it.
    #[serde(default)]
    pub is_relied_on: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sponsorship {
    pub agent: Name,
    pub confidence: Fraction,
    pub shareable: bool,
    pub imported: bool,
    pub rejected: bool,
    pub trajectory: Trajectory,
    #[serde(default)]
    pub said: Saying,
    /// The hash of its [`Attachments`], if it has any.
    pub attachments: Option<Digest>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Attachments {
    pub tags: Vec<Name>,
    pub evidence: Vec<String>,
}

impl Attachments {
    pub fn digest(&self) -> Option<Digest> {
        let any = !self.tags.is_empty() || !self.evidence.is_empty();
        any.then(|| Hasher::new("credence attachments v1").list(&self.tags).list(&self.evidence).finish())
    }
}

/// A belief's row: the belief, and its round while one is open.
pub(crate) type Row = (Belief, Option<crate::rounds::Round>);

impl Belief {
    pub fn new(id: Digest, number: u64, statement: &Statement) -> Self {
        Self {
            id,
            number,
            scope: statement.scope.clone(),
            domain: statement.domain(),
            is_claim: statement.claim.is_some(),
            status: Status::Pending,
            confidence: None,
            screening: Screening::default(),
            life: Life::default(),
            sponsors: Vec::new(),
            withdrawn_claims: BTreeMap::new(),
            stakes: Stakes::Low,
            rounds: 0,
            verdict: None,
            outcome: None,
            lessons: Lessons::default(),
            awaited: Vec::new(),
            late_ballots: Vec::new(),
            recheck_after: None,
            last_event: None,
            status_event: None,
            forgotten: false,
            federated: false,
            is_relied_on: false,
        }
    }

    pub fn find(view: &dyn View, id: &Digest) -> Result<Option<Row>, StoreError> {
        kv::load(view, &Table::Numbers.at(id))?.map(|number| Self::load(view, number)).transpose()
    }

    pub fn load(view: &dyn View, number: u64) -> Result<Row, StoreError> {
        keys::required(view, &Table::Beliefs.nth(number))
    }

    pub fn save(&self, round: Option<&crate::rounds::Round>, writes: &mut Writes) {
        writes.store(Table::Beliefs.nth(self.number), &(self, round));
    }

    /// `None` once forgotten.
    pub fn statement(&self, view: &dyn View) -> Result<Option<Statement>, StoreError> {
        (!self.forgotten).then(|| keys::required(view, &Table::Statements.nth(self.number))).transpose()
    }

    pub fn sponsor(&self, agent: &Name) -> Option<&Sponsorship> {
        self.sponsors.iter().find(|sponsor| sponsor.agent == *agent)
    }

    /// The result of its last finished round, whether or not that replaced the verdict.
    pub fn last_round(&self) -> Option<&Verdict> {
        self.life.last_attempt.as_deref().or(self.verdict.as_ref())
    }

    /// Erases the free text of every ballot that it holds.
    pub fn erase_ballots(&mut self) {
        let results = self.verdict.iter_mut().chain(self.life.last_attempt.as_deref_mut());
        let counted = results.flat_map(|it| it.ballots.iter_mut().chain(&mut it.first_ballots));
        for ballot in counted.chain(&mut self.late_ballots) {
            (ballot.reasoning, ballot.evidence) = Default::default();
        }
    }

    /// The sponsors that the screen let through.
    pub fn backers(&self) -> impl Iterator<Item = &Sponsorship> {
        self.sponsors.iter().filter(|sponsor| !sponsor.rejected)
    }

    pub fn attachments_key(&self, agent: &Name) -> kv::Key {
        Table::Attachments.nth_at(self.number, agent)
    }

    pub fn attachments(&self, view: &dyn View, sponsor: &Sponsorship) -> Result<Attachments, StoreError> {
        match sponsor.attachments {
            Some(_) => keys::required(view, &self.attachments_key(&sponsor.agent)),
            None => Ok(Attachments::default()),
        }
    }
}
