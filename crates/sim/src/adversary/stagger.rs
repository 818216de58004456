//! A primary that never lets its backups see the hive working, and never lets anything wait long enough to be accused.
//!
//! It puts junk into two of its queues on every backup by turns, and orders each piece only once the next has aged.

use std::collections::VecDeque;
use std::time::Duration;

use credence_pbft::{Gossip, Lane, Message};
use credence_protocol::{Envelope, SecretKey, Timestamp};

/// Each is longer than a backup's patience. Two of them are shorter than the wait at which it accuses.
const TURN: Duration = Duration::from_secs(2);
/// Blocks must go on meanwhile, or the hive would count as stalled.
const FILLER_EVERY: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Stagger {
    /// The two pieces that the backups hold, oldest first.
    held: VecDeque<Envelope>,
    /// What the replica behind it is to order next.
    released: Vec<Envelope>,
    turns: u64,
    last_turn: Timestamp,
    last_filler: Timestamp,
}

impl Stagger {
    /// Its own heartbeats give it the time, and carry the junk.
    pub fn send(&mut self, message: Message) -> Vec<Message> {
        let Message::Heartbeat(heartbeat) = message else { return vec![message] };
        let now = heartbeat.clock;
        if now.since(self.last_filler) >= FILLER_EVERY {
            self.last_filler = now;
            self.released.push(junk("filler", now));
        }
        if now.since(self.last_turn) >= TURN {
            (self.last_turn, self.turns) = (now, self.turns + 1);
            self.held.push_back(junk("held", now));
            if self.held.len() > 2 {
                self.released.extend(self.held.pop_front());
            }
        }
        let envelopes = Vec::from_iter(self.held.back().cloned());
        let offer = if self.turns.is_multiple_of(2) {
            Message::Offer(Gossip::new(Lane::Bulk, envelopes))
        } else {
            Message::Forward(envelopes)
        };
        vec![message, offer]
    }

    pub fn hear(&mut self, mut message: Message) -> Message {
        match &mut message {
            Message::Forward(envelopes) => envelopes.retain(|envelope| !self.held.contains(envelope)),
            Message::Heartbeat(_) if !self.released.is_empty() => {
                return Message::Forward(std::mem::take(&mut self.released));
            }
            _ => {}
        }
        message
    }
}

fn junk(kind: &str, now: Timestamp) -> Envelope {
    Envelope::sign_payload(&SecretKey::from_seed([0xf2; 32]), format!("{kind} {now}").into_bytes())
}
