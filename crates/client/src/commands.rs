//! Commands signed with the actor's own key.

use std::time::Duration;

use credence_protocol::api::{Delivery, Receipt};
use credence_protocol::{Change, Command, Contents, Digest, Dsse, Envelope, Invalid, Name, SecretKey, limits};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::batcher::HEADER_BYTES;
use crate::client::Client;
use crate::credential::Credential;
use crate::error::Error;
use crate::node::{Fault, read, send};
use crate::time::{RETRY_FOR, now};

/// How long one node is given to get a request ordered before the next is tried. A working hive needs milliseconds.
pub(crate) const ORDERING: Duration = Duration::from_secs(2);
/// Long enough for clocks that differ by minutes.
const LIFETIME: Duration = Duration::from_secs(600);

/// An admin's approval, as the ledger counted it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Approval {
    pub proposal: Digest,
    /// How many more owners must approve. At 0 the change has taken effect.
    pub missing: u32,
}

impl Client {
    /// Has the hive order `commands`, under as few signatures as the limits allow, and returns a receipt for each.
    pub async fn send(&self, commands: &[Command]) -> Result<Vec<Receipt>, Error> {
        let mut receipts = Vec::with_capacity(commands.len());
        for batch in batches(commands)? {
            receipts.extend(self.deliver(&batch, Instant::now() + RETRY_FOR).await?.1);
        }
        Ok(receipts)
    }

    /// Sends one command. Its refusal is an error. With a token, it must be one that an agent may give.
    pub async fn send_one(&self, command: Command) -> Result<Receipt, Error> {
        self.send_one_mapping_faults(command, |fault| fault).await
    }

    /// The same, with a say in what a node's failure to pass on a token's command means.
    pub(crate) async fn send_one_mapping_faults(
        &self,
        command: Command,
        map_fault: fn(Fault) -> Fault,
    ) -> Result<Receipt, Error> {
        if let Credential::Token(_) = self.credential() {
            return self.send_through_node(&command, map_fault).await;
        }
        match self.send(&[command]).await?.swap_remove(0) {
            Receipt::Refused(refusal) => Err(refusal.into()),
            receipt => Ok(receipt),
        }
    }

    async fn send_through_node(&self, command: &Command, map_fault: fn(Fault) -> Fault) -> Result<Receipt, Error> {
        let target = &format!("/v1/commands?wait={}", ORDERING.as_secs());
        let attempt = |node: usize| async move {
            let post = self.shared.nodes[node].authorised(Method::POST, target, &self.shared.hive, self.credential());
            let response = send(post.json(command)).await.map_err(map_fault)?;
            if response.status() == StatusCode::ACCEPTED { Err(not_ordered()) } else { read(response).await }
        };
        Ok(self.on_any_node(ORDERING, Instant::now() + RETRY_FOR, attempt).await?.1)
    }

    /// Proposes `change` as an admin, or agrees to it. Admins who mean the same wish give the same `key`.
    pub async fn approve(&self, key: Name, change: Change) -> Result<Approval, Error> {
        self.key()?;
        let newcomer = if let Change::AddActor(actor) = &change { Some(actor.name.clone()) } else { None };
        match self.send_one(Command::Approve { key, change: Box::new(change) }).await? {
            Receipt::Approved { proposal, missing } => {
                if let (Some(name), 0) = (newcomer, missing) {
                    self.let_nodes_learn_of(&name).await;
                }
                Ok(Approval { proposal, missing })
            }
            other => Err(Error::Unreachable(format!("a node answered an approval with {other:?}"))),
        }
    }

    /// Returns one receipt a command, and the node whose certified state holds them.
    pub(crate) async fn deliver(
        &self,
        batch: &[Box<RawValue>],
        deadline: Instant,
    ) -> Result<(usize, Vec<Receipt>), Error> {
        let (key, target) = (self.key()?, &format!("/v1/envelopes?wait={}", ORDERING.as_secs()));
        let attempt = |node| self.post_envelope(node, key, target, batch);
        let (node, delivery) = self.on_any_node(ORDERING, deadline, attempt).await?;
        Ok((node, delivery.receipts))
    }

    /// An envelope takes effect once and a replay is refused, so each attempt signs a new one.
    pub(crate) async fn post_envelope(
        &self,
        node: usize,
        key: &SecretKey,
        target: &str,
        commands: &[Box<RawValue>],
    ) -> Result<Delivery, Fault> {
        let nonce = u64::from_le_bytes(credence_secrets::random());
        let contents = Contents { hive: self.shared.hive, expires: now() + LIFETIME, nonce, commands };
        let body = Dsse::from(&Envelope::sign(key, &contents));
        match read(send(self.shared.nodes[node].request(Method::POST, target).json(&body)).await?).await? {
            Delivery { ordered: false, .. } => Err(not_ordered()),
            delivery if delivery.receipts.len() == commands.len() => Ok(delivery),
            _ => Err(Fault::unsound("it does not have one receipt for each command")),
        }
    }
}

pub(crate) fn as_json(command: &Command) -> Result<Box<RawValue>, Invalid> {
    let json = serde_json::value::to_raw_value(command).expect("commands have only string keys");
    let bytes = json.get().len();
    Invalid::unless(bytes <= limits::COMMAND_BYTES, || {
        format!("a command is at most {} bytes, and this one is {bytes}", limits::COMMAND_BYTES)
    })?;
    Ok(json)
}

pub(crate) fn not_ordered() -> Fault {
    Fault::stalled("it could not get the request ordered")
}

/// Splits `commands`, in order, into runs that each fit an envelope.
fn batches(commands: &[Command]) -> Result<Vec<Vec<Box<RawValue>>>, Invalid> {
    let mut batches: Vec<Vec<Box<RawValue>>> = Vec::new();
    let mut room = 0;
    for command in commands {
        let json = as_json(command)?;
        let bytes = json.get().len();
        match batches.last_mut() {
            Some(batch) if bytes < room && batch.len() < limits::ENVELOPE_COMMANDS => batch.push(json),
            _ => {
                batches.push(vec![json]);
                room = limits::ENVELOPE_BYTES - HEADER_BYTES;
            }
        }
        room -= bytes + ",".len();
    }
    Ok(batches)
}

#[cfg(test)]
mod tests {
    use credence_protocol::Submission;

    use super::*;

    #[test]
    fn batches_keep_within_both_limits_of_an_envelope() {
        let large = Command::Submit(Box::new(Submission::text("x".repeat(limits::TEXT_BYTES))));
        for (command, count, envelopes) in [(Command::Tick, 2 * limits::ENVELOPE_COMMANDS + 1, 3), (large, 200, 4)] {
            let batches = batches(&vec![command; count]).unwrap();
            assert_eq!((batches.len(), batches.iter().map(Vec::len).sum()), (envelopes, count));
            for commands in batches {
                let contents = Contents { hive: Digest::ZERO, expires: now(), nonce: u64::MAX, commands };
                Envelope::sign(&credence_secrets::new_key(), &contents).check_signature().unwrap();
            }
        }
    }
}
