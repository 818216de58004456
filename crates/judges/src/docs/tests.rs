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
