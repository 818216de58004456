//! `credence actor update`.

use anyhow::{Result, ensure};
use credence_protocol::{Change, Grant, Name, PublicKey, Role, ValidatorKind};

use crate::card::ProfileOptions;
use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    name: Name,
    /// Its roles, in place of those that it has
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<Role>,
    /// Its scopes, in place of those that it has
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<Name>,
    /// Give it every scope
    #[arg(long, conflicts_with = "scopes")]
    all_scopes: bool,
    /// Its failure domain
    #[arg(long)]
    owner: Option<Name>,
    /// A key that its holder made with `credence key new`, in place of the one that it has
    #[arg(long, value_name = "HEX")]
    public_key: Option<PublicKey>,
    /// Beliefs that it may send in a minute
    #[arg(long, value_name = "COUNT")]
    rate: Option<u32>,
    /// Lift the cap on its rate
    #[arg(long, conflicts_with = "rate")]
    no_rate: bool,
    /// Undo `actor revoke`
    #[arg(long)]
    unrevoke: bool,
    #[command(flatten)]
    profile: ProfileOptions,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { name, roles, scopes, all_scopes, owner, public_key, rate, no_rate, unrevoke, profile } = arguments;
    // The admin signs the whole record, so one lying node must not be able to supply the rest of it.
    let old = context.client_for(Role::Admin)?.agreed_actor(&name).await?;
    let mut actor = old.clone();
    if !roles.is_empty() {
        actor.roles = roles.into_iter().collect();
    }
    if all_scopes {
        actor.scopes = Grant::All;
    } else if !scopes.is_empty() {
        actor.scopes = Grant::Only(scopes.into_iter().collect());
    }
    actor.owner = owner.unwrap_or(actor.owner);
    actor.key = public_key.or(actor.key);
    actor.rate_per_minute = if no_rate { None } else { rate.or(actor.rate_per_minute) };
    actor.revoked &= !unrevoke;
    if !actor.roles.contains(&Role::Agent) {
        actor.token = None;
    }
    let is_validator = actor.roles.contains(&Role::Validator);
    ensure!(is_validator || !profile.is_given(), "--kind, --domain and --capacity are for validators");
    let updated =
        || actor.validator.take().map_or_else(|| profile.profile(ValidatorKind::Agent, None), |it| profile.over(it));
    actor.validator = is_validator.then(updated);
    actor.check()?;
    ensure!(actor != old, "that would change nothing about {name}: see `credence actor update --help`");
    context.decide(Change::UpdateActor(actor), format!("Updated {name}.")).await
}
