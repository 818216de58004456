use credence_protocol::Vote::*;

use super::*;
use crate::testing::{assignment, try_panel};

#[tokio::test]
async fn a_fact_answers_only_for_its_scope_context_and_period() {
    let folder = tempfile::tempdir().unwrap();
    let facts = r#"{"content": "café  is open", "true": true}
        {"claim": {"subject": "api", "predicate": "port", "value": 80}, "true": false}
        {"content": "vegetarian", "true": true, "scope": "kim"}
        {"content": "tls", "true": true, "context": {"env": "prod"}}
        {"content": "tls", "true": false, "context": {"env": "dev"}}
        {"content": "old", "true": true, "valid_from": "2001-01-01", "valid_until": "2002-01-01"}
        {"content": "old", "true": false, "valid_from": "2002-01-01"}
        {"content": "both", "true": true}
        {"content": "both", "true": false, "context": {"env": "dev"}}"#;
    std::fs::write(folder.path().join("f.jsonl"), facts).unwrap();
    let judge = try_panel("[[judges]]\ntype = 'facts'\npath = 'f.jsonl'", folder.path()).await.unwrap();
    for (belief, vote, lines) in [
        (r#""content": "cafe\u0301 is open", "scope": "lee", "context": {"a": "b"}"#, Confirm, &[1][..]),
        (r#""content": "café is not open""#, Unable, &[]),
        (r#""content": "api port 80""#, Contradict, &[2]),
        (r#""claim": {"subject": "api", "predicate": "port", "value": 81}"#, Unable, &[]),
        (r#""content": "vegetarian", "scope": "kim""#, Confirm, &[3]),
        (r#""content": "vegetarian", "scope": "lee""#, Unable, &[]),
        (r#""content": "tls", "context": {"Env": "dev"}"#, Contradict, &[5]),
        (r#""content": "tls", "context": {"env": "test"}"#, ContextMismatch, &[4]),
        (r#""content": "tls""#, ContextMismatch, &[4]),
        (r#""content": "old""#, Contradict, &[7]),
        (r#""content": "old", "valid_from": "2001-01-01", "valid_until": "2002-01-01""#, Confirm, &[6]),
        (r#""content": "old", "valid_from": "2001-06-01""#, ContextMismatch, &[6]),
        (r#""content": "old", "valid_until": "1999-01-01""#, ContextMismatch, &[6]),
        (r#""content": "both", "context": {"env": "dev"}"#, Unable, &[8, 9]),
        (r#""content": "both", "context": {"env": "prod"}"#, Confirm, &[8]),
    ] {
        let answer = judge.at_once(&assignment(&format!("{{{belief}}}"))).unwrap();
        let evidence: Vec<_> = lines.iter().map(|line| format!("f.jsonl:{line}")).collect();
        assert_eq!((answer.vote, answer.evidence), (vote, evidence), "{belief}");
    }
}

#[tokio::test]
async fn a_changed_file_is_reloaded_and_a_broken_one_answers_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.jsonl");
    let (is_true, is_false) = (r#"{"content": "x", "true": true }"#, r#"{"content": "x", "true": false}"#);
    std::fs::write(&path, is_true).unwrap();
    let judge = Facts::start(path.clone()).await.unwrap();
    let asked = assignment(r#"{"content": "x"}"#);
    let broken = format!("{is_true}\n{{\"conte");
    let faults = [Some(broken.as_str()), None, Some(""), Some("\n")].map(|text| (text, Unable));
    for (text, vote) in [(Some(is_false), Contradict)].into_iter().chain(faults).chain([(Some(is_true), Confirm)]) {
        text.map_or_else(|| std::fs::remove_file(&path), |text| std::fs::write(&path, text)).unwrap();
        tokio::time::sleep(FRESH).await;
        assert_eq!(judge.at_once(&asked), None);
        assert_eq!(judge.judge(&asked).await.vote, vote);
        assert_eq!(judge.at_once(&asked).unwrap().is_broken(), vote == Unable);
        assert_eq!(judge.fault().is_some(), vote == Unable);
        assert_eq!(judge.glance(&asked.statement).await, vote.into());
    }
}
