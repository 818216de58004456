//! Bringing back a node whose data is lost or damaged, and telling its operator how.
//!
//! A key whose journal is gone cannot know how it voted. So a lone node always comes back under a new key, and keys
//! are reused only when the whole hive goes back to one backup.

use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use credence_engine::{Disk, Error};
use credence_pbft::Halt;
use credence_protocol::snapshot::Snapshot;
use credence_protocol::{Member, Name, Network, PublicKey};
use credence_store::StoreError;
use tokio_util::sync::CancellationToken;

use crate::Home;
use crate::core::Core;
use crate::home::{NODE_KEY, VALIDATOR_KEY};
use crate::store::snapshots::{self, Draft, Dump, Snapshots, install};
use crate::store::{DERIVED, JOURNAL, STATE, Stores, is_disk_full, set_aside};

/// Several round trips of any real network.
const DIAL_LIMIT: Duration = Duration::from_secs(1);

/// A backup whose signatures and dump are checked.
pub struct Backup {
    path: PathBuf,
    pub snapshot: Snapshot,
    /// As far as the backup knows it.
    pub network: Network,
}

/// What the admins must be told about a node that rejoins.
pub struct Rejoined {
    /// Its name, if its network file knows its old key.
    pub name: Option<Name>,
    pub key: PublicKey,
    /// Set if the validator's key was lost too.
    pub validator_key: Option<PublicKey>,
    pub set_aside: PathBuf,
}

impl Backup {
    /// More nodes must vouch for it than can be lying, or else the one that is `trusted`.
    pub fn check(path: &Path, pinned: &Network, trusted: Option<&Name>) -> Result<Self> {
        let dump = Dump::open(path)?;
        let unsound = || format!("{} is not a sound backup", path.display());
        let (network, snapshot) = (dump.snapshot.check(pinned).with_context(unsound)?, dump.snapshot.clone());
        let backup = Self { path: path.into(), snapshot, network };
        let (vouchers, needed) = (backup.vouchers(), backup.network.latest().tolerated() + 1);
        ensure!(
            vouchers.len() >= needed || trusted.is_some_and(|name| vouchers.contains(&name)),
            "{} has {} of the {needed} signatures that it needs: if you exported it from a node that you trust, \
             name that node with --trust",
            path.display(),
            vouchers.len()
        );
        dump.verify().with_context(unsound)?;
        Ok(backup)
    }

    pub fn vouchers(&self) -> Vec<&Name> {
        let members = self.snapshot.vouchers.iter().filter_map(|voucher| self.network.latest().by_key(&voucher.signer));
        members.map(|member| &member.name).collect()
    }

    fn stage(&self, home: &Home) -> Result<Snapshots> {
        let snapshots = Snapshots::open(&home.data(), home.node_key())?;
        install::stage(&snapshots, |path| {
            fs_err::copy(&self.path, path)?;
            Ok(fs_err::File::open(path)?.sync_all()?)
        })?;
        Ok(snapshots)
    }
}

/// Sets a stopped node's data and key aside, and gives it a new key with an empty journal. With a backup, it starts
/// from there.
pub fn rejoin(folder: &Path, backup: Option<&Path>) -> Result<Rejoined> {
    let (data, pinned) = (Home::data_of(folder)?, Home::network_of(folder));
    Stores::ensure_stopped(&data)?;
    let backup = backup.map(|path| Backup::check(path, &Home::network_of(folder)?, None)).transpose()?;
    let (key_path, validator_path) = (folder.join(NODE_KEY), folder.join(VALIDATOR_KEY));
    let old_key = credence_secrets::read_key(&key_path).ok().map(|key| key.public());
    let name = pinned.ok().zip(old_key).and_then(|(pinned, key)| Some(pinned.member_ever(&key)?.name.clone()));

    // The old key goes first and the new one comes last, so no crash leaves a key with a journal that is not its own.
    if key_path.exists() {
        snapshots::rename(&key_path, &folder.join(format!("{NODE_KEY}.before-{}", moment())))?;
    }
    let set_aside = start_afresh(&data)?;
    let validator_key =
        (!validator_path.exists()).then(|| credence_secrets::create_key(&validator_path)).transpose()?;
    let key = credence_secrets::create_key(&key_path)?.public();
    backup.map(|backup| backup.stage(&Home::open(folder)?)).transpose()?;
    Ok(Rejoined { name, key, validator_key: validator_key.map(|key| key.public()), set_aside })
}

/// Takes one node of a stopped hive back to a backup, under its old key. Returns where its data was set aside.
pub fn restore(home: &Home, backup: &Backup) -> Result<PathBuf> {
    let (mut network, me) = (backup.network.at_genesis(), home.node_key().public());
    backup.snapshot.changes_so_far().try_for_each(|change| network.follow(change))?;
    ensure!(
        network.latest().by_key(&me).is_some(),
        "this node's key was not a member's when the backup was made: put back the {NODE_KEY} that it had then, or \
         restore the other nodes and run `credence node rejoin` here"
    );
    Stores::ensure_stopped(&home.data())?;
    let known = home.network()?;
    let mut others = network.latest().members.iter().chain(&known.latest().members);
    if let Some(Member { name, address, .. }) = others.find(|member| member.key != me && is_listening(member)) {
        bail!(
            "{name} is running at {address}, and a restored node could then vote twice: stop every node, restore them \
             all, and only then start them. To repair one node, use `credence node rejoin`"
        );
    }
    home.replace_network(&network)?;
    let set_aside = start_afresh(&home.data())?;
    // What is set aside is newer than the backup, so only a later `forget` is a reason to delete it.
    backup.stage(home)?.note_erased(backup.snapshot.manifest.checkpoint.height)?;
    Ok(set_aside)
}

/// Writes a backup of all that a stopped node holds. Only that node vouches for it.
pub fn export(home: &Home, path: &Path) -> Result<Backup> {
    let (pinned, stores) = (home.network()?, Stores::open(&home.data(), home.node_key())?);
    // This replays what the state lost if the node crashed.
    let (_, core, _) = Core::open(home, &pinned, stores.clone(), crate::recall::open(home, &pinned.hive())?)?;
    let name = core.shared.pulse.borrow().name_of(&home.node_key().public());
    Draft::of(stores.state(), &path.with_file_name("."), home.node_key(), &CancellationToken::new())?.finish(path)?;
    Backup::check(path, &pinned, name.as_ref())
}

/// Adds the steps to recover, if a node stopped because of its disk or its data.
pub(crate) fn advise(error: anyhow::Error, home: &Home) -> anyhow::Error {
    let (cause, folder) = (format!("{error:#}"), home.folder().display());
    let in_store = match error.downcast_ref() {
        Some(Error::Store(error) | Error::Ledger(credence_ledger::Error::Store(error))) => Some(error),
        _ => error.downcast_ref(),
    };
    if is_disk_full(&error) || matches!(in_store, Some(StoreError::Full(_))) {
        return anyhow!(
            "the disk is full, so this node has stopped. It has lost nothing that it signed: make room in {folder} \
             without touching its files, and start it again. The cause: {cause}"
        );
    }
    let in_consensus = matches!(
        error.downcast_ref(),
        Some(Error::Consensus(Halt::Diverged { .. } | Halt::Journal(_) | Halt::Pruned { .. }))
    );
    if in_store.is_none() && !in_consensus {
        return error;
    }
    anyhow!(
        "{cause}. This node has stopped rather than sign anything wrong. Unless that cause can be put right without \
         changing its data, run `credence node rejoin --home {folder}` and follow the steps that it prints. If too few \
         nodes are left to order a change, restore them all from one backup with `credence node restore`"
    )
}

fn start_afresh(data: &Path) -> Result<PathBuf> {
    let aside = set_aside(data).join(moment());
    crate::home::create_private(&aside)?;
    // Without its journal a node does not start, so that goes first.
    for name in [JOURNAL, STATE, snapshots::FOLDER, DERIVED].into_iter().filter(|name| data.join(name).exists()) {
        snapshots::rename(&data.join(name), &aside.join(name))?;
    }
    Stores::create(data)?;
    Ok(aside)
}

fn moment() -> String {
    credence_protocol::Timestamp::from(SystemTime::now()).millis().to_string()
}

fn is_listening(member: &Member) -> bool {
    let mut addresses = member.host_and_port().and_then(|it| it.to_socket_addrs().ok()).into_iter().flatten();
    addresses.any(|address| TcpStream::connect_timeout(&address, DIAL_LIMIT).is_ok())
}
