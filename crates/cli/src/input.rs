//! Reading the files that a command is given.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

/// Far above a certificate with the longest belief and thousands of changes of membership.
pub const CERTIFICATE_BYTES: usize = 64 << 20;

/// Reads a file, or standard input for `-`.
pub fn read_at_most(path: &Path, most: usize) -> Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(fs_err::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(most as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= most, "{} is over the limit of {most} bytes", path.display());
    Ok(bytes)
}
