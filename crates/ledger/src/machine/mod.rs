//! The ledger as a whole. It gives each command to its subject, and each event to the subjects that must hear of it. It
//! has no tables, and decides nothing itself.

mod commands;
mod effects;
mod events;
mod genesis;
mod inbox;
mod parsed;
mod preview;
mod steps;

use credence_protocol::{Digest, Invalid, Membership, Network, OrderedBlock, Policy, RULES};
use credence_store::{StoreError, View, Writes};

pub use self::effects::{Effects, Executed, Receipts, WrittenRows};
pub use self::genesis::genesis;
use self::parsed::Previewed;
pub use self::preview::Preview;
pub(crate) use self::steps::Steps;
use crate::beliefs::Beliefs;
use crate::fault::Error;
use crate::federation::Federation;
use crate::governance::Governance;
use crate::head::Head;
use crate::oversight::Oversight;
use crate::registry::{Directory, Registry};
use crate::rounds::Rounds;
use crate::standing::Standings;
use crate::{beliefs, certified, federation, governance, head, log, oversight, registry, rounds, standing, tables};

const _: () = assert!(
    tables::are_distinct(&[
        head::PREFIXES,
        log::PREFIXES,
        certified::PREFIXES,
        registry::PREFIXES,
        standing::PREFIXES,
        rounds::PREFIXES,
        beliefs::PREFIXES,
        federation::PREFIXES,
        oversight::PREFIXES,
        governance::PREFIXES,
    ]),
    "two tables have the same number"
);

pub struct Ledger {
    head: Head,
    subjects: Subjects,
    previewed: Previewed,
}

struct Subjects {
    registry: Registry,
    standing: Standings,
    rounds: Rounds,
    beliefs: Beliefs,
    federation: Federation,
    oversight: Oversight,
    governance: Governance,
}

impl Ledger {
    /// Opens the ledger that `view` holds; `None` if it holds none, and needs [`genesis`] written first.
    pub fn open(view: &dyn View, hive: Digest) -> Result<Option<Self>, Error> {
        match head::stored_rules(view)? {
            None => Ok(None),
            Some(RULES) => Self::load(view, hive).map(Some),
            Some(old) => Err(Invalid::new(format!("the node's data has format {old}, and is not upgraded yet")).into()),
        }
    }

    pub(crate) fn load(view: &dyn View, hive: Digest) -> Result<Self, Error> {
        let head = Head::load(view)?;
        if head.hive != hive {
            return Err(Error::OtherHive { stored: head.hive, given: hive });
        }
        let registry = Registry::load(view, &head)?;
        let subjects = Subjects {
            standing: Standings::load(view, registry.directory())?,
            rounds: Rounds::load(view)?,
            beliefs: Beliefs::load(view, &head)?,
            federation: Federation::load(view)?,
            oversight: Oversight::load(view)?,
            governance: Governance::default(),
            registry,
        };
        Ok(Self { head, subjects, previewed: Previewed::default() })
    }

    /// Executes the next block. `view` holds the writes of every block before it, and `network` exactly the
    /// membership changes before it. After an error the ledger must be dropped.
    pub fn execute(&mut self, view: &dyn View, network: &Network, block: &OrderedBlock) -> Result<Executed, Error> {
        Ok(self.begin(view, Writes::default(), network, block)?.run(block)?)
    }

    /// Begins the next block, which has made `writes` already.
    pub(crate) fn begin<'a>(
        &'a mut self,
        view: &'a dyn View,
        writes: Writes,
        network: &'a Network,
        block: &OrderedBlock,
    ) -> Result<Steps<'a>, Error> {
        if self.membership().rules > RULES {
            return Err(Error::UnknownRules(self.membership().rules));
        }
        if block.height != self.head.height + 1 {
            return Err(
                StoreError::Failed(format!("block {} cannot follow block {}", block.height, self.head.height)).into()
            );
        }
        (self.head.height, self.head.time) = (block.height, self.head.time.max(block.time));
        Ok(Steps::new(self, view, writes, network))
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn policy(&self) -> &Policy {
        self.subjects.registry.policy()
    }

    /// The members who order the next block.
    pub fn membership(&self) -> &Membership {
        self.subjects.registry.membership()
    }

    pub fn directory(&self) -> &Directory {
        self.subjects.registry.directory()
    }
}
