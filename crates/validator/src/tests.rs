use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use credence_judges::{BoxFuture, Judge};
use credence_protocol::Task::{self, *};
use credence_protocol::{Answer, Assignment, Command, Digest, Mode, Name, Stakes, Submission, Vote, limits};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;

use super::*;

pub const HIVE: Digest = Digest([7; 32]);

pub fn name() -> Name {
    Name::new("kim").unwrap()
}

pub fn journal_path(folder: &Path) -> PathBuf {
    fs_err::read_dir(folder).unwrap().next().unwrap().unwrap().path().join("openings.jsonl")
}

fn assignment(text: &str, task: Task) -> Assignment {
    let statement = Submission::text(text).statement().unwrap();
    let (belief, mode, stakes) = (statement.id(), Mode::Pbft, Stakes::Critical);
    Assignment {
        belief,
        round: 1,
        task,
        mode,
        stakes,
        deadline: 30,
        statement,
        evidence: vec![],
        first_ballots: vec![],
        challenge: false,
        own_context: None,
    }
}

/// Its reasoning counts its judgements, so no two are alike. Texts that start with `slow` wait at the gate.
struct Counting {
    count: AtomicUsize,
    gate: Semaphore,
}

impl Counting {
    fn next(&self) -> Answer {
        Answer::new(Vote::Confirm, self.count.fetch_add(1, Ordering::SeqCst).to_string())
    }
}

impl Judge for Counting {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            assert_ne!(assignment.statement.content, "slow panic");
            let _pass = self.gate.acquire().await;
            self.next()
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        (!assignment.statement.content.starts_with("slow")).then(|| self.next())
    }
}

struct Running {
    judge: Arc<Counting>,
    assignments: mpsc::Sender<Vec<Assignment>>,
    commands: mpsc::Receiver<Vec<Command>>,
    task: JoinHandle<Result<(), Error>>,
}

impl Running {
    fn start(folder: &Path) -> Self {
        let judge = Arc::new(Counting { count: AtomicUsize::new(0), gate: Semaphore::new(0) });
        let ((assignments, inbox), (outbox, commands)) = (mpsc::channel(4), mpsc::channel(4));
        let task = tokio::spawn(Validator::open(HIVE, name(), judge.clone(), folder).unwrap().run(inbox, outbox));
        Self { judge, assignments, commands, task }
    }

    async fn offer(&mut self, batch: &[(&str, Task)]) -> Vec<Command> {
        self.assignments.send(batch.iter().map(|&(text, task)| assignment(text, task)).collect()).await.unwrap();
        self.commands.recv().await.unwrap()
    }

    /// Stops it without any of the steps of a clean stop.
    async fn crash(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }
}

fn json(commands: &[Command]) -> String {
    serde_json::to_string(commands).unwrap()
}

#[track_caller]
fn assert_opens(sealing: &Command, opening: &Command) {
    let (Command::Seal { seal, .. }, Command::Cast { belief, round, answer, salt: Some(salt) }) = (sealing, opening)
    else {
        panic!("{sealing:?} and {opening:?}")
    };
    assert_eq!(answer.seal(&HIVE, belief, *round, &name(), salt), *seal);
}

#[tokio::test]
async fn a_repeated_assignment_is_judged_once_and_resent_after_a_while() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    let batch = [("a", Cast), ("a", Cast), ("a", Reconsider)];
    let first = running.offer(&batch).await;
    assert!(matches!(first[..], [Command::Cast { salt: None, .. }, Command::Recast { .. }]));
    assert_eq!(running.offer(&[("a", Cast), ("b", Cast)]).await.len(), 1);
    tokio::time::sleep(recent::RESEND_AFTER).await;
    assert_eq!(json(&running.offer(&batch).await), json(&first));
    assert_eq!(running.judge.count.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn slow_judgements_hold_nothing_back_and_are_finished_before_it_stops() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    for fast in ["a", "b"] {
        assert_eq!(running.offer(&[("slow", Cast), ("slow too", Seal), (fast, Cast)]).await.len(), 1);
    }
    running.judge.gate.add_permits(1);
    drop(running.assignments);
    let mut rest = Vec::new();
    while let Some(batch) = running.commands.recv().await {
        rest.extend(batch);
    }
    assert!(matches!(rest[..], [Command::Cast { .. }, Command::Seal { .. }]), "{rest:?}");
    assert_eq!(running.judge.count.load(Ordering::SeqCst), 4);
    running.task.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_judge_that_panics_or_hangs_is_broken() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    for text in ["slow panic", "slow"] {
        running.assignments.send(vec![Assignment { deadline: 1, ..assignment(text, Cast) }]).await.unwrap();
        let batch = running.commands.recv().await.unwrap();
        assert!(matches!(&batch[..], [Command::Cast { answer, .. }] if answer.is_broken()));
    }
}

#[tokio::test]
async fn the_hive_is_told_when_a_broken_judge_answers_again() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    let asked = Assignment { deadline: 1, ..assignment("slow", Cast) };
    running.assignments.send(vec![asked.clone()]).await.unwrap();
    running.commands.recv().await.unwrap();
    running.judge.gate.add_permits(1);
    let batch = running.commands.recv().await.unwrap();
    assert!(matches!(&batch[..], [Command::Mended { beliefs }] if *beliefs == [asked.belief]), "{batch:?}");
}

#[tokio::test]
async fn seals_survive_a_crash_that_tears_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    let mut seals = running.offer(&[("a", Seal), ("a", Seal), ("b", Seal)]).await;
    assert_eq!(seals.len(), 2);
    assert!(matches!(answer_once(HIVE, name(), folder.path(), &assignment("a", Open), None), Err(Error::InUse(_))));
    running.crash().await;
    let path = journal_path(folder.path());
    assert_eq!(fs_err::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    fs_err::OpenOptions::new().append(true).open(&path).unwrap().write_all(b"{\"round\":").unwrap();

    let mut running = Running::start(folder.path());
    assert_eq!(json(&running.offer(&[("a", Seal), ("b", Seal)]).await), json(&seals));
    seals.extend(running.offer(&[("c", Seal)]).await);
    running.crash().await;

    let mut running = Running::start(folder.path());
    let opened = running.offer(&[("a", Open), ("b", Open), ("never sealed", Open), ("c", Open)]).await;
    assert_eq!((opened.len(), running.judge.count.load(Ordering::SeqCst)), (3, 0));
    seals.iter().zip(&opened).for_each(|(seal, opening)| assert_opens(seal, opening));
}

#[tokio::test]
async fn no_seal_is_sent_if_its_opening_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    let mut running = Running::start(folder.path());
    fs_err::remove_file(journal_path(folder.path())).unwrap();
    running.assignments.send(vec![assignment("a", Seal)]).await.unwrap();
    assert!(running.commands.recv().await.is_none());
    assert!(matches!(running.task.await.unwrap(), Err(Error::Disk(_))));
}

#[test]
fn a_person_seals_once_and_opens_later() {
    let folder = tempfile::tempdir().unwrap();
    let answer = |task, vote: Option<Vote>| {
        answer_once(HIVE, name(), folder.path(), &assignment("a", task), vote.map(|vote| Answer::new(vote, "seen")))
    };
    assert!(matches!(answer(Open, None), Err(Error::NoOpening(_))));
    assert!(matches!(answer(Seal, None), Err(Error::NoAnswer)));
    let seals = [Some(Vote::Confirm), Some(Vote::Confirm), None].map(|vote| answer(Seal, vote).unwrap());
    assert!(matches!(answer(Seal, Some(Vote::Contradict)), Err(Error::AlreadySealed)));
    seals.iter().for_each(|seal| assert_opens(seal, &answer(Open, None).unwrap()));

    fs_err::write(journal_path(folder.path()), "{\"format\": 999}\n").unwrap();
    assert!(answer(Open, None).unwrap_err().to_string().contains("upgrade credence"));
}

#[test]
fn an_answer_over_the_limits_is_trimmed_and_keeps_its_vote() {
    let mut long = Answer::new(Vote::Contradict, "日".repeat(limits::BALLOT_TEXT_BYTES));
    long.evidence = std::iter::once("x".repeat(9000)).chain((0..40).map(|line| format!("f:{line}"))).collect();
    long.conflicts = vec![Digest::ZERO; 40];
    let trimmed = answer::trimmed(long);
    assert_eq!((trimmed.check(), trimmed.vote, trimmed.evidence[0].as_str()), (Ok(()), Vote::Contradict, "f:0"));
    assert!(trimmed.reasoning.len() > limits::BALLOT_TEXT_BYTES / 2);
}
