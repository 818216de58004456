//! How much of the node one actor may occupy at once.

use std::collections::HashMap;
use std::sync::Arc;

use credence_protocol::{Name, RefusalCode};
use parking_lot::Mutex;

use super::{Problem, Reply};

/// A request costs one unit, and one more for each `UNIT_BYTES` of its body.
const UNIT_BYTES: usize = 4096;
const UNITS_AN_ACTOR: usize = 1024;
const UNITS_IN_ALL: usize = 4096;
/// Past `UNITS_IN_ALL`, as much again is kept for actors who hold no more than this.
const QUIET_UNITS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Allowances(Arc<Mutex<Held>>);

#[derive(Default)]
struct Held {
    by_actor: HashMap<Name, usize>,
    in_all: usize,
}

/// Given back when dropped.
pub(crate) struct Allowance {
    from: Allowances,
    actor: Name,
    units: usize,
}

impl Allowances {
    pub fn take(&self, actor: &Name, body_bytes: usize) -> Reply<Allowance> {
        let (units, mut held) = (1 + body_bytes / UNIT_BYTES, self.0.lock());
        let own = held.by_actor.get(actor).copied().unwrap_or(0) + units;
        let room = if own <= QUIET_UNITS { 2 * UNITS_IN_ALL } else { UNITS_IN_ALL };
        if own > UNITS_AN_ACTOR || held.in_all + units > room {
            let detail = format!("{actor} has too many requests in progress on this node: wait for some to finish");
            return Err(Problem::new(RefusalCode::Busy, detail));
        }
        held.by_actor.insert(actor.clone(), own);
        held.in_all += units;
        Ok(Allowance { from: self.clone(), actor: actor.clone(), units })
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        let mut held = self.from.0.lock();
        held.in_all -= self.units;
        if let Some(own) = held.by_actor.get_mut(&self.actor) {
            *own -= self.units;
        }
    }
}
