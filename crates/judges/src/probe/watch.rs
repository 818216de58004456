//! Reads every probe now and then, so that a change is noticed with nobody asking.

use std::time::{Duration, Instant};

use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Invalid, Statement};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{ProbeConfig, Probes, reading};
use crate::{BoxFuture, Judge};

const READ_AT_ONCE: usize = 8;

pub(crate) struct WatchedProbes {
    probes: Probes,
    /// Zero turns watching off.
    every: Duration,
    /// When they were last read, and the last value of each. An outage is no change, so it leaves the value be.
    seen: Mutex<(Option<Instant>, Vec<Option<Value>>)>,
}

impl WatchedProbes {
    pub fn new(config: &ProbeConfig) -> Result<Self, Invalid> {
        let (every, unread) = (Duration::from_secs(config.watch_seconds.into()), vec![None; config.probes.len()]);
        Ok(Self { probes: Probes::new(config)?, every, seen: Mutex::new((None, unread)) })
    }

    async fn read(&self, index: usize) -> Option<Value> {
        let probe = &self.probes.probes[index];
        self.probes.fetch(&probe.url).await.and_then(|body| probe.selector.read(&body)).ok()
    }
}

impl Judge for WatchedProbes {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        self.probes.judge(assignment)
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        self.probes.at_once(assignment)
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let (read, values) = &mut *self.seen.lock().await;
            if !self.every.is_zero() && read.is_none_or(|read| read.elapsed() >= self.every) {
                let readings = stream::iter(0..values.len()).map(|index| self.read(index)).buffered(READ_AT_ONCE);
                for (value, reading) in values.iter_mut().zip(readings.collect::<Vec<_>>().await) {
                    *value = reading.or(value.take());
                }
                *read = Some(Instant::now());
            }
            Hasher::new("credence readings v1").bytes(serde_json::json!(values).to_string()).finish()
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let Ok((probe, claimed)) = self.probes.select(statement) else { return true };
            let (_, values) = &*self.seen.lock().await;
            let own = self.probes.probes.iter().zip(values).find(|(other, _)| std::ptr::eq(*other, probe));
            let vote = own.and_then(|(_, value)| Some(reading::compare(value.as_ref()?, claimed).vote));
            vote.is_none_or(|vote| vote == ballot.vote)
        })
    }
}
