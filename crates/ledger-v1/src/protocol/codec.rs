//! The binary form that nodes exchange and store: bincode with variable-length little-endian integers.
//!
//! It does not describe itself, so a type that goes through it must not skip, flatten or tag fields.

use bincode::config::standard;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most that [`decode`] reads.
pub const MAX_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("malformed binary data: {0}")]
    Malformed(String),
    #[error("malformed binary data: {0} bytes follow its end")]
    Trailing(usize),
}

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    // Most values fit, and then take one allocation of their own size.
    let mut short = [0; 1024];
    bincode::serde::encode_into_slice(value, &mut short, standard())
        .map(|length| short[..length].to_vec())
        .or_else(|_| bincode::serde::encode_to_vec(value, standard()))
        .expect("writing to memory fails only for a type that skips or flattens fields")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    decode_within::<MAX_BYTES, T>(bytes)
}

/// Every integer counts at its full width towards `LIMIT`, so short ones cannot blow a message up in memory.
pub fn decode_within<const LIMIT: usize, T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, standard().with_limit::<LIMIT>())
        .map_err(|error| DecodeError::Malformed(error.to_string()))?;
    match bytes.len() - used {
        0 => Ok(value),
        extra => Err(DecodeError::Trailing(extra)),
    }
}
