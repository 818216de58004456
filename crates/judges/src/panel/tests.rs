use std::sync::atomic::{AtomicBool, Ordering};

use ValidatorKind::*;
use Vote::*;

use super::*;
use crate::testing::{assignment, configs, try_panel};
use crate::{Inverted, Tenants, broken};

/// With no answer, it hangs.
struct Fixed(Option<Answer>);

impl Judge for Fixed {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        match self.at_once(assignment) {
            Some(answer) => Box::pin(async { answer }),
            None => Box::pin(std::future::pending()),
        }
    }

    fn at_once(&self, _: &Assignment) -> Option<Answer> {
        self.0.clone()
    }
}

fn answering(judges: impl IntoIterator<Item = (ValidatorKind, Option<Answer>)>) -> Panel {
    Panel::new(judges.into_iter().map(|(kind, answer)| (kind, Box::new(Fixed(answer)) as _)))
}

fn says(vote: Vote) -> Answer {
    Answer::new(vote, "fixed")
}

fn panel(judges: &[(ValidatorKind, Option<Vote>)]) -> Panel {
    answering(judges.iter().map(|&(kind, vote)| (kind, vote.map(says))))
}

#[tokio::test]
async fn the_strongest_kind_that_knows_decides() {
    let asked = assignment(r#"{"content": "x"}"#);
    for (judges, wanted, inverted) in [
        (&[(Agent, None), (Expert, Some(Confirm)), (Reality, Some(Contradict))][..], Contradict, Confirm),
        (&[(Reality, Some(ContextMismatch)), (Expert, Some(Unable)), (Agent, Some(Confirm))], Confirm, Contradict),
        (&[(Reality, Some(Unable)), (Agent, Some(ContextMismatch))], ContextMismatch, ContextMismatch),
        (&[(Expert, Some(Confirm)), (Expert, Some(Contradict)), (Agent, Some(Confirm))], Unable, Unable),
        (&[], Unable, Unable),
    ] {
        assert_eq!(panel(judges).judge(&asked).await.vote, wanted);
        assert_eq!(panel(judges).at_once(&asked).unwrap().vote, wanted);
        assert_eq!(Inverted(panel(judges)).judge(&asked).await.vote, inverted);
        assert_eq!(Inverted(panel(judges)).at_once(&asked).unwrap().vote, inverted);
    }
}

#[tokio::test]
async fn a_judge_that_hangs_leaves_time_for_the_next() {
    let asked = Assignment { deadline: 1, ..assignment(r#"{"content": "x"}"#) };
    let panel = panel(&[(Reality, None), (Agent, Some(Confirm))]);
    assert_eq!(panel.at_once(&asked), None);
    assert_eq!(panel.judge(&asked).await.vote, Confirm);
}

#[tokio::test]
async fn a_broken_judge_is_neither_hidden_nor_overruled_by_a_weaker_one() {
    let down = broken("down");
    for (round, strong, weak, wanted) in [
        (1, &down, &says(ContextMismatch), &down),
        (1, &says(Unable), &down, &down),
        (1, &down, &says(Confirm), &says(Confirm).resting_on(Agent)),
        (2, &down, &says(Confirm), &down),
    ] {
        let panel = answering([(Reality, Some(strong.clone())), (Agent, Some(weak.clone()))]);
        let asked = Assignment { round, ..assignment(r#"{"content": "x"}"#) };
        assert_eq!(panel.judge(&asked).await, *wanted);
        assert_eq!(panel.at_once(&asked).as_ref(), Some(wanted));
    }
}

#[tokio::test]
async fn a_challenge_is_survived_only_where_it_could_have_failed() {
    let asked = Assignment { round: 2, challenge: true, ..assignment(r#"{"content": "x"}"#) };
    for (judges, wanted) in [
        (&[(Reality, Some(Confirm))][..], (Confirm, false)),
        (&[(Reality, Some(Confirm)), (Agent, Some(Unable))], (Confirm, false)),
        (&[(Reality, Some(Confirm)), (Agent, Some(Confirm))], (Confirm, true)),
        (&[(Reality, Some(Confirm)), (Expert, Some(Confirm)), (Agent, Some(Contradict))], (Confirm, false)),
        (&[(Reality, Some(Contradict)), (Agent, Some(Confirm))], (Contradict, false)),
    ] {
        assert_eq!(panel(judges).at_once(&asked), None);
        let ballot = Ballot::new(Name::SHARED, panel(judges).judge(&asked).await);
        assert_eq!((ballot.vote, ballot.has_searched()), wanted, "{judges:?}");
    }
}

#[tokio::test]
async fn a_judge_that_ignores_the_varied_key_says_nothing_of_reach() {
    let folder = tempfile::tempdir().unwrap();
    let facts = r#"{"content": "anywhere", "true": true}
        {"content": "large", "true": true, "context": {"scale": "100"}}
        {"content": "small", "true": true, "context": {"scale": "10"}}"#;
    std::fs::write(folder.path().join("f.jsonl"), facts).unwrap();
    let judge = try_panel("[[judges]]\ntype = 'facts'\npath = 'f.jsonl'", folder.path()).await.unwrap();
    for (text, wanted) in [("anywhere", Unable), ("large", Confirm), ("small", ContextMismatch)] {
        let own = assignment(&format!(r#"{{"content": "{text}", "context": {{"scale": "10"}}}}"#));
        let statement = own.statement.varied().unwrap();
        let asked = Assignment { statement, own_context: Some(own.statement.context.clone()), ..own };
        let ballot = Ballot::new(Name::SHARED, judge.judge(&asked).await);
        assert_eq!((ballot.vote, ballot.has_searched()), (wanted, wanted == Confirm), "{text}");
        assert!(!Ballot::new(Name::SHARED, panel(&[(Reality, Some(Confirm))]).judge(&asked).await).has_searched());
    }
}

struct Switch(AtomicBool);

impl Tenants for Switch {
    fn is_one(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn a_judge_that_reveals_its_source_serves_other_tenants_only_by_choice() {
    let folder = tempfile::tempdir().unwrap();
    let database = rusqlite::Connection::open(folder.path().join("app.db")).unwrap();
    database.execute_batch("CREATE TABLE salaries (amount INTEGER)").unwrap();
    for (choice, is_one_tenant, wanted) in [
        ("", true, [true, true, true]),
        ("", false, [true, false, false]),
        ("scopes = 'all'", false, [true, true, true]),
        ("scopes = ['shared', 'kim']", true, [true, true, false]),
        ("scope = 'kim'", true, [false, true, false]),
    ] {
        let configs = configs(&format!("[[judges]]\ntype = 'sql'\ndatabase = 'app.db'\n{choice}")).unwrap();
        // As a node keeps them.
        let configs = [toml::from_str(&toml::to_string(&configs[0]).unwrap()).unwrap()];
        let host = Host { tenants: Some(Arc::new(Switch(is_one_tenant.into()))), ..Host::default() };
        let panel = Panel::hosted(&configs, folder.path(), &host).await.unwrap();
        panel.edition().await;
        for (scope, is_served) in ["shared", "kim", "lee"].into_iter().zip(wanted) {
            let asked = assignment(&format!(r#"{{"content": "The salaries table exists", "scope": "{scope}"}}"#));
            let answer = panel.judge(&asked).await;
            assert_eq!(answer.vote, if is_served { Confirm } else { Unable }, "{choice} in {scope}: {answer:?}");
            assert_eq!(panel.glance(&asked.statement).await != Glance::Nothing, is_served);
            assert_eq!(!panel.report(&asked.statement.scope).is_empty(), is_served);
        }
    }
}
