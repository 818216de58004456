//! The state of a hive before its first block.

use credence_protocol::kv::Writes;
use credence_protocol::merkle::Frontier;
use credence_protocol::{Genesis, Invalid, Network, RULES, Timestamp};

use crate::keys::Table;
use crate::standing::Seasons;
use crate::thresholds::Census;
use crate::{Directory, Head};

/// Checks that a hive could run on this genesis, and returns its first writes.
pub fn genesis(network: &Network) -> Result<Writes, Invalid> {
    let Genesis { membership, policy, actors, .. } = network.genesis();
    let (mut writes, mut directory) = (Writes::default(), Directory::default());
    for actor in actors {
        Invalid::unless(directory.by_name(&actor.name).is_none(), || format!("two actors are named {}", actor.name))?;
        directory.check(actor, membership)?;
        writes.store(Table::Actors.at(&actor.name), actor);
        directory.put(actor.clone());
    }
    Census::of(membership, &directory, &[]).check_admins(policy)?;
    let head = Head {
        hive: network.hive(),
        height: 0,
        time: Timestamp::ZERO,
        log: Frontier::default(),
        state: network.hive(),
        beliefs: 0,
        verdicts: 0,
        erased: 0,
        ordered_bytes: 0,
        snapshot_bytes: 0,
        swept: Timestamp::ZERO,
    };
    writes.store(Table::Format.key(), &RULES);
    writes.store(Table::Head.key(), &head);
    writes.store(Table::Policy.key(), policy);
    writes.store(Table::Membership.key(), membership);
    Seasons::first(actors).save(&mut writes);
    Ok(writes)
}
