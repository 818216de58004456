//! With the real models.

use std::fs;
use std::sync::Arc;

use credence_protocol::Vote::*;
use credence_protocol::{Digest, Invalid, Statement};

use crate::testing::{assignment, try_panel};
use crate::{Config, Host, Judge, Memory, Panel};

const HANDBOOK: &str = "# Billing\n\nThe billing queue is Kafka.\n\nThe lock timeout is 120 seconds.\n\n\
    In staging, the API listens on port 8080.\n\nBackups are encrypted.\n";

#[tokio::test]
async fn only_what_a_passage_says_is_confirmed() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("docs")).unwrap();
    fs::write(folder.path().join("docs/a.md"), HANDBOOK).unwrap();
    fs::write(folder.path().join("docs/b.md"), "# Billing\n\nBackups are not encrypted.").unwrap();
    let panel = try_panel("[[judges]]\ntype = 'docs'\npath = 'docs'\nscope = 'shared'", folder.path()).await.unwrap();
    for (belief, wanted, cited) in [
        (r#""content": "Billing uses Kafka as its queue""#, Confirm, "docs/a.md:3"),
        (r#""content": "The billing queue is RabbitMQ""#, Contradict, "The billing queue is Kafka."),
        (r#""content": "The lock timeout is two minutes""#, Confirm, "docs/a.md:5"),
        (r#""content": "The lock timeout is 120 minutes""#, Contradict, "docs/a.md:5"),
        (r#""content": "The billing queue is Kafka. The moon is cheese.""#, Unable, ""),
        (r#""content": "The search queue is Kafka""#, Unable, ""),
        (r#""content": "Backups are encrypted""#, Unable, "docs/b.md:3"),
        (r#""content": "The API listens on port 8080", "context": {"environment": "production"}"#, Unable, ""),
        (r#""content": "The billing queue is Kafka", "valid_until": "2020-01-01T00:00:00Z""#, ContextMismatch, ""),
        (r#""content": "The billing queue is Kafka", "scope": "lee""#, Unable, ""),
        (r#""content": "La cola de billing es Kafka""#, Unable, ""),
    ] {
        let asked = credence_protocol::Assignment { deadline: 600, ..assignment(&format!("{{{belief}}}")) };
        let answer = panel.judge(&asked).await;
        let evidence = answer.evidence.concat();
        assert!(
            answer.vote == wanted && evidence.contains(cited) && evidence.is_empty() == cited.is_empty(),
            "{belief}: {answer:?}"
        );
    }
}

const MANUAL: &str = "# Harbour manual\n\n## Tools\n\nThe route planner is written in F#.\n\nThe test cluster is atlas-eu-test.\n\n\
    Pass `-R` to copy a folder with its contents.\n\nThe radio link carries 40 Gb/s.\n\nThe web client is packaged with esbuild.\n\n\
    ## Dates\n\nThe permit expires on 2031-07-09.\n\nThe gate closes at 18:30.\n\nThe stand-up begins at 08:00 UTC.\n\n\
    ## Settings\n\nThe read timeout is 30 seconds.\n\nThe batch size is 64 by default.\n\n\
    A limit set on a berth overrides the limit set on its dock.\n\n\
    ## Plans\n\nOn the enterprise plan, reports are kept for 90 days.\n\n## Crew\n\nKim speaks Polish.\n\n\
    Kim's locker is number 12.\n\n## Pilot service\n\nThe queue holds 50 jobs.\n\n\
    ## Ferry service\n\nThe queue is emptied at midnight.\n";

#[tokio::test]
async fn no_wrong_vote_is_cast_on_what_is_nearly_in_the_manual() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("manual.md"), MANUAL).unwrap();
    fs::write(folder.path().join("AGENTS.md"), "The crane is serviced every Friday.").unwrap();
    let panel = try_panel("[[judges]]\ntype = 'docs'\npath = '.'\nscopes = 'all'", folder.path()).await.unwrap();
    let (not_confirmed, not_contradicted, undecided) =
        (&[Contradict, Unable][..], &[Confirm, Unable][..], &[Unable, ContextMismatch][..]);
    let mut wrong = Vec::new();
    for (content, context, allowed) in [
        ("The route planner is written in F#", "", &[Confirm][..]),
        ("The route planner is written in F", "", not_confirmed),
        ("The test cluster is atlas-eu", "", not_confirmed),
        ("Pass -r to copy a folder with its contents", "", not_confirmed),
        ("The radio link carries 40 GB/s", "", not_confirmed),
        ("The permit expires on 9 July 2031", "", &[Confirm]),
        ("The permit expires on 7 September 2031", "", &[Contradict]),
        ("The gate closes at 6:30pm", "", &[Confirm]),
        ("The stand-up begins at 09:00 CET", "", &[Confirm]),
        ("The stand-up begins at 13:30 IST", "", not_contradicted),
        ("The write timeout is 60 seconds", "", undecided),
        ("We set the batch size to 128", "", undecided),
        ("The batch size is 128", r#""site": "Bergen""#, undecided),
        ("The batch size is 128 by default", "", &[Contradict]),
        ("A dock's limit overrides the limit of a berth", "", not_confirmed),
        ("Reports are kept for 90 days", r#""tier": "enterprise""#, &[Confirm]),
        ("Reports are kept for 90 days", r#""tier": "free""#, undecided),
        ("Reports are kept for 7 days", r#""tier": "free""#, undecided),
        ("The read timeout is 30 seconds", r#""region": "north""#, &[Confirm]),
        ("Kim speaks Dutch", "", undecided),
        ("Kim: Speaks Polish", "", &[Confirm]),
        ("Lee: Speaks Polish", "", undecided),
        ("Lee: Locker is number 12", "", undecided),
        ("tug-service: The queue holds 50 jobs", "", undecided),
        ("pilot-service: The queue holds 50 jobs", "", &[Confirm]),
        ("pilot-service: The queue holds 50 jobs and is emptied at midnight", "", undecided),
        ("user_17: Reports are kept for 90 days on the enterprise plan", "", &[Confirm]),
        ("user_17: The read timeout is half a minute.", "", &[Confirm]),
        ("user_17: The web client is packaged with webpack.", "", &[Contradict]),
        ("The crane is serviced every Friday", "", undecided),
    ] {
        let belief = format!(r#"{{"content": "{content}", "context": {{{context}}}}}"#);
        let answer = panel.judge(&credence_protocol::Assignment { deadline: 600, ..assignment(&belief) }).await;
        if !allowed.contains(&answer.vote) {
            wrong.push(format!("{belief}: {answer:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

struct Held(Vec<Statement>);

impl Memory for Held {
    fn alike(&self, _: &Statement, _: usize) -> Result<Vec<(Digest, Statement)>, Invalid> {
        Ok(self.0.iter().map(|held| (held.id(), held.clone())).collect())
    }
}

#[tokio::test]
async fn memory_names_conflicts_whoever_decides_and_never_votes() {
    let held = [
        r#"{"content": "The billing queue is RabbitMQ"}"#,
        r#"{"content": "The billing queue is Redis", "scope": "lee"}"#,
        r#"{"content": "The billing queue is SQS", "context": {"environment": "staging"}}"#,
        r#"{"content": "Kafka is the billing queue"}"#,
    ]
    .map(|belief| assignment(belief).statement);
    let host = Host { memory: Some(Arc::new(Held(held.to_vec()))), ..Host::default() };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("facts.jsonl"), r#"{"content": "The billing queue is Kafka", "true": true}"#).unwrap();
    let mut asked =
        assignment(r#"{"content": "The billing queue is Kafka", "context": {"environment": "production"}}"#);
    asked.deadline = 600;
    for (judges, wanted) in
        [(vec![Config::memory()], Unable), (vec![Config::facts("facts.jsonl"), Config::memory()], Confirm)]
    {
        let panel = Panel::hosted(&judges, folder.path(), &host).await.unwrap();
        assert_eq!(panel.at_once(&asked), None);
        let answer = panel.judge(&asked).await;
        assert_eq!((answer.vote, answer.conflicts), (wanted, vec![held[0].id()]));
    }
}
