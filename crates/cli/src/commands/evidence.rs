//! `credence evidence`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use credence_protocol::api::{Equivocation, Hive};
use credence_protocol::evidence::Evidence;
use credence_protocol::{Certified, FORMAT, Member, Network, parse_versioned};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::context::Context;
use crate::exit::Exit;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the nodes that are proven to have signed two conflicting messages
    List {
        /// Save each proof here, as KEY.json
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },
    /// Check a saved proof offline
    Verify {
        file: PathBuf,
        /// The network file that you trust [default: the one in --dir]
        #[arg(long, value_name = "FILE")]
        network: Option<PathBuf>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Proof {
    format: u32,
    evidence: Evidence,
    /// So that it checks against the genesis, whenever its node joined.
    changes: Vec<Certified>,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    match action {
        Action::List { save } => list(context, save.as_deref()).await?,
        Action::Verify { file, network } => {
            let proof: Proof = parse_versioned(&file.to_string_lossy(), &fs_err::read(&file)?)?;
            let member = proof.check(context.trusted_network(network.as_deref())?);
            let member = member.with_context(|| format!("{} proves nothing", file.display()))?;
            let summary = json!({"sound": true, "node": member.name, "key": member.key});
            context.print(&summary, || vec![charge(&member, &proof.evidence)])?;
        }
    }
    Ok(Exit::Done)
}

async fn list(context: &Context, save: Option<&Path>) -> Result<()> {
    let client = context.client()?;
    let Hive { equivocations, .. } = client.agreed("/v1/hive").await?;
    let network = client.network_when(|_| true).await?;
    if equivocations.is_empty() {
        output::note("No node is proven to have equivocated.");
    }
    for record @ Equivocation { evidence, recorded_at, .. } in &equivocations {
        let member = evidence.check(&network).context("the nodes list evidence that is not sound")?;
        context.print(record, || vec![format!("{recorded_at}  {}", charge(member, evidence))])?;
        if let Some(folder) = save {
            let proof = Proof { format: FORMAT, evidence: evidence.clone(), changes: network.changes().into() };
            fs_err::create_dir_all(folder)?;
            fs_err::write(folder.join(format!("{}.json", member.key)), serde_json::to_string_pretty(&proof)? + "\n")?;
        }
    }
    Ok(())
}

impl Proof {
    fn check(&self, mut network: Network) -> Result<Member> {
        self.changes.iter().try_for_each(|change| network.follow(change))?;
        Ok(self.evidence.check(&network)?.clone())
    }
}

fn charge(Member { name, key, .. }: &Member, evidence: &Evidence) -> String {
    let what = match evidence {
        Evidence::Votes { signed, .. } => {
            format!("two blocks at height {} of view {}", signed[0].0.height, signed[0].0.view)
        }
        Evidence::Checkpoints { signed, .. } => format!("two checkpoints at height {}", signed[0].0.height),
    };
    format!("{name} (key {key:.12}) signed {what}")
}
