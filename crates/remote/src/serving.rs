//! Carrying assignments from the hive to a validator, and its ballots back.

use std::time::Duration;

use credence_client::{Client, Error};
use credence_protocol::api::Receipt;
use credence_protocol::{Assignment, Command};
use credence_validator::Validator;
use tokio::sync::mpsc;
use tokio::time::sleep;

/// How long a node holds a read of an empty inbox: seldom enough to cost nothing, and within any proxy's patience.
const LONG_POLL: Duration = Duration::from_secs(10);
/// An inbox that holds anything answers at once, so polls are spaced out, the more so while nothing changes.
const SHORTEST_GAP: Duration = Duration::from_millis(20);
/// Half of the shortest deadline that a round can have.
const LONGEST_GAP: Duration = Duration::from_millis(500);
/// Batches of ballots that may pile up while an envelope is on its way. They then leave together.
const BATCHES_AT_ONCE: usize = 64;

/// Runs `validator` on the client's inbox. It waits out outages, and returns only if the hive refuses the actor or
/// the disk fails.
pub async fn serve(client: &Client, validator: Validator) -> Result<(), Error> {
    let ((offer, offered), (answer, answered)) = (mpsc::channel(1), mpsc::channel(BATCHES_AT_ONCE));
    tokio::select! {
        ended = validator.run(offered, answer) => ended.map_err(|error| Error::Setup(error.to_string())),
        ended = fetch(client, offer) => ended,
        ended = hand_in(client, answered) => ended,
    }
}

async fn fetch(client: &Client, offer: mpsc::Sender<Vec<Assignment>>) -> Result<(), Error> {
    let (mut last, mut gap, mut is_reachable) = (Vec::new(), SHORTEST_GAP, true);
    loop {
        let owed = match client.inbox(LONG_POLL).await {
            Err(error) if error.is_passing() => {
                if std::mem::take(&mut is_reachable) {
                    tracing::warn!(cause = ?error.to_string(), "cannot read the inbox; trying until it works");
                }
                sleep(LONGEST_GAP).await;
                continue;
            }
            owed => owed?,
        };
        is_reachable = true;
        gap = if owed == last && !owed.is_empty() { LONGEST_GAP.min(2 * gap) } else { SHORTEST_GAP };
        last.clone_from(&owed);
        if offer.send(owed).await.is_err() {
            return std::future::pending().await;
        }
        sleep(gap).await;
    }
}

/// A command that is lost stays owed, and so comes round again.
async fn hand_in(client: &Client, mut answered: mpsc::Receiver<Vec<Command>>) -> Result<(), Error> {
    let mut batches = Vec::new();
    while answered.recv_many(&mut batches, BATCHES_AT_ONCE).await > 0 {
        let commands: Vec<_> = batches.drain(..).flatten().collect();
        let receipts = match client.send(&commands).await {
            Err(error) if error.is_passing() => continue,
            receipts => receipts?,
        };
        for receipt in receipts {
            if let Receipt::Refused(refusal) = receipt {
                tracing::warn!(cause = ?refusal.detail, "the hive refused a ballot");
            }
        }
    }
    // The validator has ended, and its own result says why.
    std::future::pending().await
}
