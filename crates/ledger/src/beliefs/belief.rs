//! A belief's record. Its text is stored apart, once, and so are its sponsors' tags and evidence.

use std::collections::BTreeMap;

use credence_protocol::standing::Outcome;
use credence_protocol::{
    Ballot, Digest, Fraction, Hasher, Name, Screening, Stakes, Statement, Status, Timestamp, Trigger, Verdict,
};
use credence_screen::Trajectory;
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::Table;
use super::life::Life;
use super::succession::Saying;
use crate::rounds::Question;
use crate::tables::{self, Key, Keys};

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
    /// A round is judging it.
    #[serde(default)]
    pub is_open: bool,
    /// A copy of its row in `Statements`, while that is at hand.
    #[serde(skip)]
    pub(super) kept_statement: Option<Statement>,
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

/// What a belief has taught so far, so that nothing is graded twice or by the truth of another time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lessons {
    /// The truth that it last taught.
    pub(super) truth: Option<bool>,
    /// The validators whose ballots on the standing verdict are graded.
    pub(super) graded: Vec<Name>,
    /// Its sponsors have been graded, or the world has changed since they spoke.
    pub(super) spares_sponsors: bool,
    /// Its validators went against its outcome, and have not agreed with it since.
    pub(super) is_overruled: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Attachments {
    pub tags: Vec<Name>,
    pub evidence: Vec<String>,
}

impl Attachments {
    pub fn digest(tags: &[Name], evidence: &[String]) -> Option<Digest> {
        let any = !tags.is_empty() || !evidence.is_empty();
        any.then(|| Hasher::new("credence attachments v1").list(tags).list(evidence).finish())
    }
}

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
            is_open: false,
            kept_statement: None,
        }
    }

    pub fn find(view: &dyn View, id: &Digest) -> Result<Option<Self>, StoreError> {
        kv::load(view, &Table::Numbers.at(id))?.map(|number| Self::load(view, number)).transpose()
    }

    pub fn load(view: &dyn View, number: u64) -> Result<Self, StoreError> {
        tables::required(view, &Table::Beliefs.nth(number))
    }

    /// `None` once forgotten.
    pub fn statement(&self, view: &dyn View) -> Result<Option<Statement>, StoreError> {
        match &self.kept_statement {
            _ if self.forgotten => Ok(None),
            Some(kept) => Ok(Some(kept.clone())),
            None => tables::required(view, &Table::Statements.nth(self.number)).map(Some),
        }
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

    /// Whether it is inconclusive, and no peer's word stands in for a verdict.
    pub fn is_undecided(&self) -> bool {
        self.status == Status::Inconclusive && !self.is_relied_on
    }

    pub fn needs_a_person(&self) -> bool {
        self.is_undecided() && (self.stakes >= Stakes::High || self.life.withheld)
    }

    /// What a round that `sponsor` opens must know of it.
    pub fn question(&self, sponsor: &Name, trigger: Option<Trigger>) -> Question {
        let parties = self.sponsors.iter().map(|it| &it.agent).chain(self.withdrawn_claims.keys());
        Question {
            belief: self.id,
            number: self.number,
            scope: self.scope.clone(),
            domain: self.domain.clone(),
            parties: parties.filter(|party| *party != sponsor).cloned().collect(),
            is_decided: self.decided_side().is_some(),
            seated_before: if trigger == Some(Trigger::Challenge) { self.seated_before() } else { None },
        }
    }

    /// The sponsors that the screen let through.
    pub fn backers(&self) -> impl Iterator<Item = &Sponsorship> {
        self.sponsors.iter().filter(|sponsor| !sponsor.rejected)
    }

    pub(super) fn attachments_key(&self, agent: &Name) -> Key<Table> {
        Table::Attachments.nth_at(self.number, agent)
    }

    pub fn attachments(&self, view: &dyn View, sponsor: &Sponsorship) -> Result<Attachments, StoreError> {
        match sponsor.attachments {
            Some(_) => tables::required(view, &self.attachments_key(&sponsor.agent)),
            None => Ok(Attachments::default()),
        }
    }
}
