//! A node's process: starting it, being it, and finding it again.
//!
//! Each node holds a lock on a file in its home. The system drops the lock when the process dies and names its holder
//! while it lives, so a recycled pid is never mistaken for a node.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_node::Home;
use fs_err::File;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

use crate::Conduct;

const LOCK: &str = "process.lock";
/// A node outlives its folder or its owner by no more than this, and stays idle meanwhile.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// The arguments of the hidden `testnet node` subcommand: the only way to a node that misbehaves.
#[derive(Debug, clap::Args)]
pub struct NodeArguments {
    #[arg(long)]
    pub(crate) home: PathBuf,
    #[arg(long)]
    pub(crate) conduct: Conduct,
    #[arg(long)]
    pub(crate) until_exit: Option<i32>,
}

impl NodeArguments {
    pub(crate) fn spawn(&self, log: &Path) -> Result<Child> {
        let log = File::options().create(true).append(true).open(log)?.into_file();
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["testnet", "node", "--conduct", &self.conduct.to_string(), "--home"]);
        command.arg(std::path::absolute(&self.home)?);
        command.args(self.until_exit.map(|pid| format!("--until-exit={pid}")));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn().context("cannot start a node")
    }

    /// Becomes the node, and returns when it has stopped.
    pub fn run(self) -> Result<()> {
        // Leaves the terminal behind, with its Ctrl-C and its hang-up. It fails only in a process that leads a group.
        let _ = nix::unistd::setsid();
        let lock = File::create(self.home.join(LOCK))?;
        fcntl(&lock, FcntlArg::F_SETLK(&whole_file())).context("this node is already running")?;
        std::thread::spawn(move || stop_when_abandoned(lock, self.until_exit.map(Pid::from_raw)));
        let home = Home::open(&self.home)?;
        let hooks = self.conduct.hooks(&home)?;
        credence_node::run(home, hooks)
    }
}

/// Once its folder is deleted, nothing could find the node to stop it.
fn stop_when_abandoned(lock: File, owner: Option<Pid>) {
    let is_wanted = || owner.is_none_or(|owner| kill(owner, None) != Err(Errno::ESRCH));
    while is_wanted() && lock.metadata().is_ok_and(|file| file.nlink() > 0) {
        std::thread::sleep(WATCH_INTERVAL);
    }
    tracing::warn!("stopping: the testnet's folder, or the process that it was started for, is gone");
    std::process::exit(0);
}

/// The process that is running the node in `home`.
pub(crate) fn running(home: &Path) -> Result<Option<Pid>> {
    let file = match File::open(home.join(LOCK)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let mut lock = whole_file();
    fcntl(&file, FcntlArg::F_GETLK(&mut lock))?;
    if lock.l_type == libc::F_UNLCK as libc::c_short {
        return Ok(None);
    }
    // A signal to 0 or less would reach a whole group.
    anyhow::ensure!(lock.l_pid > 0, "{} is in use from another container or host: operate it there", home.display());
    Ok(Some(Pid::from_raw(lock.l_pid)))
}

/// Signals the node in `home`, and says whether it was running.
pub(crate) fn signal(home: &Path, signal: Signal) -> Result<bool> {
    match running(home)?.map(|pid| kill(pid, signal)) {
        None | Some(Err(Errno::ESRCH)) => Ok(false),
        Some(sent) => sent.map(|()| true).with_context(|| format!("cannot signal the node in {}", home.display())),
    }
}

fn whole_file() -> libc::flock {
    let (l_type, l_whence) = (libc::F_WRLCK as libc::c_short, libc::SEEK_SET as libc::c_short);
    libc::flock { l_type, l_whence, l_start: 0, l_len: 0, l_pid: 0 }
}
