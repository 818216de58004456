//! Who is registered in a hive, and what they may do.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Hasher, Invalid, Meter, Name, PublicKey, Refusal, RefusalCode, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Actor {
    pub name: Name,
    /// Its failure domain. Seats and thresholds count each owner once.
    pub owner: Name,
    pub roles: BTreeSet<Role>,
    pub scopes: Grant,
    pub key: Option<PublicKey>,
    pub token: Option<Token>,
    /// Beliefs that it may send in a minute; `None` is no cap.
    pub rate_per_minute: Option<u32>,
    /// Present exactly when it has the validator role.
    pub validator: Option<ValidatorProfile>,
    #[serde(default)]
    pub revoked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Agent,
    Validator,
    Oracle,
    Reviewer,
    Admin,
    /// A reviewer who decides only the cases that an admin delegates to them.
    Junior,
    /// Plants decoys among agents' requests.
    Planter,
}

/// A set of scopes, domains or nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    All,
    Only(BTreeSet<Name>),
}

impl Grant {
    pub fn covers(&self, name: &Name) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }

    /// Whether it covers all that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        match other {
            Self::All => *self == Self::All,
            Self::Only(names) => names.iter().all(|name| self.covers(name)),
        }
    }
}

/// A bearer token's record. The token lets the listed nodes act for an agent, and in no other role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub hash: Digest,
    pub nodes: Grant,
}

impl Token {
    pub fn hash_of(secret: &str) -> Digest {
        Hasher::new("credence token v1").bytes(secret).finish()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValidatorProfile {
    pub kind: ValidatorKind,
    pub domains: Grant,
    /// How many open rounds it can hold.
    pub capacity: u32,
    /// The node that runs it; `None` for one that works from its inbox.
    pub host: Option<Name>,
}

/// What a validator's answers rest on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ValidatorKind {
    Reality,
    Expert,
    Documentation,
    Agent,
}

crate::words!(Role, ValidatorKind);

impl Actor {
    /// An actor that owns itself and has the shared scope, with no credential yet.
    pub fn new(name: Name, role: Role) -> Self {
        Self {
            owner: name.clone(),
            name,
            roles: [role].into(),
            scopes: Grant::Only([Name::SHARED].into()),
            key: None,
            token: None,
            rate_per_minute: None,
            validator: None,
            revoked: false,
        }
    }

    /// Whether it holds `role` now.
    pub fn is(&self, role: Role) -> bool {
        !self.revoked && self.roles.contains(&role)
    }

    /// Whether it has a role that can sway a verdict or the hive, and so needs the admins' threshold to change.
    pub fn is_privileged(&self) -> bool {
        self.roles.iter().any(|role| *role != Role::Agent)
    }

    /// Whether it is an admin of the whole hive, and not only of some scopes.
    pub fn administers_hive(&self) -> bool {
        self.is(Role::Admin) && self.scopes == Grant::All
    }

    /// Whether it may read other actors' cases.
    pub fn oversees(&self) -> bool {
        [Role::Reviewer, Role::Junior, Role::Admin, Role::Planter].into_iter().any(|role| self.is(role))
    }

    pub fn count_against_rate(&self, meter: &mut Meter, commands: u32, now: Timestamp) -> Result<(), Refusal> {
        let Some(cap) = self.rate_per_minute else { return Ok(()) };
        Refusal::unless(meter.used(now) < cap, RefusalCode::RateLimited, || {
            format!("{} may send {cap} beliefs a minute: wait, or ask an admin to raise its rate", self.name)
        })?;
        meter.count(commands, now);
        Ok(())
    }

    pub fn check_scope(&self, scope: &Name) -> Result<(), Refusal> {
        Refusal::unless(self.scopes.covers(scope), RefusalCode::Forbidden, || {
            format!("{} does not hold the scope {scope}: use one of its own, or ask an admin", self.name)
        })
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let name = &self.name;
        Invalid::unless(!self.roles.is_empty(), || format!("{name} has no role: give it at least one"))?;
        Invalid::unless(self.key.is_none_or(|key| key.is_usable()), || {
            format!("the key of {name} is not an Ed25519 public key")
        })?;
        Invalid::unless(self.key.is_some() || !self.is_privileged(), || {
            format!("{name} needs its own key: a token never votes, resolves, reviews or administers")
        })?;
        Invalid::unless(self.token.is_none() || self.roles.contains(&Role::Agent), || {
            format!("{name} is not an agent, and only agents have tokens")
        })?;
        Invalid::unless(self.rate_per_minute != Some(0), || format!("the rate of {name} must be at least 1"))?;
        Invalid::unless(self.validator.is_some() == self.roles.contains(&Role::Validator), || {
            format!("{name} must have both the validator role and a validator profile, or neither")
        })?;
        let Some(profile) = &self.validator else { return Ok(()) };
        Invalid::unless(profile.capacity > 0, || format!("the capacity of {name} must be at least 1"))?;
        let cased = matches!(&profile.domains, Grant::Only(all) if all.iter().any(|one| one.lower_case() != *one));
        Invalid::unless(!cased, || format!("write the domains of {name} in lower case"))
    }
}
