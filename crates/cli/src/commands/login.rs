//! `credence login`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use credence_client::{Client, Credential, Folder, Target, Url, read_network};
use credence_protocol::{Name, Token};
use credence_secrets::TOKEN_PREFIX;

use crate::context::Context;
use crate::describe;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("credential").required(true))]
pub struct Arguments {
    /// The name under which you are registered
    name: Name,
    /// The hive's network file, from someone you trust. Every verdict is checked against it
    #[arg(long, value_name = "FILE")]
    network: PathBuf,
    /// A node's API address. Give several, so that one may fail
    #[arg(long = "node", required = true, value_name = "URL", value_delimiter = ',')]
    nodes: Vec<Url>,
    /// Your key, from `credence key new`
    #[arg(long, group = "credential", value_name = "FILE")]
    key: Option<PathBuf>,
    /// A file that holds your token, or - for standard input
    #[arg(long, group = "credential", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust for TLS, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { name, network, nodes, key, token_file, ca } = arguments;
    let credential = match (key, token_file) {
        (Some(path), _) => credence_secrets::read_key(&path)?.into(),
        (None, path) => read_token(&path.unwrap_or_default())?,
    };
    let target = Target { network: read_network(&network)?, nodes, ca: ca.map(fs_err::read).transpose()? };
    let (client, hive) = (Client::new(&target, credential.clone())?, target.network.hive());
    let served = client.status().await?.hive;
    ensure!(served == hive, "the nodes serve the hive {served:.12}, and {} describes {hive:.12}", network.display());
    let actor = client.actor(&name).await?;
    let is_theirs = match &credential {
        Credential::Key(key) => actor.key == Some(key.public()),
        Credential::Token(token) => actor.token.is_some_and(|record| record.hash == Token::hash_of(token)),
    };
    ensure!(is_theirs, "that credential is not {name}'s: give the name under which it is registered");
    Folder::create(&context.dir, target, name.clone())?.keep(&name, &credential)?;
    context.print(&serde_json::json!({"hive": hive, "name": name, "roles": actor.roles}), || {
        let (roles, dir) = (describe::list(&actor.roles), context.dir.display());
        vec![format!("Logged in to the hive {hive:.12} as {name} ({roles}). The settings are in {dir}.")]
    })?;
    Ok(Exit::Done)
}

fn read_token(path: &Path) -> Result<Credential> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(fs_err::File::open(path)?) };
    let text = std::io::read_to_string(source.take(4096))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        token.starts_with(TOKEN_PREFIX) && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "that is not a token: it should be one word that starts with {TOKEN_PREFIX}"
    );
    Ok(Credential::Token(token.into()))
}
