//! `credence node`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{PathBuf, absolute};

use anyhow::{Context as _, Result};
use credence_client::read_network;
use credence_node::{ApiConfig, Config, Home, Hooks};
use credence_protocol::{Actor, FORMAT, Grant, Member, Name, PublicKey, Role, ValidatorKind};

use super::home::HomeOption;
use super::recovery;
use crate::card::{Card, ProfileOptions};
use crate::context::Context;
use crate::exit::Exit;
use crate::judge_options::JudgeOptions;
use crate::output::{self, LogFormat};
use crate::runtime::block_on;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a node's keys and settings, and print its card for the hive's founders or admins
    Init(Box<Init>),
    /// Run a node in the foreground, until SIGTERM or Ctrl-C
    Run(Run),
    #[command(flatten)]
    Recover(recovery::Action),
}

#[derive(clap::Args)]
pub struct Init {
    #[command(flatten)]
    home: HomeOption,
    /// The node's name in the hive
    #[arg(long)]
    name: Name,
    /// Where the other nodes dial it
    #[arg(long, value_name = "HOST:PORT")]
    address: Name,
    /// Its failure domain, which its validator shares [default: its name]
    #[arg(long)]
    owner: Option<Name>,
    /// Where it listens for the other nodes [default: the port of --address, on all interfaces unless that is loopback]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// Where it serves HTTP. Off loopback this needs TLS, or --behind-proxy
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:7400")]
    api: SocketAddr,
    /// The API's certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
    /// A proxy in front of the API provides TLS
    #[arg(long)]
    behind_proxy: bool,
    /// A host name under which clients reach the API
    #[arg(long = "host", value_name = "NAME")]
    hosts: Vec<String>,
    /// Host no validator
    #[arg(long, conflicts_with_all = ["facts", "docs", "repo", "sql", "llm", "memory", "config", "kind", "domains", "capacity"])]
    no_validator: bool,
    #[command(flatten)]
    judges: JudgeOptions,
    #[command(flatten)]
    profile: ProfileOptions,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    home: HomeOption,
    /// The hive's network file. The home keeps a copy, so it is needed only at first, and after a rejoin
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// How to log, on standard error. CREDENCE_LOG sets the level [default: text, or json with --json]
    #[arg(long, value_enum, value_name = "FORMAT")]
    log: Option<LogFormat>,
}

pub fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Init(arguments) => block_on(init(*arguments))?,
        Action::Recover(action) => recovery::run(context, action)?,
        Action::Run(Run { home, network, log }) => {
            start_logging(log.unwrap_or(if context.json { LogFormat::Json } else { LogFormat::Text }));
            let ran = Home::open(&home.home).and_then(|home| {
                network.map(|path| home.pin(&read_network(&path)?)).transpose()?;
                credence_node::run(home, Hooks::default())
            });
            // Through the log, so that a collector of JSON lines gets the one that matters most.
            if let Err(error) = ran {
                tracing::error!("{error:#}");
                return Ok(Exit::Failed);
            }
        }
    }
    Ok(Exit::Done)
}

pub fn start_logging(format: LogFormat) {
    output::start_logging(format, "warn,credence=info");
}

async fn init(arguments: Init) -> Result<()> {
    let Init { home: HomeOption { home: dir }, name, address, .. } = &arguments;
    let owner = arguments.owner.clone().unwrap_or_else(|| name.clone());
    let mut member =
        Member { name: name.clone(), owner: owner.clone(), key: PublicKey([0; 32]), address: address.clone() };
    let (host, port) =
        member.host_and_port().with_context(|| format!("write --address as HOST:PORT, not {address}"))?;
    let validator = Name::new(&format!("{name}-validator"))?;
    let api = ApiConfig {
        listen: arguments.api,
        tls_certificate: arguments.tls_certificate.as_deref().map(absolute).transpose()?,
        tls_key: arguments.tls_key.as_deref().map(absolute).transpose()?,
        behind_proxy: arguments.behind_proxy,
        hosts: arguments.hosts.clone(),
    };
    let listen = arguments.listen.unwrap_or_else(|| (interface_for(host), port).into());
    let config = Config { api, judges: arguments.judges.checked().await?, ..Config::new(listen, arguments.api) };
    let home = Home::init(dir, &config)?;

    member.key = home.node_key().public();
    let kind = config.judges.iter().map(credence_judges::Config::kind).min().unwrap_or(ValidatorKind::Agent);
    let validator = (!arguments.no_validator).then(|| Actor {
        owner,
        scopes: Grant::All,
        key: Some(home.validator_key().public()),
        validator: Some(
            arguments
                .profile
                .or_capacity(credence_judges::Config::capacity(&config.judges))
                .profile(kind, Some(name.clone())),
        ),
        ..Actor::new(validator, Role::Validator)
    });
    let (card, path) = (Card { format: FORMAT, member, validator }, dir.join("card.json"));
    fs_err::write(&path, serde_json::to_string_pretty(&card)? + "\n")?;
    output::json(&card)?;
    output::note(format!("That card is also in {}, and holds no secret.", path.display()));
    output::note("Found a hive from every node's card: credence genesis CARD... --admin NAME=KEY");
    output::note("Or have the admins of a running hive add it: credence member add CARD");
    output::note(format!("Then run this node: credence node run --home {} --network network.json", dir.display()));
    Ok(())
}

/// Only as wide as the address that peers are given needs.
fn interface_for(host: &str) -> IpAddr {
    match host.parse::<IpAddr>() {
        Ok(address) if address.is_loopback() => address,
        Ok(IpAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
        _ if host == "localhost" => Ipv4Addr::LOCALHOST.into(),
        _ => Ipv4Addr::UNSPECIFIED.into(),
    }
}
