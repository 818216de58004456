//! `credence federation`.

pub mod demo;
mod describe;
pub mod flood;
pub mod testnets;
mod treaty;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use credence_client::read_network;
use credence_egip::ForkEvidence;
use credence_protocol::federation::{
    AuthorityLevel, AuthorityRequest, Disagreement, Discovery, Federate, Invitation, Operation, PeerChange,
    ProofReport, uri,
};
use credence_protocol::{Command, Fraction, Grant, Invalid, Name, Role};
use serde_json::json;

use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::input::read_at_most;
use crate::output;

/// With its escapes, an invitation must fit one command.
const INVITATION_BYTES: usize = 1 << 20;
/// As for a certificate: far above two checkpoints with thousands of changes of membership.
const EVIDENCE_BYTES: usize = 64 << 20;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print this hive's invitation, for the other hive's admins to add
    Invite {
        /// Where other hives reach a node [default: its own host, 50 above its own port]
        #[arg(long = "address", value_name = "NODE=HOST:PORT", value_parser = address)]
        addresses: Vec<(Name, Name)>,
    },
    /// Pin another hive. Run again, it renews that hive's members and addresses
    Add {
        /// What this hive will call it
        peer: Name,
        /// Its invitation, or its network.json
        file: PathBuf,
        /// Lift this hive's trust in it to this, from 0 to 1
        #[arg(long, default_value_t = Fraction::ZERO)]
        trust: Fraction,
        /// Keep it out of the answers to other peers' discovery
        #[arg(long)]
        unlisted: bool,
    },
    /// Close the link to a peer, until it is added again
    Remove { peer: Name },
    /// Take a peer's word for what no validator here can check, so that recall gives it, marked as the peer's
    #[command(group = clap::ArgGroup::new("where").required(true))]
    Rely {
        peer: Name,
        /// Only in this domain. Repeat it for more. It replaces the domains given before
        #[arg(long = "domain", group = "where", value_name = "DOMAIN")]
        domains: Vec<Name>,
        #[arg(long, group = "where")]
        all_domains: bool,
        /// Stop relying on it
        #[arg(long, group = "where")]
        stop: bool,
    },
    /// List the beliefs on which a peer took the other side
    Disagreements,
    /// List the peers, with their trust and treaties
    List,
    /// Show one peer in full
    Show {
        peer: Name,
        /// Save the evidence of its fork here
        #[arg(long, value_name = "FILE")]
        evidence: Option<PathBuf>,
    },
    /// Agree on what two hives do for each other
    #[command(subcommand)]
    Treaty(treaty::Action),
    /// Have a peer prove that its log has only grown, and what is in it
    Prove {
        peer: Name,
        /// Also prove the event at this index of its log
        #[arg(long, value_name = "INDEX")]
        event: Option<u64>,
        /// Prove this many events from there, up to 32
        #[arg(long, requires = "event", default_value_t = 1)]
        count: u64,
    },
    /// Ask the peers which other hives they have treaties with
    Discover {
        /// Only hives with this operation: validate, share-beliefs, share-trust or request-authority
        #[arg(long = "capability", value_name = "OPERATION")]
        capabilities: Vec<Operation>,
        /// Only hives that the peer trusts this far
        #[arg(long, default_value_t = Fraction::ZERO)]
        min_trust: Fraction,
    },
    /// Certify to a peer how far this hive trusts one of its own actors
    Vouch {
        peer: Name,
        #[arg(value_name = "ACTOR")]
        name: Name,
        #[arg(long, default_value_t = Name::GENERAL)]
        domain: Name,
    },
    /// As an agent, ask a peer for authority to act
    Request {
        peer: Name,
        /// What for, such as memory.import
        action: Name,
        #[arg(long, value_name = "TEXT")]
        justification: String,
        #[arg(long, default_value_t = Name::GENERAL)]
        domain: Name,
        /// required, recommended or notification
        #[arg(long, default_value_t = AuthorityLevel::Required)]
        level: AuthorityLevel,
    },
    /// Check the evidence of a fork offline
    CheckFork {
        evidence: PathBuf,
        /// The accused hive's network.json, or its invitation
        #[arg(long, value_name = "FILE")]
        network: PathBuf,
    },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let admin = || context.client_for(Role::Admin);
    match action {
        Action::Invite { addresses } => {
            let invitation = Invitation {
                addresses: addresses.into_iter().collect(),
                ..admin()?.get("/v1/federation/invitation").await?
            };
            let hive = invitation.network()?.hive();
            ensure!(hive == context.folder()?.target().network.hive(), "a node answered for another hive: try again");
            output::json(&invitation)?;
            output::note(format!("This hive is {}. Have the other admins compare that when they add it.", uri(&hive)));
        }
        Action::Add { peer, file, trust, unlisted } => {
            let unusable = || format!("{} is not an invitation or a network.json", file.display());
            let invitation = Invitation::parse(&read_at_most(&file, INVITATION_BYTES)?).with_context(unusable)?;
            let done = format!("Pinned {} as {peer}.", uri(&invitation.network().with_context(unusable)?.hive()));
            return context.decide_on_peer(peer, PeerChange::Add { invitation, trust, unlisted }, done).await;
        }
        Action::Remove { peer } => {
            return context
                .decide_on_peer(peer.clone(), PeerChange::Remove, format!("Closed the link to {peer}."))
                .await;
        }
        Action::Rely { peer, domains, all_domains, stop } => {
            let named = Grant::Only(domains.iter().map(Name::lower_case).collect());
            let domains = (!stop).then_some(if all_domains { Grant::All } else { named });
            let done = match &domains {
                Some(domains) => format!("This hive relies on {peer} in {}.", describe::domains(domains)),
                None => format!("This hive no longer relies on {peer}."),
            };
            return context.decide_on_peer(peer, PeerChange::Rely { domains }, done).await;
        }
        Action::Disagreements => {
            let answer: serde_json::Value = context.client()?.get("/v1/federation/disagreements").await?;
            let listed: Vec<Disagreement> = serde_json::from_value(answer["disagreements"].clone())?;
            context.print(&answer, || describe::disagreements(&listed))?;
        }
        Action::List => {
            let list = context.client()?.peers().await?;
            context.print(&list, || describe::peers(&list))?;
        }
        Action::Show { peer, evidence } => {
            let detail = admin()?.peer(&peer).await?;
            context.print(&detail, || describe::peer(&detail))?;
            if let Some(path) = evidence {
                let evidence: ForkEvidence = admin()?.get(&format!("/v1/federation/peers/{peer}/fork")).await?;
                fs_err::write(path, serde_json::to_string_pretty(&evidence)? + "\n")?;
            }
        }
        Action::Treaty(action) => return treaty::run(context, action).await,
        Action::Prove { peer, event, count } => {
            let (client, query) = (admin()?, event.map(|event| format!("?event={event}&count={count}")));
            let peer = client.peer(&peer).await?.peer.name;
            let _spinner = output::spinner("waiting for the peer");
            let report: ProofReport =
                client.get(&format!("/v1/federation/peers/{peer}/proof{}", query.unwrap_or_default())).await?;
            context.print(&report, || describe::proof(&report))?;
            ensure!(
                !report.forked,
                "{peer} has forked: save the evidence with `federation show {peer} --evidence FILE`"
            );
            ensure!(event.is_none() || !report.leaves.is_empty(), "its log has only {} events", report.log_size);
        }
        Action::Discover { capabilities, min_trust } => {
            let capabilities = capabilities.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
            let target = format!("/v1/federation/discovery?capabilities={capabilities}&min_trust={min_trust}");
            let answers: serde_json::Value = admin()?.get(&target).await?;
            let found: Vec<Discovery> = serde_json::from_value(answers["answers"].clone())?;
            context.print(&answers, || describe::discoveries(&found))?;
        }
        Action::Vouch { peer, name, domain } => {
            let done = format!("This hive's trust in {name} is on its way to {peer}.");
            return context.decide_on_peer(peer, PeerChange::Vouch { actor: name, domain }, done).await;
        }
        Action::Request { peer, action, justification, domain, level } => {
            let done = format!("Asked {peer}. Its decision will be in `credence federation show {peer}`.");
            let request = AuthorityRequest { key: fresh_key(), action, domain, level, justification };
            let command = Command::Federate(Federate::RequestAuthority { peer, request }.into());
            context.print(&context.client()?.send_one(command).await?, || vec![done])?;
        }
        Action::CheckFork { evidence: path, network } => {
            let (network, unsound) = (read_network(&network)?, || format!("{} proves no fork", path.display()));
            let evidence = ForkEvidence::parse(&read_at_most(&path, EVIDENCE_BYTES)?).with_context(unsound)?;
            let (reason, hive) = (evidence.check(&network).with_context(unsound)?, network.hive());
            let [first, second] = [&evidence.first, &evidence.second].map(|it| it.checkpoint.height);
            context.print(
                &json!({"forked": true, "hive": hive, "heights": [first, second], "reason": reason}),
                || {
                    vec![format!(
                        "The hive {hive:.12} has forked. Its quorum signed blocks {first} and {second}, and {reason}."
                    )]
                },
            )?;
        }
    }
    Ok(Exit::Done)
}

fn address(text: &str) -> Result<(Name, Name), Invalid> {
    let (node, address) = text.split_once('=').ok_or_else(|| Invalid::new("write it as NODE=HOST:PORT"))?;
    Ok((node.parse()?, address.parse()?))
}
