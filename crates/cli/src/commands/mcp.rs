//! `credence mcp`.

use std::net::SocketAddr;

use anyhow::Result;
use credence_client::{Client, Credential, Folder};
use credence_mcp::{Agent, HttpServer, LentActor, Validator, serve_stdio};
use credence_protocol::Name;
use credence_secrets::{new_token, read_private, write_private};

use crate::context::Context;
use crate::exit::Exit;
use crate::output;
use crate::runtime::interruption;

#[derive(clap::Args)]
pub struct Arguments {
    /// Offer the tools of the validator named by --as, in place of an agent's
    #[arg(long)]
    validator: bool,
    /// Serve streamable HTTP instead of standard input and output. Each agent sends its own token
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "127.0.0.1:7390")]
    http: Option<SocketAddr>,
    /// Also act as the agent named by --as, for callers who send the secret that this keeps beside its credential
    #[arg(long, requires = "http", conflicts_with = "validator")]
    lend: bool,
    /// A proxy with TLS offers the server under this host name. Allows an address other than loopback
    #[arg(long, requires = "http", value_name = "HOST")]
    behind_proxy: Option<String>,
}

pub async fn run(context: &Context, Arguments { validator, http, lend, behind_proxy }: Arguments) -> Result<Exit> {
    let folder = context.folder()?;
    let server = match http {
        Some(address) => Some(HttpServer::bind(address, behind_proxy).await?),
        None => None,
    };
    tokio::select! {
        biased;
        stopped = interruption() => stopped?,
        ended = serve_validator(context, &folder, server.as_ref()), if validator => ended?,
        ended = serve_agents(context, &folder, server.as_ref(), lend), if !validator => ended?,
    }
    Ok(Exit::Done)
}

async fn serve_agents(context: &Context, folder: &Folder, server: Option<&HttpServer>, lend: bool) -> Result<()> {
    let Some(server) = server else { return serve_stdio(Agent::from(context.client()?).reading_files()).await };
    let name = context.actor.as_ref().unwrap_or(folder.default_actor());
    let loan =
        lend.then(|| anyhow::Ok(LentActor::new(Agent::from(context.client()?), &secret(folder, name)?))).transpose()?;
    let nobody = Client::new(folder.target(), Credential::Token(String::new()))?;
    output::note(format!(
        "Serving MCP at {}. An agent sends its token as `Authorization: Bearer TOKEN`.",
        server.url()
    ));
    server.serve(Some(nobody), loan).await
}

async fn serve_validator(context: &Context, folder: &Folder, server: Option<&HttpServer>) -> Result<()> {
    let remote = context.validator()?;
    let (name, tools) = (remote.name.clone(), Validator::new(remote));
    let serving = async {
        let Some(server) = server else { return serve_stdio(tools.clone()).await };
        let loan = LentActor::new(tools.clone(), &secret(folder, &name)?);
        output::note(format!("Serving MCP at {}.", server.url()));
        server.serve(None, Some(loan)).await
    };
    tokio::select! {
        ended = serving => ended,
        never = tools.keep_opening() => never,
    }
}

/// It is kept, so that clients' configuration survives a restart.
fn secret(folder: &Folder, name: &Name) -> Result<String> {
    let path = folder.actor_path(name, "mcp");
    if !path.exists() {
        write_private(&path, format!("{}\n", new_token()).as_bytes())?;
    }
    let secret = String::from_utf8(read_private(&path)?)?.trim().to_owned();
    anyhow::ensure!(secret.len() >= 32, "the secret in {} is too short: delete the file for a new one", path.display());
    output::note(format!("To act as {name}, send the secret in {} as the bearer token.", path.display()));
    Ok(secret)
}
