//! Clients that wait for a receipt, or for a round to end.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use credence_engine::Settled;
use credence_ledger::Reader;
use credence_protocol::Digest;
use credence_protocol::api::Receipt;
use credence_store::StoreError;

use super::requests::{BeliefWaiter, EnvelopeWaiter, ReceiptWaiter};

/// Who waits for a command that this node signs.
pub(super) enum CommandWaiter {
    Belief(BeliefWaiter),
    Receipt(ReceiptWaiter),
}

/// Each waiter holds some of its actor's allowance, which bounds them.
#[derive(Default)]
pub(super) struct Waiters {
    for_round: HashMap<Digest, Vec<BeliefWaiter>>,
    /// Those whose belief had no open round when it was last heard of.
    ready: Vec<(Digest, BeliefWaiter)>,
}

impl Waiters {
    pub fn add(&mut self, id: Digest, waiter: BeliefWaiter) {
        self.for_round.entry(id).or_default().push(waiter);
    }

    /// Hands over a receipt, unless it is for a belief whose verdict is wanted.
    pub fn tell(&mut self, settled: Settled<CommandWaiter, EnvelopeWaiter>) {
        match settled {
            Settled::Command(CommandWaiter::Belief(waiter), receipt) => self.follow(waiter, &receipt),
            Settled::Command(CommandWaiter::Receipt(waiter), receipt) => drop(waiter.reply.send(receipt)),
            Settled::Envelope(EnvelopeWaiter { reply, verdicts, .. }, receipts) => {
                for (waiter, receipt) in verdicts.into_iter().zip(receipts.iter().flatten()) {
                    self.follow(waiter, receipt);
                }
                let _ = reply.send(receipts);
            }
        }
    }

    fn follow(&mut self, waiter: BeliefWaiter, receipt: &Receipt) {
        match *receipt {
            Receipt::Submitted { id, open } => {
                waiter.ordered.store(true, Ordering::Relaxed);
                if open { self.add(id, waiter) } else { self.ready.push((id, waiter)) }
            }
            Receipt::Refused(ref refusal) => drop(waiter.reply.send(Err(refusal.clone()))),
            _ => {}
        }
    }

    pub fn note_decided(&mut self, beliefs: &[Digest]) {
        // Most nodes serve none of a block's clients.
        if self.for_round.is_empty() {
            return;
        }
        for id in beliefs {
            self.ready.extend(self.for_round.remove(id).into_iter().flatten().map(|waiter| (*id, waiter)));
        }
    }

    pub fn take_ready(&mut self) -> Vec<(Digest, BeliefWaiter)> {
        std::mem::take(&mut self.ready)
    }

    pub fn drop_abandoned(&mut self) {
        self.for_round.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.reply.is_closed());
            !waiters.is_empty()
        });
    }
}

/// Gives the waiter back if its belief has a round open.
pub(super) fn answer(
    id: &Digest,
    waiter: BeliefWaiter,
    reader: &mut Reader<'_>,
) -> Result<Option<BeliefWaiter>, StoreError> {
    match reader.belief(id, &waiter.reader, waiter.certify)? {
        Some(belief) if belief.open_round.is_some() => Ok(Some(waiter)),
        belief => {
            let _ = waiter.reply.send(Ok(belief.map(Box::new)));
            Ok(None)
        }
    }
}
