//! What a node says of its judges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Grant, Name, ValidatorKind};

/// `GET /v1/judges`: what can be checked for one scope. It is one node's word, and carries no proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judges {
    pub scope: Name,
    /// The node that answers. Other validators may have other judges.
    pub node: Option<Name>,
    /// Those of its judges that serve the scope.
    pub judges: Vec<JudgeReport>,
    /// Every validator of the hive that can be seated for the scope.
    pub validators: Vec<ValidatorReport>,
    /// The node's judges that are out of order, whichever scopes they serve.
    pub broken: Vec<BrokenJudge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BrokenJudge {
    /// Which `[[judges]]` table of the node's settings, from 1.
    pub number: usize,
    pub judge: String,
    /// It may name a source, so only a caller that holds every scope is told.
    pub cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeReport {
    /// Its `type`, such as `probe`.
    pub judge: String,
    pub kind: ValidatorKind,
    /// What it can check, in a sentence.
    pub checks: String,
    /// Wordings that it understands, with `<value>` and the like to be filled in.
    pub claims: Vec<String>,
    /// False while it or its source is out of order.
    pub working: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ValidatorReport {
    pub name: Name,
    pub kind: ValidatorKind,
    pub domains: Grant,
}
