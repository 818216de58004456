//! Answers lately sent, so that a repeated assignment is not judged again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use credence_protocol::Answer;

use crate::answer::{Duty, footprint_bytes};

/// A repeat that comes sooner has only crossed the command on its way.
pub(crate) const RESEND_AFTER: Duration = Duration::from_millis(1500);
/// Four default deadlines, after which a round has ended or has asked again.
const GENERATION: Duration = Duration::from_secs(120);
/// Room for some 3,000 short answers. Slow judges, whose answers are dear to repeat, give far fewer in that time.
const GENERATION_BYTES: usize = 1 << 20;

/// Two generations: the older is dropped whole when the newer is old or full, and whatever is asked for again moves to
/// the newer.
pub(crate) struct Recent {
    newer: HashMap<Duty, Sent>,
    older: HashMap<Duty, Sent>,
    newer_bytes: usize,
    newer_since: Instant,
}

struct Sent {
    answer: Answer,
    at: Instant,
}

pub(crate) enum Recalled {
    Nothing,
    JustSent,
    Resend(Answer),
}

impl Recent {
    pub fn new(now: Instant) -> Self {
        Self { newer: HashMap::new(), older: HashMap::new(), newer_bytes: 0, newer_since: now }
    }

    /// The caller inserts again what it resends.
    pub fn recall(&self, duty: &Duty, now: Instant) -> Recalled {
        match self.newer.get(duty).or_else(|| self.older.get(duty)) {
            None => Recalled::Nothing,
            Some(sent) if now - sent.at < RESEND_AFTER => Recalled::JustSent,
            Some(sent) => Recalled::Resend(sent.answer.clone()),
        }
    }

    pub fn insert(&mut self, duty: Duty, answer: Answer, now: Instant) {
        let bytes = footprint_bytes(&answer);
        if self.newer.insert(duty, Sent { answer, at: now }).is_none() {
            self.newer_bytes += bytes;
        }
        self.age(now);
    }

    pub fn age(&mut self, now: Instant) {
        if self.newer_bytes >= GENERATION_BYTES || now - self.newer_since >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            (self.newer_bytes, self.newer_since) = (0, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use credence_protocol::{Digest, Task, Vote};

    use super::*;
    use crate::answer::RoundId;

    #[test]
    fn it_is_bounded_and_keeps_the_latest() {
        let now = Instant::now();
        let duty = |number| Duty { round: RoundId { belief: Digest::ZERO, number }, task: Task::Cast };
        let mut recent = Recent::new(now);
        (0..5000).for_each(|number| recent.insert(duty(number), Answer::new(Vote::Confirm, "x".repeat(8000)), now));
        assert!((recent.newer.len() + recent.older.len()) * 8000 <= 2 * GENERATION_BYTES);
        assert!(matches!(recent.recall(&duty(0), now), Recalled::Nothing));
        assert!(matches!(recent.recall(&duty(4900), now), Recalled::JustSent));
    }
}
