//! What clients ask of the core, and how each waits for its answer.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use credence_ledger::Receipts;
use credence_pbft::Lane;
use credence_protocol::api::{Belief, Receipt};
use credence_protocol::{Actor, Assignment, Command, Digest, Envelope, Name, Refusal};
use tokio::sync::oneshot;

pub(crate) enum Request {
    /// A token holder's belief, as the command for this node to sign.
    Submit {
        command: Command,
        waiter: BeliefWaiter,
    },
    /// Any other command of a token holder.
    Command {
        command: Command,
        waiter: ReceiptWaiter,
    },
    /// An envelope that an actor signed.
    Deliver {
        signer: Name,
        envelope: Envelope,
        lane: Lane,
        waiter: EnvelopeWaiter,
    },
    /// Answers once the belief has no open round.
    Await {
        id: Digest,
        waiter: BeliefWaiter,
    },
    Inbox {
        validator: Name,
        reply: oneshot::Sender<Vec<Assignment>>,
    },
}

/// A request's share of the node. The waiter holds it, so that a request still counts while it is queued after its
/// client has left.
pub(crate) type Held = Arc<dyn Send + Sync>;

pub(crate) struct ReceiptWaiter {
    pub agent: Name,
    pub reply: oneshot::Sender<Receipt>,
    /// `None` for the link to other hives, which bounds its own commands.
    pub _allowance: Option<Held>,
}

pub(crate) struct EnvelopeWaiter {
    pub reply: oneshot::Sender<Receipts>,
    /// For the verdicts on its first commands, in their order.
    pub verdicts: Vec<BeliefWaiter>,
    pub _allowance: Held,
}

pub(crate) struct BeliefWaiter {
    pub reader: Arc<Actor>,
    pub certify: bool,
    /// Set once a certified checkpoint holds the request.
    pub ordered: Arc<AtomicBool>,
    pub reply: oneshot::Sender<BeliefAnswer>,
    _allowance: Held,
}

/// `None` if there is no such belief for this reader.
pub(crate) type BeliefAnswer = Result<Option<Box<Belief>>, Refusal>;

impl BeliefWaiter {
    pub fn new(reader: Arc<Actor>, certify: bool, allowance: Held) -> (Self, oneshot::Receiver<BeliefAnswer>) {
        let (reply, answer) = oneshot::channel();
        (Self { reader, certify, ordered: Arc::default(), reply, _allowance: allowance }, answer)
    }
}
