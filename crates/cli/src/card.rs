//! What a node's operator tells the hive's founders or admins. It holds no secret.

use std::path::Path;

use anyhow::Result;
use credence_protocol::{Actor, Grant, Member, Name, ValidatorKind, ValidatorProfile, parse_versioned};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    pub format: u32,
    pub member: Member,
    /// The validator that the node hosts.
    pub validator: Option<Actor>,
}

impl Card {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(parse_versioned(&format!("the card {}", path.display()), &fs_err::read(path)?)?)
    }
}

/// The options that describe a validator.
#[derive(clap::Args)]
#[command(next_help_heading = "Validator")]
pub struct ProfileOptions {
    /// What its answers rest on: reality, expert, documentation or agent
    #[arg(long)]
    kind: Option<ValidatorKind>,
    /// A domain that it covers; all if none is given
    #[arg(long = "domain", value_name = "DOMAIN")]
    domains: Vec<Name>,
    /// How many open rounds it can hold [default: on a node, what its slowest judge can take, up to 4096; else 64]
    #[arg(long, value_name = "ROUNDS", value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
}

impl ProfileOptions {
    pub fn is_given(&self) -> bool {
        self.kind.is_some() || !self.domains.is_empty() || self.capacity.is_some()
    }

    /// `old`, with what is given in place of its own.
    pub fn over(&self, old: ValidatorProfile) -> ValidatorProfile {
        let given = self.profile(old.kind, old.host);
        let domains = if self.domains.is_empty() { old.domains } else { given.domains };
        ValidatorProfile { domains, capacity: self.capacity.unwrap_or(old.capacity), ..given }
    }

    pub fn or_capacity(&self, default: Option<u32>) -> Self {
        Self { kind: self.kind, domains: self.domains.clone(), capacity: self.capacity.or(default) }
    }

    pub fn profile(&self, default_kind: ValidatorKind, host: Option<Name>) -> ValidatorProfile {
        ValidatorProfile {
            kind: self.kind.unwrap_or(default_kind),
            domains: only_or_all(self.domains.iter().map(Name::lower_case)),
            capacity: self.capacity.unwrap_or(if host.is_some() { 4096 } else { 64 }),
            host,
        }
    }
}

/// The names given, or everything if none is.
pub fn only_or_all(names: impl ExactSizeIterator<Item = Name>) -> Grant {
    if names.len() == 0 { Grant::All } else { Grant::Only(names.collect()) }
}
