//! Tells a judge that is behind with its work from one that hangs.

use std::collections::BTreeSet;
use std::time::Duration;

use credence_protocol::Answer;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::broken;

/// One judge's judgements, in the order asked.
#[derive(Default)]
pub struct Progress(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    tickets_given: u64,
    under_way: BTreeSet<u64>,
    /// When it last gave any answer but `broken`.
    answered: Option<Instant>,
    /// What that time was when the oldest judgement under way became the oldest.
    answered_before_oldest: Option<Instant>,
}

impl Progress {
    /// Gives up on a judgement once the judge has answered nothing for `limit`, or has had that long with no older
    /// judgement left. So time spent behind others does not count, and the hive holds the round open meanwhile.
    pub async fn within(&self, limit: Duration, judgement: impl Future<Output = Answer>) -> Answer {
        let (ticket, mut judgement) = (Ticket::take(&self.0), std::pin::pin!(judgement));
        let mut end = Instant::now() + limit;
        loop {
            if let Ok(answer) = timeout_at(end, &mut judgement).await {
                if !answer.is_broken() {
                    self.0.lock().answered = Some(Instant::now());
                }
                return answer;
            }
            match ticket.last_progress() {
                Some(moment) if moment + limit > end => end = moment + limit,
                _ => return broken("the judge ran out of time"),
            }
        }
    }
}

/// A place in the queue, given up however the judgement ends.
struct Ticket<'a> {
    queue: &'a Mutex<Queue>,
    number: u64,
}

impl<'a> Ticket<'a> {
    fn take(queue: &'a Mutex<Queue>) -> Self {
        let mut locked = queue.lock();
        let number = locked.tickets_given;
        locked.tickets_given += 1;
        locked.under_way.insert(number);
        Self { queue, number }
    }

    fn last_progress(&self) -> Option<Instant> {
        let queue = self.queue.lock();
        if queue.under_way.first() == Some(&self.number) { queue.answered_before_oldest } else { queue.answered }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut queue = self.queue.lock();
        if queue.under_way.first() == Some(&self.number) {
            queue.answered_before_oldest = queue.answered;
        }
        queue.under_way.remove(&self.number);
    }
}
