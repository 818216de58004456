//! A belief's record. Its text is stored apart, once, and so are its sponsors' tags and evidence.

use crate::protocol::kv::{self, StoreError, View, Writes};
use crate::protocol::standing::Outcome;
use crate::protocol::{
    Ballot, Digest, Fraction, Hasher, Name, Screening, Stakes, Statement, Status, Timestamp, Verdict,
};
use crate::screen::Trajectory;
use serde::{Deserialize, Serialize};

use crate::ledger::keys::{self, Table};
use crate::ledger::life::Life;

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
    /// The highest so far, which every later round inherits.
    pub stakes: Stakes,
    /// How many rounds have been opened.
    pub rounds: u32,
    pub verdict: Option<Verdict>,
    /// It overrides the verdict, and no round opens after it.
    pub outcome: Option<Outcome>,
    /// The seats of that verdict whose ballot may still come, each with its seal if the round was sealed.
    pub awaited: Vec<(Name, Option<Digest>)>,
    pub late_ballots: Vec<Ballot>,
    pub recheck_after: Option<Timestamp>,
    pub last_event: Option<u64>,
    /// The event that its certificate proves.
    pub status_event: Option<u64>,
    pub forgotten: bool,
    /// It may have a dossier, so its changes are of interest to federation.
    pub federated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sponsorship {
    pub agent: Name,
    pub confidence: Fraction,
    pub shareable: bool,
    pub imported: bool,
    pub rejected: bool,
    pub trajectory: Trajectory,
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
pub(crate) type Row = (Belief, Option<crate::ledger::rounds::Round>);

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
            stakes: Stakes::Low,
            rounds: 0,
            verdict: None,
            outcome: None,
            awaited: Vec::new(),
            late_ballots: Vec::new(),
            recheck_after: None,
            last_event: None,
            status_event: None,
            forgotten: false,
            federated: false,
        }
    }

    pub fn find(view: &dyn View, id: &Digest) -> Result<Option<Row>, StoreError> {
        kv::load(view, &Table::Numbers.at(id))?.map(|number| Self::load(view, number)).transpose()
    }

    pub fn load(view: &dyn View, number: u64) -> Result<Row, StoreError> {
        keys::required(view, &Table::Beliefs.nth(number))
    }

    pub fn save(&self, round: Option<&crate::ledger::rounds::Round>, writes: &mut Writes) {
        writes.store(Table::Beliefs.nth(self.number), &(self, round));
    }

    /// `None` once forgotten.
    pub fn statement(&self, view: &dyn View) -> Result<Option<Statement>, StoreError> {
        (!self.forgotten).then(|| keys::required(view, &Table::Statements.nth(self.number))).transpose()
    }

    pub fn sponsor(&self, agent: &Name) -> Option<&Sponsorship> {
        self.sponsors.iter().find(|sponsor| sponsor.agent == *agent)
    }

    /// The sponsors that the screen let through.
    pub fn backers(&self) -> impl Iterator<Item = &Sponsorship> {
        self.sponsors.iter().filter(|sponsor| !sponsor.rejected)
    }

    pub fn attachments_key(&self, agent: &Name) -> kv::Key {
        Table::Attachments.nth_at(self.number, agent)
    }
}
