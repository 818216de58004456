//! `credence actor add`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use credence_client::{Approval, Credential, Error, Folder};
use credence_protocol::{Actor, Change, Grant, Name, PublicKey, Role, Token, ValidatorKind};
use serde::Serialize;

use crate::card::{ProfileOptions, only_or_all};
use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    name: Name,
    /// agent, validator, oracle, reviewer, junior, planter or admin
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', default_value = "agent")]
    roles: Vec<Role>,
    /// A scope that it holds [default: shared]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<Name>,
    /// Give it every scope
    #[arg(long, conflicts_with = "scopes")]
    all_scopes: bool,
    /// Its failure domain: who or what could make it and others fail together [default: its name]
    #[arg(long)]
    owner: Option<Name>,
    /// Make it a bearer token. This is the default for a plain agent
    #[arg(long, group = "credential")]
    token: bool,
    /// Make it a key. This is the default for every other role
    #[arg(long, group = "credential")]
    key: bool,
    /// Register a key that its holder made with `credence key new`, so that no admin sees the private half
    #[arg(long, group = "credential", value_name = "HEX")]
    public_key: Option<PublicKey>,
    /// A node that may act for its token [default: all]
    #[arg(long = "node", value_name = "NODE", conflicts_with_all = ["key", "public_key"])]
    nodes: Vec<Name>,
    /// Beliefs that it may send in a minute [default: no cap]
    #[arg(long, value_name = "COUNT")]
    rate: Option<u32>,
    #[command(flatten)]
    profile: ProfileOptions,
}

#[derive(Serialize)]
struct Added<'a> {
    name: &'a Name,
    token: Option<&'a str>,
    public_key: Option<PublicKey>,
    /// Where its key or token is kept.
    file: Option<PathBuf>,
    #[serde(flatten)]
    approval: Approval,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let (folder, name) = (context.folder()?, &arguments.name);
    let is_new = !folder.holds(name);
    let credential = arguments.public_key.is_none().then(|| arguments.credential(&folder)).transpose()?;
    let actor = arguments.actor(credential.as_ref())?;
    // Kept first: if the answer is lost, the hive may hold an actor whose secret exists nowhere else.
    let file = credential.as_ref().map(|credential| folder.keep(name, credential)).transpose()?;
    // A name is registered only once, so every admin can use the same wish.
    let approval = context.approve(Name::new("add-actor")?, Change::AddActor(actor.clone())).await;
    let is_refused = |error: &anyhow::Error| error.downcast_ref::<Error>().is_some_and(|error| !error.is_passing());
    if is_new && approval.as_ref().is_err_and(is_refused) {
        file.as_ref().map(fs_err::remove_file).transpose()?;
    }
    let token = credential.as_ref().and_then(|credential| match credential {
        Credential::Token(token) => Some(token.as_str()),
        Credential::Key(_) => None,
    });
    let added = Added { name, token, public_key: actor.key, file, approval: approval? };
    context.print(&added, || {
        let rows = [
            added.token.map(|token| field("token", token)),
            added.public_key.map(|key| field("public key", key)),
            added.file.as_ref().map(|file| field("kept in", format!("{}, for `--as {name}`", file.display()))),
        ];
        let headline = describe::approval(&added.approval, format!("Added {name}: {}.", describe::list(&actor.roles)));
        [headline].into_iter().chain(output::table(rows.into_iter().flatten())).collect()
    })?;
    Ok(Exit::Done)
}

impl Arguments {
    /// The one in the folder if there is one, so that the command is safe to repeat.
    fn credential(&self, folder: &Folder) -> Result<Credential> {
        let wants_token = self.token || (!self.key && self.roles.iter().all(|role| *role == Role::Agent));
        Ok(match (folder.holds(&self.name).then(|| folder.credential(&self.name)).transpose()?, wants_token) {
            (None, true) => Credential::Token(credence_secrets::new_token()),
            (None, false) => credence_secrets::new_key().into(),
            (Some(kept @ Credential::Token(_)), true) | (Some(kept @ Credential::Key(_)), false) => kept,
            (Some(_), _) => bail!("the folder already holds another credential for {}: choose another name", self.name),
        })
    }

    fn actor(&self, credential: Option<&Credential>) -> Result<Actor> {
        let is_validator = self.roles.contains(&Role::Validator);
        ensure!(is_validator || !self.profile.is_given(), "--kind, --domain and --capacity need --role validator");
        let mut actor = Actor {
            owner: self.owner.clone().unwrap_or_else(|| self.name.clone()),
            roles: self.roles.iter().copied().collect(),
            key: self.public_key,
            rate_per_minute: self.rate,
            validator: is_validator.then(|| self.profile.profile(ValidatorKind::Agent, None)),
            ..Actor::new(self.name.clone(), Role::Agent)
        };
        if self.all_scopes {
            actor.scopes = Grant::All;
        } else if !self.scopes.is_empty() {
            actor.scopes = Grant::Only(self.scopes.iter().cloned().collect());
        }
        match credential {
            Some(Credential::Key(key)) => actor.key = Some(key.public()),
            Some(Credential::Token(token)) => {
                actor.token =
                    Some(Token { hash: Token::hash_of(token), nodes: only_or_all(self.nodes.iter().cloned()) });
            }
            None => {}
        }
        actor.check()?;
        Ok(actor)
    }
}
