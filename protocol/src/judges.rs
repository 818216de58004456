//! What a node says of its judges, and what a validator looks over when their sources change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Actor, Ballot, Digest, Grant, Name, Statement, Status, ValidatorKind, Verdict};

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

/// A belief, as one validator needs it to tell whether a changed source bears on it.
pub struct Judged {
    pub id: Digest,
    pub statement: Statement,
    /// That of its standing verdict, or `pending`.
    pub status: Status,
    /// The validator's latest ballot, if it cast one.
    pub ballot: Option<Ballot>,
    /// Whether the belief has a round open.
    pub is_open: bool,
}

impl Judged {
    /// Whether the validator could sit on such a belief.
    pub fn is_for(validator: &Actor, scope: &Name, domain: &Name) -> bool {
        validator.scopes.covers(scope) && validator.validator.as_ref().is_some_and(|it| it.domains.covers(domain))
    }

    /// `results` are a belief's, the latest first. A broken judge's ballot says less than the one before it.
    pub fn ballot_of<'a>(
        validator: &Actor,
        results: impl Iterator<Item = &'a Verdict>,
        late: &'a [Ballot],
    ) -> Option<Ballot> {
        let mut ballots = results.flat_map(|result| &result.ballots).chain(late);
        ballots.find(|ballot| ballot.validator == validator.name && !ballot.is_broken()).cloned()
    }
}
