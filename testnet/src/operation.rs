//! Starting, stopping and freezing a testnet's nodes.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use credence_client::{Client, Credential, Target};
use credence_protocol::Membership;
use credence_protocol::api::NodeStatus;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::process::Child;
use tokio::time::{Instant, sleep};

use crate::{NodeArguments, Testnet, process};

/// Long enough for every node to load its models on a busy machine.
const START_LIMIT: Duration = Duration::from_secs(120);
/// A node that has not flushed its files and ended by then is stuck.
const STOP_LIMIT: Duration = Duration::from_secs(10);
/// A running node gives its status in milliseconds.
const STATUS_LIMIT: Duration = Duration::from_secs(2);
/// Nodes start and stop within a few of these, and a person notices none.
const POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Running,
    Paused,
    Stopped,
}

credence_protocol::words!(State);

impl Testnet {
    /// Starts or resumes every node, and returns when all are ready. With `until_exit`, the nodes that it starts stop
    /// when that process ends. If it fails, it stops those that it started.
    pub async fn up(&mut self, until_exit: Option<i32>) -> Result<()> {
        self.manifest.until_exit = until_exit;
        self.bring_up(&self.all()).await
    }

    /// Starts one node. It returns when the node is ready or, if too few others run for that, when it answers.
    pub async fn start(&mut self, index: usize) -> Result<()> {
        self.bring_up(&[index]).await
    }

    /// Stops every node cleanly, and keeps the data.
    pub async fn down(&mut self) -> Result<()> {
        self.stop(&Vec::from_iter(0..self.nodes().len())).await
    }

    /// Ends a node as a crash would, with SIGKILL.
    pub async fn kill(&mut self, index: usize) -> Result<()> {
        process::signal(&self.home(index)?, Signal::SIGKILL)?;
        ensure!(self.await_exit(&[index]).await?, "node {index} is still running after SIGKILL");
        self.save()
    }

    /// Freezes a node, with its connections open.
    pub fn pause(&self, index: usize) -> Result<()> {
        self.signal_running(index, Signal::SIGSTOP)?;
        Ok(fs_err::write(self.pause_marker(index)?, "")?)
    }

    pub fn resume(&self, index: usize) -> Result<()> {
        self.signal_running(index, Signal::SIGCONT)?;
        self.clear_pause_marker(index)
    }

    pub fn state(&self, index: usize) -> Result<State> {
        Ok(match self.pid(index)? {
            None => State::Stopped,
            Some(_) if self.pause_marker(index)?.exists() => State::Paused,
            Some(_) => State::Running,
        })
    }

    pub fn pid(&self, index: usize) -> Result<Option<i32>> {
        Ok(process::running(&self.home(index)?)?.map(nix::unistd::Pid::as_raw))
    }

    /// A client that talks to one node only.
    pub fn client_of(&self, index: usize) -> Result<Client> {
        let target = Target { nodes: vec![self.api(index)?], ..self.folder.target().clone() };
        Ok(Client::new(&target, Credential::Token(self.token().into()))?)
    }

    /// A node's own status, or why there is none. A stopped node's port may be anyone's, so it is not sent the token.
    pub async fn status(&self, index: usize) -> Result<Result<NodeStatus, String>> {
        Ok(match self.state(index)? {
            State::Running => self.client_of(index)?.statuses(STATUS_LIMIT).await.swap_remove(0).1,
            state => Err(format!("it is {state}")),
        })
    }

    /// The last `lines` lines of a node's log, from its last 256 KiB.
    pub fn log_tail(&self, index: usize, lines: usize) -> Result<Vec<String>> {
        let (mut file, mut bytes) = (fs_err::File::open(self.log_path(index)?)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(256 << 10)))?;
        file.read_to_end(&mut bytes)?;
        let mut tail: Vec<_> = String::from_utf8_lossy(&bytes).lines().rev().take(lines).map(String::from).collect();
        tail.reverse();
        Ok(tail)
    }

    /// The nodes that have not been retired.
    pub fn all(&self) -> Vec<usize> {
        (0..self.nodes().len()).filter(|index| !self.nodes()[*index].retired).collect()
    }

    async fn bring_up(&mut self, indexes: &[usize]) -> Result<()> {
        let mut started = Vec::new();
        let outcome = async {
            for &index in indexes {
                if self.state(index)? == State::Stopped {
                    self.clear_pause_marker(index)?;
                    let (conduct, until_exit) = (self.member(index)?.conduct, self.manifest.until_exit);
                    let arguments = NodeArguments { home: self.home(index)?, conduct, until_exit };
                    started.push((index, arguments.spawn(&self.log_path(index)?)?));
                } else {
                    self.resume(index)?;
                }
            }
            self.await_ready(indexes, &mut started).await
        }
        .await;
        if outcome.is_err() {
            for (_, child) in &mut started {
                child.kill().await?;
            }
        }
        self.save()?;
        outcome
    }

    async fn await_ready(&self, indexes: &[usize], started: &mut [(usize, Child)]) -> Result<()> {
        let (deadline, quorum) = (Instant::now() + START_LIMIT, Membership::quorum_of(self.all().len()));
        for &index in indexes {
            loop {
                for (index, child) in started.iter_mut() {
                    if let Some(exit) = child.try_wait()? {
                        let (last, log) = (self.log_tail(*index, 1)?.concat(), self.log_path(*index)?);
                        bail!("node {index} ended ({exit}) with: {last} (see {})", log.display());
                    }
                }
                let is_starting = |index: &usize| started.iter().any(|(starting, _)| starting == index);
                let is_live = |index: &usize| is_starting(index) || matches!(self.state(*index), Ok(State::Running));
                let live = self.all().into_iter().filter(is_live).count();
                let hindrance = match self.status(index).await? {
                    Ok(status) if live < quorum || (status.ready && status.peers + 1 >= live) => break,
                    Ok(status) if status.catching_up => "it is still catching up".into(),
                    Ok(status) => format!("it has {} of {} peers", status.peers, live - 1),
                    Err(cause) => cause,
                };
                ensure!(Instant::now() < deadline, "node {index} is not ready: {hindrance} (see `testnet logs`)");
                sleep(POLL).await;
            }
        }
        Ok(())
    }

    pub(crate) async fn stop(&mut self, indexes: &[usize]) -> Result<()> {
        // A paused node acts on SIGTERM only once it runs again.
        for signals in [&[Signal::SIGTERM, Signal::SIGCONT][..], &[Signal::SIGKILL]] {
            for &index in indexes {
                let home = self.home(index)?;
                signals.iter().try_for_each(|signal| process::signal(&home, *signal).map(drop))?;
            }
            if self.await_exit(indexes).await? {
                return self.save();
            }
        }
        bail!("a node is still running after SIGKILL: see `credence testnet status`")
    }

    async fn await_exit(&self, indexes: &[usize]) -> Result<bool> {
        let deadline = Instant::now() + STOP_LIMIT;
        for &index in indexes {
            while self.pid(index)?.is_some() {
                if Instant::now() >= deadline {
                    return Ok(false);
                }
                sleep(POLL).await;
            }
        }
        Ok(true)
    }

    fn signal_running(&self, index: usize, signal: Signal) -> Result<()> {
        let was_running = process::signal(&self.home(index)?, signal)?;
        ensure!(was_running, "node {index} is not running: start it with `credence testnet start {index}`");
        Ok(())
    }

    fn pause_marker(&self, index: usize) -> Result<PathBuf> {
        Ok(self.home(index)?.join("paused"))
    }

    fn clear_pause_marker(&self, index: usize) -> Result<()> {
        let marker = self.pause_marker(index)?;
        if marker.exists() {
            fs_err::remove_file(marker)?;
        }
        Ok(())
    }
}
