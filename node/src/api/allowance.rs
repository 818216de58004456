//! How much of the node one actor may occupy at once, and how often. `docs/limits.md` gives the figures.

use std::collections::HashMap;
use std::sync::Arc;

use credence_protocol::{Actor, Meter, Name, RefusalCode, Timestamp};
use parking_lot::Mutex;

use super::connections::{Connection, Working};
use super::{Problem, Reply};

/// A request costs one unit, and one more for each `UNIT_BYTES` that it makes the node hold.
const UNIT_BYTES: usize = 4096;
/// An actor that holds no more than this may draw on the reserve.
const QUIET_UNITS: usize = 32;

#[derive(Clone)]
pub(super) struct Allowances(Arc<Mutex<Held>>);

struct Held {
    by_actor: HashMap<Name, Account>,
    in_all: usize,
    most_an_actor: usize,
    most_in_all: usize,
    reserve: usize,
}

#[derive(Default)]
struct Account {
    units: usize,
    /// The commands passed on.
    sent: Meter,
}

/// Given back when dropped.
pub(crate) struct Allowance {
    from: Allowances,
    actor: Name,
    units: usize,
    _connection: Option<Working>,
}

impl Allowances {
    /// A quarter of the connections can never hold an allowance, so a newcomer always gets as far as an answer.
    pub fn for_connections(limit: usize) -> Self {
        let (most_an_actor, most_in_all, reserve) = (limit / 8, limit / 2, limit / 4);
        Self(Arc::new(Mutex::new(Held { by_actor: HashMap::new(), in_all: 0, most_an_actor, most_in_all, reserve })))
    }

    pub fn take(&self, actor: &Name, bytes: usize, connection: &Arc<Connection>) -> Reply<Allowance> {
        let units = self.0.lock().admit(actor, 1 + bytes / UNIT_BYTES)?;
        Ok(Allowance { from: self.clone(), actor: actor.clone(), units, _connection: Some(connection.work_for(actor)) })
    }

    /// Charges for an answer until it is sent. The work is done, so this may overdraw; later requests are then refused.
    pub fn charge(&self, actor: Name, bytes: usize) -> Allowance {
        let mut held = self.0.lock();
        let units = (bytes / UNIT_BYTES).min(held.most_an_actor);
        held.add(&actor, units);
        Allowance { from: self.clone(), actor, units, _connection: None }
    }

    /// Refuses an agent that has used up its rate through this node alone. The ledger would too, but only after every
    /// node had ordered, stored and logged the request.
    pub fn count_against_rate(&self, agent: &Actor, commands: usize, now: Timestamp) -> Reply<()> {
        if agent.rate_per_minute.is_none() {
            return Ok(());
        }
        let mut held = self.0.lock();
        let sent = &mut held.by_actor.entry(agent.name.clone()).or_default().sent;
        Ok(agent.count_against_rate(sent, commands as u32, now)?)
    }

    /// The units that are held, and how many may be before only quiet actors are served.
    pub fn usage(&self) -> (usize, usize) {
        let held = self.0.lock();
        (held.in_all, held.most_in_all)
    }
}

impl Allowance {
    /// For a request that will hold `bytes` more than its body, as a stream does.
    pub(super) fn grow(&mut self, bytes: usize) -> Reply<()> {
        self.units += self.from.0.lock().admit(&self.actor, bytes / UNIT_BYTES)?;
        Ok(())
    }
}

impl Held {
    /// Returns the units taken. No request costs more than an actor may hold, or it could never be served.
    fn admit(&mut self, actor: &Name, units: usize) -> Reply<usize> {
        let units = units.min(self.most_an_actor);
        let own = self.by_actor.get(actor).map_or(0, |account| account.units) + units;
        let room = self.most_in_all + if own <= QUIET_UNITS { self.reserve } else { 0 };
        let detail = if own > self.most_an_actor {
            format!("{actor} has too many requests in progress on this node: wait for some to finish")
        } else if self.in_all + units > room {
            "this node has too many requests in progress: wait, or use another node".into()
        } else {
            self.add(actor, units);
            return Ok(units);
        };
        Err(Problem::new(RefusalCode::Busy, detail))
    }

    fn add(&mut self, actor: &Name, units: usize) {
        self.by_actor.entry(actor.clone()).or_default().units += units;
        self.in_all += units;
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        let mut held = self.from.0.lock();
        held.in_all -= self.units;
        if let Some(account) = held.by_actor.get_mut(&self.actor) {
            account.units -= self.units;
        }
    }
}

#[cfg(test)]
mod tests {
    use credence_protocol::Role;

    use super::super::connections::Connections;
    use super::*;

    fn name(number: usize) -> Name {
        Name::new(&format!("agent{number}")).unwrap()
    }

    #[tokio::test]
    async fn noisy_actors_leave_a_reserve_for_quiet_ones() {
        let (allowances, seat) = (Allowances::for_connections(8192), Connections::new(1).seat(0).await);
        let all_of = |actor| -> Vec<_> {
            std::iter::from_fn(|| allowances.take(&name(actor), 0, &seat.connection).ok()).collect()
        };
        let held: Vec<_> = (0..6).map(all_of).collect();
        assert_eq!(held.iter().map(Vec::len).collect::<Vec<_>>(), [1024, 1024, 1024, 1024, 32, 32]);
        drop(held);
        assert_eq!(allowances.usage().0, 0);

        let unread = allowances.charge(name(0), usize::MAX);
        assert!(all_of(0).is_empty());
        drop(unread);
        assert_eq!(all_of(0).len(), 1024);
    }

    #[test]
    fn a_rate_runs_out_and_returns_with_the_next_minute() {
        let agent = Actor { rate_per_minute: Some(3), ..Actor::new(name(0), Role::Agent) };
        let allowances = Allowances::for_connections(8192);
        let passed = [(2, 0), (1, 1), (1, 59_999), (9, 60_000), (1, 60_001)].map(|(commands, millis)| {
            allowances.count_against_rate(&agent, commands, Timestamp::from_millis(millis)).is_ok()
        });
        assert_eq!(passed, [true, true, false, true, false]);
    }
}
