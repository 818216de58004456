//! Attacks that repeat, multiply or garble real messages.

use credence_pbft::message::{Block, Fetch};
use credence_pbft::{Gossip, Lane, Message};
use credence_protocol::evidence::BlockVote;
use credence_protocol::{Digest, Envelope, SecretKey, codec};

use super::Adversary;
use super::forgery::spoil_signature;

/// Junk envelopes that a flooder draws on.
const JUNK: usize = 8;

impl Adversary {
    pub(super) fn replay(&mut self, message: Message) -> Vec<Message> {
        let old = self.dice.pick(self.memory.make_contiguous()).cloned();
        [message].into_iter().chain(old).collect()
    }

    pub(super) fn mutate(&mut self, message: Message) -> Option<Message> {
        if self.dice.percent(60) {
            return Some(message);
        }
        let mut bytes = codec::encode(&message);
        self.dice.mutate(&mut bytes);
        let mutant = codec::decode(&bytes).ok()?;
        Some(if self.dice.percent(50) { self.signed(mutant) } else { mutant })
    }

    /// A burst goes with each heartbeat, so the flood's own effects cannot feed it.
    pub(super) fn flood(&mut self, message: Message) -> Vec<Message> {
        let Message::Heartbeat(heartbeat) = message else { return vec![message] };
        if self.memory.is_empty() {
            let stranger = SecretKey::from_seed([0xf1; 32]);
            let junk = (0..JUNK).map(|_| Envelope::sign_payload(&stranger, self.dice.bits().to_string().into_bytes()));
            let offer = Message::Offer(Gossip::new(Lane::Urgent, junk.collect()));
            self.memory.push_back(offer);
        }
        let mut burst = vec![message];
        for _ in 0..6 {
            let height = heartbeat.certified.saturating_add(self.dice.one_of([0, 1, 2, 30, u64::MAX]));
            let view = heartbeat.view.saturating_add(self.dice.one_of([1, 1000, u64::MAX]));
            let vote = BlockVote { hive: self.hive, epoch: heartbeat.epoch, view, height, block: Digest::ZERO };
            burst.push(match (self.dice.below(12), self.memory.front().cloned()) {
                (0, Some(offer)) => offer,
                (1, Some(Message::Offer(Gossip { mut envelopes, .. }))) => {
                    self.dice.pick_mut(&mut envelopes).map(spoil_signature);
                    Message::Forward(envelopes)
                }
                (2 | 3, _) => Message::CatchUp { after: self.dice.one_of([0, height.saturating_sub(3), height]) },
                (4 | 5, _) => Message::Fetch(Fetch { height, block: Block::empty(height).digest(), positions: None }),
                (6..=8, _) => Message::Commit(vote),
                _ => self.prepare(vote),
            });
        }
        burst
    }
}
