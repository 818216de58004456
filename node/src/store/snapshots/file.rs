//! The file of a snapshot or a backup: [`MAGIC`], the format, a padded [`Snapshot`] in the codec's form, then the dump.
//!
//! The dump is each replicated key and its value, in key order. Those, and the header, each follow their length.
//! Numbers take four bytes, little-endian.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use credence_ledger::{REPLICATED, certified};
use credence_protocol::rules::check_data_format;
use credence_protocol::snapshot::{Manifest, Snapshot};
use credence_protocol::{Certified, Digest, Hasher, RULES, SecretKey, codec};
use credence_store::View;
use fs_err::File;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

const MAGIC: &[u8; 18] = b"credence snapshot\n";
const PURPOSE: &str = "credence dump v1";
const BUFFER_BYTES: usize = 256 << 10;

/// A file that has been read as far as its dump.
pub struct Dump {
    pub snapshot: Snapshot,
    file: File,
}

/// A file being written. Write the dump to it. Dropping it deletes it.
pub struct Draft(BufWriter<NamedTempFile>);

impl Dump {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut file, mut magic, mut header) = (File::open(path)?, [0; MAGIC.len()], Vec::new());
        let what = path.display().to_string();
        ensure!(file.read_exact(&mut magic).is_ok() && magic == *MAGIC, "{what} is not a Credence snapshot or backup");
        let damaged = || format!("the header of {what} is cut short or altered");
        check_data_format(&what, read_number(&mut file).with_context(damaged)?)?;
        read_field(&mut file, &mut header).with_context(damaged)?;
        let (snapshot, _padding): (_, Vec<u8>) = codec::decode(&header).with_context(damaged)?;
        Ok(Self { snapshot, file })
    }

    pub fn height(&self) -> u64 {
        self.snapshot.manifest.checkpoint.height
    }

    /// Checks the dump against its manifest.
    pub fn verify(self) -> Result<()> {
        self.read(|_, _| Ok(()))
    }

    /// Visits each key and value. They are the manifest's only if this then succeeds.
    pub(crate) fn read(self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let Manifest { dump, bytes, .. } = self.snapshot.manifest;
        let mismatch = "the dump does not match its manifest: it is cut short or altered";
        let (mut input, mut hasher) = (BufReader::with_capacity(BUFFER_BYTES, self.file), Hasher::new(PURPOSE));
        let (mut key, mut value, mut seen) = (Vec::new(), Vec::new(), 0);
        while seen < bytes {
            read_field(&mut input, &mut key).and_then(|()| read_field(&mut input, &mut value)).context(mismatch)?;
            seen += row_bytes(&key, &value);
            hasher.bytes(&key).bytes(&value);
            visit(&key, &value)?;
        }
        ensure!((hasher.finish(), seen, input.read(&mut [0])?) == (dump, bytes, 0), mismatch);
        Ok(())
    }

    pub(crate) fn into_stream(self) -> tokio::fs::File {
        self.file.into_file().into()
    }
}

impl Draft {
    /// Starts a file that only its owner can read, in `folder`.
    pub fn new(folder: &Path, snapshot: &Snapshot) -> Result<Self> {
        let file = NamedTempFile::new_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        let mut draft = Self(BufWriter::with_capacity(BUFFER_BYTES, file));
        draft.write_header(snapshot)?;
        Ok(draft)
    }

    /// Dumps a state that nobody is writing to, and vouches for it.
    pub(crate) fn of(state: &dyn View, folder: &Path, key: &SecretKey, stop: &CancellationToken) -> Result<Self> {
        let Certified { checkpoint, signatures } = certified::latest(state)?.context("the hive has no block yet")?;
        let manifest = Manifest { checkpoint, dump: Digest::ZERO, bytes: 0 };
        let (vouchers, changes) = (vec![manifest.vouch(key)], certified::epoch_ends(state)?);
        let mut snapshot = Snapshot { manifest, vouchers, certificate: signatures, changes };
        let (mut draft, mut hasher, mut written) = (Self::new(folder, &snapshot)?, Hasher::new(PURPOSE), Ok(()));
        state.scan(REPLICATED.start, REPLICATED.end, &mut |key, value| {
            hasher.bytes(key).bytes(value);
            snapshot.manifest.bytes += row_bytes(key, value);
            written = draft.write_field(key).and_then(|()| draft.write_field(value));
            if written.is_ok() && !stop.is_cancelled() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        written?;
        ensure!(!stop.is_cancelled(), "the node is stopping");
        snapshot.manifest.dump = hasher.finish();
        snapshot.vouchers = vec![snapshot.manifest.vouch(key)];
        draft.0.rewind()?;
        draft.write_header(&snapshot)?;
        Ok(draft)
    }

    /// Reads it back, and if it matches its manifest, durably moves it to `path`.
    pub fn finish(self, path: &Path) -> Result<()> {
        let file = self.0.into_inner().map_err(io::IntoInnerError::into_error)?;
        Dump::open(file.path())?.verify()?;
        file.as_file().sync_all()?;
        Ok(super::rename(file.path(), path)?)
    }

    fn write_header(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        self.write_all(MAGIC)?;
        self.write_all(&RULES.to_le_bytes())?;
        // It is written again once the dump's size is known, and must keep its length.
        let padding = vec![0u8; codec::encode(&u64::MAX).len() - codec::encode(&snapshot.manifest.bytes).len()];
        self.write_field(&codec::encode(&(snapshot, padding)))
    }

    fn write_field(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(&u32::try_from(bytes.len()).map_err(io::Error::other)?.to_le_bytes())?;
        self.write_all(bytes)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn row_bytes(key: &[u8], value: &[u8]) -> u64 {
    (key.len() + value.len() + 2 * size_of::<u32>()) as u64
}

fn read_number(input: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
}

fn read_field(input: &mut impl Read, field: &mut Vec<u8>) -> io::Result<()> {
    let length = read_number(input)? as usize;
    if length > codec::MAX_BYTES {
        return Err(io::Error::other("a length is out of range"));
    }
    field.resize(length, 0);
    input.read_exact(field)
}
