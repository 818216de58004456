//! The loop that answers assignments as they come.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use credence_judges::{Judge, Progress, broken};
use credence_protocol::{Answer, Assignment, Command, Digest, Name, Task, Timestamp};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{self, AbortHandle, JoinError, JoinSet};
use tokio::time::{MissedTickBehavior, interval};

use crate::Error;
use crate::answer::{Duty, RoundId, trimmed};
use crate::journal::Journal;
use crate::openings::{Openings, Step};
use crate::outages::Outages;
use crate::recent::{Recalled, Recent};

/// Slow judgements that run at once: enough to hide the latency of a remote model.
const RUNNING: usize = 64;
/// Those, and the ones that wait their turn. Any more would miss their deadlines, so they are left until they are offered again.
const ACCEPTED: usize = 2048;
/// Several of the hive's offers, which come two seconds apart.
const LEAST_WANTED: Duration = Duration::from_secs(10);
/// Deadlines are whole seconds, so nothing needs looking at more often.
const TICK: Duration = Duration::from_secs(1);
/// The first sweep comes this long after the start too, so that after a long stop the hive can say what it still wants.
const SWEEP_EVERY: Duration = Duration::from_secs(60);

pub struct Validator {
    judge: Arc<dyn Judge>,
    recent: Recent,
    openings: Openings,
    journal: Arc<Journal>,
    /// At most one write. Openings that come meanwhile share the next one's sync.
    writing: JoinSet<io::Result<Vec<RoundId>>>,
    judging: JoinSet<Answer>,
    /// Each task's assignment. They are kept out here so that a judge's panic still yields a ballot.
    tasks: HashMap<task::Id, Arc<Assignment>>,
    in_progress: HashMap<Duty, Judgement>,
    turns: Arc<Semaphore>,
    progress: Arc<Progress>,
    outages: Outages,
    swept: Instant,
    /// Assignments to open a ballot that is not held, since that was last logged.
    unopenable: usize,
    ready: Vec<Command>,
}

struct Judgement {
    task: AbortHandle,
    /// Unless it is offered again by then, its round has ended, and it would only hold up those that have not.
    wanted_until: Instant,
}

/// Read once a batch. The wall clock is for lifetimes that span restarts.
#[derive(Clone, Copy)]
struct Now {
    instant: Instant,
    time: Timestamp,
}

impl Now {
    fn read() -> Self {
        Self { instant: Instant::now(), time: SystemTime::now().into() }
    }
}

impl Validator {
    /// Loads the openings kept under `folder`, and locks them against other processes. It blocks.
    pub fn open(hive: Digest, name: Name, judge: Arc<dyn Judge>, folder: &Path) -> Result<Self, Error> {
        let (journal, saved) = Journal::open(&hive, &name, folder)?;
        Ok(Self {
            judge,
            recent: Recent::new(Instant::now()),
            openings: Openings::new(hive, name, saved),
            journal: Arc::new(journal),
            writing: JoinSet::new(),
            judging: JoinSet::new(),
            tasks: HashMap::new(),
            in_progress: HashMap::new(),
            turns: Arc::new(Semaphore::new(RUNNING)),
            progress: Arc::default(),
            outages: Outages::default(),
            swept: Instant::now(),
            unopenable: 0,
            ready: Vec::new(),
        })
    }

    /// Erases the openings about forgotten beliefs from the disk. It blocks.
    pub fn forget(&mut self, mut is_forgotten: impl FnMut(&Digest) -> bool) -> Result<(), Error> {
        self.openings.keep(|opening| !is_forgotten(&opening.round.belief));
        Ok(self.openings.take_edit().map_or(Ok(()), |(edit, _)| self.journal.apply(&edit))?)
    }

    /// Sends whatever is ready as one batch, which may be more than one envelope holds.
    ///
    /// It returns when `commands` closes, or when `assignments` closes and those taken are answered. It fails only if
    /// the disk does.
    pub async fn run(
        self,
        mut assignments: mpsc::Receiver<Vec<Assignment>>,
        commands: mpsc::Sender<Vec<Command>>,
    ) -> Result<(), Error> {
        self.run_until(&mut assignments, &commands, std::future::pending()).await
    }

    /// The same, but it also returns when `stop` does, dropping the judgements in progress.
    pub async fn run_until(
        mut self,
        assignments: &mut mpsc::Receiver<Vec<Assignment>>,
        commands: &mpsc::Sender<Vec<Command>>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let mut stop = std::pin::pin!(stop);
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut is_open = true;
        while is_open || !self.judging.is_empty() || !self.writing.is_empty() {
            tokio::select! {
                batch = assignments.recv(), if is_open => match batch {
                    Some(batch) => {
                        let now = Now::read();
                        batch.into_iter().for_each(|assignment| self.take(assignment, now));
                    }
                    None => is_open = false,
                },
                Some(judged) = self.judging.join_next_with_id() => self.judged(judged),
                Some(written) = self.writing.join_next() => self.written(written)?,
                _ = ticks.tick() => self.tidy(Now::read()),
                () = commands.closed() => break,
                () = &mut stop => break,
            }
            while let Some(judged) = self.judging.try_join_next_with_id() {
                self.judged(judged);
            }
            self.write();
            if !self.ready.is_empty() && commands.send(std::mem::take(&mut self.ready)).await.is_err() {
                break;
            }
        }
        self.openings.save();
        self.write();
        while let Some(written) = self.writing.join_next().await {
            self.written(written)?;
            self.write();
        }
        Ok(())
    }

    fn take(&mut self, assignment: Assignment, now: Now) {
        let duty = Duty::of(&assignment);
        match duty.task {
            Task::Cast | Task::Reconsider => match self.recent.recall(&duty, now.instant) {
                Recalled::Nothing => self.ask(assignment, now),
                Recalled::JustSent => {}
                Recalled::Resend(answer) => self.answered(duty, assignment.deadline, answer, now),
            },
            Task::Seal if self.openings.answer(&duty.round).is_some() => {
                self.openings.prolong(&duty.round, assignment.deadline, now.time);
                self.ready.extend(self.openings.command(&duty.round, Step::Seal, now.time));
            }
            Task::Seal if self.openings.is_full() => {}
            Task::Seal => self.ask(assignment, now),
            Task::Open if self.openings.answer(&duty.round).is_none() => self.unopenable += 1,
            Task::Open => self.ready.extend(self.openings.command(&duty.round, Step::Open, now.time)),
        }
    }

    fn ask(&mut self, assignment: Assignment, now: Now) {
        let (duty, deadline) = (Duty::of(&assignment), assignment.deadline);
        let wanted_until = now.instant + Duration::from_secs(deadline.into()).max(LEAST_WANTED);
        if let Some(judgement) = self.in_progress.get_mut(&duty) {
            judgement.wanted_until = wanted_until;
            return;
        }
        if let Some(answer) = self.judge.at_once(&assignment) {
            self.outages.note(&assignment, &answer, now.instant);
            self.answered(duty, deadline, answer, now);
        } else if self.judging.len() < ACCEPTED {
            let (judge, turns, progress) = (self.judge.clone(), self.turns.clone(), self.progress.clone());
            let assignment = Arc::new(assignment);
            let asked = assignment.clone();
            let judgement = async move {
                let _turn = turns.acquire().await;
                judge.judge(&asked).await
            };
            // Saying in time why there is no answer ends the round sooner, and silence would be penalised.
            let limit = Duration::from_secs(deadline.into()) * 9 / 10;
            let task = self.judging.spawn(async move { progress.within(limit, judgement).await });
            self.tasks.insert(task.id(), assignment);
            self.in_progress.insert(duty, Judgement { task, wanted_until });
        }
    }

    fn judged(&mut self, result: Result<(task::Id, Answer), JoinError>) {
        let (task, answer) = result.unwrap_or_else(|error| (error.id(), broken("the judge failed")));
        if let Some(assignment) = self.tasks.remove(&task) {
            let (duty, now) = (Duty::of(&assignment), Now::read());
            self.in_progress.remove(&duty);
            self.outages.note(&assignment, &answer, now.instant);
            self.answered(duty, assignment.deadline, answer, now);
        }
    }

    fn answered(&mut self, duty: Duty, deadline: u32, answer: Answer, now: Now) {
        let answer = trimmed(answer);
        if duty.task == Task::Seal {
            self.openings.add(duty.round, answer, deadline, now.time);
        } else {
            self.recent.insert(duty, answer.clone(), now.instant);
            self.ready.push(duty.in_the_open(answer));
        }
    }

    fn write(&mut self) {
        if self.writing.is_empty()
            && let Some((edit, rounds)) = self.openings.take_edit()
        {
            let journal = self.journal.clone();
            self.writing.spawn_blocking(move || journal.apply(&edit).map(|()| rounds));
        }
    }

    fn written(&mut self, result: Result<io::Result<Vec<RoundId>>, JoinError>) -> io::Result<()> {
        let now = Now::read().time;
        self.ready.extend(result??.iter().filter_map(|round| self.openings.synced(round, now)));
        Ok(())
    }

    fn tidy(&mut self, now: Now) {
        self.recent.age(now.instant);
        for (_, unwanted) in self.in_progress.extract_if(|_, judgement| judgement.wanted_until < now.instant) {
            self.tasks.remove(&unwanted.task.id());
            unwanted.task.abort();
        }
        self.ready.extend(self.outages.tend(&self.judge, now.instant));
        self.openings.make_room(now.time);
        if now.instant - self.swept < SWEEP_EVERY {
            return;
        }
        self.swept = now.instant;
        self.openings.sweep(now.time);
        if self.openings.is_full() {
            tracing::warn!("too many sealed ballots wait to be opened, so new ones are put off");
        }
        if std::mem::take(&mut self.unopenable) > 0 {
            tracing::warn!("asked to open ballots that are not in this validator's folder: was it moved or wiped?");
        }
    }
}
