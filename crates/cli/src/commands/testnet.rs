//! `credence testnet`.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use credence_testnet::{Conduct, NodeArguments, NodePlan, Plan, Ports, State, Testnet};
use serde::Serialize;

use super::federation::{flood, testnets};
use super::status::{self, Health};
use super::{node, roster};
use crate::context::Context;
use crate::describe::list;
use crate::exit::Exit;
use crate::judge_options::{self, JudgeOptions};
use crate::output::{self, LogFormat};
use crate::runtime::{block_on, unless_interrupted};

/// The fewest that can do without one.
pub const DEFAULT_NODES: usize = 4;
/// A hive takes up to 64 ports from its base for HTTP, and as many from 100 above it for its peers.
const PORTS_A_HIVE: u16 = 200;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start the nodes in the background, or resume them with the same keys, ports and data
    Up(Box<Up>),
    /// Show each node's process and progress
    Status,
    /// Print the end of the nodes' logs
    Logs {
        /// Only this node, counting from 0
        node: Option<usize>,
        /// Lines for each node
        #[arg(long, short = 'n', default_value_t = 50)]
        lines: usize,
    },
    /// Stop every node, and keep the data
    Down,
    /// Crash a node with SIGKILL
    Kill(Which),
    /// Start a node that has stopped
    Start(Which),
    /// Freeze a node with SIGSTOP
    Pause(Which),
    /// Let a frozen node run again
    Resume(Which),
    /// Add a node to the running hive. It gets the first node's judges unless others are given
    Add(Box<JudgeOptions>),
    /// Retire a node from the running hive, and stop it
    Retire(Which),
    /// Kill, pause and corrupt the nodes of a temporary testnet under load, then check every answer
    Chaos(super::chaos::Arguments),
    /// Play a fixed scenario
    #[command(subcommand)]
    Scenario(roster::Scenario),
    /// Have the nodes of hive2 flood this hive's link to its peers
    Flood(flood::Arguments),
    #[command(hide = true)]
    Node(NodeArguments),
}

#[derive(clap::Args)]
pub struct Which {
    /// The node, counting from 0
    #[arg(value_name = "I")]
    node: usize,
}

#[derive(clap::Args)]
#[command(
    after_help = "Give a judge's option once for all the nodes, or once for each; with --hives, once for each hive.\n\
On a folder that already holds a testnet, --liars and the judges replace the earlier ones."
)]
pub struct Up {
    /// How many nodes, each hosting one validator [default: 4]
    #[arg(long, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=64))]
    nodes: Option<usize>,
    /// Start this many hives, as each other's peers. The second, hive2, gets the folder DIR/hive2, and so on
    #[arg(long, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=8))]
    hives: Option<usize>,
    /// The last N validators invert their judges' answers
    #[arg(long, value_name = "N")]
    liars: Option<usize>,
    /// Node I serves HTTP on PORT + I and its peers on PORT + 100 + I [default: 7400, or free ports if those are taken]
    #[arg(long, value_name = "PORT")]
    base_port: Option<u16>,
    /// Stop the nodes when this process ends, as a test suite would want
    #[arg(long, value_name = "PID", value_parser = clap::value_parser!(i32).range(1..))]
    until_exit: Option<i32>,
    #[command(flatten)]
    judges: JudgeOptions,
}

#[derive(Serialize)]
struct Report {
    name: credence_protocol::Name,
    state: State,
    pid: Option<i32>,
    conduct: Conduct,
    #[serde(flatten)]
    health: Health,
}

pub fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::Up(arguments) => block_on(up(context, *arguments)),
        Action::Status => operate(context, None, async |_| Ok(())),
        Action::Logs { node, lines } => logs(context, node, lines),
        Action::Down => block_on(down(context)),
        Action::Kill(Which { node }) => operate(context, Some(node), async |testnet| testnet.kill(node).await),
        Action::Start(Which { node }) => operate(context, Some(node), async |testnet| testnet.start(node).await),
        Action::Pause(Which { node }) => operate(context, Some(node), async |testnet| testnet.pause(node)),
        Action::Resume(Which { node }) => operate(context, Some(node), async |testnet| testnet.resume(node)),
        Action::Add(judges) => operate(context, None, async |testnet| {
            let inherited = || Ok(testnet.plan_of(testnet.all()[0])?.judges);
            let judges = if judges.is_given() { judges.checked().await } else { inherited() }?;
            testnet.add(&NodePlan { judges, ..NodePlan::default() }).await.map(drop)
        }),
        Action::Retire(Which { node }) => operate(context, None, async |testnet| testnet.retire(node).await),
        Action::Scenario(scenario) => roster::run(context, scenario),
        Action::Chaos(arguments) => return block_on(unless_interrupted(super::chaos::run(context, arguments))),
        Action::Flood(arguments) => block_on(flood::run(context, arguments)),
        Action::Node(arguments) => {
            node::start_logging(LogFormat::Text);
            arguments.run()
        }
    }?;
    Ok(Exit::Done)
}

/// Acts on the testnet, then shows the one node that it concerned, or all.
fn operate(context: &Context, only: Option<usize>, act: impl AsyncFnOnce(&mut Testnet) -> Result<()>) -> Result<()> {
    block_on(async {
        let (mut testnet, spinner) = (Testnet::open(&context.dir)?, output::spinner("waiting for the nodes"));
        act(&mut testnet).await?;
        drop(spinner);
        report(context, &testnet, only).await
    })
}

async fn down(context: &Context) -> Result<()> {
    let (mut testnet, spinner) = (Testnet::open(&context.dir)?, output::spinner("stopping the nodes"));
    for folder in &testnets::folders(&context.dir, None)[1..] {
        Testnet::open(folder)?.down().await?;
    }
    testnet.down().await?;
    drop(spinner);
    if context.json {
        return report(context, &testnet, None).await;
    }
    let dir = context.dir.display();
    output::lines([format!("The testnet is stopped. Its data stays in {dir}, and `credence testnet up` resumes it.")])
}

async fn up(context: &Context, arguments: Up) -> Result<()> {
    let (folders, mut hives) = (testnets::folders(&context.dir, arguments.hives), Vec::new());
    for (index, dir) in folders.iter().enumerate() {
        hives.push(bring_up(dir, &arguments, index, folders.len()).await?);
    }
    testnets::federate(&hives).await?;
    let testnet = &hives[0];
    let faults = testnet.folder().target().network.genesis().policy.faults;
    let (hive, network) = (testnet.folder().target().network.hive(), testnet.folder().network_path());
    let summary = serde_json::json!({"dir": context.dir, "hive": hive, "network": network, "nodes": testnet.nodes()});
    let plans = testnet.all().into_iter().map(|index| testnet.plan_of(index)).collect::<Result<Vec<_>>>()?;
    context.print(&summary, || [banner(testnet, faults, &judges_of(&plans)), testnets::banner(&hives)].concat())
}

/// Starts hive `index` of `hives`.
async fn bring_up(dir: &Path, arguments: &Up, index: usize, hives: usize) -> Result<Testnet> {
    let existing = Testnet::exists(dir).then(|| Testnet::open(dir)).transpose()?;
    let plans = arguments.plans(existing.as_ref(), index, hives).await?;
    // Not before: downloading a model draws its own bar.
    let spinner = output::spinner("starting the nodes");
    // Held until the nodes listen, so that no other testnet picks the same ports.
    let ports;
    let mut testnet = match existing {
        Some(testnet) => testnet,
        None => {
            ports = arguments
                .base_port(index)
                .map_or_else(|| Ports::default_or_spare(plans.len()), |base| Ports::at(base, plans.len()))?;
            Testnet::create(dir, &Plan::new(plans.clone()), &ports)?
        }
    };
    let earlier = (0..plans.len()).map(|index| testnet.plan_of(index)).collect::<Result<Vec<_>>>()?;
    for (index, plan) in plans.iter().enumerate() {
        testnet.replan(index, plan.clone()).await?;
    }
    testnet.up(arguments.until_exit).await?;
    testnet.refit_validators(&earlier).await?;
    drop(spinner);

    let (before, now) = (judges_of(&earlier), judges_of(&plans));
    let dropped: Vec<_> = before.iter().filter(|judge| !now.contains(judge)).collect();
    if !dropped.is_empty() {
        output::note(format!("The judges given replace the earlier ones. No longer in use: {}.", list(dropped)));
    }
    let faults = testnet.folder().target().network.genesis().policy.faults;
    if plans.iter().filter(|plan| plan.conduct != Conduct::Honest).count() > faults as usize {
        output::note(format!("This hive tolerates {faults} liars and has more, so verdicts may be wrong."));
    }
    if plans.iter().all(|plan| plan.judges.is_empty()) {
        output::note(
            "The validators have no judges, so every belief will be undecided: add --docs DIR or --facts FILE.",
        );
    }
    Ok(testnet)
}

impl Up {
    fn base_port(&self, hive: usize) -> Option<u16> {
        self.base_port.map(|port| port.saturating_add(PORTS_A_HIVE * hive as u16))
    }

    async fn plans(&self, existing: Option<&Testnet>, hive: usize, hives: usize) -> Result<Vec<NodePlan>> {
        let mut plans = match existing {
            None => vec![NodePlan::default(); self.nodes.unwrap_or(DEFAULT_NODES)],
            Some(testnet) => {
                let (count, api) = (testnet.nodes().len(), &testnet.node(0)?.api);
                ensure!(
                    self.nodes.is_none_or(|nodes| nodes == count)
                        && self.base_port(hive).is_none_or(|port| api.ends_with(&format!(":{port}"))),
                    "{} holds a testnet of {count} nodes from {api}, which --nodes and --base-port cannot change: \
                     leave them out, or choose another --dir",
                    testnet.folder().path().display()
                );
                (0..count).map(|index| testnet.plan_of(index)).collect::<Result<_>>()?
            }
        };
        let count = plans.len();
        if let Some(liars) = self.liars {
            ensure!(liars <= count, "--liars is {liars}, and there are only {count} validators");
            for (index, plan) in plans.iter_mut().enumerate() {
                plan.conduct = if index + liars >= count { Conduct::Lying } else { Conduct::Honest };
            }
        }
        if self.judges.is_given() && hives > 1 {
            let each =
                self.judges.checked_for_each(hives).await.context("with --hives, judges go by hive, not by node")?;
            plans.iter_mut().for_each(|plan| plan.judges.clone_from(&each[hive]));
        } else if self.judges.is_given() {
            plans.iter_mut().zip(self.judges.checked_for_each(count).await?).for_each(|(plan, new)| plan.judges = new);
        }
        Ok(plans)
    }
}

/// Each distinct judge of these nodes, such as "facts facts.jsonl".
fn judges_of(plans: &[NodePlan]) -> Vec<String> {
    let mut named = Vec::new();
    for judge in plans.iter().flat_map(|plan| &plan.judges).map(judge_options::describe) {
        if !named.contains(&judge) {
            named.push(judge);
        }
    }
    named
}

fn banner(testnet: &Testnet, faults: u32, judges: &[String]) -> Vec<String> {
    let (dir, nodes) = (testnet.folder().path(), Vec::from_iter(testnet.nodes().iter().filter(|node| !node.retired)));
    let quoted = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
    let rows = nodes.iter().map(|node| {
        let conduct = if node.conduct == Conduct::Honest { String::new() } else { node.conduct.to_string() };
        [format!("  {}", node.name), node.api.clone(), format!("pid {}", node.pid.unwrap_or_default()), conduct]
    });
    let token = quoted(&testnet.folder().token_path(testnet.folder().default_actor()));
    let export = (dir != ".credence").then(|| format!("  export CREDENCE_DIR={}", quoted(dir)));
    let size = match (nodes.len(), faults) {
        (1, _) => "1 node".into(),
        (count, 0) => format!("{count} nodes, too few to do without one"),
        (count, _) => format!("{count} nodes, of which {faults} may fail or lie"),
    };
    let mut lines = vec![format!("The testnet in {} is up, with {size}.", dir.display())];
    lines.extend(output::table(rows));
    lines.push(format!("Judges: {}", if judges.is_empty() { "none".into() } else { list(judges) }));
    lines.extend(["".into(), "Try:".into()].into_iter().chain(export));
    let has_facts = judges.iter().any(|judge| judge.starts_with("facts "));
    let example = if has_facts { "A sentence from your facts" } else { "A sentence that your judges can check" };
    lines.extend([
        format!("  credence validate '{example}' --certificate verdict.json"),
        "  credence verify verdict.json".into(),
        "  credence console".into(),
        format!("  curl {}/v1/beliefs -H \"Authorization: Bearer $(cat {token})\" \\", nodes[0].api),
        format!(r#"    --json '{{"content": "{example}"}}'"#),
        "  credence testnet kill 0".into(),
        "  credence testnet down".into(),
    ]);
    lines
}

async fn report(context: &Context, testnet: &Testnet, only: Option<usize>) -> Result<()> {
    let describe = async |index| {
        let (node, state, pid) = (testnet.node(index)?, testnet.state(index)?, testnet.pid(index)?);
        let health = Health::new(&node.api, testnet.status(index).await?);
        anyhow::Ok(Report { name: node.name.clone(), state, pid, conduct: node.conduct, health })
    };
    let reports = futures::future::try_join_all(chosen(testnet, only).map(describe)).await?;
    if context.json {
        return reports.iter().try_for_each(output::json);
    }
    if let (Some(index), [Report { name, state, .. }]) = (only, &reports[..]) {
        match state {
            State::Stopped => {
                return output::lines([format!(
                    "{name} is stopped. `credence testnet start {index}` starts it again."
                )]);
            }
            State::Paused => {
                return output::lines([format!(
                    "{name} is frozen. `credence testnet resume {index}` lets it run again."
                )]);
            }
            State::Running => {}
        }
    }
    let label = |report: &Report| match report.conduct {
        Conduct::Honest => report.name.to_string(),
        conduct => format!("{} ({conduct})", report.name),
    };
    output::lines(status::table(reports.iter().map(|report| (label(report), &report.health))))
}

fn logs(context: &Context, only: Option<usize>, lines: usize) -> Result<()> {
    let testnet = Testnet::open(&context.dir)?;
    for index in chosen(&testnet, only) {
        let node = &testnet.node(index)?.name;
        for line in testnet.log_tail(index, lines)? {
            context.print(&serde_json::json!({"node": node, "line": line}), || vec![format!("{node}  {line}")])?;
        }
    }
    Ok(())
}

fn chosen(testnet: &Testnet, only: Option<usize>) -> std::vec::IntoIter<usize> {
    only.map_or_else(|| testnet.all(), |index| vec![index]).into_iter()
}
