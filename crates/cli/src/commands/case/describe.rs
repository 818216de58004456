//! Cases in words.

use credence_client::now;
use credence_protocol::oversight::{
    Card, CaseList, CasePage, CaseReceipt, CaseState, Choice, Decision, Intent, OwnView, ProvenApproval, Repair, Stage,
    Subject, Support,
};

use crate::describe::{self, FORGOTTEN, field, list, span};
use crate::output::table;

const NOT_GIVEN: &str = "(not given)";

pub fn page(page: &CasePage, list: CaseList) -> Vec<String> {
    if page.cases.is_empty() {
        return vec![match list {
            CaseList::Queue => "No case waits for a person. See the others with --all.".into(),
            CaseList::All => "There are no cases. An agent opens one with `credence act`.".into(),
        }];
    }
    let rows = page.cases.iter().map(|case| {
        let state = if case.sampled && case.queued { "sampled".into() } else { case.state.to_string() };
        let state = match (case.overruled, case.intent_match) {
            (true, _) => format!("{state}, OVERRULED"),
            (false, Some(false)) => format!("{state}, MISMATCH"),
            _ => state,
        };
        let (age, title) = (span(now().since(case.opened_at).as_secs()), case.title.as_deref().unwrap_or(FORGOTTEN));
        [
            case.id.to_string(),
            age,
            case.tier.to_string(),
            state,
            case.kind.to_string(),
            title.chars().take(60).collect(),
        ]
    });
    let header = ["ID", "AGE", "TIER", "STATE", "KIND", "WHAT"].map(String::from);
    let more = page.next.map(|_| format!("There are more, and {} in the queue: raise --limit.", page.waiting));
    table([header].into_iter().chain(rows)).into_iter().chain(more).collect()
}

/// All of it, for a reviewer. The agent's own view comes last, so that it does not anchor them.
pub fn card(card: &Card) -> Vec<String> {
    let mut lines = [vec![headline(card)], table(circumstances(card))].concat();
    if let Some(proposal) = &card.proposal {
        lines.extend(section("intent", [format!("  {}", intent(proposal.intent.as_ref()))]));
        lines.extend(section("change", quoted(&proposal.change)));
    }
    let excerpt = card.provenance.as_ref().and_then(|provenance| provenance.excerpt.as_deref());
    lines.extend(section("source excerpt", excerpt.into_iter().flat_map(quoted)));
    let justification = card.petition.as_ref().and_then(|petition| petition.justification.as_deref());
    lines.extend(section("justification", justification.into_iter().flat_map(quoted)));
    lines.extend(section("beliefs", card.beliefs.iter().flat_map(support)));
    lines.extend(section("decisions", card.decisions.iter().flat_map(decision)));
    lines.extend(section("receipts", table(card.receipts.iter().map(receipt).chain(result(card)))));
    lines.extend(section("repairs", table(card.repairs.iter().map(repair))));
    let refusals = card.refusals.iter().map(|it| {
        let stage = it.stage.map(|stage| format!(" (stage {stage})")).unwrap_or_default();
        format!("  {}  {}: {}{stage}", it.at, it.by, it.reason)
    });
    lines.extend(section("refused", refusals));
    lines.extend(section("you can", controls(card)));
    if card.proposal.is_some() {
        let OwnView { domain, tier, confidence } = &card.own_view;
        let mut rows = vec![field("tier", given(*tier)), field("confidence", given(*confidence))];
        rows.extend(domain.iter().map(|domain| field("domain", domain)));
        lines.extend(section("the agent's own view", table(rows)));
    }
    lines
}

/// For the agent that waits.
pub fn answer(card: &Card) -> Vec<String> {
    let mut lines = progress(card);
    let id = card.case.id;
    if card.case.state.is_pending() {
        lines.push(format!("Do not act yet. Wait with: credence case wait {id}"));
    } else if let Some((action, digest)) = card.approved.as_ref().zip(card.approved_digest) {
        let is_amended = card.case.state == CaseState::Amended;
        let digest = if is_amended { format!(" --digest {digest}") } else { String::new() };
        let did = if action.intent.is_some() { " --operation OPERATION --target TARGET" } else { "" };
        let go = if is_amended { "Do only the amended change" } else { "Go ahead" };
        lines.push(format!("{go}, then: credence case report {id} applied{did}{digest}"));
    } else if matches!(card.case.state, CaseState::Used | CaseState::Expired | CaseState::Withdrawn) {
        lines.push("Do not act on this case. Acting needs a new request, with a new key.".into());
    }
    lines
}

/// Where it stands after a command.
pub fn progress(card: &Card) -> Vec<String> {
    let mut rows = vec![field("id", card.case.id), field("tier", format!("{}, {}", card.case.tier, card.case.level))];
    rows.extend(card.case.self_approves_at.map(|time| field("approves itself", time)));
    rows.extend(card.case.stage.map(|stage| field("stage", stage)));
    rows.extend(card.case.usable_until.map(|time| field("usable until", time)));
    rows.extend(result(card));
    let repaired: u64 = card.repairs.iter().map(|repair| u64::from(repair.seconds)).sum();
    if !card.repairs.is_empty() {
        rows.push(field("repairs", span(repaired)));
    }
    [vec![headline(card)], table(rows), card.decisions.last().map(decision).unwrap_or_default()].concat()
}

pub fn approval(proven: &ProvenApproval) -> Vec<String> {
    let ProvenApproval { case, agent, action, digest, by, as_of, expires_at } = proven;
    let state = if proven.has_expired(now()) { "approved, and since expired" } else { "approved" };
    let rows = [
        field("case", case),
        field("for", given(agent.as_ref())),
        field("by", by.as_ref().map_or("the machine".into(), ToString::to_string)),
        field("as of", format!("{as_of} (it may have been used or superseded since)")),
        field("usable until", given(*expires_at)),
        field("intent", intent(action.intent.as_ref())),
        field("digest", digest),
    ];
    [vec![format!("{state}: {}", action.kind)], table(rows), section("change", quoted(&action.change))].concat()
}

fn headline(card: &Card) -> String {
    let decoy = if card.case.decoy { ", and a decoy" } else { "" };
    format!("{}{decoy}: {}", card.case.state, card.case.title.as_deref().unwrap_or(FORGOTTEN))
}

fn circumstances(card: &Card) -> Vec<[String; 2]> {
    let (case, peer) = (&card.case, given(card.peer.as_ref()));
    let about = match case.subject {
        Subject::Action => format!("{}, asked by {}", case.kind, given(case.agent.as_ref())),
        Subject::Petition => {
            format!("{}, asked by {} of the peer {peer}", case.kind, given(card.petition.as_ref().map(|it| &it.actor)))
        }
        Subject::Inconclusive => "a high-stakes belief that ended undecided".into(),
        Subject::Disagreement => format!("a belief on which the peer {peer} disagrees"),
        Subject::Verdict => "a sampled verdict".into(),
    };
    let because = if card.because.is_empty() { String::new() } else { format!(" ({})", list(&card.because)) };
    let mut rows = vec![
        field("id", case.id),
        field("about", about),
        field("tier", format!("{}, {}{because}", case.tier, case.level)),
        field("scope", format!("{}, domain {}", case.scope, case.domain)),
        field("age", format!("{}, since {}", span(now().since(case.opened_at).as_secs()), case.opened_at)),
    ];
    let optional = [
        ("verifiability", card.properties.verifiability.map(|it| it.to_string())),
        ("reversibility", card.properties.reversibility.map(|it| it.to_string())),
        ("impact", card.properties.impact.map(|it| it.to_string())),
        ("capacity", card.capacity.as_ref().map(ToString::to_string)),
        ("sampled", case.sampled.then(|| "for review after the fact".into())),
        ("delegated to", case.delegated_to.as_ref().map(ToString::to_string)),
        ("approves itself", case.self_approves_at.map(|it| it.to_string())),
        ("expires", case.expires_at.map(|it| it.to_string())),
        ("usable until", case.usable_until.map(|it| it.to_string())),
        ("context", card.context_url.clone()),
        ("model", card.provenance.as_ref().and_then(|it| it.model.clone())),
        ("approved digest", card.approved_digest.map(|it| it.to_string())),
    ];
    rows.extend(optional.into_iter().filter_map(|(name, value)| Some(field(name, value?))));
    rows
}

fn controls(card: &Card) -> Vec<String> {
    let rationale = match card.rationale_least {
        0 => "[--rationale TEXT]".into(),
        least => format!("--rationale 'at least {least} characters'"),
    };
    let replaced = card.decisions.iter().find(|it| Some(it.number) == card.standing && !it.machine);
    let supersedes = replaced.map(|it| format!(" --supersedes {}", it.number)).unwrap_or_default();
    let is_belief = !matches!(card.case.subject, Subject::Action | Subject::Petition);
    let has_intent = card.proposal.as_ref().is_some_and(|proposal| proposal.intent.is_some());
    let control = |choice: &Choice| {
        let more = match choice {
            Choice::Approve if is_belief => "  # it is true",
            Choice::Reject if is_belief => "  # it is false",
            Choice::Amend if has_intent => " --change TEXT [--keep-intent | --operation TEXT --target TEXT]",
            Choice::Amend => " --change TEXT",
            Choice::Delegate => " --to NAME",
            _ => "",
        };
        let supersedes = if *choice == Choice::Delegate { "" } else { &supersedes };
        format!("  credence case {choice} ID {rationale}{supersedes}{more}")
    };
    card.choices.iter().map(control).collect()
}

fn support(Support { id, belief }: &Support) -> Vec<String> {
    let Some(belief) = belief else { return vec![format!("  {id} is outside your scopes")] };
    let ballots = belief.verdict.iter().flat_map(|verdict| describe::ballots(verdict, &belief.late_ballots));
    let rechecking = if belief.open_round.is_some() { ", and being judged again" } else { "" };
    [format!("  {}", describe::headline(belief)), format!("    {id}{rechecking}")].into_iter().chain(ballots).collect()
}

fn decision(decision: &Decision) -> Vec<String> {
    let Decision { number, choice, at, .. } = decision;
    let notes = [
        decision.to.as_ref().map(|to| format!(" to {to}")),
        Some(decision.by.as_ref().map_or(", by the machine".into(), |by| format!(", by {by}"))),
        decision.delegated_by.as_ref().map(|admin| format!(" as {admin} delegated")),
        Some(format!(", at {at}")),
        decision.reported_outcome.then(|| ", reporting the outcome".into()),
        decision.superseded.then(|| " (superseded)".into()),
    ];
    let mut lines = vec![format!("  {number}. {choice}{}", notes.into_iter().flatten().collect::<String>())];
    match &decision.rationale {
        Some(rationale) => lines.extend(quoted(rationale)),
        None => lines.extend((!decision.machine).then(|| "     no rationale".into())),
    }
    if let Some(amendment) = &decision.amendment {
        lines.push(format!("     new intent: {}", intent(amendment.intent.as_ref())));
        lines.extend(["     new change:".into()].into_iter().chain(quoted(&amendment.change)));
    }
    lines
}

fn receipt(receipt: &CaseReceipt) -> [String; 2] {
    let by_hand = receipt.continuation.as_ref().map(|signed| &signed.continuation);
    let parts = [
        receipt.decision.map(|number| format!("decision {number}")),
        receipt.at.map(|at| at.to_string()),
        receipt.by.as_ref().map(|by| format!("by {by}")),
        receipt.did.as_ref().map(|did| format!("did: {}", intent(Some(did)))),
        receipt.note.as_ref().map(|note| format!("note: {note}")),
        by_hand.map(|it| format!("done by {}, evidence: {}", it.performed_by, it.evidence)),
    ];
    field(&receipt.stage.to_string(), list(parts.into_iter().flatten()))
}

fn repair(Repair { at, by, seconds, note, .. }: &Repair) -> [String; 2] {
    let note = note.as_ref().map(|note| format!(", note: {note}")).unwrap_or_default();
    field(&span((*seconds).into()), format!("{at}, by {by}{note}"))
}

/// How what was done compares with what was meant, and with what stands.
fn result(card: &Card) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    if let Some(matches) = card.case.intent_match {
        rows.push(field("intent", if matches { "matches what was done" } else { "DOES NOT MATCH" }));
    }
    if card.case.overruled {
        rows.push(field("OVERRULED", "the action was carried out, under an approval that no longer stands"));
    } else if card.case.state == CaseState::Rejected && was_approval_received(card) {
        rows.push(field("TOO LATE?", "the agent received an earlier approval, and may be acting on it"));
    }
    rows
}

/// Whether the agent holds an approval on which it has yet to report.
fn was_approval_received(card: &Card) -> bool {
    let approves = |number| card.decisions.iter().any(|it| Some(it.number) == number && it.choice != Choice::Reject);
    let is_received = card.receipts.iter().any(|it| it.stage == Stage::ConsumerReceived && approves(it.decision));
    is_received && !card.case.stage.is_some_and(Stage::is_final)
}

fn intent(intent: Option<&Intent>) -> String {
    given(intent.map(|Intent { operation, target }| format!("{operation} {target}")))
}

fn given(value: Option<impl ToString>) -> String {
    value.map_or(NOT_GIVEN.into(), |value| value.to_string())
}

/// Behind a bar, so that no line of it can pose as part of the card.
fn quoted(text: &str) -> Vec<String> {
    text.split_terminator('\n').map(|line| format!("  | {}", line.replace('\t', "    "))).collect()
}

/// Nothing if it has no lines.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = lines.into_iter().collect();
    if lines.is_empty() { lines } else { [vec![String::new(), title.into()], lines].concat() }
}
