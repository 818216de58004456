//! Whose beliefs a judge may see.
//!
//! A judge that quotes a source shows it to whoever can send a belief, and one that calls a service sends the belief
//! there. Where a hive has several tenants, neither happens outside `shared` unless the operator chose it.

use std::collections::BTreeSet;
use std::sync::Arc;

use credence_protocol::{Grant, Name};
use serde::{Deserialize, Serialize};

use crate::Tenants;

/// The operator's choice: `"all"`, or a list of scopes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "`scopes` must be \"all\", or a list such as [\"shared\", \"billing\"]")]
pub enum Scopes {
    All,
    #[serde(untagged)]
    Only(BTreeSet<Name>),
}

pub(crate) enum Audience {
    Chosen(Grant),
    /// `shared`, and every other scope while the hive is known to have one tenant.
    Unchosen(Option<Arc<dyn Tenants>>),
}

impl Audience {
    pub fn includes(&self, scope: &Name) -> bool {
        match self {
            Self::Chosen(grant) => grant.covers(scope),
            Self::Unchosen(tenants) => *scope == Name::SHARED || tenants.as_ref().is_some_and(|it| it.is_one()),
        }
    }

    /// What a ballot says of a belief that is kept from the judge.
    pub fn refusal(&self, judge: &str) -> String {
        match self {
            Self::Chosen(_) => format!("the {judge} judge does not serve this scope"),
            Self::Unchosen(_) => format!(
                "the {judge} judge serves only the scope `shared`, until its operator gives it --serve-scope or \
                 --serve-all-scopes"
            ),
        }
    }
}

impl From<Scopes> for Grant {
    fn from(scopes: Scopes) -> Self {
        match scopes {
            Scopes::All => Self::All,
            Scopes::Only(names) => Self::Only(names),
        }
    }
}
