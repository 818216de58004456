//! Bounds on blocks, queues and messages.

use credence_protocol::limits::ENVELOPE_BYTES;

/// No honest node's direct message or gossip encodes to more.
pub const MESSAGE_BYTES: usize = 8 << 20;

/// A node votes only this far above its latest certificate, so certificates are never further apart.
pub const WINDOW: u64 = 8;
/// Votes are kept this far above the latest certificate, until the window reaches them.
pub(crate) const HORIZON: u64 = 4 * WINDOW;
/// Uncommitted blocks that a primary allows itself. The other half of the window is for those that await certificates.
pub(crate) const IN_FLIGHT: usize = 4;

/// No view or height comes near this. Refusing those beyond it keeps even a lying quorum from causing an overflow.
pub(crate) const UNREACHED: u64 = 1 << 62;

/// Room for envelopes. One more always fits while there is any left, so a large envelope cannot starve.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub count: usize,
    pub bytes: usize,
}

impl Room {
    pub fn is_filled_by(self, count: usize, bytes: usize) -> bool {
        count >= self.count || bytes >= self.bytes
    }

    const fn most_bytes(self) -> usize {
        // An envelope's key, signature and lengths come on top of its payload.
        self.bytes + ENVELOPE_BYTES + 128
    }
}

/// Each kind of queue has its own part of every block, so none waits behind another. The bulk share holds some 800
/// beliefs, which pay for a block's signatures and syncs many times over. Each brings several smaller ballots.
pub(crate) const FORWARDED_SHARE: Room = Room { count: 128, bytes: 128 << 10 };
pub(crate) const URGENT_SHARE: Room = Room { count: 256, bytes: 512 << 10 };
pub(crate) const BULK_SHARE: Room = Room { count: 128, bytes: 256 << 10 };

pub const BLOCK_ENVELOPES: usize = FORWARDED_SHARE.count + URGENT_SHARE.count + BULK_SHARE.count;
pub const BLOCK_BYTES: usize = FORWARDED_SHARE.most_bytes() + URGENT_SHARE.most_bytes() + BULK_SHARE.most_bytes();

/// One lane of this node's own envelopes: a whole window of bulk shares.
pub(crate) const OWN_QUEUE: Room = Room { count: 512, bytes: 2 << 20 };
/// One lane of a peer's. It is larger, because that peer may be a few blocks ahead in emptying it.
pub(crate) const PEER_QUEUE: Room = Room { count: 1024, bytes: 4 << 20 };
/// Envelopes in one message of gossip, or sent again in one go: the largest share of a block.
pub(crate) const PARCEL: Room = Room { count: 256, bytes: 512 << 10 };
/// Executed envelopes remembered, so that late gossip does not order them again: a [`HORIZON`] of full blocks.
pub(crate) const RECENT_ENVELOPES: usize = 16_384;

/// Blocks in one answer to a node that is catching up. It fits in a message together with the largest block.
pub(crate) const HISTORY: Room = Room { count: 256, bytes: 1 << 20 };
/// Heights deleted in one batch, which then holds up no vote for more than milliseconds.
pub(crate) const SWEEP_HEIGHTS: usize = 1024;

const _: () = assert!(HISTORY.bytes + BLOCK_BYTES + (1 << 20) < MESSAGE_BYTES);
