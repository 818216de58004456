//! `credence bench`.

mod load;
mod workload;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use credence_client::{Client, Folder};
use credence_protocol::api::NodeStatus;
use credence_protocol::{Actor, Change, Membership, Mode, Name, Role, Stakes};
use credence_testnet::{NodePlan, Plan, Temporary, Testnet};
use serde::Serialize;

use crate::context::{Context, fresh_key};
use crate::describe::{field, mebibytes};
use crate::exit::Exit;
use crate::output;
use load::{Load, Tally};
use workload::{BELIEF_BYTES, Workload};

/// Connections open and batches reach their size within this, and it is not measured.
const WARM_UP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// Nodes in the temporary testnet
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    nodes: u8,
    /// How many of them to kill before the load
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    down: u8,
    /// Requests in flight. With a token, each has its own connection
    #[arg(long, default_value_t = 512, value_parser = clap::value_parser!(u16).range(1..=4096))]
    connections: u16,
    /// How long to measure, after a second of warm-up
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=3600))]
    duration: u32,
    /// Requests sent one at a time before the load, for a lone request's latency
    #[arg(long, value_name = "COUNT", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
    lone: u16,
    /// Distinct beliefs that the judges know. The run ends early if they run out [default: 24,000 for each second]
    #[arg(long, value_name = "COUNT")]
    beliefs: Option<u64>,
    /// majority, quorum or pbft [default: by stakes]
    #[arg(long)]
    mode: Option<Mode>,
    /// low, medium, high or critical [default: low]
    #[arg(long)]
    stakes: Option<Stakes>,
    /// Fetch and check the certificate of one verdict in this many
    #[arg(long, value_name = "COUNT", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    sample: u64,
    /// Where the nodes keep their data. It must be a real disk, or syncing costs nothing
    #[arg(long, value_name = "DIR", default_value = "/var/tmp")]
    scratch: PathBuf,
    /// Send as an agent with its own key, through the ordinary client, which checks every certificate
    #[arg(long, conflicts_with_all = ["sample", "existing"])]
    signed: bool,
    /// Load the hive in --dir instead, through the ordinary client. Its judges need the facts from --write-facts
    #[arg(long, conflicts_with_all = ["nodes", "down", "scratch", "sample"])]
    existing: bool,
    /// Only write the facts that a run with these options needs
    #[arg(long, value_name = "FILE", conflicts_with = "existing")]
    write_facts: Option<PathBuf>,
    /// Chooses the beliefs. Each run on one hive needs its own
    #[arg(long, default_value_t = 0)]
    seed: u32,
}

#[derive(Serialize)]
struct Report {
    nodes: usize,
    connections: u16,
    belief_bytes: usize,
    seconds: f64,
    verdicts: usize,
    verdicts_per_second: f64,
    ballots_per_verdict: f64,
    latency_ms: Latency,
    lone_latency_ms: Latency,
    certificates_verified: u64,
    /// Answers other than `confirmed`, which are not counted.
    failures: u64,
    node_memory_bytes_before: Vec<u64>,
    node_memory_bytes: Vec<u64>,
    client_memory_bytes: u64,
}

#[derive(Serialize)]
struct Latency {
    p50: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { seed, mode, stakes, .. } = arguments;
    let beliefs = arguments.beliefs.unwrap_or(24_000 * (u64::from(arguments.duration) + WARM_UP.as_secs()));
    let workload = Workload::new(seed, beliefs.saturating_add(arguments.lone.into()), mode, stakes);
    if let Some(path) = &arguments.write_facts {
        return write_facts(&workload, path).map(|()| Exit::Done);
    }
    let tolerated = Membership::tolerated_of(arguments.nodes.into());
    ensure!(
        usize::from(arguments.down) <= tolerated,
        "{} nodes can do without only {tolerated}: lower --down",
        arguments.nodes
    );
    let report = if arguments.existing {
        measure(&context.folder()?, context.client()?, workload, &arguments).await?
    } else {
        let spinner = output::spinner(format!("starting {} nodes that know {beliefs} facts", arguments.nodes));
        let mut temporary = Temporary::new_in(&arguments.scratch)?;
        let facts = temporary.path().join("facts.jsonl");
        write_facts(&workload, &facts)?;
        let node = NodePlan {
            judges: vec![credence_judges::Config::facts(std::path::absolute(facts)?)],
            ..NodePlan::default()
        };
        let testnet = temporary.up(&Plan::new(vec![node; arguments.nodes.into()])).await?;
        for index in arguments.nodes - arguments.down..arguments.nodes {
            testnet.kill(index.into()).await?;
        }
        drop(spinner);
        let client = if arguments.signed { signing_agent(testnet).await? } else { testnet.client()? };
        measure(testnet.folder(), client, workload, &arguments).await?
    };
    context.print(&report, || describe(&report))?;
    Ok(Exit::Done)
}

async fn signing_agent(testnet: &Testnet) -> Result<Client> {
    let (admin, key) = (testnet.admin()?, credence_secrets::new_key());
    let agent = Actor { key: Some(key.public()), ..Actor::new(Name::new("signer")?, Role::Agent) };
    admin.approve(fresh_key(), Change::AddActor(agent)).await?;
    Ok(admin.with_credential(key.into()))
}

fn write_facts(workload: &Workload, path: &Path) -> Result<()> {
    let mut file = BufWriter::new(fs_err::File::create(path)?);
    workload.facts().try_for_each(|fact| writeln!(file, "{fact}"))?;
    Ok(file.flush()?)
}

async fn measure(folder: &Folder, client: Client, workload: Workload, arguments: &Arguments) -> Result<Report> {
    let mut target = folder.target().clone();
    target.nodes.truncate(target.nodes.len() - usize::from(arguments.down));
    let statuses = || statuses(&client, target.nodes.len());
    let before = statuses().await?;
    let direct = (!arguments.existing).then_some(arguments.sample);
    let load = Rc::new(Load::new(&target, client.clone(), workload, direct));
    let spinner = output::spinner("sending lone requests");
    let mut lone = load.one_at_a_time(arguments.lone).await?;
    let decided = |nodes: &[NodeStatus]| nodes.iter().map(|status| status.verdicts).max().unwrap_or(0);
    // Every run starts with the same beliefs, and a standing verdict costs far less than a new one.
    let are_new = decided(&statuses().await?) > decided(&before);
    ensure!(are_new, "the hive has seen these beliefs before: use another --seed");
    spinner.set_message(format!("loading the hive over {} connections", arguments.connections));
    let duration = Duration::from_secs(arguments.duration.into());
    let (mut tally, seconds) = load.sustain(arguments.connections, WARM_UP, duration).await?;
    let after = statuses().await?;
    drop(spinner);

    let verdicts = tally.latencies.len();
    let fresh = decided(&after).saturating_sub(decided(&before));
    ensure!(fresh >= verdicts as u64, "the nodes count {fresh} new verdicts, and answered with {verdicts}");
    if let Some(first) = &tally.first_failure {
        output::note(format!(
            "{} requests were not confirmed, and are not counted. The first: {first}",
            tally.failures
        ));
    }
    if seconds < duration.as_secs_f64() {
        output::note(format!("The beliefs ran out after {seconds:.1} seconds: raise --beliefs for a longer run."));
    }
    let memory = |nodes: &[NodeStatus]| nodes.iter().map(|status| status.memory_bytes).collect();
    Ok(Report {
        nodes: after.len(),
        connections: arguments.connections,
        belief_bytes: BELIEF_BYTES,
        seconds,
        verdicts,
        verdicts_per_second: verdicts as f64 / seconds,
        ballots_per_verdict: tally.ballots as f64 / verdicts as f64,
        latency_ms: Latency::of(&mut tally)?,
        lone_latency_ms: Latency::of(&mut lone)?,
        certificates_verified: tally.verified,
        failures: tally.failures,
        node_memory_bytes_before: memory(&before),
        node_memory_bytes: memory(&after),
        client_memory_bytes: memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem as u64),
    })
}

async fn statuses(client: &Client, running: usize) -> Result<Vec<NodeStatus>> {
    let statuses = client.statuses(Duration::from_secs(10)).await.into_iter().take(running);
    statuses.map(|(url, status)| status.map_err(|cause| anyhow::anyhow!("no status from {url}: {cause}"))).collect()
}

impl Latency {
    fn of(Tally { latencies, first_failure, .. }: &mut Tally) -> Result<Self> {
        let cause = first_failure.as_deref().unwrap_or("raise --beliefs or --duration");
        ensure!(!latencies.is_empty(), "no belief was confirmed while measuring: {cause}");
        latencies.sort_unstable();
        let at = |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0;
        Ok(Self { p50: at(50), p90: at(90), p99: at(99), max: at(100) })
    }

    fn describe(&self) -> String {
        let Self { p50, p90, p99, max } = self;
        format!("median {p50:.1} ms, 90% {p90:.1} ms, 99% {p99:.1} ms, most {max:.1} ms")
    }
}

fn describe(report: &Report) -> Vec<String> {
    let Report { nodes, connections, belief_bytes, seconds, verdicts, .. } = report;
    let largest = |nodes: &[u64]| mebibytes(nodes.iter().copied().max().unwrap_or(0));
    let (before, after) = (largest(&report.node_memory_bytes_before), largest(&report.node_memory_bytes));
    let client = mebibytes(report.client_memory_bytes);
    let rows = [
        field("load", format!("{nodes} nodes, {connections} in flight, distinct beliefs of {belief_bytes} bytes")),
        field("verdicts", format!("{verdicts} in {seconds:.1} s, {:.2} ballots each", report.ballots_per_verdict)),
        field("latency", report.latency_ms.describe()),
        field("lone request", report.lone_latency_ms.describe()),
        field("certificates", format!("{} fetched and checked", report.certificates_verified)),
        field("failures", report.failures),
        field("memory", format!("largest node {after} ({before} before the load), client {client}")),
    ];
    let headline = format!("{:.0} certified verdicts a second", report.verdicts_per_second);
    [headline].into_iter().chain(output::table(rows)).collect()
}
