//! The open connections. When there are too many, the longest idle make way, so that nobody can shut others out by
//! holding sockets.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use credence_protocol::Name;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

/// A connection that holds no allowance for this long is closed. That also ends an answer that nobody reads.
const IDLE_AT_MOST: Duration = Duration::from_secs(60);
/// The least time between two refusals for load on one connection.
const REFUSE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Connections {
    limit: usize,
    room: Arc<Semaphore>,
    open: Mutex<HashMap<u64, Arc<Connection>>>,
}

/// Every request carries its own, as an extension.
pub(super) struct Connection {
    activity: Mutex<Activity>,
    pub evicted: CancellationToken,
}

struct Activity {
    /// The allowances that its requests hold.
    working: usize,
    since: Instant,
    /// Whose request it last carried.
    actor: Option<Name>,
    refused: Option<Instant>,
}

/// A connection's place among the open ones, given up when dropped.
pub(super) struct Seat {
    pub connection: Arc<Connection>,
    number: u64,
    among: Arc<Connections>,
    _room: OwnedSemaphorePermit,
}

/// Keeps a connection from being taken for idle.
pub(super) struct Working(Arc<Connection>);

impl Connections {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, room: Arc::new(Semaphore::new(limit)), open: Mutex::default() })
    }

    pub fn count(&self) -> usize {
        self.limit - self.room.available_permits()
    }

    /// Seats a new connection. Allowances cover fewer connections than the limit, so some can always make way.
    pub async fn seat(self: &Arc<Self>, number: u64) -> Seat {
        if self.room.available_permits() == 0 {
            // Many at once, so that a stream of newcomers does not sort the table for each.
            self.evict(self.limit.div_ceil(32), Duration::ZERO);
        }
        let room = self.room.clone().acquire_owned().await.expect("the semaphore is never closed");
        let activity = Mutex::new(Activity { working: 0, since: Instant::now(), actor: None, refused: None });
        let connection = Arc::new(Connection { activity, evicted: CancellationToken::new() });
        self.open.lock().insert(number, connection.clone());
        Seat { connection, number, among: self.clone(), _room: room }
    }

    pub async fn keep_closing_idle(&self) {
        loop {
            tokio::time::sleep(IDLE_AT_MOST / 6).await;
            self.evict(self.limit, IDLE_AT_MOST);
        }
    }

    pub async fn all_closed(&self) {
        let _ = self.room.acquire_many(self.limit as u32).await;
    }

    fn evict(&self, most: usize, idle_for: Duration) {
        let (open, now) = (self.open.lock(), Instant::now());
        let mut idle: Vec<_> = open.values().filter_map(|it| Some((it.idle_since()?, it))).collect();
        idle.retain(|(since, _)| now.saturating_duration_since(*since) >= idle_for);
        idle.sort_unstable_by_key(|(since, _)| *since);
        idle.into_iter().take(most).for_each(|(_, connection)| connection.evicted.cancel());
    }
}

impl Connection {
    pub fn begin_request(&self, now: Instant) {
        let mut activity = self.activity.lock();
        (activity.since, activity.actor) = (now, None);
    }

    pub fn work_for(self: &Arc<Self>, actor: &Name) -> Working {
        let mut activity = self.activity.lock();
        activity.working += 1;
        activity.actor = Some(actor.clone());
        Working(self.clone())
    }

    pub fn actor(&self) -> Option<Name> {
        self.activity.lock().actor.clone()
    }

    /// When the next refusal may be sent. A client that ignores `Retry-After` is held to it, or refusing it would
    /// itself use up the node.
    pub fn next_refusal(&self, now: Instant) -> Instant {
        let refused = &mut self.activity.lock().refused;
        *refused.insert(refused.map_or(now, |last| now.max(last + REFUSE_EVERY)))
    }

    fn idle_since(&self) -> Option<Instant> {
        let activity = self.activity.lock();
        (activity.working == 0).then_some(activity.since)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.among.open.lock().remove(&self.number);
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        let mut activity = self.0.activity.lock();
        activity.working -= 1;
        activity.since = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn the_longest_idle_connection_makes_way_and_a_working_one_never_does() {
        let connections = Connections::new(3);
        let (working, idle, young) = (connections.seat(0).await, connections.seat(1).await, connections.seat(2).await);
        let _request = working.connection.work_for(&Name::SHARED);
        young.connection.begin_request(Instant::now() + Duration::from_millis(1));

        let mut newcomer = Box::pin(connections.seat(3));
        assert!((&mut newcomer).now_or_never().is_none());
        assert_eq!([&working, &idle, &young].map(|seat| seat.connection.evicted.is_cancelled()), [false, true, false]);
        drop(idle);
        let _seated = newcomer.await;
        assert_eq!(connections.count(), 3);
    }

    #[tokio::test]
    async fn only_a_repeated_refusal_is_held_back() {
        let (seat, now) = (Connections::new(1).seat(0).await, Instant::now());
        let times = [now, now, now + 5 * REFUSE_EVERY].map(|now| seat.connection.next_refusal(now));
        assert_eq!(times, [now, now + REFUSE_EVERY, now + 5 * REFUSE_EVERY]);
    }
}
