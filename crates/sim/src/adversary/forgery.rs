//! Attacks that sign something false.

use std::time::Duration;

use credence_pbft::Message;
use credence_pbft::message::{Accusation, Block, Deposition, Entry, NewView, Prepared, ViewChange};
use credence_protocol::evidence::BlockVote;
use credence_protocol::{Digest, Endorsement, Envelope, PublicKey, Signature};

use super::Adversary;
use crate::dice::Dice;

const HOUR: Duration = Duration::from_secs(3600);

impl Adversary {
    /// Signs a message again after its contents have changed.
    pub fn signed(&self, mut message: Message) -> Message {
        match &mut message {
            Message::Propose { epoch, view, block, signature } => {
                *signature = self.key.sign(&self.vote_for(*epoch, *view, block).digest());
            }
            Message::Prepare { vote, signature, .. } => *signature = self.key.sign(&vote.digest()),
            Message::Checkpoint { checkpoint, signature, .. } => *signature = self.key.sign(&checkpoint.digest()),
            Message::Accuse { accusation, signature } => *signature = self.key.sign(&accusation.digest(&self.hive)),
            Message::ViewChange(change) => change.author = self.endorse(&change.digest(&self.hive)),
            Message::NewView(new_view) => new_view.signature = self.key.sign(&new_view.digest(&self.hive)),
            _ => {}
        }
        message
    }

    fn endorse(&self, digest: &Digest) -> Endorsement {
        Endorsement { signer: self.key.public(), signature: self.key.sign(digest) }
    }

    fn vote_for(&self, epoch: u64, view: u64, block: &Block) -> BlockVote {
        BlockVote { hive: self.hive, epoch, view, height: block.height, block: block.digest() }
    }

    pub(super) fn prepare(&self, vote: BlockVote) -> Message {
        Message::Prepare { vote, signature: self.key.sign(&vote.digest()), proposed: None }
    }

    /// The votes that tell a peer that this node sees things its way.
    pub(super) fn agree_with(&self, message: &Message) -> Vec<Message> {
        let vote = match message {
            Message::Propose { epoch, view, block, .. } => self.vote_for(*epoch, *view, block),
            Message::Commit(vote) => return vec![self.prepare(*vote)],
            Message::Prepare { vote, proposed: Some(_), .. } => *vote,
            // A height of zero marks an echo, which another adversary must not echo in turn.
            Message::Checkpoint { checkpoint, signature, certified: 1.. } => {
                let echo = Message::Checkpoint { checkpoint: checkpoint.clone(), signature: *signature, certified: 0 };
                return vec![self.signed(echo)];
            }
            _ => return Vec::new(),
        };
        vec![self.prepare(vote), Message::Commit(vote)]
    }

    pub(super) fn equivocate(&mut self, peer: PublicKey, message: Message) -> Vec<Message> {
        let Message::Propose { epoch, view, mut block, signature } = message else { return vec![message] };
        if self.targets(&peer, 0) {
            block.time = block.time + Duration::from_millis(1);
            block.envelopes.reverse();
        }
        let commit = Message::Commit(self.vote_for(epoch, view, &block));
        vec![self.signed(Message::Propose { epoch, view, block, signature }), commit]
    }

    pub(super) fn double_vote(&mut self, message: Message) -> Vec<Message> {
        let mut other = message.clone();
        match &mut other {
            Message::Prepare { vote, .. } | Message::Commit(vote) => vote.block.0[0] ^= 1,
            Message::Checkpoint { checkpoint, .. } => checkpoint.log_root.0[0] ^= 1,
            _ => return vec![message],
        }
        let mut both = vec![message, self.signed(other)];
        both.rotate_left(self.dice.below(2));
        both
    }

    pub(super) fn skew(&self, mut message: Message) -> Message {
        let Message::Propose { block, .. } = &mut message else { return message };
        block.time = if self.split & 1 == 0 { block.time + HOUR } else { block.time - HOUR };
        self.signed(message)
    }

    pub(super) fn forge_view(&mut self, peer: PublicKey, message: Message) -> Vec<Message> {
        match message {
            Message::Heartbeat(heartbeat) => {
                let accusation = Accusation { epoch: heartbeat.epoch, view: heartbeat.view };
                let own = self.endorse(&accusation.digest(&self.hive));
                let alone = Deposition { accusation, signatures: vec![own; 1 + self.dice.below(4)] };
                vec![message, Message::Accuse { accusation, signature: own.signature }, Message::Depose(alone)]
            }
            Message::ViewChange(change) => vec![Message::ViewChange(Box::new(self.misreport(*change)))],
            Message::NewView(new_view) => {
                // A forgery does harm only if several backups get the same one.
                self.dice = Dice::new(self.split ^ new_view.view);
                let forged = self.forge_new_view(new_view.clone());
                let genuine = (self.dice.percent(50) && self.targets(&peer, 0)).then_some(Message::NewView(new_view));
                [self.signed(Message::NewView(forged))].into_iter().chain(genuine).collect()
            }
            // What a backup that swallowed the forgery would take in place of an inherited block.
            Message::Prepare { vote: BlockVote { epoch, view, height, .. }, signature, .. } if view > 0 => {
                let seen = self.memory.iter().find_map(|old| match old {
                    Message::Propose { block, .. } if block.height == height => Some(block.clone()),
                    _ => None,
                });
                let Some(block) = seen else { return vec![message] };
                let block = Block { time: block.time + Duration::from_millis(1), ..block };
                let commit = Message::Commit(self.vote_for(epoch, view, &block));
                let other = self.signed(Message::Propose { epoch, view, block, signature });
                if self.targets(&peer, 0) && self.dice.percent(50) {
                    vec![message, other]
                } else {
                    vec![other, commit, message]
                }
            }
            _ => vec![message],
        }
    }

    fn misreport(&mut self, mut change: ViewChange) -> ViewChange {
        match self.dice.below(8) {
            0 => change.certified = None,
            1 => {
                for Prepared { vote, signatures } in &mut change.prepared {
                    (vote.view, vote.block) = (change.view.saturating_sub(1), Block::empty(vote.height).digest());
                    signatures.fill(self.endorse(&vote.digest()));
                }
            }
            _ => change.prepared.clear(),
        }
        change.author = self.endorse(&change.digest(&self.hive));
        change
    }

    fn forge_new_view(&mut self, mut new_view: Box<NewView>) -> Box<NewView> {
        let changes = &mut new_view.changes;
        let own = changes.iter().position(|change| change.author.signer == self.key.public()).unwrap_or(0);
        let Some(lie) = changes.get(own).cloned().map(|change| self.misreport(change)) else { return new_view };
        match self.dice.below(5) {
            0 => changes.iter_mut().for_each(|change| change.prepared.clear()),
            1 => changes.fill(lie),
            2 => *changes = vec![lie],
            3 => changes[own] = lie,
            _ => {
                if let Some(Message::NewView(older)) =
                    self.memory.iter().rfind(|old| matches!(old, Message::NewView(_)))
                {
                    changes.clone_from(&older.changes);
                }
            }
        }
        new_view
    }

    pub(super) fn lie(&mut self, mut message: Message) -> Message {
        match &mut message {
            Message::Heartbeat(heartbeat) => {
                heartbeat.certified = heartbeat.certified.saturating_add(self.dice.one_of([0, 1, 100, u64::MAX]));
                heartbeat.pruned = self.dice.one_of([0, 0, 0, heartbeat.certified]);
            }
            Message::Fetched { envelopes, .. } => envelopes.iter_mut().for_each(spoil_signature),
            Message::History(entries) => {
                if let Some(entry) = self.dice.pick_mut(entries) {
                    self.falsify(entry);
                }
            }
            _ => {}
        }
        message
    }

    fn falsify(&mut self, Entry { block, certificate }: &mut Entry) {
        match (self.dice.below(6), certificate) {
            (0, _) => block.time = block.time + HOUR,
            (1, _) => drop(block.envelopes.pop()),
            (2, _) => block.envelopes.iter_mut().for_each(spoil_signature),
            (3, certificate) | (_, certificate @ None) => *certificate = None,
            (4, Some(certified)) => drop(certified.signatures.pop()),
            (_, Some(certified)) => {
                certified.checkpoint.log_root = Digest::ZERO;
                certified.signatures.fill(self.endorse(&certified.checkpoint.digest()));
            }
        }
    }
}

/// Its digest stays the same.
pub(super) fn spoil_signature(envelope: &mut Envelope) {
    *envelope = Envelope::from_parts(envelope.signer(), Signature([0xff; 64]), envelope.payload().to_vec().into());
}
