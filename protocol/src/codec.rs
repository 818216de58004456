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
    if let Ok(length) = bincode::serde::encode_into_slice(value, &mut short, standard()) {
        return short[..length].to_vec();
    }
    let mut long = Vec::with_capacity(4 * short.len());
    bincode::serde::encode_into_std_write(value, &mut long, standard())
        .expect("writing to memory fails only for a type that skips or flattens fields");
    long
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Fraction, Name, Timestamp, Vote};

    #[test]
    fn bytes_are_pinned() {
        let value =
            (7u16, Name::new("ab").unwrap(), Some(Timestamp::from_millis(258)), Vote::Contradict, Fraction::ONE);
        let golden = "07 02 6162 01 fb0402 01 fc40420f00";
        assert_eq!(const_hex::encode(encode(&value)), golden.replace(' ', ""));
        assert_eq!(decode::<(u16, Name, Option<Timestamp>, Vote, Fraction)>(&encode(&value)).unwrap(), value);
    }

    #[test]
    fn refuses_trailing_bytes_and_lengths_that_lie() {
        assert!(matches!(decode::<u8>(&[1, 2]), Err(DecodeError::Trailing(1))));
        assert!(decode::<String>(&[0xfd; 9]).is_err());
        assert!(decode::<Vec<u64>>(&[0xfd; 9]).is_err());
        assert!(decode_within::<64, Vec<u64>>(&encode(&vec![0u64; 8])).is_err());
    }
}
