//! Making keys and tokens, and keeping them in files that only their owner can read.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use credence_protocol::{Digest, FORMAT, PublicKey, SecretKey, parse_versioned};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// What every token starts with, so that a leaked one can be recognised.
pub const TOKEN_PREFIX: &str = "credence_";

#[derive(Serialize, Deserialize)]
struct KeyFile {
    format: u32,
    public_key: PublicKey,
    seed: Digest,
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has no source of random bytes");
    bytes
}

pub fn new_key() -> SecretKey {
    SecretKey::from_seed(random())
}

pub fn new_token() -> String {
    format!("{TOKEN_PREFIX}{}", Digest(random()))
}

/// Makes a key and saves it. It never replaces a file, which may be the only copy of another key.
pub fn create_key(path: &Path) -> io::Result<SecretKey> {
    let key = new_key();
    save_key(path, &key)?;
    Ok(key)
}

/// Saves a key, unless the file exists.
pub fn save_key(path: &Path, key: &SecretKey) -> io::Result<()> {
    let json =
        serde_json::to_vec_pretty(&KeyFile { format: FORMAT, public_key: key.public(), seed: Digest(key.seed()) })?;
    save(path, &json, |file| file.persist_noclobber(path))
}

pub fn read_key(path: &Path) -> io::Result<SecretKey> {
    // The parser's own message could quote the seed.
    let file: KeyFile = parse_versioned("it", &read_private(path)?).map_err(|_| {
        io::Error::other(format!("{} is not a Credence key file of format {FORMAT} or older", path.display()))
    })?;
    Ok(SecretKey::from_seed(file.seed.0))
}

/// Replaces `path` atomically and durably with a file of mode 0600.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    save(path, contents, |file| file.persist(path))
}

/// Keeps the secrets in a folder from being committed, since it is often inside a checkout. A `.gitignore` that is there
/// already is the user's, and stays.
pub fn keep_out_of_git(folder: &Path, patterns: &[&str]) -> io::Result<()> {
    let path = folder.join(".gitignore");
    if path.exists() { Ok(()) } else { fs_err::write(path, patterns.join("\n") + "\n") }
}

/// Reads a secret, unless other users can read it too.
pub fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    if fs_err::metadata(path)?.permissions().mode() & 0o077 != 0 {
        let path = path.display();
        return Err(io::Error::other(format!(
            "{path} holds a secret and is open to other users: run `chmod 600 {path}`"
        )));
    }
    fs_err::read(path)
}

fn save(
    path: &Path,
    contents: &[u8],
    persist: impl FnOnce(NamedTempFile) -> Result<std::fs::File, tempfile::PersistError>,
) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        persist(file)?;
        std::fs::File::open(folder)?.sync_all()
    };
    attempt().map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_is_private_and_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.key");
        let key = create_key(&path).unwrap();
        assert_eq!(create_key(&path).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(read_key(&path).unwrap().public(), key.public());
        fs_err::set_permissions(&path, std::fs::Permissions::from_mode(0o644)).unwrap();
        assert!(read_key(&path).unwrap_err().to_string().contains("chmod 600"));
    }
}
