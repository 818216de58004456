//! The short form of an envelope that holds only ballots and submissions. Nodes use it for the agents and validators
//! that they sign for.
//!
//! Every node reads every command, and JSON takes several times as long. The payload is a zero byte, with which no JSON
//! starts, and then the contents in the codec.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Contents;
use crate::codec::{self, DecodeError};
use crate::{Answer, Claim, Command, Digest, Fraction, Invalid, Mode, Name, Stakes, Submission, Timestamp, limits};

const MARK: u8 = 0;

/// It borrows what it packs, and owns what it has read.
#[derive(Serialize, Deserialize)]
enum Packed<'a> {
    Seal(Digest, u32, Digest),
    Cast(Digest, u32, Cow<'a, Answer>, Option<Digest>),
    Recast(Digest, u32, Cow<'a, Answer>),
    /// With the agent for which a node sends it.
    Submit(Option<Name>, Box<PackedSubmission<'a>>),
}

/// A [`Submission`] leaves fields out of its JSON, which the codec cannot do.
#[derive(Serialize, Deserialize)]
struct PackedSubmission<'a> {
    content: Cow<'a, Option<String>>,
    claim: Cow<'a, Option<Claim>>,
    confidence: Option<Fraction>,
    context: Cow<'a, BTreeMap<Name, String>>,
    tags: Cow<'a, [Name]>,
    evidence: Cow<'a, [String]>,
    scope: Option<Name>,
    valid_from: Option<Timestamp>,
    valid_until: Option<Timestamp>,
    said_at: Option<Timestamp>,
    shareable: bool,
    imported: bool,
    mode: Option<Mode>,
    stakes: Option<Stakes>,
    deadline: Option<u32>,
    recheck: bool,
}

type Unpacked = Contents<Vec<Result<Command, Invalid>>>;

/// `None` if some command has no short form.
pub(super) fn pack(contents: &Contents<&[Command]>) -> Option<Vec<u8>> {
    let Contents { hive, expires, nonce, commands } = *contents;
    let commands = commands.iter().map(Packed::of).collect::<Option<Vec<_>>>()?;
    Some(codec::encode(&(MARK, Contents { hive, expires, nonce, commands })))
}

/// `None` if the payload is not in this form.
pub(super) fn unpack(payload: &[u8]) -> Option<Result<Unpacked, DecodeError>> {
    let contents = codec::decode::<Contents<Vec<Packed<'_>>>>(payload.strip_prefix(&[MARK])?);
    Some(contents.map(|contents| contents.map(Packed::into_command)))
}

impl<'a> Packed<'a> {
    fn of(command: &'a Command) -> Option<Self> {
        Some(match command {
            Command::Seal { belief, round, seal } => Self::Seal(*belief, *round, *seal),
            Command::Cast { belief, round, answer, salt } => Self::Cast(*belief, *round, Cow::Borrowed(answer), *salt),
            Command::Recast { belief, round, answer } => Self::Recast(*belief, *round, Cow::Borrowed(answer)),
            Command::Submit(submission) => Self::Submit(None, PackedSubmission::of(submission).into()),
            Command::OnBehalf { agent, command } => match command.as_ref() {
                Command::Submit(submission) => {
                    Self::Submit(Some(agent.clone()), PackedSubmission::of(submission).into())
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn into_command(self) -> Result<Command, Invalid> {
        Ok(match self {
            Self::Seal(belief, round, seal) => Command::Seal { belief, round, seal },
            Self::Cast(belief, round, answer, salt) => {
                Command::Cast { belief, round, answer: answer.into_owned(), salt }
            }
            Self::Recast(belief, round, answer) => Command::Recast { belief, round, answer: answer.into_owned() },
            Self::Submit(agent, packed) => {
                let command = Command::Submit(packed.into_submission()?.into());
                match agent {
                    Some(agent) => Command::OnBehalf { agent, command: command.into() },
                    None => command,
                }
            }
        })
    }
}

impl<'a> PackedSubmission<'a> {
    fn of(submission: &'a Submission) -> Self {
        Self {
            content: Cow::Borrowed(&submission.content),
            claim: Cow::Borrowed(&submission.claim),
            confidence: submission.confidence,
            context: Cow::Borrowed(&submission.context),
            tags: Cow::Borrowed(&submission.tags),
            evidence: Cow::Borrowed(&submission.evidence),
            scope: submission.scope.clone(),
            valid_from: submission.valid_from,
            valid_until: submission.valid_until,
            said_at: submission.said_at,
            shareable: submission.shareable,
            imported: submission.imported,
            mode: submission.mode,
            stakes: submission.stakes,
            deadline: submission.deadline,
            recheck: submission.recheck,
        }
    }

    fn into_submission(self) -> Result<Submission, Invalid> {
        // Its other parts have limits of their own. In JSON, the limit on a command bounds this one.
        let bytes: usize = self.evidence.iter().map(String::len).sum();
        Invalid::unless(bytes <= limits::COMMAND_BYTES, || {
            format!("a command is at most {} bytes, and this one's evidence is {bytes}", limits::COMMAND_BYTES)
        })?;
        Ok(Submission {
            content: self.content.into_owned(),
            claim: self.claim.into_owned(),
            confidence: self.confidence,
            context: self.context.into_owned(),
            tags: self.tags.into_owned(),
            evidence: self.evidence.into_owned(),
            scope: self.scope,
            valid_from: self.valid_from,
            valid_until: self.valid_until,
            said_at: self.said_at,
            shareable: self.shareable,
            imported: self.imported,
            mode: self.mode,
            stakes: self.stakes,
            deadline: self.deadline,
            recheck: self.recheck,
            validation_count: IgnoredAny,
            confidence_history: IgnoredAny,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::key;
    use crate::{Envelope, Timestamp, Vote};

    #[test]
    fn commands_read_back_the_same_from_either_form() {
        let (hive, belief, answer) = (Digest([1; 32]), Digest([2; 32]), Answer::new(Vote::Contradict, "no"));
        let full = r#"{"claim": {"subject": "a", "predicate": "b", "value": 1}, "confidence": 0.9, "context": {"port": 80},
            "tags": ["t"], "evidence": ["e"], "scope": "s", "valid_from": "2025-01-01", "valid_until": "2026-01-01",
            "said_at": "2025-06-01", "shareable": true, "imported": true, "mode": "pbft", "stakes": "high", "deadline": 9,
            "recheck": true}"#;
        let commands = [
            Command::Submit(crate::from_json(full.as_bytes()).unwrap()),
            Command::OnBehalf { agent: Name::SHARED, command: Command::Submit(Submission::text("x").into()).into() },
            Command::Seal { belief, round: 1, seal: hive },
            Command::Cast { belief, round: 2, answer: answer.clone(), salt: Some(hive) },
            Command::Recast { belief, round: 3, answer },
            Command::Tick,
        ];
        for (commands, is_packed) in [(&commands[..5], true), (&commands[..], false)] {
            let envelope =
                Envelope::sign_briefly(&key(0), &Contents { hive, expires: Timestamp::ZERO, nonce: 1, commands });
            assert_eq!(envelope.payload()[0] == MARK, is_packed);
            let read: Vec<_> = envelope.commands(&hive).unwrap().commands.into_iter().flatten().collect();
            assert_eq!(serde_json::to_value(read).unwrap(), serde_json::to_value(commands).unwrap());
            assert!(envelope.commands(&belief).unwrap_err().to_string().contains("signed for the hive"));
        }
    }

    #[test]
    fn the_signature_covers_every_byte_and_the_signer() {
        let commands = [Command::Submit(Submission::text("x").into())];
        let contents = Contents { hive: Digest::ZERO, expires: Timestamp::ZERO, nonce: 1, commands: &commands[..] };
        let envelope = Envelope::sign_briefly(&key(0), &contents);
        let is_sound = |signer: u8, payload: Vec<u8>| {
            Envelope::from_parts(key(signer).public(), envelope.signature(), payload.into()).check_signature().is_ok()
        };
        assert!(is_sound(0, envelope.payload().to_vec()));
        assert!(!is_sound(1, envelope.payload().to_vec()));
        for position in 0..envelope.payload().len() {
            let mut altered = envelope.payload().to_vec();
            altered[position] ^= 1;
            assert!(!is_sound(0, altered));
        }
    }

    #[test]
    fn a_submission_with_too_much_evidence_is_refused_alone() {
        let long = Submission { evidence: vec!["e".repeat(limits::COMMAND_BYTES + 1)], ..Submission::text("x") };
        let commands = [long, Submission::text("y")].map(|submission| Command::Submit(submission.into()));
        let contents = Contents { hive: Digest::ZERO, expires: Timestamp::ZERO, nonce: 1, commands: &commands[..] };
        let read = Envelope::sign_briefly(&key(0), &contents).commands(&Digest::ZERO).unwrap().commands;
        assert_eq!(read.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, true]);
    }
}
