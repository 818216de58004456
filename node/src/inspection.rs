//! What can be learned of a node's folder without running the node, or disturbing one that runs.

use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, anyhow, ensure};
use credence_protocol::Timestamp;
use credence_protocol::api::Disk;

use crate::Home;
use crate::store::Stores;
use crate::tls::Tls;

impl Home {
    /// The disk that holds the data.
    pub fn disk(&self) -> Result<Disk> {
        let data = self.data();
        let disk = nix::sys::statvfs::statvfs(&data).with_context(|| format!("cannot reach {}", data.display()))?;
        #[allow(clippy::useless_conversion, reason = "the widths differ between systems")]
        let bytes = |blocks| u64::from(blocks).saturating_mul(disk.fragment_size().into());
        Ok(Disk { free_bytes: bytes(disk.blocks_available()), size_bytes: bytes(disk.blocks()) })
    }

    /// When the API's certificate expires; `None` without TLS.
    pub fn tls_expires(&self) -> Result<Option<Timestamp>> {
        Ok(Tls::load(self)?.map(|tls| tls.expires))
    }

    /// Checks that the record of how the node voted is there. Damage within it is found when the node starts.
    pub fn check_journal(&self) -> Result<()> {
        let found = Stores::find_journal(&self.data());
        found.map(drop).map_err(|error| anyhow!("{error}: see `credence node rejoin --help`"))
    }

    /// Checks that other users can read neither the beliefs, the settings nor the TLS key.
    pub fn check_modes(&self) -> Result<()> {
        let tls_key = self.config().api.tls_key.as_ref().map(|key| self.folder().join(key));
        // A TLS key is often shared through a group.
        let private = [(self.data(), 0o077), (self.folder().join("node.toml"), 0o077)];
        for (path, others) in private.into_iter().chain(tls_key.map(|key| (key, 0o007))) {
            let is_open = fs_err::metadata(&path)?.permissions().mode() & others != 0;
            ensure!(!is_open, "{0} is open to other users: run `chmod go-rwx {0}`", path.display());
        }
        Ok(())
    }
}
