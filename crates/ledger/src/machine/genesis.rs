//! The state of a hive before its first block.

use credence_protocol::{Invalid, Network};
use credence_store::{Memory, Writes};

use crate::head::Head;
use crate::tables::Rows;
use crate::{head, registry, standing};

/// Checks that a hive could run on this genesis, and returns its first writes.
pub fn genesis(network: &Network) -> Result<Writes, Invalid> {
    let (empty, mut writes) = (Memory::default(), Writes::default());
    registry::found(network.genesis(), Rows::new(&empty, &mut writes))?;
    standing::found(&network.genesis().actors, Rows::new(&empty, &mut writes));
    head::save_rules(&mut writes);
    Head::at_genesis(network.hive()).save(&mut writes);
    Ok(writes)
}
