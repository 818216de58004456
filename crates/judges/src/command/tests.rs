use credence_protocol::Vote::{self, *};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

use super::*;
use crate::Panel;
use crate::testing::{assignment, try_panel};

const SCRIPT: &str = r#"
while read -r line; do
    id=${line#*\"id\":}; id=${id%%,*}
    say() { echo "{\"id\": $id, \"vote\": \"$1\", \"reasoning\": \"$$\"}"; }
    case $line in
        *yes*) say confirm ;;
        *twice*) say confirm; say confirm ;;
        *tardy*) sleep 0.3; say confirm ;;
        *hang*) sleep 30; say confirm ;;
        *quit*) say confirm; exit ;;
        *crash*) exit 1 ;;
        *babble*) echo private words ;;
        *flood*) head -c 300000 /dev/zero ;;
        *spawn*) sleep 30 > pipe & say confirm ;;
        *) say contradict ;;
    esac
done
"#;

async fn start() -> (TempDir, Panel) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("judge.sh"), SCRIPT).unwrap();
    let settings = "[[judges]]\ntype = 'command'\ncommand = ['sh', 'judge.sh']\ntimeout_seconds = 2";
    let judge = try_panel(settings, folder.path()).await.unwrap();
    (folder, judge)
}

async fn ask(judge: &Panel, text: &str) -> (Vote, String) {
    let answer = judge.judge(&assignment(&format!(r#"{{"content": "{text}"}}"#))).await;
    (answer.vote, answer.reasoning)
}

#[tokio::test]
async fn one_process_answers_many_beliefs_and_is_restarted_after_a_fault() {
    let (_folder, judge) = start().await;
    let (yes, no) = tokio::join!(ask(&judge, "yes"), ask(&judge, "no"));
    assert_eq!((yes.0, no.0, yes.1), (Confirm, Contradict, no.1));
    assert_eq!(ask(&judge, "quit").await.0, Confirm);
    assert_eq!(ask(&judge, "no").await.0, Contradict);
    for (text, cause) in [("crash", "ended"), ("babble", "not an answer"), ("flood", "limit"), ("hang", "no answer")] {
        let (vote, reason) = ask(&judge, text).await;
        assert!(
            vote == Unable && reason.starts_with("broken: ") && reason.contains(cause) && !reason.contains("private"),
            "{text}: {reason}"
        );
        assert_eq!(ask(&judge, "no").await.0, Contradict);
    }
}

#[tokio::test]
async fn a_late_or_extra_reply_is_never_the_next_beliefs() {
    let (_folder, judge) = start().await;
    assert!(timeout(Duration::from_millis(50), ask(&judge, "tardy")).await.is_err());
    assert_eq!(ask(&judge, "no").await.0, Contradict);
    assert_eq!(ask(&judge, "twice").await.0, Confirm);
    assert_eq!(ask(&judge, "no").await.0, Unable);
    assert_eq!(ask(&judge, "no").await.0, Contradict);
}

#[tokio::test]
async fn a_slow_program_is_waited_for_and_one_that_hangs_is_broken() {
    let (_folder, judge) = start().await;
    let hurried = |text: &str| Assignment { deadline: 2, ..assignment(&format!(r#"{{"content": "{text}"}}"#)) };
    let queue: Vec<_> = (0..12).map(|number| hurried(&format!("tardy {number}"))).collect();
    let answers = futures::future::join_all(queue.iter().map(|asked| judge.judge(asked))).await;
    assert!(answers.iter().all(|answer| answer.vote == Confirm), "{answers:?}");

    let (hangs, behind_it) = (hurried("hang"), hurried("yes"));
    let (first, second) = tokio::join!(judge.judge(&hangs), judge.judge(&behind_it));
    assert!(first.is_broken() && second.is_broken(), "{first:?} and {second:?}");
}

#[tokio::test]
async fn what_the_program_started_ends_with_the_judge() {
    let (folder, judge) = start().await;
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_eq!(ask(&judge, "spawn").await.0, Confirm);
    let mut held_by_grandchild = tokio::fs::File::open(pipe).await.unwrap();
    drop(judge);
    let closed = timeout(Duration::from_secs(10), held_by_grandchild.read(&mut [0])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}
