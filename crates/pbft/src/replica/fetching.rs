//! Completing a proposal whose block or envelopes have not arrived.

use std::collections::HashMap;

use credence_protocol::{Envelope, PublicKey};
use credence_store::{StoreError, View};

use super::{Checks, Replica};
use crate::limits::{BLOCK_ENVELOPES, WINDOW};
use crate::message::{Block, Fetch};
use crate::slot::{Contents, Proposal, Slot};
use crate::{Message, To};

impl Replica {
    /// Fills in a proposal from what this node already holds.
    pub(super) fn complete(&mut self, disk: &dyn View, height: u64) -> Result<(), StoreError> {
        let Some(Slot { proposal: Some(proposal), promises, .. }) = self.slots.get_mut(&height) else { return Ok(()) };
        if proposal.is_complete() {
            return Ok(());
        }
        if promises.stored.contains(&proposal.vote.block) {
            proposal.contents =
                Some(Contents::whole(self.journal.required_block(disk, height, &proposal.vote.block)?));
        } else if let Some(contents) = &mut proposal.contents {
            contents.fill(|digest| self.pool.get(digest).cloned());
        } else if proposal.vote.block == Block::empty(height).digest() {
            proposal.contents = Some(Contents::awaiting(Block::empty(height)));
        }
        Ok(())
    }

    /// Asks for what gossip has not brought, each time from another node. Those who voted for a block hold all of it.
    pub(super) fn fetch_missing(&mut self) {
        let mut asks = Vec::new();
        for (&height, slot) in self.slots.range_mut(..=self.certified() + WINDOW) {
            let Some(proposal) = slot.proposal.as_mut().filter(|proposal| !proposal.is_complete()) else { continue };
            if proposal.fetch_at <= self.now.monotonic {
                let voters = slot.prepares.iter().filter(|vote| vote.value.block == proposal.vote.block);
                let members = self.epoch.membership.members.iter().map(|member| member.key);
                let holders = voters.map(|vote| vote.by.signer).chain(members).filter(|holder| *holder != self.me);
                let holders: Vec<_> = holders.collect();
                let positions = proposal.contents.as_ref().map(Contents::missing_positions);
                let fetch = Message::Fetch(Fetch { height, block: proposal.vote.block, positions });
                asks.extend(holders.iter().cycle().nth(proposal.fetches).map(|holder| (To::One(*holder), fetch)));
                proposal.fetches = (proposal.fetches + 1) % holders.len().max(1);
                proposal.fetch_at = self.now.monotonic + 2 * self.timing.tick + self.batcher.round_trip();
            }
            self.output.wake = self.output.wake.min(proposal.fetch_at);
        }
        self.output.sends.extend(asks);
    }

    pub(super) fn on_fetch(&mut self, from: PublicKey, fetch: Fetch) {
        let wanted = &mut self.peer(from).wants_blocks;
        if fetch.positions.as_ref().is_none_or(|positions| positions.len() <= BLOCK_ENVELOPES) {
            wanted.insert(fetch.height, fetch);
        }
        if wanted.len() > WINDOW as usize {
            wanted.pop_first();
        }
    }

    /// The answer, and the bytes read for it.
    pub(super) fn answer_fetch(&self, disk: &dyn View, fetch: &Fetch) -> Result<Option<(Message, usize)>, StoreError> {
        let Some(full) = self.journal.block(disk, fetch.height, &fetch.block)? else { return Ok(None) };
        let (block, size) = (full.header(), full.size());
        let asked = |position: &u16| fetch.positions.as_ref().is_none_or(|positions| positions.contains(position));
        let envelopes = (0..).zip(full.envelopes).filter(|(position, _)| asked(position)).map(|(_, envelope)| envelope);
        Ok(Some((Message::Fetched { block, envelopes: envelopes.collect() }, size)))
    }

    pub(super) fn on_fetched(&mut self, block: Block, envelopes: &[Envelope]) -> Checks {
        let in_window = block.height <= self.certified() + WINDOW;
        let proposal = self.slots.get_mut(&block.height).and_then(|slot| slot.proposal.as_mut());
        let wanted = |proposal: &&mut Proposal| !proposal.is_complete() && proposal.vote.block == block.digest();
        if !in_window || envelopes.len() > BLOCK_ENVELOPES {
            return Checks::Charged;
        }
        let Some(proposal) = proposal.filter(wanted) else { return Checks::Charged };
        let sent: HashMap<_, _> = envelopes.iter().map(|envelope| (envelope.digest(), envelope)).collect();
        proposal.contents.get_or_insert_with(|| Contents::awaiting(block)).fill(|digest| {
            let checked = || sent.get(digest).copied().filter(|envelope| self.notary.verifies_envelope(envelope));
            self.pool.get(digest).or_else(checked).cloned()
        });
        if proposal.is_complete() { Checks::Earned } else { Checks::Charged }
    }
}
