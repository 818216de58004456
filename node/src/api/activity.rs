//! `GET /v1/activity`: how fast the hive is working. It costs a verdict nothing, since the count is sampled and the
//! times are read back from the log.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use credence_protocol::activity::{Activity, Sample};
use parking_lot::Mutex;
use tokio::time::MissedTickBehavior;

use super::caller::Caller;
use super::reply::{Json, ok};
use super::{App, AppState, Reply};

const SAMPLE_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Samples(Mutex<VecDeque<Sample>>);

pub(super) async fn activity(State(app): AppState, caller: Caller) -> Reply<Json<Activity>> {
    let actor = caller.actor.clone();
    let rounds = app.read(move |reader| reader.latest_rounds(&actor)).await?;
    let samples = app.samples.0.lock().iter().copied().collect();
    Ok(ok(&Activity { samples, rounds }))
}

impl App {
    pub(super) async fn keep_sampling(&self) {
        let mut ticks = tokio::time::interval(SAMPLE_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let (pulse, mut samples) = (self.core.shared.pulse.borrow(), self.samples.0.lock());
            if pulse.consensus.catching_up {
                // Old verdicts would show as a burst of new ones.
                samples.clear();
                continue;
            }
            if samples.len() == Activity::SAMPLES {
                samples.pop_front();
            }
            samples.push_back(Sample { time: SystemTime::now().into(), verdicts: pulse.head.verdicts });
        }
    }
}
