//! The checks of a chaos run. The client has verified each certificate against `network.json` before it gets here.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use credence_client::Client;
use credence_protocol::api::{Belief, NodeStatus};
use credence_protocol::{Certificate, Digest, Status, merkle};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{POLL, RECOVERY_LIMIT};
use crate::Testnet;

/// Enough to hide each read's round trip, and far below what a node lets one actor have in progress.
const READS_AT_ONCE: usize = 16;

/// What a client was told. The leaf holds the whole verdict, ballots included.
#[derive(Debug, PartialEq)]
pub(super) struct Answer {
    id: Digest,
    status: Status,
    index: u64,
    leaf: Digest,
}

/// Every checkpoint that a client was shown, by height.
#[derive(Default)]
pub(super) struct Checkpoints(HashMap<u64, Digest>);

impl Answer {
    pub fn of(belief: &Belief) -> Result<Self> {
        let Certificate { index, leaf, .. } = certificate(belief)?;
        Ok(Self { id: belief.id, status: belief.status, index: *index, leaf: merkle::leaf_hash(leaf.as_bytes()) })
    }

    /// Every judge knows the answer, at most f are faulty, and no fault lasts as long as a deadline. So the verdict must
    /// be the right one: `inconclusive` is a failure too.
    pub fn check_against(&self, truth: bool) -> Result<()> {
        let right = if truth { Status::Confirmed } else { Status::Contradicted };
        ensure!(self.status == right, "it is {truth}, and was {}: {}", self.status, self.id);
        Ok(())
    }
}

impl Checkpoints {
    pub fn note(&mut self, belief: &Belief) -> Result<()> {
        let checkpoint = &certificate(belief)?.certified.checkpoint;
        let (height, digest) = (checkpoint.height, checkpoint.digest());
        ensure!(*self.0.entry(height).or_insert(digest) == digest, "two checkpoints are certified at height {height}");
        Ok(())
    }
}

/// Waits until every node holds the same log and no open round, and returns one's status.
pub(super) async fn one_log(testnet: &Testnet) -> Result<NodeStatus> {
    let (client, deadline) = (testnet.client()?, Instant::now() + RECOVERY_LIMIT);
    loop {
        let statuses: Vec<_> = client.statuses(RECOVERY_LIMIT).await.into_iter().map(|(_, status)| status).collect();
        let ends: Vec<_> =
            statuses.iter().map(|it| it.as_ref().map(|it| (it.height, it.log_root, it.open_rounds))).collect();
        match &statuses[0] {
            Ok(first) if ends.iter().all(|end| *end == Ok((first.height, first.log_root, 0))) => {
                return Ok(first.clone());
            }
            _ if Instant::now() >= deadline => bail!("the nodes' heights, log roots and open rounds stay at {ends:?}"),
            _ => sleep(POLL).await,
        }
    }
}

/// Checks that `node` proves each answer, unchanged and at its place, under its latest checkpoint.
pub(super) async fn reread(node: &Client, answers: &[Answer]) -> Result<()> {
    let check = async |then: &Answer| {
        let belief = node.belief(&then.id, Duration::ZERO).await.with_context(|| format!("{then:?} is lost"))?;
        let now = Answer::of(&belief).with_context(|| format!("{then:?} is lost"))?;
        ensure!(now == *then, "{then:?} has become {now:?}");
        Ok(())
    };
    stream::iter(answers).map(check).buffer_unordered(READS_AT_ONCE).try_collect().await
}

fn certificate(belief: &Belief) -> Result<&Certificate> {
    belief.certificate.as_deref().context("the belief has no certificate")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_verdict_passes() {
        let passes =
            |status| Answer { id: Digest::ZERO, status, index: 0, leaf: Digest::ZERO }.check_against(true).is_ok();
        assert_eq!([Status::Confirmed, Status::Contradicted, Status::Inconclusive].map(passes), [true, false, false]);
    }
}
