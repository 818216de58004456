//! `credence backup`.

use std::io::{IsTerminal, Write, stdout};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use credence_client::Client;
use credence_node::Draft;
use credence_node::recovery::Backup;
use credence_protocol::snapshot::{Manifest, Snapshot};
use credence_protocol::{Change, Grant, Name, Role};
use serde_json::{Value, json};

use super::snapshot::Wait;
use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

/// Between looks for the snapshot. A small hive has one within a few of these.
const POLL: Duration = Duration::from_millis(200);
/// How long the slower nodes get to offer a certificate that the first ones lack.
const CERTIFICATE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Subcommand)]
pub enum Action {
    /// As an admin with every scope, order a snapshot and save it, signed by more nodes than can be lying
    Save {
        /// A new file, or - for standard output. It will hold every belief's text
        file: PathBuf,
        #[command(flatten)]
        wait: Wait,
    },
    /// Check a backup offline
    Verify {
        file: PathBuf,
        /// The network file that you trust [default: the one in --dir]
        #[arg(long, value_name = "FILE")]
        network: Option<PathBuf>,
        /// Accept one that only this node signed, from `node export`
        #[arg(long, value_name = "NODE")]
        trust: Option<Name>,
    },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let backup = match action {
        Action::Save { file, wait } if file == *"-" => return save_to_output(context, wait).await.map(|()| Exit::Done),
        Action::Save { file, wait } => save(context, &file, wait).await?,
        Action::Verify { file, network, trust } => {
            Backup::check(&file, &context.trusted_network(network.as_deref())?, trust.as_ref())?
        }
    };
    print(context, &backup).map(|()| Exit::Done)
}

async fn save(context: &Context, file: &Path, wait: Wait) -> Result<Backup> {
    ensure_new(file)?;
    let (client, _spinner) = (context.client_for(Role::Admin)?, output::spinner("making a backup"));
    let (snapshot, holders) = fresh_snapshot(context, &client, wait).await?;
    download(&client, &snapshot, holders, file).await?;
    Backup::check(file, &client.network(), None)
}

/// A pipe cannot take bytes back, so the backup is first fetched and checked in a private temporary file.
async fn save_to_output(context: &Context, wait: Wait) -> Result<()> {
    ensure!(!stdout().is_terminal(), "a backup is not for a terminal: pipe it to a program, or name a file");
    let scratch = tempfile::tempdir().context("the backup is checked in a temporary file first: set TMPDIR")?;
    let file = scratch.path().join("backup");
    let backup = save(context, &file, wait).await?;
    let mut checked = fs_err::File::open(&file)?;
    // The open file outlives its name, so nothing is left behind however the copy ends.
    scratch.close()?;
    let copy = move || std::io::copy(&mut checked, &mut stdout()).and_then(|_| stdout().flush());
    tokio::task::spawn_blocking(copy).await?.context("the backup was not written whole")?;
    summary(&backup).1.into_iter().for_each(output::note);
    Ok(())
}

pub fn ensure_new(file: &Path) -> Result<()> {
    ensure!(file != "-", "only `backup save` writes to standard output: name a file");
    ensure!(!file.exists(), "{} exists, and a backup is never replaced: choose another name", file.display());
    ensure!(file.with_file_name(".").is_dir(), "the folder of {} does not exist: make it first", file.display());
    Ok(())
}

pub fn print(context: &Context, backup: &Backup) -> Result<()> {
    let (json, lines) = summary(backup);
    context.print(&json, || lines)
}

/// What a backup holds, as JSON and for people.
fn summary(backup: &Backup) -> (Value, Vec<String>) {
    let Manifest { checkpoint, bytes, .. } = &backup.snapshot.manifest;
    let (hive, height, time, signers) = (checkpoint.hive, checkpoint.height, checkpoint.time, backup.vouchers());
    let json = json!({
        "sound": true, "hive": hive, "height": height, "time": time, "log_size": checkpoint.log_size,
        "log_root": checkpoint.log_root, "bytes": bytes, "signers": signers,
    });
    let lines = vec![
        format!("A sound backup of the hive {hive:.12} at block {height}, as of {time}."),
        format!("It holds {}, and is signed by {}.", describe::mebibytes(*bytes), describe::list(signers)),
    ];
    (json, lines)
}

async fn fresh_snapshot(context: &Context, client: &Client, Wait { wait }: Wait) -> Result<(Snapshot, Vec<usize>)> {
    let admin = context.actor_for(&context.folder()?, Role::Admin);
    let scopes = client.actor(&admin).await?.scopes;
    ensure!(scopes == Grant::All, "a backup holds every scope, and {admin} does not: ask an admin who has them all");
    let started = Instant::now();
    loop {
        let (before, mut uncertified_since) = (client.status().await?.height, None);
        context.propose(Change::Snapshot).await?;
        // A hive can start again only from a certified checkpoint, and under load the nodes may all skip one.
        while uncertified_since.is_none_or(|since: Instant| since.elapsed() < CERTIFICATE_PATIENCE) {
            match client.snapshot().await.filter(|(snapshot, _)| snapshot.manifest.checkpoint.height > before) {
                Some(found) if !found.0.certificate.is_empty() => return Ok(found),
                Some(_) => uncertified_since = uncertified_since.or(Some(Instant::now())),
                None => {}
            }
            ensure!(
                started.elapsed().as_secs() < wait.into(),
                "too few nodes have signed the snapshot: check that the folder lists more nodes than may be faulty, \
                 and see their logs"
            );
            tokio::time::sleep(POLL).await;
        }
    }
}

async fn download(client: &Client, snapshot: &Snapshot, holders: Vec<usize>, file: &Path) -> Result<()> {
    let mut failure = anyhow!("no node has it");
    for node in holders {
        let mut draft = Draft::new(&file.with_file_name("."), snapshot)?;
        let downloaded = client.download(node, &snapshot.manifest, &mut draft).await;
        match downloaded.map_err(Into::into).and_then(|()| draft.finish(file)) {
            Ok(()) => return Ok(()),
            Err(error) => failure = error,
        }
    }
    Err(failure).context("the snapshot could not be saved")
}
