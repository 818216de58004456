//! Two certified checkpoints of one hive that cannot both be true.

use crate::protocol::{Certified, Checkpoint, FORMAT, Network, merkle};
use serde::{Deserialize, Serialize};

use crate::egip::Leaf;

/// Anyone who has the hive's `network.json` can check it offline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForkEvidence {
    pub format: u32,
    pub first: Certified,
    pub second: Certified,
    /// The leaf of the second log at which the first log ends, where only that shows them to differ.
    pub link: Option<Leaf>,
    /// The changes of membership that lead to both.
    pub changes: Vec<Certified>,
}

impl ForkEvidence {
    /// Both checkpoints must have been checked against `network`.
    pub(crate) fn between(
        network: &Network,
        first: &Certified,
        second: &Certified,
        link: Option<&Leaf>,
    ) -> Option<Self> {
        conflict(first, second, link)?;
        let (first, second, link) = (first.clone(), second.clone(), link.cloned().map(Leaf::hidden));
        Some(Self { format: FORMAT, first, second, link, changes: network.changes().into() })
    }
}

fn conflict(first: &Certified, second: &Certified, link: Option<&Leaf>) -> Option<&'static str> {
    let (a, b) = (&first.checkpoint, &second.checkpoint);
    let (earlier, later): (&Checkpoint, &Checkpoint) = if a.height <= b.height { (a, b) } else { (b, a) };
    let link = link.filter(|link| link.is_in(second) && link.index + 1 == a.log_size);
    let prefix = link.map(|link| merkle::prefix_root(link.hash(), link.index, b.log_size, &link.path));
    if a == b {
        None
    } else if a.height == b.height {
        Some("they are different checkpoints of the same block")
    } else if later.log_size < earlier.log_size {
        Some("the later block has the shorter log")
    } else if later.time < earlier.time {
        Some("the later block has the earlier time")
    } else if later.epoch < earlier.epoch + u64::from(earlier.next.is_some()) {
        Some("the later block belongs to an epoch that had ended")
    } else if a.log_size == b.log_size && a.log_root != b.log_root {
        Some("their logs have the same length and different events")
    } else if prefix.is_some_and(|root| root != a.log_root) {
        Some("the longer log does not begin with the shorter one")
    } else {
        None
    }
}
