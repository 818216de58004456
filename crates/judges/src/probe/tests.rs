use std::path::Path;

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use credence_protocol::Vote::*;

use super::*;
use crate::Judge;
use crate::testing::{assignment, try_panel};

async fn serve(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address.to_string()
}

#[tokio::test]
async fn a_probe_reports_what_the_service_says_and_never_guesses() {
    let about = || get(async || r#"{"port": 80, "note": "version 1.2, build 7, build 8"}"#);
    let elsewhere = format!("http://{}/about", serve(Router::new().route("/about", about())).await);
    let routes = Router::new()
        .route("/about", about())
        .route("/moved", get(async || Redirect::temporary("/about")))
        .route("/loop", get(async || Redirect::temporary("/loop")))
        .route("/away", get(async move || Redirect::temporary(&elsewhere)))
        .route("/huge", get(async || format!("{{\"port\": 80}}{}", " ".repeat(http::BODY_BYTES))))
        .route("/slow", get(std::future::pending::<()>));
    let address = serve(routes).await;

    let port = "pointer = '/port'";
    let mut settings = "[[judges]]\ntype = 'probe'\ntimeout_seconds = 1\n".to_owned();
    let mut add = |subject: &str, path: &str, rest: &str| {
        let url = format!("http://user:secret@{address}/{path}?key=secret");
        settings += &format!("[[judges.probes]]\nsubject = '{subject}'\npredicate = 'is'\nurl = '{url}'\n{rest}\n");
    };
    for path in ["about", "moved", "loop", "away", "huge", "slow", "missing"] {
        add(path, path, port);
    }
    add("about", "about", "pointer = '/gone'\ncontext = { env = 'dev' }");
    add("version", "about", "pattern = 'version ([0-9.]+)'");
    add("build", "about", "pattern = 'build (.)'");
    add("private", "about", &format!("{port}\nscope = 'kim'\ncontext = {{ Env = 'prod' }}"));
    let judge = try_panel(&settings, Path::new(".")).await.unwrap();

    for (subject, value, rest, vote, reason) in [
        ("about", "80", "", Confirm, "reports 80"),
        ("about", "81", "", Contradict, "reports 80"),
        ("about", "80", r#", "context": {"env": "dev"}"#, Unable, "nothing at /gone"),
        ("about", "80", r#", "valid_until": "2001-01-01""#, ContextMismatch, "the present"),
        ("moved", "80", "", Confirm, "reports 80"),
        ("loop", "80", "", Unable, "307"),
        ("away", "80", "", Unable, "307"),
        ("huge", "80", "", Unable, "over the limit"),
        ("slow", "80", "", Unable, "timed out"),
        ("missing", "80", "", Unable, "404"),
        ("version", "1.2", "", Confirm, "1.2"),
        ("build", "7", "", Unable, "several"),
        ("private", "80", r#", "scope": "kim", "context": {"env": "prod"}"#, Confirm, "reports 80"),
        ("private", "80", r#", "scope": "kim""#, ContextMismatch, "other contexts"),
        ("private", "80", r#", "context": {"env": "prod"}"#, Unable, "no rule"),
        ("about", "80", r#", "scope": "kim""#, Unable, "serves only the scope `shared`"),
        ("About", "80", "", Confirm, "reports 80"),
        (&format!("http://{address}/about"), "80", "", Unable, "no rule"),
    ] {
        let belief = format!(r#"{{"claim": {{"subject": "{subject}", "predicate": "is", "value": "{value}"}}{rest}}}"#);
        let answer = judge.judge(&assignment(&belief)).await;
        assert!(answer.vote == vote && answer.reasoning.contains(reason), "{belief}: {answer:?}");
        assert_eq!(answer.is_broken(), ["loop", "away", "huge", "slow", "missing"].contains(&subject), "{answer:?}");
        assert!(!format!("{answer:?}").contains("secret"), "{answer:?}");
    }
}

#[tokio::test]
async fn free_text_is_judged_as_its_claim_and_other_sentences_are_left_alone() {
    let meta = r#"{"users": "/v2/users", "port": 8080, "version": "1.12.3", "queue": "Kafka", "tls": true}"#;
    let address = serve(Router::new().fallback(async move || meta)).await;
    let mut settings = "[[judges]]\ntype = 'probe'\n".to_owned();
    for (subject, predicate, key) in [
        ("users endpoint", "is", "users"),
        ("staging", "port", "port"),
        ("api", "version", "version"),
        ("billing", "queue", "queue"),
        ("api", "tls", "tls"),
    ] {
        let place = format!("url = 'http://{address}/'\npointer = '/{key}'");
        settings += &format!("[[judges.probes]]\nsubject = '{subject}'\npredicate = '{predicate}'\n{place}\n");
    }
    let judge = try_panel(&settings, Path::new(".")).await.unwrap();
    for (text, vote) in [
        ("The users endpoint is /v2/users", Confirm),
        ("THE USERS ENDPOINT IS /v2/users.", Confirm),
        ("the Users Endpoint is now `/v2/users`.", Confirm),
        ("The users endpoint is /v1/users", Contradict),
        ("The users endpoint is /v2/users/", Unable),
        ("The users endpoint is deprecated", Unable),
        ("The users endpoint is not /v1/users", Unable),
        ("The users endpoint is /v1/users in the old client", Unable),
        ("The users endpoint is /v1/users?", Unable),
        ("The old users endpoint is /v1/users", Unable),
        ("Staging's port is 8080", Confirm),
        ("The port of staging is 80.", Contradict),
        ("staging port: 80", Contradict),
        ("The staging port was 80", Unable),
        ("The staging port is open", Unable),
        ("The API version is 1.11.0", Contradict),
        ("The API version is 1.12", Unable),
        ("The API version is 1.x", Unable),
        ("The API version is v1.12.3", Unable),
        ("The billing queue is Kafka", Confirm),
        ("The billing queue is RabbitMQ", Contradict),
        ("The billing queue is 'redis'", Contradict),
        ("The billing queue is slow", Unable),
        ("THE BILLING QUEUE IS SLOW", Unable),
        ("The billing queue is Kafka-based", Unable),
        ("API TLS is false", Contradict),
    ] {
        let answer = judge.judge(&assignment(&serde_json::json!({"content": text}).to_string())).await;
        assert_eq!(answer.vote, vote, "{text}: {answer:?}");
    }
}
