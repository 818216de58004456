//! A testnet that leaves nothing behind.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::{Plan, Ports, Testnet, process};

/// A scratch folder, and a testnet in it on spare ports. Dropping it kills the nodes and deletes the folder. If this
/// process is killed instead, the nodes stop by themselves.
pub struct Temporary {
    testnet: Option<(Testnet, Ports)>,
    scratch: TempDir,
}

impl Temporary {
    pub fn new_in(parent: &Path) -> Result<Self> {
        let scratch = TempDir::with_prefix_in("credence-", parent)
            .with_context(|| format!("cannot make a scratch folder in {}", parent.display()))?;
        Ok(Self { testnet: None, scratch })
    }

    /// A place for the files that the plan's judges read.
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub async fn up(&mut self, plan: &Plan) -> Result<&mut Testnet> {
        let ports = Ports::spare(plan.nodes.len())?;
        let (testnet, _) =
            self.testnet.insert((Testnet::create(&self.scratch.path().join("hive"), plan, &ports)?, ports));
        testnet.up(Some(nix::unistd::getpid().as_raw())).await?;
        Ok(testnet)
    }

    /// Leaves the folder behind, for its logs.
    pub fn keep(&mut self) -> &Path {
        self.scratch.disable_cleanup(true);
        self.path()
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let Some((testnet, _)) = &self.testnet else { return };
        let homes: Vec<_> = testnet.all().into_iter().flat_map(|index| testnet.home(index)).collect();
        let deadline = Instant::now() + Duration::from_secs(10);
        // A dying node could still write into the folder while it is being deleted.
        let kill = |home: &&std::path::PathBuf| process::signal(home, Signal::SIGKILL).unwrap_or(false);
        while homes.iter().filter(kill).count() > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
