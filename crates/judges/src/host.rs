//! What the node that hosts a panel lends to its judges.

use std::sync::Arc;

use credence_protocol::{Digest, Invalid, Statement};

/// The default lends nothing: a `memory` judge then refuses to start, and the hive may have any number of tenants.
#[derive(Clone, Default)]
pub struct Host {
    pub memory: Option<Arc<dyn Memory>>,
    pub tenants: Option<Arc<dyn Tenants>>,
}

/// Who uses the hive.
pub trait Tenants: Send + Sync {
    /// Whether all of its agents hold the same scopes, so that no scope keeps anything from any of them.
    fn is_one(&self) -> bool;
}

/// A read-only view of the hive's beliefs.
pub trait Memory: Send + Sync {
    /// At most `most` standing beliefs of the statement's own scope, with their ids, the most alike first.
    /// It may block, and may include the statement itself.
    fn alike(&self, statement: &Statement, most: usize) -> Result<Vec<(Digest, Statement)>, Invalid>;
}

impl Host {
    /// That of a node that holds no beliefs yet.
    pub(crate) fn blank() -> Self {
        struct Blank;
        impl Memory for Blank {
            fn alike(&self, _: &Statement, _: usize) -> Result<Vec<(Digest, Statement)>, Invalid> {
                Ok(Vec::new())
            }
        }
        Self { memory: Some(Arc::new(Blank)), tenants: None }
    }
}
