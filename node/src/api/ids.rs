//! From the start of an id to the whole. Only what the caller may see counts, so nothing tells of another scope.

use credence_protocol::{Digest, IdPrefix, Invalid};

use super::app::App;
use super::caller::Caller;
use super::problem::Reply;

/// Enough for a person to pick from, and few enough for one line.
const CANDIDATES_NAMED: usize = 4;

pub(super) async fn belief(app: &App, caller: &Caller, prefix: IdPrefix) -> Reply<Digest> {
    if let Some(id) = prefix.whole() {
        return Ok(id);
    }
    let actor = caller.actor.clone();
    let found = app.read(move |reader| reader.belief_ids(&prefix, &actor, CANDIDATES_NAMED)).await?;
    the_only(app, "belief", prefix, &found)
}

pub(super) async fn case(app: &App, caller: &Caller, prefix: IdPrefix) -> Reply<Digest> {
    if let Some(id) = prefix.whole() {
        return Ok(id);
    }
    let actor = caller.actor.clone();
    let found = app.read(move |reader| reader.case_ids(&prefix, &actor, CANDIDATES_NAMED)).await?;
    the_only(app, "case", prefix, &found)
}

fn the_only(app: &App, what: &str, prefix: IdPrefix, found: &[Digest]) -> Reply<Digest> {
    match found {
        [id] => Ok(*id),
        [] => Err(app.not_found(format!("no {what} that you may see has an id that starts with {prefix}"))),
        _ => {
            // Twelve more digits tell any two ids apart, unless someone has searched for a pair.
            let digits = prefix.to_string().len() + 12;
            let candidates = found.iter().map(|id| format!("{id:.digits$}")).collect::<Vec<_>>().join(", ");
            let detail =
                format!("the ids of several {what}s start with {prefix}, such as {candidates}: give more digits");
            Err(Invalid::new(detail).into())
        }
    }
}
