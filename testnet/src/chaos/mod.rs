//! Breaks a real hive under load, then checks every answer that its clients got. `docs/chaos.md` describes a run.

mod audit;
mod load;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use credence_client::Client;
use credence_protocol::standing::Ruling;
use credence_protocol::{Actor, Change, Digest, Name, Role};
use credence_sim::Dice;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use self::load::Load;
use self::schedule::{Episode, Fault, Victim};
use crate::{Conduct, NodePlan, Plan, State, Temporary, Testnet, adversary};

/// How long the hive is given, once a fault has ended, to answer all that was asked before.
const RECOVERY_LIMIT: Duration = Duration::from_secs(90);
/// Between looks at the hive: short beside a fault, which lasts seconds.
const POLL: Duration = Duration::from_millis(100);
/// Every belief is a fact in each node's memory, and an answer in this process's.
const BELIEFS_AT_MOST: u64 = 2_000_000;

#[derive(Clone, Debug, clap::Args)]
pub struct Chaos {
    /// Nodes in the temporary testnet
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(4..=16))]
    pub nodes: u8,
    /// How long to keep starting faults
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub duration: u32,
    /// New beliefs a second
    #[arg(long, value_name = "COUNT", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=20_000))]
    pub rate: u32,
    /// Chooses the faults, their order and their lengths
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// What a run that passed went through.
#[derive(Debug, Serialize)]
pub struct Report {
    pub seed: u64,
    pub seconds: u64,
    /// How many of each kind.
    pub faults: BTreeMap<String, u32>,
    /// Each was read again from every node.
    pub verdicts: usize,
    pub longest_wait_seconds: f64,
    pub equivocators_proven: usize,
    pub height: u64,
    pub view: u64,
    pub log_root: Digest,
}

struct Run<'a> {
    testnet: &'a mut Testnet,
    admin: Client,
    load: &'a Load,
    /// Only these may be accused, or have their validators barred.
    corrupted: BTreeSet<Name>,
    faults: BTreeMap<String, u32>,
}

impl Chaos {
    /// `tell` gets a line for each episode. A run that fails leaves its testnet, stopped, under `scratch`.
    pub async fn run(&self, scratch: &Path, mut tell: impl FnMut(String)) -> Result<Report> {
        let beliefs = u64::from(self.rate) * (u64::from(self.duration) + 30);
        ensure!(beliefs <= BELIEFS_AT_MOST, "that is over {BELIEFS_AT_MOST} beliefs: lower --rate or --duration");
        let mut temporary = Temporary::new_in(scratch)?;
        let facts = std::path::absolute(temporary.path().join("facts.jsonl"))?;
        load::write_facts(&facts, beliefs)?;
        let node = NodePlan { judges: vec![credence_judges::Config::facts(facts)], conduct: Conduct::Corruptible };
        let testnet = temporary.up(&Plan::new(vec![node; self.nodes.into()])).await?;
        let outcome = self.run_on(testnet, beliefs, &mut tell).await;
        outcome.with_context(|| {
            format!("seed {} failed, and its nodes' logs are in {}", self.seed, temporary.keep().display())
        })
    }

    async fn run_on(&self, testnet: &mut Testnet, beliefs: u64, tell: &mut impl FnMut(String)) -> Result<Report> {
        let admin = testnet.admin()?;
        let key = credence_secrets::new_key();
        let signer = Actor { key: Some(key.public()), ..Actor::new(Name::new("signer")?, Role::Agent) };
        admin.approve(signer.name.clone(), Change::AddActor(signer)).await?;
        let load = Load::new(testnet, key)?;
        let mut run = Run { testnet, admin, load: &load, corrupted: BTreeSet::new(), faults: BTreeMap::new() };

        let (started, mut dice) = (Instant::now(), Dice::new(self.seed));
        let faults = async {
            while started.elapsed().as_secs() < self.duration.into() {
                let (episode, at) = (Episode::draw(&mut dice, self.nodes.into()), started.elapsed().as_secs_f64());
                tell(format!("{at:6.1} s  {}", run.play(&episode).await?));
            }
            load.stop();
            Ok(())
        };
        tokio::try_join!(faults, load.run(self.rate, beliefs))?;
        tell(format!("Reading {} verdicts again from each node.", load.answers().len()));
        run.conclude(self.seed, started.elapsed()).await
    }
}

impl Run<'_> {
    async fn play(&mut self, episode: &Episode) -> Result<String> {
        sleep(episode.calm).await;
        let faults = episode.cast(self.primary().await?);
        let mut names = Vec::new();
        for (victim, fault) in &faults {
            *self.faults.entry(fault.to_string()).or_default() += 1;
            names.push(match victim {
                Victim::All => fault.to_string(),
                Victim::Primary(index) => format!("{fault} node{index} (primary)"),
                Victim::Backup(index) => format!("{fault} node{index}"),
            });
        }
        let names = names.join(", ");
        let (during, recovery) = self.suffer(&faults, episode.length).await.with_context(|| format!("at: {names}"))?;
        let (length, recovery) = (episode.length.as_secs_f64(), recovery.as_secs_f64());
        Ok(format!("{names}: {during} verdicts in {length:.1} s, recovered in {recovery:.1} s"))
    }

    /// Returns the verdicts given while the faults lasted, and how long the hive then took to recover.
    async fn suffer(&mut self, faults: &[(Victim, Fault)], length: Duration) -> Result<(usize, Duration)> {
        let nodes = self.testnet.nodes().len();
        let each = || faults.iter().flat_map(|(victim, fault)| victim.among(nodes).map(|index| (index, *fault)));
        for (index, fault) in each() {
            self.inflict(index, fault).await?;
        }
        let before = self.load.answers().len();
        sleep(length).await;
        let (during, ended) = (self.load.answers().len() - before, Instant::now());
        for index in self.testnet.all() {
            let is_meant_to_be_down = each().any(|(victim, fault)| victim == index && fault.stops_the_node());
            if !is_meant_to_be_down && self.testnet.state(index)? == State::Stopped {
                bail!("node{index} ended by itself, with: {}", self.testnet.log_tail(index, 1)?.concat());
            }
        }
        for (index, fault) in each() {
            self.relieve(index, fault).await?;
        }
        self.testnet.up(self.testnet.manifest.until_exit).await?;
        // A liar's ballots count for as long as their rounds are open, so the next fault waits for those too.
        let sent = self.load.sent();
        while !self.load.has_answered(sent) {
            ensure!(
                ended.elapsed() < RECOVERY_LIMIT,
                "requests are still unanswered {RECOVERY_LIMIT:?} after the fault"
            );
            sleep(POLL).await;
        }
        self.reinstate().await?;
        Ok((during, ended.elapsed()))
    }

    async fn inflict(&mut self, index: usize, fault: Fault) -> Result<()> {
        match fault {
            Fault::Kill | Fault::Outage => self.testnet.kill(index).await,
            Fault::Stop => self.testnet.stop(&[index]).await,
            Fault::Pause => self.testnet.pause(index),
            Fault::Lie => {
                self.set_conduct(index, Conduct::Lying).await?;
                self.testnet.start(index).await
            }
            Fault::Attack(attack, seed) => {
                self.corrupted.insert(self.testnet.node(index)?.name.clone());
                adversary::order(&self.testnet.home(index)?, Some((attack, seed)))
            }
        }
    }

    /// Undoes what starting and resuming the node will not.
    async fn relieve(&mut self, index: usize, fault: Fault) -> Result<()> {
        match fault {
            Fault::Lie => self.set_conduct(index, Conduct::Corruptible).await,
            Fault::Attack(..) => adversary::order(&self.testnet.home(index)?, None),
            Fault::Kill | Fault::Outage | Fault::Stop | Fault::Pause => Ok(()),
        }
    }

    async fn set_conduct(&mut self, index: usize, conduct: Conduct) -> Result<()> {
        self.testnet.replan(index, NodePlan { conduct, ..self.testnet.plan_of(index)? }).await
    }

    /// A barred validator uses up one of the f faults, so it is let back in before the next episode.
    async fn reinstate(&self) -> Result<()> {
        for actor in self.admin.standings(&Name::GENERAL).await?.actors {
            if actor.merit.is_some_and(|merit| merit.barred) {
                ensure!(self.corrupted.contains(&actor.owner), "{} is barred, and its node was honest", actor.name);
                let wish = Name::new(&format!("reinstate-{}", self.load.sent()))?;
                let approval = self.admin.approve(wish, Change::Rule { name: actor.name, ruling: Ruling::Reinstate });
                // The node that was asked may not have seen the last reinstatement yet.
                match approval.await {
                    Err(credence_client::Error::Refused(refusal)) if refusal.detail.contains("is not barred") => {}
                    approval => drop(approval?),
                }
            }
        }
        Ok(())
    }

    async fn primary(&self) -> Result<usize> {
        let primary = self.admin.status().await?.primary;
        self.testnet.nodes().iter().position(|node| node.name == primary).context("the primary is no known node")
    }

    async fn conclude(self, seed: u64, lasted: Duration) -> Result<Report> {
        let answers = self.load.take_answers();
        let status = audit::one_log(self.testnet).await?;
        for index in self.testnet.all() {
            audit::reread(&self.testnet.client_of(index)?, &answers)
                .await
                .with_context(|| format!("on node{index}"))?;
        }
        let equivocations = self.admin.hive().await?.equivocations;
        if let Some(framed) = equivocations.iter().find(|proof| !self.corrupted.contains(&proof.node)) {
            bail!("{} was never corrupted, and is proven to have signed conflicting messages", framed.node);
        }
        Ok(Report {
            seed,
            seconds: lasted.as_secs(),
            faults: self.faults,
            verdicts: answers.len(),
            longest_wait_seconds: self.load.longest_wait().as_secs_f64(),
            equivocators_proven: equivocations.len(),
            height: status.height,
            view: status.view,
            log_root: status.log_root,
        })
    }
}
