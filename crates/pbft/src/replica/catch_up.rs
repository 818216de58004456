//! Getting certified blocks from peers, and giving them. A certificate proves them, so any one peer will do.

use std::mem::take;

use credence_protocol::{Certified, Digest, PublicKey, codec};
use credence_store::{StoreError, View};

use super::{Checks, Replica};
use crate::limits::{BLOCK_BYTES, BLOCK_ENVELOPES, HISTORY, WINDOW};
use crate::message::{Entry, FullBlock, extend_chain};
use crate::peers::Peer;
use crate::{Message, To};

/// A node that is only a little behind gives the votes on their way this long to arrive.
const GRACE_TICKS: u64 = 2;
/// How long a peer has to answer. One that does not is passed over for as long, doubling up to three times.
const ANSWER_TICKS: u64 = 10;
/// How often a snapshot is asked for. Two peers have had their time to answer in between.
const SNAPSHOT_TICKS: u64 = 20;
/// What any answer, and each block in it, counts for against a peer's allowance, on top of its size.
const OVERHEAD_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(super) struct CatchUp {
    /// The tick since which some peer has claimed to be ahead.
    pub behind_since: Option<u64>,
    request: Option<Request>,
    last_asked: Option<PublicKey>,
    snapshot_asked: u64,
}

struct Request {
    peer: PublicKey,
    after: u64,
    since: u64,
    /// This peer's blocks so far that no certificate has proven yet: fewer than a window.
    unproven: Vec<FullBlock>,
}

impl Replica {
    pub(super) fn pursue_history(&mut self) {
        let (ticks, certified) = (self.timers.ticks, self.certified());
        if let Some(late) = self.catch_up.request.take_if(|request| ticks - request.since >= ANSWER_TICKS) {
            self.shun(late.peer);
        }
        let ahead = || self.peers.0.iter().filter(|(_, peer)| peer.certified > certified && self.hears(peer, self.now));
        if ahead().next().is_none() {
            self.catch_up.behind_since = None;
            return;
        }
        let since = self.catch_up.behind_since.unwrap_or(ticks);
        let able = |peer: &Peer| peer.pruned <= certified && ticks >= peer.shunned_until;
        let due = |peer: &Peer| ticks - since >= GRACE_TICKS || peer.certified > certified + WINDOW;
        // Peers take turns, so a slow or lying one cannot hold this node back for long.
        let sources = ahead().filter(|(_, peer)| able(peer) && due(peer)).map(|(key, _)| *key);
        let source = sources.min_by_key(|key| (Some(*key) <= self.catch_up.last_asked, *key));
        if ticks - since.max(self.catch_up.snapshot_asked) >= SNAPSHOT_TICKS
            && ticks - self.timers.anchored_at >= SNAPSHOT_TICKS
        {
            self.output.snapshot_from =
                ahead().filter(|(_, peer)| peer.pruned > certified).map(|(key, _)| *key).collect();
            self.catch_up.snapshot_asked = ticks;
        }
        self.catch_up.behind_since = Some(since);
        if let Some(peer) = source
            && self.catch_up.request.is_none()
            && self.execution.height >= certified
        {
            self.ask(peer, Vec::new());
        }
    }

    fn ask(&mut self, peer: PublicKey, unproven: Vec<FullBlock>) {
        let after = self.certified() + unproven.len() as u64;
        self.catch_up.request = Some(Request { peer, after, since: self.timers.ticks, unproven });
        self.catch_up.last_asked = Some(peer);
        self.send(To::One(peer), Message::CatchUp { after });
    }

    fn shun(&mut self, key: PublicKey) {
        let ticks = self.timers.ticks;
        let peer = self.peer(key);
        peer.shunned_until = ticks + (ANSWER_TICKS << peer.failures);
        peer.failures = (peer.failures + 1).min(3);
    }

    /// An answer that comes too late still counts, as far as it proves itself.
    pub(super) fn on_history(&mut self, from: PublicKey, entries: Vec<Entry>) -> Checks {
        let mut request = self.catch_up.request.take_if(|request| request.peer == from);
        let mut unproven = request.as_mut().map(|request| take(&mut request.unproven)).unwrap_or_default();
        unproven.retain(|block| block.height > self.certified());
        let reaches = entries.last().map_or(0, |last| last.block.height);
        let before = self.certified();
        let sound =
            entries.len() <= HISTORY.count && entries.into_iter().all(|entry| self.append(entry, &mut unproven));
        let advanced = self.certified() > before;
        match request {
            Some(request) if !sound || reaches <= request.after => self.shun(from),
            // Only a run of very large blocks ends without a certificate.
            Some(_) if !unproven.is_empty() && !advanced => self.ask(from, unproven),
            Some(_) => self.peer(from).failures = 0,
            None => {}
        }
        if sound && advanced { Checks::Earned } else { Checks::Charged }
    }

    /// Returns whether the entry is consistent with all before it.
    fn append(&mut self, Entry { block, certificate }: Entry, unproven: &mut Vec<FullBlock>) -> bool {
        let expected = self.certified() + unproven.len() as u64 + 1;
        if block.height != expected {
            return block.height < expected;
        }
        if block.envelopes.len() > BLOCK_ENVELOPES || block.size() > BLOCK_BYTES {
            return false;
        }
        unproven.push(block);
        match certificate {
            Some(certified) => self.prove(certified, take(unproven)),
            None => unproven.len() < WINDOW as usize,
        }
    }

    fn prove(&mut self, certified: Certified, blocks: Vec<FullBlock>) -> bool {
        let digests: Vec<Digest> = blocks.iter().map(|block| block.header().digest()).collect();
        let proven = certified.checkpoint.height == self.certified() + blocks.len() as u64
            && certified.checkpoint.chain == digests.iter().copied().fold(self.certified_chain(), extend_chain)
            && self.notary.certifies(&certified, &self.epoch.membership)
            // The chain does not cover envelopes' signatures, and this node must not keep or pass on a false one.
            && blocks.iter().flat_map(|block| &block.envelopes).all(|envelope| self.pool.get(&envelope.digest()) == Some(envelope) || self.notary.verifies_envelope(envelope));
        if proven {
            self.anchor_on(certified, digests.into_iter().zip(blocks).collect());
        }
        proven
    }

    /// Answers each peer's requests, as far as its allowance goes.
    pub(super) fn serve_peers(&mut self, disk: &dyn View) -> Result<(), StoreError> {
        let waiting =
            |peer: &Peer| peer.may_be_served() && (peer.wants_history.is_some() || !peer.wants_blocks.is_empty());
        while let Some((&key, peer)) = self.peers.0.iter_mut().find(|(_, peer)| waiting(peer)) {
            let answer = if let Some((_, fetch)) = peer.wants_blocks.pop_first() {
                self.answer_fetch(disk, &fetch)?
            } else if let Some(after) = peer.wants_history.take() {
                Some(self.history(disk, &key, after)?)
            } else {
                None
            };
            self.peer(key).bytes.add((OVERHEAD_BYTES + answer.as_ref().map_or(0, |(_, bytes)| *bytes)) as u64);
            if let Some((message, _)) = answer {
                self.send(To::One(key), message);
            }
        }
        Ok(())
    }

    /// The blocks above `after` that `reader` may see, and the bytes that they count for.
    fn history(&self, disk: &dyn View, reader: &PublicKey, after: u64) -> Result<(Message, usize), StoreError> {
        let retired_at = || self.epoch.former.iter().find(|(key, _)| key == reader).map_or(0, |(_, height)| *height);
        let last = if self.membership().position(reader).is_some() { self.certified() } else { retired_at() };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for below in (after..last).take_while(|_| after >= self.pruned) {
            let entry = self.journal.entry(disk, below + 1)?;
            bytes += OVERHEAD_BYTES + entry.block.size() + codec::encode(&entry.certificate).len();
            entries.push(entry);
            if HISTORY.is_filled_by(entries.len(), bytes) {
                break;
            }
        }
        if let Some(proven) = entries.iter().rposition(|entry| entry.certificate.is_some()) {
            entries.truncate(proven + 1);
        }
        Ok((Message::History(entries), bytes))
    }
}
