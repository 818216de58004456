//! The safety checks. They see only what honest nodes send and report, and share no code with the replica.

use std::collections::{BTreeMap, BTreeSet};

use credence_engine::Committed;
use credence_pbft::Message;
use credence_pbft::message::ViewChange;
use credence_protocol::evidence::{BlockVote, Evidence};
use credence_protocol::{Certified, Checkpoint, Digest, Membership, PublicKey};

use crate::Violation;

pub struct Auditor {
    honest: BTreeSet<PublicKey>,
    /// By epoch.
    memberships: Vec<Membership>,
    /// The one checkpoint that honest nodes have signed or accepted at each height.
    checkpoints: BTreeMap<u64, Checkpoint>,
    /// The block that each node has voted for, by epoch, view and height.
    votes: BTreeMap<(PublicKey, u64, u64, u64), Digest>,
    /// The epoch and view below which each node has promised to vote no more.
    promises: BTreeMap<PublicKey, (u64, u64)>,
    /// The latest view in which each node has committed, by epoch and height.
    commits: BTreeMap<(PublicKey, u64, u64), u64>,
    /// The greatest height at which a client may have been given a result.
    pub acknowledged: u64,
}

impl Auditor {
    pub fn new(founders: Membership) -> Self {
        Self {
            honest: BTreeSet::new(),
            memberships: vec![founders],
            checkpoints: BTreeMap::new(),
            votes: BTreeMap::new(),
            promises: BTreeMap::new(),
            commits: BTreeMap::new(),
            acknowledged: 0,
        }
    }

    pub fn trust(&mut self, node: PublicKey) {
        self.honest.insert(node);
    }

    pub fn membership(&self) -> &Membership {
        &self.memberships[self.memberships.len() - 1]
    }

    /// Takes the messages of one of an honest node's batches.
    pub fn sent<'a>(&mut self, node: PublicKey, batch: impl Iterator<Item = &'a Message>) -> Result<(), Violation> {
        for message in batch {
            match message {
                Message::Propose { epoch, view, block, .. } => {
                    let (epoch, view, height) = (*epoch, *view, block.height);
                    self.voted(node, &BlockVote { hive: Digest::ZERO, epoch, view, height, block: block.digest() })?;
                }
                Message::Prepare { vote, .. } => self.voted(node, vote)?,
                Message::Commit(vote) => {
                    self.voted(node, vote)?;
                    self.commits.insert((node, vote.epoch, vote.height), vote.view);
                }
                Message::Checkpoint { checkpoint, .. } => self.agrees(checkpoint)?,
                Message::ViewChange(change) => self.left_view(node, change)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn voted(&mut self, node: PublicKey, vote: &BlockVote) -> Result<(), Violation> {
        let BlockVote { epoch, view, height, block, .. } = *vote;
        if self.promises.get(&node).is_some_and(|promise| (epoch, view) < *promise) {
            return Err(Violation::BrokenPromise { node, view });
        }
        if *self.votes.entry((node, epoch, view, height)).or_insert(block) != block {
            return Err(Violation::DoubleVote { node, view, height });
        }
        Ok(())
    }

    /// A view change must own up to every commit that its certificate does not cover.
    fn left_view(&mut self, node: PublicKey, change: &ViewChange) -> Result<(), Violation> {
        let certified = change.certified.as_ref().map_or(0, |certified| certified.checkpoint.height);
        for (&(_, _, height), &view) in
            self.commits.range((node, change.epoch, certified + 1)..(node, change.epoch + 1, 0))
        {
            if !change.prepared.iter().any(|prepared| prepared.vote.height == height && prepared.vote.view >= view) {
                return Err(Violation::ForgottenCommit { node, height });
            }
        }
        let promise = self.promises.entry(node).or_default();
        *promise = (change.epoch, change.view).max(*promise);
        Ok(())
    }

    fn agrees(&mut self, checkpoint: &Checkpoint) -> Result<(), Violation> {
        let first = self.checkpoints.entry(checkpoint.height).or_insert_with(|| checkpoint.clone());
        if first == checkpoint { Ok(()) } else { Err(Violation::Fork { height: checkpoint.height }) }
    }

    /// An honest node has taken a checkpoint as certified, and may now answer clients from it.
    pub fn certified(&mut self, committed: &Committed) -> Result<(), Violation> {
        let Certified { checkpoint, signatures } = &committed.certified;
        committed.blocks.iter().map(|(own, _)| own).chain([checkpoint]).try_for_each(|it| self.agrees(it))?;
        let members = self.memberships.get(checkpoint.epoch as usize).map_or(&[][..], |known| &known.members);
        let signed = |key| signatures.iter().any(|endorsement| endorsement.signer == key);
        let signers = members.iter().filter(|member| signed(member.key)).count();
        // Any two such sets of signers must overlap in more nodes than can be faulty.
        if 2 * signers <= members.len() + members.len().saturating_sub(1) / 3 {
            return Err(Violation::WeakCertificate { height: checkpoint.height, signers });
        }
        if checkpoint.epoch == self.membership().epoch {
            self.memberships.extend(checkpoint.next.clone());
        }
        self.acknowledged = self.acknowledged.max(checkpoint.height);
        Ok(())
    }

    pub fn view_changes(&self) -> u64 {
        let views = self.votes.keys().filter(|(_, _, view, _)| *view > 0).map(|(_, epoch, view, _)| (epoch, view));
        views.collect::<BTreeSet<_>>().len() as u64
    }

    pub fn accused(&self, evidence: &Evidence) -> Result<(), Violation> {
        if self.honest.contains(&evidence.signer()) { Err(Violation::Framed(evidence.signer())) } else { Ok(()) }
    }
}
