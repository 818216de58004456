//! Chooses the passages that are read together.
//!
//! Alone, a passage about a neighbouring option seems to contradict a true statement, and half of an answer confirms
//! nothing. The model does far better with the few passages that together cover the statement's words.

use std::sync::Arc;

use credence_language::{literal, words};

use crate::library::{Edition, Found, Passage};

/// The model's time grows with the text, and it grows less sure.
const PASSAGES: usize = 4;
const BYTES: usize = 800;
/// What a passage gains for each of the statement's words and names that it adds, and for standing beside a chosen one.
const BONUS: f32 = 2.0;
/// Lines between passages that stand beside each other.
const BESIDE: usize = 12;
/// With its bonuses, a passage that scores this far below the best is about something else.
const FARTHEST: f32 = 7.0;

/// Adds the passages just before and after the best. They often finish its thought in none of the statement's words.
pub(super) fn add_neighbours(found: &mut Vec<Found>, edition: &Edition) {
    let Some(&Found { ref passage, relevance, score }) = found.first() else { return };
    // Far enough down that a neighbour is chosen only if it adds a word.
    let score = score - FARTHEST - 1.5 * BONUS;
    for passage in edition.beside(passage) {
        match found.iter_mut().find(|it| Arc::ptr_eq(&it.passage, &passage)) {
            Some(known) => known.score = known.score.max(score),
            None => found.push(Found { passage, relevance, score }),
        }
    }
}

/// `found` has the best first, and so has the result.
pub(super) fn choose(statement: &str, found: &[Found]) -> Vec<Arc<Passage>> {
    let Some((best, rest)) = found.split_first() else { return Vec::new() };
    let (mut chosen, mut rest) = (vec![best.passage.clone()], Vec::from_iter(rest));
    let mut wanted = words::stems(statement);
    wanted.sort_unstable();
    wanted.dedup();
    while chosen.len() < PASSAGES {
        let so_far = join(&chosen);
        let (covered, missing) = (words::stems(&so_far), literal::missing(statement, &so_far));
        wanted.retain(|stem| !covered.contains(stem));
        let mut offers = Vec::new();
        for (place, Found { passage, score, .. }) in rest.iter().enumerate() {
            let text = passage.with_topic();
            let stems = words::stems(&text);
            let is_beside = chosen.iter().any(|it| it.file == passage.file && it.line.abs_diff(passage.line) < BESIDE);
            let names = missing.iter().filter(|it| !it.is_value() && it.is_spelt_in(&text)).count();
            let bonuses = wanted.iter().filter(|stem| stems.contains(stem)).count() + names + usize::from(is_beside);
            let worth = score + BONUS * bonuses as f32;
            if bonuses > 0 && worth >= best.score - FARTHEST {
                offers.push((worth, place));
            }
        }
        let Some((_, place)) = offers.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        chosen.push(rest.remove(place).passage.clone());
        if join(&chosen).len() > BYTES {
            chosen.pop();
        }
    }
    chosen
}

/// Each file's passages in their own order. What two of them share, a heading or a sentence, is said once.
pub(super) fn join(passages: &[Arc<Passage>]) -> String {
    let mut ordered = Vec::from_iter(passages);
    ordered.sort_by_key(|passage| (passages.iter().position(|first| first.file == passage.file), passage.line));
    let (mut joined, mut said, mut headings) = (String::new(), Vec::new(), "");
    for passage in ordered {
        if passage.headings != headings {
            headings = &passage.headings;
            said.clear();
            if !headings.is_empty() {
                joined.extend([headings, ": "]);
            }
        }
        if !passage.lead_in.is_empty() && !said.iter().any(|sentence: &&str| sentence.starts_with(&passage.lead_in)) {
            said.push(&passage.lead_in);
            joined.extend([&passage.lead_in, ": "]);
        }
        for (_, sentence) in words::sentences(&passage.text) {
            if !said.contains(&sentence) {
                said.push(sentence);
                joined.extend([sentence, if sentence.ends_with(['.', ':', '!', '?']) { " " } else { ". " }]);
            }
        }
    }
    joined.trim_end().into()
}
