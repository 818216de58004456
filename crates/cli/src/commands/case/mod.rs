//! `credence case`.

mod continuation;
mod decoy;
mod describe;
mod options;
mod prov;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use credence_client::Client;
use credence_protocol::oversight::{
    ActionReport, Amendment, Card, CaseList, CaseQuery, CaseState, Choice, Decide, Intent, Oversee, RepairReport,
    Stage, Subject,
};
use credence_protocol::{Change, Digest, Name, Role};

pub use self::describe::approval as describe_approval;
pub use self::options::{ChangeOptions, IntentOptions, Waiting};
use super::{audit, forget, snapshot};
use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::output;

pub const EXIT_CODES: &str = "Exit codes: 0 approved as asked, 3 amended (do only what it prints), 4 expired, \
                              withdrawn or already used, 5 rejected, 6 still pending.";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the cases that wait for a person, oldest first
    List {
        /// List every case instead, newest first
        #[arg(long)]
        all: bool,
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show a case's whole proposal, its beliefs, its decisions and its receipts
    Show {
        id: IdPrefix,
        /// Save the certificate of its approval here
        #[arg(long, value_name = "FILE")]
        certificate: Option<PathBuf>,
    },
    /// As a reviewer, let the action go ahead, or say that the belief is true
    Approve(Judgement),
    /// As a reviewer, refuse the action, or say that the belief is false
    Reject(Judgement),
    /// As a reviewer, approve a different change
    Amend {
        #[command(flatten)]
        judgement: Judgement,
        #[command(flatten)]
        change: ChangeOptions,
        #[command(flatten)]
        intent: IntentOptions,
        /// The request's intent describes the new change too [default: it has none, unless you give one]
        #[arg(long, conflicts_with = "operation")]
        keep_intent: bool,
    },
    /// Pass a case to a reviewer or, as an admin, to a junior
    Delegate {
        id: IdPrefix,
        #[arg(long, value_name = "NAME")]
        to: Name,
        /// Why, in your own words. The high and critical tiers need 20 characters
        #[arg(long, value_name = "TEXT")]
        rationale: Option<String>,
    },
    /// As its agent, wait for the decision
    #[command(after_help = EXIT_CODES)]
    Wait {
        id: IdPrefix,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// As its agent, say what you did
    Report(Report),
    /// Log time that people spent on repairing what an action did. It changes no decision
    Repair {
        id: IdPrefix,
        #[arg(long)]
        seconds: u32,
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// As an admin, sign that a person did an approved action by hand. It needs no node
    Continue(continuation::Arguments),
    /// Send the continuations that were signed during an outage
    Deliver(continuation::Delivery),
    /// Print a case's manual continuation as PROV-O, in JSON-LD
    Prov { id: IdPrefix },
    /// As a planter, commit to a decoy, and print the key that its agent must ask with
    SealDecoy {
        /// The agent that will send the request
        #[arg(long, value_name = "NAME")]
        agent: Name,
    },
    /// As a planter, reveal that a decided case was a decoy
    OpenDecoy {
        id: IdPrefix,
        /// How long to wait for the decision
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u32,
    },
    /// As an admin, show how each reviewer decides
    Telemetry,
    /// As an admin, erase a case's free text from every node
    Forget {
        id: IdPrefix,
        #[command(flatten)]
        wait: snapshot::Wait,
    },
}

#[derive(clap::Args)]
pub struct Judgement {
    id: IdPrefix,
    /// Why, in your own words. The high and critical tiers need 20 characters
    #[arg(long, value_name = "TEXT")]
    rationale: Option<String>,
    /// The number of the decision that this replaces
    #[arg(long, value_name = "NUMBER")]
    supersedes: Option<u32>,
    /// How long you spent on this review, for the audit
    #[arg(long, value_name = "SECONDS")]
    review_seconds: Option<u32>,
    /// How long people spent repairing what the action did
    #[arg(long, value_name = "SECONDS")]
    repair_seconds: Option<u32>,
}

#[derive(clap::Args)]
pub struct Report {
    id: IdPrefix,
    /// consumer-received, applied or not-applied. The last withdraws a case that still waits
    stage: Stage,
    #[command(flatten)]
    did: IntentOptions,
    /// The digest of the approved action that you applied. An amended one needs it
    #[arg(long)]
    digest: Option<Digest>,
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// How long people spent repairing what the action did
    #[arg(long, value_name = "SECONDS")]
    repair_seconds: Option<u32>,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    if !matches!(action, Action::Continue(_) | Action::Deliver(_)) {
        continuation::deliver_in_passing(context).await?;
    }
    carry_out(context, action).await.map_err(advise)
}

async fn carry_out(context: &Context, action: Action) -> Result<Exit> {
    // Which cases an id's first digits could mean depends on who asks.
    let whole = async |role, prefix: &IdPrefix| ids::case(&context.client_for(role)?, prefix).await;
    let own = async |prefix: &IdPrefix| ids::case(&context.client()?, prefix).await;
    match action {
        Action::List { all, limit } => list(context, if all { CaseList::All } else { CaseList::Queue }, limit).await,
        Action::Show { id, certificate } => {
            show(context, &whole(Role::Reviewer, &id).await?, certificate.as_deref()).await
        }
        Action::Approve(judgement) => {
            decide(context, Role::Reviewer, judgement.choosing(context, Choice::Approve).await?).await
        }
        Action::Reject(judgement) => {
            decide(context, Role::Reviewer, judgement.choosing(context, Choice::Reject).await?).await
        }
        Action::Amend { judgement, change, intent, keep_intent } => {
            let change = change.read()?.context("give the whole new change, with --change or --change-file")?;
            let decision = judgement.choosing(context, Choice::Amend).await?;
            let intent = if keep_intent { Some(asked_intent(context, &decision.case).await?) } else { intent.read() };
            let amendment = Some(Amendment { change, intent });
            decide(context, Role::Reviewer, Decide { amendment, ..decision }).await
        }
        Action::Delegate { id, to, rationale } => {
            let id = whole(Role::Admin, &id).await?;
            decide(context, Role::Admin, Decide { to: Some(to), rationale, ..Decide::new(id, Choice::Delegate) }).await
        }
        Action::Wait { id, waiting } => wait(context, &own(&id).await?, waiting).await,
        Action::Report(Report { id, stage, did, digest, note, repair_seconds }) => {
            let (client, id) = (context.client()?, own(&id).await?);
            client
                .report_action(ActionReport { case: id, stage, did: did.read(), digest, note, repair_seconds })
                .await?;
            print_progress(context, &client, &id).await
        }
        Action::Repair { id, seconds, note } => {
            let (client, id) = (context.client_for(Role::Reviewer)?, whole(Role::Reviewer, &id).await?);
            client.oversee(Oversee::Repair(RepairReport { case: id, key: fresh_key(), seconds, note })).await?;
            print_progress(context, &client, &id).await
        }
        Action::Continue(arguments) => continuation::sign(context, arguments).await,
        Action::Deliver(delivery) => continuation::deliver(context, delivery).await,
        Action::Prov { id } => prov::run(context, &whole(Role::Reviewer, &id).await?).await,
        Action::SealDecoy { agent } => decoy::seal(context, &agent).await,
        Action::OpenDecoy { id, wait } => {
            let (client, id) = (context.client_for(Role::Planter)?, whole(Role::Planter, &id).await?);
            decoy::open(&client, &id, wait).await?;
            print_progress(context, &client, &id).await
        }
        Action::Telemetry => audit::telemetry(context).await,
        Action::Forget { id, wait } => {
            let case = whole(Role::Admin, &id).await?;
            forget::erase(context, vec![Change::ForgetCase { case }], "its text", wait).await
        }
    }
}

/// Adds to the error for a hive that is down what people can do meanwhile.
pub fn advise(error: anyhow::Error) -> anyhow::Error {
    use credence_client::Error::{TimedOut, Unreachable};
    if !matches!(error.downcast_ref(), Some(Unreachable(_) | TimedOut(_))) {
        return error;
    }
    anyhow::anyhow!(
        "{error:#}\nAn action that is already approved can be done by hand meanwhile. An admin records that offline, \
         with `credence case continue CERTIFICATE`"
    )
}

pub async fn wait(context: &Context, id: &Digest, Waiting { wait, certificate }: Waiting) -> Result<Exit> {
    let (client, actor) = (context.client()?, context.actor_name()?);
    let spinner = output::spinner(format!("waiting for a decision on {id}"));
    let first = client.case(id, Duration::from_secs(wait.into())).await?;
    let is_ours = first.case.agent.as_ref() == Some(&actor);
    let was_received = first.case.stage == Some(Stage::ConsumerReceived);
    let card = if is_ours { client.acknowledge(first).await? } else { client.seconded(first).await? };
    drop(spinner);
    if was_received && card.approved.is_some() {
        output::note("This approval was handed out before, and no result is reported. Make sure that it was not used.");
    }
    context.print(&card, || describe::answer(&card))?;
    save_certificate(&client, id, card.approved.is_some(), certificate.as_deref()).await?;
    Ok(match card.case.state {
        _ if card.case.decoy => Exit::Rejected,
        CaseState::Pending | CaseState::EscalatedOnAge => Exit::Pending,
        CaseState::Rejected => Exit::Rejected,
        CaseState::Approved if card.case.subject != Subject::Action => Exit::Done,
        // Going by what the certificate proves, and not by the state that one node gives.
        _ if card.approved.is_none() => Exit::Undecided,
        _ if card.approved == card.proposal => Exit::Done,
        _ => Exit::Contradicted,
    })
}

async fn list(context: &Context, list: CaseList, limit: u32) -> Result<Exit> {
    let (client, limit) = (context.client_for(Role::Reviewer)?, limit as usize);
    let mut page = client.cases(&CaseQuery { list, from: None, limit: Some(limit) }).await?;
    while page.cases.len() < limit
        && let Some(from) = page.next
    {
        let more = client.cases(&CaseQuery { list, from: Some(from), limit: Some(limit - page.cases.len()) }).await?;
        page.cases.extend(more.cases);
        // Each page must lead on from the last, or a faulty node could keep this going.
        page.next = more.next.filter(|next| *next != from && (*next > from) == (list == CaseList::Queue));
    }
    if context.json { output::json_lines(&page.cases) } else { output::lines(describe::page(&page, list)) }?;
    Ok(Exit::Done)
}

async fn show(context: &Context, id: &Digest, certificate: Option<&Path>) -> Result<Exit> {
    let client = context.client_for(Role::Reviewer)?;
    // A person decides on what they read here, so it is not left to one node.
    let card: Card = client.agreed(&format!("/v1/cases/{id}")).await?;
    context.print(&card, || describe::card(&card))?;
    let is_on_record = card.case.state == CaseState::Used && !card.case.overruled && !card.forgotten;
    save_certificate(&client, id, card.approved.is_some() || is_on_record, certificate).await?;
    Ok(Exit::Done)
}

/// A reviewer signs it, so it is not left to one node.
async fn asked_intent(context: &Context, id: &Digest) -> Result<Intent> {
    let card: Card = context.client_for(Role::Reviewer)?.agreed(&format!("/v1/cases/{id}")).await?;
    card.proposal.and_then(|proposal| proposal.intent).context("the request has no intent to keep")
}

async fn decide(context: &Context, role: Role, decide: Decide) -> Result<Exit> {
    let (client, id) = (context.client_for(role)?, decide.case);
    client.decide(decide).await?;
    print_progress(context, &client, &id).await
}

async fn print_progress(context: &Context, client: &Client, id: &Digest) -> Result<Exit> {
    let card = client.case(id, Duration::ZERO).await?;
    context.print(&card, || describe::progress(&card))?;
    Ok(Exit::Done)
}

async fn save_certificate(client: &Client, id: &Digest, has_one: bool, path: Option<&Path>) -> Result<()> {
    match path {
        Some(path) if has_one => {
            fs_err::write(path, serde_json::to_string_pretty(&client.approval(id).await?)? + "\n")?;
        }
        Some(path) => output::note(format!("{} was not written: no action stands approved.", path.display())),
        None => {}
    }
    Ok(())
}

impl Judgement {
    async fn choosing(self, context: &Context, choice: Choice) -> Result<Decide> {
        let Self { id, rationale, supersedes, review_seconds, repair_seconds } = self;
        let id = ids::case(&context.client_for(Role::Reviewer)?, &id).await?;
        Ok(Decide { rationale, supersedes, review_seconds, repair_seconds, ..Decide::new(id, choice) })
    }
}
