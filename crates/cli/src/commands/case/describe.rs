//! Cases in words.

use credence_client::now;
use credence_protocol::oversight::{
    Card, CaseList, CasePage, CaseReceipt, CaseState, Choice, Decision, Intent, OwnView, ProvenApproval, Subject,
    Support,
};

use crate::describe::{self, FORGOTTEN, field, list};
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
    lines.extend(section("receipts", table(card.receipts.iter().map(receipt).chain(intent_match(card)))));
    let refusals = card.refusals.iter().map(|it| {
        let stage = it.stage.map(|stage| format!(" (stage {stage})")).unwrap_or_default();
        format!("  {}  {}: {}{stage}", it.at, it.by, it.reason)
    });
    lines.extend(section("refused", refusals));
    lines.extend(section("you can", controls(card)));
    if card.proposal.is_some() {
        let OwnView { tier, confidence } = card.own_view;
        let rows = [field("tier", given(tier)), field("confidence", given(confidence))];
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
    } else if let Some((action, digest)) = card.approved.as_ref().zip(card.approved_digest)
        && !card.case.stage.is_some_and(|stage| stage.is_final())
    {
        let is_amended = card.case.state == CaseState::Amended;
        let digest = if is_amended { format!(" --digest {digest}") } else { String::new() };
        let did = if action.intent.is_some() { " --operation OPERATION --target TARGET" } else { "" };
        let go = if is_amended { "Do only the amended change" } else { "Go ahead" };
        lines.push(format!("{go}, then: credence case report {id} applied{did}{digest}"));
    }
    lines
}

/// Where it stands after a command.
pub fn progress(card: &Card) -> Vec<String> {
    let mut rows = vec![field("id", card.case.id), field("tier", format!("{}, {}", card.case.tier, card.case.level))];
    rows.extend(card.case.self_approves_at.map(|time| field("approves itself", time)));
    rows.extend(card.case.stage.map(|stage| field("stage", stage)));
    rows.extend(intent_match(card));
    [vec![headline(card)], table(rows), card.decisions.last().map(decision).unwrap_or_default()].concat()
}

pub fn approval(ProvenApproval { case, agent, action, digest, by, as_of }: &ProvenApproval) -> Vec<String> {
    let rows = [
        field("case", case),
        field("for", given(agent.as_ref())),
        field("by", by.as_ref().map_or("the machine".into(), ToString::to_string)),
        field("as of", format!("{as_of} (a later decision may have superseded it)")),
        field("intent", intent(action.intent.as_ref())),
        field("digest", digest),
    ];
    [vec![format!("approved: {}", action.kind)], table(rows), section("change", quoted(&action.change))].concat()
}

/// A length of time in its largest unit that keeps it above 1.
pub fn span(seconds: u64) -> String {
    let unit = [(86_400, "d"), (3600, "h"), (60, "min")].into_iter().find(|(length, _)| seconds >= 2 * length);
    unit.map_or(format!("{seconds} s"), |(length, unit)| format!("{} {unit}", seconds / length))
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
        Subject::Inconclusive => "a high-stakes belief that ended inconclusive".into(),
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
    let control = |choice: &Choice| {
        let more = match choice {
            Choice::Approve if is_belief => "  # it is true",
            Choice::Reject if is_belief => "  # it is false",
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
        lines.extend(amendment.intent.as_ref().map(|new| format!("     new intent: {}", intent(Some(new)))));
        lines.extend(["     new change:".into()].into_iter().chain(quoted(&amendment.change)));
    }
    lines
}

fn receipt(receipt: &CaseReceipt) -> [String; 2] {
    let by_hand = receipt.continuation.as_ref().map(|signed| &signed.continuation);
    let parts = [
        receipt.at.map(|at| at.to_string()),
        receipt.by.as_ref().map(|by| format!("by {by}")),
        receipt.did.as_ref().map(|did| format!("did: {}", intent(Some(did)))),
        receipt.note.as_ref().map(|note| format!("note: {note}")),
        by_hand.map(|it| format!("done by {}, evidence: {}", it.performed_by, it.evidence)),
    ];
    field(&receipt.stage.to_string(), list(parts.into_iter().flatten()))
}

fn intent_match(card: &Card) -> Option<[String; 2]> {
    card.intent_match.map(|matches| field("intent", if matches { "matches what was done" } else { "DOES NOT MATCH" }))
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
