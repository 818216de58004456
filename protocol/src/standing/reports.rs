//! The bodies of `GET /v1/actors`: each number, with the evidence behind it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Breakdown, Points, ReputationReport, SeasonRecord, TrustEvent};
use crate::{Fraction, Name, Role, Timestamp, Weight};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActorList {
    pub actors: Vec<ActorSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActorSummary {
    pub name: Name,
    pub owner: Name,
    pub roles: Vec<Role>,
    pub revoked: bool,
    pub reputation: ReputationReport,
    /// What a validator has earned in the domain asked for, before confidence, stakes and likeness.
    pub weight: Option<Weight>,
    /// The hive's trust, as the mean over domains. People are not scored.
    pub trust: Option<Fraction>,
    pub merit: Option<MeritReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActorReport {
    #[serde(flatten)]
    pub summary: ActorSummary,
    /// `None` unless the reader is this actor, an admin, or holds all its scopes: domains and dealings could tell what
    /// goes on in them.
    pub evidence: Option<ActorEvidence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActorEvidence {
    /// Its reputation after outcomes, oldest first: at most 64 points, spread over its life.
    pub reputation: Vec<ReputationPoint>,
    pub weights: Vec<WeightReport>,
    /// The validators that it most resembles.
    pub likeness: Vec<Likeness>,
    /// Where the hive's trust starts in a new domain.
    pub starting_trust: Fraction,
    pub trust: Vec<TrustReport>,
    pub capacities: Vec<Capacity>,
    /// Its own trust in others.
    pub trusts: Vec<TrustReport>,
    pub rapport: Vec<RapportReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReputationPoint {
    pub time: Timestamp,
    pub score: Fraction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WeightReport {
    pub domain: Name,
    pub weight: Weight,
    pub accuracy: Fraction,
    pub form: Fraction,
    pub expertise: Fraction,
    pub checked: u64,
    pub right: u64,
    /// Whether each of its latest checked ballots was right, oldest first.
    pub recent: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Likeness {
    pub validator: Name,
    pub likeness: Fraction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrustReport {
    pub actor: Name,
    pub domain: Name,
    pub score: Fraction,
    pub confidence: Fraction,
    pub trend: Points,
    pub evidence: u64,
    pub events: Vec<TrustEvent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capacity {
    pub capacity: Name,
    pub needs: Fraction,
}

/// Whether an agent may act in a capacity, in one domain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub open: bool,
    /// `None` if no admin granted it the capacity.
    pub needs: Option<Fraction>,
    pub trust: Fraction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RapportReport {
    pub with: Name,
    pub rapport: Fraction,
    pub good: u32,
    pub bad: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MeritReport {
    pub score: Points,
    pub bond: u32,
    pub barred: bool,
    /// Of the pool's million.
    pub units: u32,
    pub season: SeasonRecord,
    /// `None` before the hive's first block.
    pub season_ends: Option<Timestamp>,
    pub last_scored: Option<Breakdown>,
}
