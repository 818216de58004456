//! `credence token`.

use anyhow::Result;
use credence_client::Credential;
use credence_protocol::{Change, Grant, Name, Role, Token};
use credence_testnet::Testnet;
use serde_json::json;

use crate::card::only_or_all;
use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// As an admin, give an agent a new bearer token. Its old one stops working
    Rotate {
        name: Name,
        /// A node that may act for it [default: the same as before]
        #[arg(long = "node", value_name = "NODE")]
        nodes: Vec<Name>,
    },
    /// As an admin, revoke an agent's token. The agent and its standing remain
    Revoke { name: Name },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Rotate { name, nodes } => rotate(context, name, nodes).await.map(|()| Exit::Done),
        Action::Revoke { name } => {
            let done = format!("Revoked the token of {name}.");
            context.decide(Change::SetToken { name, token: None }, done).await
        }
    }
}

async fn rotate(context: &Context, name: Name, nodes: Vec<Name>) -> Result<()> {
    let nodes = if nodes.is_empty() {
        context.client_for(Role::Admin)?.agreed_actor(&name).await?.token.map_or(Grant::All, |old| old.nodes)
    } else {
        only_or_all(nodes.into_iter())
    };
    let secret = credence_secrets::new_token();
    let token = Some(Token { hash: Token::hash_of(&secret), nodes });
    let approval = context.propose(Change::SetToken { name: name.clone(), token }).await?;
    // Until the change takes effect, the folder's old token is the one that works.
    let keep = || context.folder().and_then(|folder| Ok(folder.keep(&name, &Credential::Token(secret.clone()))?));
    let file = (approval.missing == 0).then(keep).transpose()?;
    if Testnet::exists(&context.dir) {
        Testnet::open(&context.dir)?.refresh_token()?;
    }
    let summary = json!({"name": name, "token": secret, "file": file, "proposal": approval.proposal, "missing": approval.missing});
    context.print(&summary, || {
        let rows = [field("token", &secret)].into_iter().chain(file.map(|file| field("kept in", file.display())));
        [describe::approval(&approval, format!("{name} has a new token."))]
            .into_iter()
            .chain(output::table(rows))
            .collect()
    })
}
