//! `GET /v1/beliefs/{id}/explanation`: why a belief has its status, its earlier rounds, and the beliefs that it names.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::State;
use credence_ledger::Reader;
use credence_protocol::api::{Belief, Entry};
use credence_protocol::explanation::{Correction, Explanation, PastRound, Reason, StatusCause};
use credence_protocol::standing::Outcome;
use credence_protocol::{
    Actor, Ballot, Change, Digest, Doubt, Event, EventKind, IdPrefix, LoggedBallot, Name, Status, Verdict,
};
use credence_store::StoreError;

use super::app::AppState;
use super::caller::Caller;
use super::ids;
use super::input::Segment;
use super::problem::Reply;
use super::reply::{Json, ok};

/// These two keep an answer to what one page can show. The history has the votes of every round.
const ROUNDS: usize = 32;
const NAMED_BELIEFS: usize = 256;
/// The admins' change is logged just before the outcome that it makes.
const EVENTS_BEFORE_A_CORRECTION: u64 = 8;

pub(super) async fn explain(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
) -> Reply<Json<Explanation>> {
    let id = ids::belief(&app, &caller, id).await?;
    let explanation = app.read(move |reader| read(reader, &id, &caller.actor)).await?;
    Ok(ok(&explanation.ok_or_else(|| app.no_such_belief(&id))?))
}

fn read(reader: &mut Reader<'_>, id: &Digest, actor: &Actor) -> Result<Option<Explanation>, StoreError> {
    let (Some(belief), Some(history)) = (reader.belief(id, actor, false)?, reader.history(id, actor, None)?) else {
        return Ok(None);
    };
    let events = &history.events;
    let corrections = corrections(reader, events)?;
    let rounds = rounds(&belief, reader.earlier_rounds(id, actor)?, events);
    let mut named = BTreeMap::new();
    for other in named_ids(&belief, &rounds, events) {
        if let Some(found) = reader.belief(&other, actor, false)? {
            named.insert(other, found.into());
        }
    }
    Ok(Some(Explanation { id: *id, reason: reason(&belief, events, &corrections), corrections, named, rounds }))
}

fn reason(belief: &Belief, events: &[Entry], corrections: &[Correction]) -> Option<Reason> {
    if belief.status == Status::Retracted {
        return retraction(events);
    }
    if let Some(outcome) = &belief.outcome {
        return Some(proven(outcome, corrections.last()));
    }
    let doubt = belief.verdict.as_ref().and_then(|verdict| verdict.reason).unwrap_or(Doubt::Unknown).explained();
    let (cause, detail) = match (belief.status, peer_objection(belief)) {
        (Status::Superseded, _) => {
            (StatusCause::Superseded, "A newer belief that conflicts with it has taken its place.".into())
        }
        (Status::Rejected, _) => {
            (StatusCause::Rejected, "The screen for poisoning rejected it, so no validator has judged it.".into())
        }
        (Status::Stale, _) => {
            let why = events.iter().rev().find_map(|entry| match entry.event.what {
                EventKind::Reopened { round, trigger } if Some(round) == belief.verdict.as_ref().map(|it| it.round) => {
                    Some(format!(" because {}", trigger.explained()))
                }
                _ => None,
            });
            let why = why.unwrap_or_default();
            (StatusCause::Stale, format!("It was once confirmed. It was judged again{why}, and this time {doubt}."))
        }
        (_, Some(objection)) => return Some(objection),
        (Status::Inconclusive, None) => (StatusCause::Undecided, format!("It is undecided, because {doubt}.")),
        _ => return None,
    };
    let since = events.iter().rev().filter(|entry| entry.event.status().is_some());
    let at = since.take_while(|entry| entry.event.status() == Some(belief.status)).last().map(|it| it.event.time);
    Some(Reason { cause, detail, by: Vec::new(), at })
}

fn retraction(events: &[Entry]) -> Option<Reason> {
    events.iter().rev().find_map(|Entry { event, .. }| match &event.what {
        EventKind::Retracted { sponsor } => Some(Reason {
            cause: StatusCause::Retracted,
            detail: format!("{sponsor} withdrew it, and no other agent backs it."),
            by: vec![sponsor.clone()],
            at: Some(event.time),
        }),
        _ => None,
    })
}

fn proven(outcome: &Outcome, correction: Option<&Correction>) -> Reason {
    let (truth, oracles, at) = (outcome.truth, listed(&outcome.oracles), Some(outcome.settled_at));
    if !outcome.corrected {
        let detail = format!("It proved {truth}, as reported by {oracles}.");
        return Reason { cause: StatusCause::Outcome, detail, by: outcome.oracles.clone(), at };
    }
    let admins = correction.map(|correction| correction.admins.clone()).unwrap_or_default();
    let names = if admins.is_empty() { String::new() } else { format!(" ({})", listed(&admins)) };
    let detail = format!("The admins{names} corrected its outcome to {truth}. The first report came from {oracles}.");
    Reason { cause: StatusCause::Corrected, detail, by: admins, at }
}

fn peer_objection(belief: &Belief) -> Option<Reason> {
    let abroad = belief.federation.as_ref()?;
    let (peer, detail, at) = if let Some(disagreement) = &abroad.disagreement {
        let (peer, ours, theirs) = (&disagreement.peer, disagreement.ours, disagreement.theirs);
        let mut detail = format!("The validators here {ours} it, but the peer hive {peer} {theirs} it.");
        if belief.status == Status::Inconclusive {
            detail += " It is undecided until they agree, or an outcome settles it.";
        }
        (peer, detail, Some(disagreement.since))
    } else if belief.status == Status::Inconclusive {
        let opinions = abroad.opinions.iter().map(|opinion| (&opinion.peer, opinion.status));
        let mut views = opinions.chain(abroad.origins.iter().map(|origin| (&origin.peer, origin.status)));
        let (peer, _) = views.find(|(_, status)| *status == Status::Contradicted)?;
        (peer, format!("It is undecided here, and the peer hive {peer} contradicted it."), None)
    } else {
        return None;
    };
    Some(Reason { cause: StatusCause::PeerDisagrees, detail, by: vec![peer.clone()], at })
}

fn corrections(reader: &Reader<'_>, events: &[Entry]) -> Result<Vec<Correction>, StoreError> {
    let mut corrections = Vec::new();
    for Entry { index, event } in events {
        let EventKind::Outcome(Outcome { truth, corrected: true, .. }) = event.what else { continue };
        let mut correction = Correction { index: *index, at: event.time, truth, admins: Vec::new() };
        let before = index.saturating_sub(EVENTS_BEFORE_A_CORRECTION)..*index;
        reader.visit_events(before, &["changed"], |_, earlier: Event| {
            if let EventKind::Changed { admins, change, .. } = earlier.what
                && matches!(*change, Change::CorrectOutcome { belief, .. } if Some(belief) == event.belief)
            {
                correction.admins = admins;
            }
        })?;
        corrections.push(correction);
    }
    Ok(corrections)
}

/// The log has every round's votes. Their words come from the belief, or from the `earlier` rounds that it keeps.
fn rounds(belief: &Belief, earlier: Vec<Verdict>, events: &[Entry]) -> Vec<PastRound> {
    let latest = belief.verdict.iter().chain(belief.last_attempt.as_deref()).cloned();
    let mut kept: BTreeMap<_, _> = earlier.into_iter().chain(latest).map(|verdict| (verdict.round, verdict)).collect();
    let logged = events.iter().rev().filter_map(|entry| match &entry.event.what {
        EventKind::Verdict(verdict) => Some((verdict, true)),
        EventKind::Attempt(verdict) => Some((verdict, false)),
        _ => None,
    });
    let round = |(logged, counted): (&Verdict<LoggedBallot>, bool)| match kept.remove(&logged.round) {
        Some(verdict) => PastRound { verdict, counted, has_words: belief.content.is_some() },
        None => PastRound { verdict: without_words(logged.clone()), counted, has_words: false },
    };
    logged.take(ROUNDS).map(round).collect()
}

fn without_words(logged: Verdict<LoggedBallot>) -> Verdict {
    let ballot = |LoggedBallot { validator, vote, confidence, weight, good_standing, .. }| {
        let (reasoning, evidence, conflicts) = Default::default();
        Ballot { validator, vote, confidence, weight, good_standing, reasoning, evidence, conflicts }
    };
    Verdict {
        round: logged.round,
        status: logged.status,
        reason: logged.reason,
        confidence: logged.confidence,
        grounds: logged.grounds,
        mode: logged.mode,
        stakes: logged.stakes,
        threshold: logged.threshold,
        support: logged.support,
        f: logged.f,
        seats_wanted: logged.seats_wanted,
        seats: logged.seats,
        ballots: logged.ballots.into_iter().map(ballot).collect(),
        first_ballots: logged.first_ballots.into_iter().map(ballot).collect(),
        absent: logged.absent,
        decided_at: logged.decided_at,
    }
}

/// What the belief itself names comes first, so that a validator's long list cannot crowd it out.
fn named_ids(belief: &Belief, rounds: &[PastRound], events: &[Entry]) -> BTreeSet<Digest> {
    let mut ids: Vec<Digest> = belief.superseded_by.into_iter().collect();
    ids.extend(belief.conflicts.iter().map(|conflict| conflict.id));
    ids.extend(belief.supersedes.iter().chain(&belief.disputed_by));
    ids.extend(events.iter().rev().filter_map(|entry| match &entry.event.what {
        EventKind::Conflict { with } => Some(*with),
        EventKind::Restated(restated) => restated.superseded_by,
        _ => None,
    }));
    let ballots = rounds.iter().flat_map(|round| round.verdict.ballots.iter().chain(&round.verdict.first_ballots));
    ids.extend(ballots.chain(&belief.late_ballots).flat_map(|ballot| &ballot.conflicts));
    let mut distinct = BTreeSet::new();
    for id in ids {
        if id != belief.id && distinct.len() < NAMED_BELIEFS {
            distinct.insert(id);
        }
    }
    distinct
}

fn listed(names: &[Name]) -> String {
    names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}
