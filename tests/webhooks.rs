//! Signed messages about cases and beliefs that fall, sent to a receiver of the test's own.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::{Hive, Scratch, eventually, text};
use crate::sources::becomes;

const KEY: &str = "a key of more than 24 bytes";
/// The same in the standard's form.
const SECRET: &str = "whsec_YSBrZXkgb2YgbW9yZSB0aGFuIDI0IGJ5dGVz";
const SETTINGS: &str = ".credence/node0/node.toml";

struct Receiver {
    address: String,
    inbox: Arc<Mutex<Inbox>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Inbox {
    answer: StatusCode,
    messages: Vec<Message>,
}

#[derive(Clone)]
struct Message {
    path: String,
    headers: HeaderMap,
    body: String,
    answered: StatusCode,
}

impl Receiver {
    fn start() -> Self {
        async fn take(
            inbox: State<Arc<Mutex<Inbox>>>,
            uri: Uri,
            headers: HeaderMap,
            body: String,
        ) -> impl IntoResponse {
            let mut inbox = inbox.lock().unwrap();
            let answered = inbox.answer;
            inbox.messages.push(Message { path: uri.path().into(), headers, body, answered });
            (answered, [("location", "/elsewhere")])
        }
        let (runtime, inbox) = (Runtime::new().unwrap(), Arc::<Mutex<Inbox>>::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        runtime
            .spawn(axum::serve(listener, axum::Router::new().fallback(take).with_state(inbox.clone())).into_future());
        Self { address, inbox, _runtime: runtime }
    }

    fn answer(&self, status: StatusCode) {
        self.inbox.lock().unwrap().answer = status;
    }

    /// Waits for `count` messages to `path` that got this answer.
    #[track_caller]
    fn received(&self, path: &str, answered: StatusCode, count: usize) -> Vec<Message> {
        eventually("the webhook's messages", || {
            let mut messages = self.inbox.lock().unwrap().messages.clone();
            messages.retain(|message| message.path == path && message.answered == answered);
            (messages.len() >= count).then_some(messages)
        })
    }
}

impl Message {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// The body, once OpenSSL has come to the same signature.
    fn verified(&self, scratch: &Scratch) -> Value {
        scratch.write("signed", [self.header("webhook-id"), self.header("webhook-timestamp"), &self.body].join("."));
        let openssl =
            |arguments: &[&str]| Command::new("openssl").args(arguments).current_dir(scratch.path(".")).output();
        openssl(&["dgst", "-sha256", "-hmac", KEY, "-binary", "-out", "mac", "signed"]).unwrap();
        let expected = String::from_utf8(openssl(&["base64", "-in", "mac"]).unwrap().stdout).unwrap();
        assert_eq!(self.header("webhook-signature"), format!("v1,{}", expected.trim()));
        serde_json::from_str(&self.body).unwrap()
    }
}

fn write_truths(scratch: &Scratch, truths: &[&str]) {
    scratch.write_lines("facts.jsonl", truths.iter().map(|content| json!({"content": content, "true": true})));
}

fn table(url: &str, more: &str) -> String {
    format!("\n[[webhooks]]\nurl = \"{url}\"\nsecret_file = \"webhook.secret\"\n{more}\n")
}

fn write_secret(hive: &Hive, secret: &str) {
    credence_secrets::write_private(&hive.path(".credence/node0/webhook.secret"), secret.as_bytes()).unwrap();
}

#[test]
fn cases_and_fallen_beliefs_are_signed_retried_across_a_crash_and_never_redirected() {
    let (scratch, receiver) = (Scratch::new(), Receiver::start());
    write_truths(&scratch, &["Tea is hot", "Billing runs nightly"]);
    let hive = Hive::up_in(scratch, "--facts facts.jsonl --nodes 1");
    let ask = || hive.run("act tidy --json --wait 0 --change PRIVATE-CHANGE").exits(6).json();
    // This case is older than the webhooks, so none tells of it.
    ask();
    hive.run("testnet down").exits(0);
    write_secret(&hive, &format!("{SECRET}\r\n"));
    let with_text = "include_text = true\nevents = [\"belief.fell\"]\nconsole_url = \"https://hive.example/\"";
    let tables = [("plain", ""), ("text", with_text), ("scoped", "scopes = [\"elsewhere\"]")];
    let tables: String = tables.map(|(path, more)| table(&format!("{}/{path}", receiver.address), more)).concat();
    hive.write(SETTINGS, hive.read(SETTINGS) + &tables);
    hive.up_again("");

    receiver.answer(StatusCode::TEMPORARY_REDIRECT);
    let case = ask();
    let refused = receiver.received("/plain", StatusCode::TEMPORARY_REDIRECT, 2);
    let findings = hive.run("doctor").stdout;
    assert!(findings.contains("webhook 1 of node0") && findings.contains("307"), "{findings}");
    hive.run("testnet kill 0").exits(0);
    receiver.answer(StatusCode::OK);
    hive.run("testnet start 0").exits(0);

    let id = text(&case["id"]);
    hive.run(&format!("case reject {id}")).exits(0);
    hive.run_with("validate", "Nobody knows this").exits(4);
    let nightly = hive.run_with("validate --json", "Billing runs nightly").exits(0).json();
    write_truths(&hive, &["Tea is hot"]);
    becomes(&hive, &nightly, "stale");
    let last = ask();

    let taken = receiver.received("/plain", StatusCode::OK, 4);
    assert!(refused.iter().all(|message| message.header("webhook-id") == taken[0].header("webhook-id")));
    let bodies: Vec<_> = taken.iter().map(|message| message.verified(&hive)).collect();
    let sent: Vec<_> = bodies.iter().map(|body| (text(&body["type"]), text(&body["data"]["id"]))).collect();
    let (fallen, last) = (text(&nightly["id"]), text(&last["id"]));
    assert_eq!(sent, [("case.waiting", id), ("case.decided", id), ("belief.fell", fallen), ("case.waiting", last)]);
    assert_eq!(bodies[0]["data"]["link"], hive.url(0, &format!("/#/review/{id}")));
    assert_eq!((&bodies[1]["data"]["choice"], &bodies[2]["data"]["status"]), (&json!("reject"), &json!("stale")));
    assert!(taken.iter().all(|message| !["PRIVATE", "Billing", "tidy"].iter().any(|it| message.body.contains(it))));

    let told = receiver.received("/text", StatusCode::OK, 1)[0].verified(&hive)["data"].take();
    assert_eq!(told["text"], "Billing runs nightly");
    assert_eq!(told["link"], format!("https://hive.example/#/beliefs/{fallen}"));
    assert!(receiver.inbox.lock().unwrap().messages.iter().all(|it| it.path == "/plain" || it.path == "/text"));
    assert!(!hive.run("doctor").stdout.contains("webhook"));
}

#[test]
fn a_webhook_that_is_unsafe_or_cannot_sign_keeps_its_node_from_starting() {
    let (hive, receiver) = (Hive::up("--nodes 1"), Receiver::start());
    hive.run("testnet down").exits(0);
    let (settings, url) = (hive.read(SETTINGS), &receiver.address);
    let refuses = |tables: String, causes: &[&str]| {
        hive.write(SETTINGS, settings.clone() + &tables);
        let log = hive.run("node run --home .credence/node0").fails_saying(causes).stderr;
        assert!(!log.contains("c2hvcnQ"), "{log}");
    };
    // There is no secret yet, so none of these could send anything.
    refuses(table("http://receiver.invalid/", ""), &["webhook 1", "allow_http"]);
    refuses(table(url, "events = [\"case.opened\"]"), &["case.opened", "case.waiting"]);
    refuses(table(url, "") + &table(url, ""), &["webhook 2", "earlier"]);
    refuses(table(url, ""), &["webhook.secret", "openssl rand"]);
    write_secret(&hive, "whsec_c2hvcnQ=");
    refuses(table(url, ""), &["24 to 64"]);
    assert!(hive.run("doctor --home .credence/node0").exits(1).stdout.contains("24 to 64"));
}
