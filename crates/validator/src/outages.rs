//! Remembers the beliefs on which the judge was broken, to tell the hive as soon as it is mended.
//!
//! This only hastens things. The hive tries those beliefs again by itself, so nothing here need outlast a restart.

use std::collections::{BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use credence_judges::Judge;
use credence_protocol::{Answer, Assignment, Command, Digest, limits};
use futures::FutureExt;
use tokio::task::JoinSet;

/// Faults followed at a time. Each is tried by itself, and a program may word every one differently.
const MOST_FAULTS: usize = 16;
/// Beliefs kept for each, in 2 MiB or so.
const MOST_BELIEFS: usize = 1 << 16;
/// The pause between tries is this share of the fault's age, within these bounds: a model may charge for each.
const PAUSE_SHARE: u32 = 20;
const LEAST_PAUSE: Duration = Duration::from_secs(2);
const MOST_PAUSE: Duration = Duration::from_secs(60);
/// The default deadline.
const LEAST_DEADLINE_SECONDS: u32 = 30;
/// A fault that no round has met for this long is dropped, with the text of its belief.
const KEPT: Duration = Duration::from_secs(3600);

/// By the reason on the ballots, since one probe can be mended while another stays down.
#[derive(Default)]
pub(crate) struct Outages {
    faults: HashMap<String, Outage>,
    tries: JoinSet<(String, Option<Answer>)>,
}

struct Outage {
    /// The latest that met it.
    sample: Assignment,
    beliefs: BTreeSet<Digest>,
    began: Instant,
    last_met: Instant,
    /// `None` during a try.
    next_try: Option<Instant>,
}

impl Outages {
    pub fn note(&mut self, assignment: &Assignment, answer: &Answer, now: Instant) {
        let is_known = || self.faults.contains_key(&answer.reasoning);
        if !answer.is_broken() || (self.faults.len() >= MOST_FAULTS && !is_known()) {
            return;
        }
        // An agent's short deadline says nothing of the judge, and in a first round a weaker judge would stand in.
        let deadline = assignment.deadline.max(LEAST_DEADLINE_SECONDS);
        let sample = Assignment { deadline, round: assignment.round + 1, ..assignment.clone() };
        let outage = self.faults.entry(answer.reasoning.clone()).or_insert_with(|| Outage {
            sample: sample.clone(),
            beliefs: BTreeSet::new(),
            began: now,
            last_met: now,
            next_try: Some(now + LEAST_PAUSE),
        });
        (outage.sample, outage.last_met) = (sample, now);
        if outage.beliefs.len() < MOST_BELIEFS {
            outage.beliefs.insert(assignment.belief);
        }
    }

    /// Starts the tries that are due, and gives the commands for the faults that have passed.
    pub fn tend(&mut self, judge: &Arc<dyn Judge>, now: Instant) -> Vec<Command> {
        let mut mended = Vec::new();
        while let Some(Ok((fault, answer))) = self.tries.try_join_next() {
            if answer.is_some_and(|answer| !answer.is_broken()) {
                mended.extend(self.faults.remove(&fault).into_iter().flat_map(|outage| outage.beliefs));
            } else if let Some(outage) = self.faults.get_mut(&fault) {
                outage.next_try = Some(now + ((now - outage.began) / PAUSE_SHARE).clamp(LEAST_PAUSE, MOST_PAUSE));
            }
        }
        self.faults.retain(|_, outage| now - outage.last_met < KEPT);
        for (fault, outage) in &mut self.faults {
            if outage.next_try.take_if(|due| *due <= now).is_some() {
                let (judge, fault, sample) = (judge.clone(), fault.clone(), outage.sample.clone());
                self.tries.spawn(async move {
                    let judgement = AssertUnwindSafe(judge.judge(&sample)).catch_unwind();
                    let answer = tokio::time::timeout(Duration::from_secs(sample.deadline.into()), judgement).await;
                    (fault, answer.ok().and_then(Result::ok))
                });
            }
        }
        mended.chunks(limits::LIST_ITEMS).map(|beliefs| Command::Mended { beliefs: beliefs.to_vec() }).collect()
    }
}
