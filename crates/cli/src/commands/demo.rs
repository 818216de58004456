//! `credence demo`. Everything that it tells is read back from the hive, and it fails if the story does not hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use axum::routing::get;
use credence_client::{Client, DEFAULT_WAIT, Outcome, read_network};
use credence_protocol::api::Belief;
use credence_protocol::{Certificate, Claim, Fraction, Mode, Status, Submission, Verifier, Vote};
use credence_testnet::{Conduct, NodePlan, Plan, Temporary};
use serde_json::json;
use tokio::net::TcpListener;

use crate::context::Context;
use crate::describe::Detail;
use crate::exit::Exit;
use crate::{describe, output};

const SUBJECT: &str = "The users endpoint";
const OLD: &str = "/api/v1/users";
const NEW: &str = "/api/v2/users";

pub async fn run(context: &Context) -> Result<Exit> {
    let tell = |lines: &[&str]| tell(context, lines);
    let show = |lines: Vec<String>| lines.iter().try_for_each(|line| tell(&[&format!("   {line}")]));

    let (index, probes) = serve().await?;
    tell(&[
        &format!("1. A web service has moved its users endpoint from {OLD} to {NEW}."),
        &format!("   It is running now, and lists its endpoints at {index}"),
    ])?;

    let mut temporary = Temporary::new_in(&std::env::temp_dir())?;
    let spinner = output::spinner("starting four nodes");
    let testnet = temporary.up(&plan(&index)?).await?;
    drop(spinner);
    let client = testnet.client()?;
    let primary = client.status().await?.primary;
    ensure!(primary == testnet.node(0)?.name, "the hive changed its primary to {primary} while starting: try again");
    let pids = describe::list(testnet.nodes().iter().filter_map(|node| node.pid));
    tell(&[
        "",
        &format!("2. Four nodes start, as the processes {pids}. Each hosts a validator that can probe the service."),
        &format!("   {primary} is the primary, which orders requests. Its validator is set to lie."),
        "",
        &format!("3. An agent is 95% sure that the endpoint is {OLD}, and has all four validators check."),
    ])?;
    let sure = Submission { confidence: Some(Fraction::percent(95)), mode: Some(Mode::Pbft), ..claim(OLD) };
    let old = expect(&client, &sure, Status::Contradicted).await?;
    show(verdict(&old))?;
    let lied = old.verdict.iter().flat_map(|verdict| &verdict.ballots).any(|ballot| ballot.vote == Vote::Confirm);
    ensure!(lied, "the liar's ballot came too late to count: try again on a less busy machine");
    tell(&[&format!("   The service was probed {} times. The liar is outvoted.", probes.load(Ordering::Relaxed))])?;

    testnet.kill(0).await?;
    let killed = Instant::now();
    tell(&[
        "",
        &format!("4. {primary} is killed with SIGKILL. The agent sends the new path, at the default confidence."),
    ])?;
    let new = expect(&client, &claim(NEW), Status::Confirmed).await?;
    let (seconds, successor) = (killed.elapsed().as_secs_f64(), client.status().await?.primary);
    show(verdict(&new))?;
    tell(&[&format!("   {successor} took over as primary, and the verdict came {seconds:.1} s after the crash.")])?;

    testnet.down().await?;
    let certificate = serde_json::to_string(&new.certificate)?;
    let check = |json: &str| {
        let mut verifier = Verifier::new(read_network(&testnet.folder().network_path())?);
        anyhow::Ok(verifier.verify(&Certificate::parse(json.as_bytes())?)?)
    };
    let proven = check(&certificate).context("the certificate did not check")?;
    let Err(flaw) = check(&certificate.replace(NEW, OLD)) else { bail!("a tampered certificate was accepted") };
    tell(&[
        "",
        "5. Every node is stopped. The verdict's certificate checks offline, against network.json alone:",
        &format!("   sound: {} at {}, signed by {} of the 4 nodes.", proven.status, proven.as_of, proven.signers),
        "",
        &format!("6. A copy is altered to say {OLD}:"),
        &format!("   refused: {flaw}."),
        "",
        "The demo has left nothing behind. For a hive of your own: credence testnet up --facts FILE",
    ])?;
    if context.json {
        output::json(&json!({"old": old, "new": new, "tampered": flaw.to_string()}))?;
    }
    Ok(Exit::Done)
}

/// With --json the story is progress, and the result comes at the end.
pub fn tell(context: &Context, lines: &[&str]) -> Result<()> {
    if !context.json {
        return output::lines(lines);
    }
    lines.iter().for_each(output::note);
    Ok(())
}

/// Starts the service. Returns the address of its index, and a count of the requests for that.
async fn serve() -> Result<(String, Arc<AtomicUsize>)> {
    let (listener, probes) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(AtomicUsize::new(0)));
    let (url, counter) = (format!("http://{}/api", listener.local_addr()?), probes.clone());
    let index = async move || {
        counter.fetch_add(1, Ordering::Relaxed);
        axum::Json(json!({"endpoints": {"users": NEW}}))
    };
    let users = async || axum::Json(json!([{"name": "Kim"}, {"name": "Lee"}]));
    let router = axum::Router::new().route("/api", get(index)).route(NEW, get(users));
    tokio::spawn(async { axum::serve(listener, router).await });
    Ok((url, probes))
}

fn plan(index: &str) -> Result<Plan> {
    let rule = json!({"subject": SUBJECT, "predicate": "is", "url": index, "pointer": "/endpoints/users"});
    let judges = vec![serde_json::from_value(json!({"type": "probe", "probes": [rule]}))?];
    let mut plan = Plan::new(vec![NodePlan { judges, conduct: Conduct::Honest }; 4]);
    plan.nodes[0].conduct = Conduct::Lying;
    // Longer than usual, so that the liar's ballot is in the verdict even on a busy machine.
    plan.policy.grace_millis = 1000;
    Ok(plan)
}

fn claim(path: &str) -> Submission {
    let claim = Claim { subject: SUBJECT.into(), predicate: "is".into(), value: path.into() };
    Submission { claim: Some(claim), ..Submission::default() }
}

async fn expect(client: &Client, submission: &Submission, status: Status) -> Result<Belief> {
    let _spinner = output::spinner("waiting for the verdict");
    match client.validate(submission, DEFAULT_WAIT).await? {
        Outcome::Decided(belief) if belief.status == status => Ok(*belief),
        other => bail!("the belief should have been {status}:\n{}", describe::outcome(&other, Detail::Full).join("\n")),
    }
}

fn verdict(belief: &Belief) -> Vec<String> {
    let ballots = belief.verdict.iter().flat_map(|verdict| describe::ballots(verdict, &belief.late_ballots));
    [describe::headline(belief)].into_iter().chain(ballots).collect()
}
