//! Named ways for a node to misbehave. An adversary sits between an honest replica and the network, with its key.
//!
//! A process that only passes its outgoing messages through [`Adversary::rewrite`] gets every attack in
//! [`Attack::OUTGOING`]. Passing the incoming ones through [`Adversary::hear`], and gossip through
//! [`Adversary::censor`], sharpens those and adds the rest.

mod forgery;
mod noise;
mod stagger;

use std::collections::VecDeque;
use std::sync::Arc;

use credence_pbft::{Gossip, Message, Signer, To};
use credence_protocol::{Command, Digest, Envelope, PublicKey};

use self::stagger::Stagger;
use crate::dice::Dice;
use crate::network::kind_of;

/// Old messages kept for replaying.
const MEMORY: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Attack {
    /// As primary, proposes different blocks to different backups, and backs each side.
    Equivocate,
    /// Votes for two blocks and two checkpoints at each height, and agrees with whatever anyone else signs.
    DoubleVote,
    /// Accuses every primary, hides or invents prepared blocks, and sends NEW-VIEWs that do not hold.
    ForgeNewView,
    /// Claims to be ahead, then serves altered blocks, envelopes and certificates.
    LieInCatchUp,
    /// Proposes blocks dated an hour off.
    SkewClock,
    /// Sends old messages again, its own and others'.
    Replay,
    /// Buries its peers in requests, junk envelopes and votes for heights and views to come.
    Flood,
    /// Changes a few bytes of its messages, and often signs the result.
    Mutate,
    /// Keeps some kinds of message from some peers.
    Withhold,
    /// As primary, orders nothing that comes from half of the nodes.
    Censor,
    /// As primary, orders new beliefs and timeouts, and nobody else's ballots.
    SitOnBallots,
    /// As primary, keeps the head of some queue 2 to 5 seconds old at all times, and orders all else at once.
    Stagger,
}

impl Attack {
    /// Those that need no more than [`Adversary::rewrite`].
    pub const OUTGOING: [Self; 9] = [
        Self::Equivocate,
        Self::DoubleVote,
        Self::ForgeNewView,
        Self::LieInCatchUp,
        Self::SkewClock,
        Self::Replay,
        Self::Flood,
        Self::Mutate,
        Self::Withhold,
    ];
}

pub struct Adversary {
    attack: Attack,
    hive: Digest,
    key: Arc<dyn Signer>,
    dice: Dice,
    /// Decides which peers get which treatment. It changes now and then.
    split: u64,
    memory: VecDeque<Message>,
    outbox: Vec<(PublicKey, Message)>,
    stagger: Stagger,
}

impl Adversary {
    pub fn new(attack: Attack, hive: Digest, key: Arc<dyn Signer>, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let (memory, outbox, stagger) = Default::default();
        Self { attack, hive, key, split: dice.bits(), dice, memory, outbox, stagger }
    }

    /// What to send in place of `sends`. `peers` are those whom [`To::All`] means.
    pub fn rewrite(&mut self, sends: Vec<(To, Message)>, peers: &[PublicKey]) -> Vec<(PublicKey, Message)> {
        for (to, message) in sends {
            if matches!(message, Message::Heartbeat(_)) && self.attack != Attack::Censor && self.dice.percent(20) {
                self.split = self.dice.bits();
            }
            self.remember(&message);
            for &peer in peers.iter().filter(|peer| to == To::All || to == To::One(**peer)) {
                let messages = self.replace(peer, message.clone());
                self.outbox.extend(messages.into_iter().map(|message| (peer, message)));
            }
        }
        std::mem::take(&mut self.outbox)
    }

    fn replace(&mut self, peer: PublicKey, message: Message) -> Vec<Message> {
        match self.attack {
            Attack::Equivocate => self.equivocate(peer, message),
            Attack::DoubleVote => self.double_vote(message),
            Attack::ForgeNewView => self.forge_view(peer, message),
            Attack::LieInCatchUp => vec![self.lie(message)],
            Attack::SkewClock => vec![self.skew(message)],
            Attack::Replay => self.replay(message),
            Attack::Flood => self.flood(message),
            Attack::Mutate => self.mutate(message).into_iter().collect(),
            Attack::Stagger => self.stagger.send(message),
            Attack::Withhold if self.targets(&peer, kind_of(&message)) => Vec::new(),
            Attack::Withhold | Attack::Censor | Attack::SitOnBallots => vec![message],
        }
    }

    /// What the replica behind it gets in place of a message.
    pub fn hear(&mut self, from: PublicKey, mut message: Message) -> Message {
        self.remember(&message);
        if matches!(self.attack, Attack::Equivocate | Attack::DoubleVote) && self.outbox.len() < MEMORY {
            let agreement = self.agree_with(&message);
            self.outbox.extend(agreement.into_iter().map(|message| (from, message)));
        }
        if self.attack == Attack::Stagger {
            return self.stagger.hear(message);
        }
        match &mut message {
            Message::Offer(Gossip { envelopes, .. }) => self.censor(from, envelopes),
            Message::Forward(envelopes) if self.attack == Attack::Censor => envelopes.clear(),
            Message::Forward(envelopes) => self.censor(from, envelopes),
            _ => {}
        }
        message
    }

    /// Removes the envelopes that the replica behind it must not get, from gossip for instance.
    pub fn censor(&self, from: PublicKey, envelopes: &mut Vec<Envelope>) {
        let is_ballot =
            |command| matches!(command, Command::Seal { .. } | Command::Cast { .. } | Command::Recast { .. });
        match self.attack {
            Attack::Censor if self.targets(&from, 0) => envelopes.clear(),
            Attack::SitOnBallots => envelopes.retain(|envelope| !commands(envelope, &self.hive).any(is_ballot)),
            _ => {}
        }
    }

    /// True for about half of all pairs of a peer and a topic.
    fn targets(&self, peer: &PublicKey, topic: u32) -> bool {
        self.split.rotate_right(u32::from(peer.0[0]) + 7 * topic) & 1 == 1
    }

    fn remember(&mut self, message: &Message) {
        let keep = match message {
            Message::Heartbeat(_) => false,
            Message::NewView(_) | Message::Propose { .. } => {
                matches!(self.attack, Attack::Replay | Attack::ForgeNewView)
            }
            _ => self.attack == Attack::Replay,
        };
        if keep {
            self.memory.push_front(message.clone());
            self.memory.truncate(MEMORY);
        }
    }
}

/// Those of an envelope's commands that parse.
pub(crate) fn commands(envelope: &Envelope, hive: &Digest) -> impl Iterator<Item = Command> {
    envelope.commands(hive).into_iter().flat_map(|contents| contents.commands).flatten()
}
