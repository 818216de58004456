//! What replicas say to each other, and the bytes that they sign.

use credence_protocol::evidence::BlockVote;
use credence_protocol::{
    Certified, Checkpoint, Digest, Endorsement, Envelope, Hasher, PublicKey, Signature, Timestamp, codec,
};
use serde::{Deserialize, Serialize};

/// A message on a direct stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    Heartbeat(Heartbeat),
    /// The paper's PRE-PREPARE. The signature is the primary's prepare.
    Propose {
        epoch: u64,
        view: u64,
        block: Block,
        signature: Signature,
    },
    /// `proposed` repeats the primary's signature, so that backups who were told different things can prove it.
    Prepare {
        vote: BlockVote,
        signature: Signature,
        proposed: Option<Signature>,
    },
    /// It is never passed on, so the channel vouches for it.
    Commit(BlockVote),
    /// `certified` is the height of the sender's latest certificate.
    Checkpoint {
        checkpoint: Box<Checkpoint>,
        signature: Signature,
        certified: u64,
    },
    /// A certificate whose blocks the sender lacks. Those who signed it hold them, but may not know of it.
    Certificate(Box<Certified>),
    /// The sender suspects the primary, and goes on voting until enough others agree.
    Accuse {
        accusation: Accusation,
        signature: Signature,
    },
    Depose(Deposition),
    /// Goes to the next primary alone.
    ViewChange(Box<ViewChange>),
    NewView(Box<NewView>),
    /// The sender's own envelopes again, in case their gossip was lost.
    Offer(Gossip),
    /// Envelopes that the sender has seen wait too long. It goes to the primary, before any accusation.
    Forward(Vec<Envelope>),
    Fetch(Fetch),
    Fetched {
        block: Block,
        envelopes: Vec<Envelope>,
    },
    /// Asks for the certified blocks above a height.
    CatchUp {
        after: u64,
    },
    History(Vec<Entry>),
}

/// Envelopes that the sender admitted, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gossip {
    pub lane: Lane,
    pub envelopes: Vec<Envelope>,
    /// Set if they are early ballots on the beliefs in this envelope. It only helps the primary to time its block.
    pub answers: Option<Digest>,
}

impl Gossip {
    pub fn new(lane: Lane, envelopes: Vec<Envelope>) -> Self {
        Self { lane, envelopes, answers: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lane {
    /// Ballots, timeouts and whatever else open rounds wait for.
    Urgent,
    /// New beliefs.
    Bulk,
}

/// Where the sender says it stands. Nothing in it is proven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub epoch: u64,
    pub view: u64,
    pub changing_view: bool,
    pub certified: u64,
    /// It no longer has the blocks up to this height.
    pub pruned: u64,
    pub clock: Timestamp,
    /// For one member, by turns: how many milliseconds ahead its clock seems to be. That tells it the round trip.
    pub echo: Option<(PublicKey, i64)>,
}

/// A block that names its envelopes by digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub height: u64,
    pub time: Timestamp,
    pub envelopes: Vec<Digest>,
}

impl Block {
    /// What a new view puts at a height for which nothing was prepared.
    pub fn empty(height: u64) -> Self {
        Self { height, time: Timestamp::ZERO, envelopes: Vec::new() }
    }

    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("credence block v1");
        hasher.number(self.height).number(self.time.millis().cast_unsigned()).list(&self.envelopes).finish()
    }
}

/// Extends the hash chain over blocks, which starts at [`Digest::ZERO`].
pub fn extend_chain(chain: Digest, block: Digest) -> Digest {
    Hasher::new("credence chain v1").bytes(chain).bytes(block).finish()
}

/// A block with its envelopes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FullBlock {
    pub height: u64,
    pub time: Timestamp,
    pub envelopes: Vec<Envelope>,
}

impl FullBlock {
    pub fn header(&self) -> Block {
        Block { height: self.height, time: self.time, envelopes: self.envelopes.iter().map(Envelope::digest).collect() }
    }

    pub fn size(&self) -> usize {
        self.envelopes.iter().map(Envelope::size).sum()
    }
}

/// A block of certified history. One without a certificate is proven by the next that has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub block: FullBlock,
    pub certificate: Option<Certified>,
}

/// Asks for a block and for its envelopes at some positions, or with `None` for all of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fetch {
    pub height: u64,
    pub block: Digest,
    pub positions: Option<Vec<u16>>,
}

/// That the primary of this view should go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accusation {
    pub epoch: u64,
    pub view: u64,
}

impl Accusation {
    pub fn digest(&self, hive: &Digest) -> Digest {
        Hasher::new("credence accusation v1").bytes(hive).number(self.epoch).number(self.view).finish()
    }
}

/// An accusation by more nodes than can be faulty. Whoever sees one leaves that view, so nobody leaves alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deposition {
    pub accusation: Accusation,
    pub signatures: Vec<Endorsement>,
}

/// A quorum's prepares for one block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prepared {
    pub vote: BlockVote,
    pub signatures: Vec<Endorsement>,
}

/// A node's promise to vote in no view before `view`, with all that it knows the new view must keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewChange {
    pub epoch: u64,
    pub view: u64,
    /// Its latest certificate, unless it has none of this epoch.
    pub certified: Option<Certified>,
    /// For each height above that, the latest block that it saw prepared.
    pub prepared: Vec<Prepared>,
    pub author: Endorsement,
}

impl ViewChange {
    pub fn digest(&self, hive: &Digest) -> Digest {
        let contents = codec::encode(&(self.epoch, self.view, &self.certified, &self.prepared));
        Hasher::new("credence view change v1").bytes(hive).bytes(contents).finish()
    }
}

/// A quorum's view changes, as the new primary chose them. It states no conclusion: each node derives its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewView {
    pub epoch: u64,
    pub view: u64,
    pub changes: Vec<ViewChange>,
    pub signature: Signature,
}

impl NewView {
    pub fn digest(&self, hive: &Digest) -> Digest {
        let contents = codec::encode(&(self.epoch, self.view, &self.changes));
        Hasher::new("credence new view v1").bytes(hive).bytes(contents).finish()
    }
}
