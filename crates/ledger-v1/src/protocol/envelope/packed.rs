//! The short form of an envelope that holds only ballots. Nodes use it for the validators that they host.
//!
//! Three of a verdict's four commands are ballots, and as JSON they take three times the bytes. The payload is a zero
//! byte, with which no JSON starts, and then the contents in the codec.

use serde::{Deserialize, Serialize};

use super::Contents;
use crate::protocol::codec::{self, DecodeError};
use crate::protocol::{Answer, Command, Digest};

const MARK: u8 = 0;

#[derive(Serialize, Deserialize)]
enum Packed<A> {
    Seal(Digest, u32, Digest),
    Cast(Digest, u32, A, Option<Digest>),
    Recast(Digest, u32, A),
}

/// `None` if the payload is not in this form.
pub(super) fn unpack(payload: &[u8]) -> Option<Result<Contents<Vec<Command>>, DecodeError>> {
    let contents = codec::decode::<Contents<Vec<Packed<Answer>>>>(payload.strip_prefix(&[MARK])?);
    Some(contents.map(|contents| {
        contents.map(|ballot| match ballot {
            Packed::Seal(belief, round, seal) => Command::Seal { belief, round, seal },
            Packed::Cast(belief, round, answer, salt) => Command::Cast { belief, round, answer, salt },
            Packed::Recast(belief, round, answer) => Command::Recast { belief, round, answer },
        })
    }))
}
