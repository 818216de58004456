//! The short form of an envelope that holds only ballots. Nodes use it for the validators that they host.
//!
//! Three of a verdict's four commands are ballots, and as JSON they take three times the bytes. The payload is a zero
//! byte, with which no JSON starts, and then the contents in the codec.

use serde::{Deserialize, Serialize};

use super::Contents;
use crate::codec::{self, DecodeError};
use crate::{Answer, Command, Digest};

const MARK: u8 = 0;

#[derive(Serialize, Deserialize)]
enum Packed<A> {
    Seal(Digest, u32, Digest),
    Cast(Digest, u32, A, Option<Digest>),
    Recast(Digest, u32, A),
}

/// `None` if some command is not a ballot.
pub(super) fn pack(contents: &Contents<&[Command]>) -> Option<Vec<u8>> {
    let ballots = contents.commands.iter().map(|command| match *command {
        Command::Seal { belief, round, seal } => Some(Packed::Seal(belief, round, seal)),
        Command::Cast { belief, round, ref answer, salt } => Some(Packed::Cast(belief, round, answer, salt)),
        Command::Recast { belief, round, ref answer } => Some(Packed::Recast(belief, round, answer)),
        _ => None,
    });
    let Contents { hive, expires, nonce, .. } = *contents;
    Some(codec::encode(&(MARK, Contents { hive, expires, nonce, commands: ballots.collect::<Option<Vec<_>>>()? })))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::key;
    use crate::{Envelope, Timestamp, Vote};

    #[test]
    fn ballots_read_back_the_same_from_either_form() {
        let (hive, belief, answer) = (Digest([1; 32]), Digest([2; 32]), Answer::new(Vote::Contradict, "no"));
        let commands = [
            Command::Seal { belief, round: 1, seal: hive },
            Command::Cast { belief, round: 2, answer: answer.clone(), salt: Some(hive) },
            Command::Recast { belief, round: 3, answer },
            Command::Tick,
        ];
        for (commands, is_packed) in [(&commands[..3], true), (&commands[..], false)] {
            let envelope =
                Envelope::sign_briefly(&key(0), &Contents { hive, expires: Timestamp::ZERO, nonce: 1, commands });
            assert_eq!(envelope.payload()[0] == MARK, is_packed);
            let read: Vec<_> = envelope.commands(&hive).unwrap().commands.into_iter().flatten().collect();
            assert_eq!(serde_json::to_value(read).unwrap(), serde_json::to_value(commands).unwrap());
            assert!(envelope.commands(&belief).unwrap_err().to_string().contains("signed for the hive"));
        }
    }
}
