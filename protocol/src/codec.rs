//! The binary form that nodes exchange and store: bincode with fixed-width little-endian integers.
//!
//! It does not describe itself, so a type that goes through it must not skip, flatten or tag fields.

use bincode::config::{self, Config};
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

fn settings() -> impl Config {
    config::standard().with_fixed_int_encoding().with_limit::<MAX_BYTES>()
}

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    bincode::serde::encode_into_std_write(value, &mut bytes, settings())
        .expect("writing to memory fails only for a type that skips or flattens fields");
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, settings())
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
        let golden = "0700 0200000000000000 6162 01 0201000000000000 01000000 40420f00";
        assert_eq!(const_hex::encode(encode(&value)), golden.replace(' ', ""));
        assert_eq!(decode::<(u16, Name, Option<Timestamp>, Vote, Fraction)>(&encode(&value)).unwrap(), value);
    }

    #[test]
    fn refuses_trailing_bytes_and_lengths_that_lie() {
        assert!(matches!(decode::<u8>(&[1, 2]), Err(DecodeError::Trailing(1))));
        assert!(decode::<String>(&[0xff; 8]).is_err());
        assert!(decode::<Vec<u64>>(&[0xff; 8]).is_err());
    }
}
