//! An envelope's commands, with all the work done that needs no state.

use std::collections::VecDeque;

use credence_protocol::{Command, Contents, Digest, Envelope, Invalid, Name, Submission};

use crate::beliefs::Request;

/// Enough for all that arrives between two blocks. One that is dropped is only parsed again.
const ENVELOPES_KEPT: usize = 64;
/// Of their payloads. They take a few times that in memory.
const BYTES_KEPT: usize = 1 << 20;

pub(super) type Parsed = Contents<Vec<Result<Order, Invalid>>>;

pub(super) enum Order {
    /// From the envelope's signer, or from the `agent` whose token that node has checked.
    Submit {
        agent: Option<Name>,
        request: Result<Box<Request>, Invalid>,
    },
    Other(Command),
}

impl Order {
    pub fn of(command: Command) -> Self {
        let submit = |agent, submission: Box<Submission>| Self::Submit {
            agent,
            request: Request::new(*submission).map(Box::new),
        };
        match command {
            Command::Submit(submission) => submit(None, submission),
            Command::OnBehalf { agent, command } => match *command {
                Command::Submit(submission) => submit(Some(agent), submission),
                _ => Self::Other(Command::OnBehalf { agent, command }),
            },
            other => Self::Other(other),
        }
    }
}

fn parse(envelope: &Envelope, hive: &Digest) -> Result<Parsed, Invalid> {
    Ok(envelope.commands(hive)?.map(|command| command.map(Order::of)))
}

/// Envelopes that were parsed for a preview and are not executed yet, oldest first, each with its size.
#[derive(Default)]
pub(super) struct Previewed {
    envelopes: VecDeque<(Digest, usize, Parsed)>,
    bytes: usize,
}

impl Previewed {
    pub fn keep(&mut self, envelope: &Envelope, parsed: Parsed) {
        self.envelopes.push_back((envelope.digest(), envelope.size(), parsed));
        self.bytes += envelope.size();
        while self.envelopes.len() > ENVELOPES_KEPT || self.bytes > BYTES_KEPT {
            self.remove(0);
        }
    }

    /// Gives what [`parse`] does.
    pub fn take_or_parse(&mut self, envelope: &Envelope, hive: &Digest) -> Result<Parsed, Invalid> {
        let position = self.envelopes.iter().position(|(digest, ..)| *digest == envelope.digest());
        position.and_then(|position| self.remove(position)).map_or_else(|| parse(envelope, hive), Ok)
    }

    fn remove(&mut self, position: usize) -> Option<Parsed> {
        let (_, size, parsed) = self.envelopes.remove(position)?;
        self.bytes -= size;
        Some(parsed)
    }
}
