//! Which version of the rules executes the next block.
//!
//! A hive that release 0.1 ran stays under version 1 until it orders an empty block that has a time. No honest node of
//! that release votes for such a block, so it is committed only once a quorum runs this build. Every node therefore
//! changes over at the same height, wherever it stopped, and no block that the old nodes executed is judged anew.

use credence_ledger::{Effects, Executed, Ledger, stored_rules};
use credence_ledger_v1 as v1;
use credence_protocol::{Network, NetworkError, OrderedBlock, RULES, Timestamp, codec};
use credence_store::{StoreError, View, Visit, Writes};

use crate::{Disk, Error};

pub(crate) enum Books {
    /// Opened when an epoch's first block needs it.
    Version1(Option<Box<v1::Ledger>>),
    Current(Box<Ledger>),
}

impl Books {
    /// Writes the genesis if `disk` is empty.
    pub fn open(disk: &mut impl Disk, network: &Network) -> Result<Self, Error> {
        if stored_rules(disk.state())?.is_none() {
            let genesis = if network.genesis().membership.rules < RULES {
                from_v1(&v1::genesis(&network.to_json()).map_err(failure)?)
            } else {
                credence_ledger::genesis(network).map_err(NetworkError::from)?
            };
            disk.write_state(&genesis)?;
        }
        if stored_rules(disk.state())? != Some(RULES) {
            return Ok(Self::Version1(None));
        }
        let ledger = Ledger::open(disk.state(), network.hive())?;
        Ok(Self::Current(Box::new(
            ledger.ok_or_else(|| StoreError::Damaged("the node's data holds no ledger".into()))?,
        )))
    }

    pub fn current(&self) -> Option<&Ledger> {
        match self {
            Self::Version1(_) => None,
            Self::Current(ledger) => Some(ledger),
        }
    }

    pub fn current_mut(&mut self) -> Option<&mut Ledger> {
        match self {
            Self::Version1(_) => None,
            Self::Current(ledger) => Some(ledger),
        }
    }

    /// See [`Ledger::execute`].
    pub fn execute(&mut self, view: &dyn View, network: &Network, block: &OrderedBlock) -> Result<Executed, Error> {
        let old = match self {
            Self::Current(ledger) => return Ok(ledger.execute(view, network, block)?),
            Self::Version1(old) => old,
        };
        // An empty block without a time only fills a gap after a view change.
        let ends_version_1 = block.envelopes.is_empty() && block.time != Timestamp::ZERO;
        if ends_version_1 || network.latest().rules >= RULES {
            let describe = |key: &[u8], row: &[u8]| v1::describe(key, row).map_err(failure);
            let (ledger, executed) = Ledger::upgrade(view, network, block, describe)?;
            *self = Self::Current(Box::new(ledger));
            return Ok(executed);
        }
        let mut ledger = match old.take() {
            Some(ledger) => ledger,
            None => Box::new(v1::Ledger::open(&ForV1(view), &network.to_json()).map_err(failure)?),
        };
        let encoded = codec::encode(&(block.height, block.time, block.chain, &block.envelopes));
        let v1::Executed { checkpoint, writes, snapshot } = ledger.execute(&ForV1(view), &encoded).map_err(failure)?;
        let executed = Executed {
            checkpoint: codec::decode(&checkpoint).map_err(StoreError::from)?,
            writes: from_v1(&writes),
            effects: Effects { snapshot, ..Effects::default() },
        };
        if executed.checkpoint.next.is_none() {
            *old = Some(ledger);
        }
        Ok(executed)
    }
}

struct ForV1<'a>(&'a dyn View);

impl v1::View for ForV1<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, v1::StoreError> {
        self.0.get(key).map_err(|error| v1::StoreError(error.to_string()))
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), v1::StoreError> {
        self.0.scan(from, to, visit).map_err(|error| v1::StoreError(error.to_string()))
    }
}

fn from_v1(old: &v1::Writes) -> Writes {
    let mut writes = Writes::default();
    for (key, value) in old.iter() {
        match value {
            Some(value) => writes.put(key, value.to_vec()),
            None => writes.delete(key),
        }
    }
    writes
}

fn failure(error: v1::StoreError) -> StoreError {
    StoreError::Failed(error.0)
}
