//! What the node that hosts a panel lends to its judges.

use std::path::PathBuf;
use std::sync::Arc;

use credence_protocol::{Digest, Invalid, Statement};
use tokio::sync::mpsc;

/// The default lends nothing: a `memory` judge then refuses to start, and changed sources go unreported.
#[derive(Clone, Default)]
pub struct Host {
    pub memory: Option<Arc<dyn Memory>>,
    /// A folder where judges keep what must outlast a restart.
    pub data: Option<PathBuf>,
    /// Hears of each belief whose cited passage has since been edited or deleted, even while the node was down.
    /// A judge waits while this is full, and reports a citation once.
    pub outdated: Option<mpsc::Sender<Digest>>,
}

/// A read-only view of the hive's beliefs.
pub trait Memory: Send + Sync {
    /// At most `most` standing beliefs of the statement's own scope, with their ids, the most alike first.
    /// It may block, and may include the statement itself.
    fn alike(&self, statement: &Statement, most: usize) -> Result<Vec<(Digest, Statement)>, Invalid>;
}
