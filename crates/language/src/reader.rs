//! The one reader of the `docs` and `memory` judges.
//!
//! The model's first reading only raises a suspicion. It is then asked about variants of the same statement, whose
//! right answers are known if it has understood, and it is believed only if it gets those right too.

mod bearing;
mod conflict;
mod variants;

use std::sync::Arc;

use crate::literal::{self, Literal};
use crate::{Embedder, Entailment, Error, Model, Scores, words};
pub use bearing::{Bearing, Excerpt};
pub use conflict::Relation;

/// The model is sure of a contradiction. On real text it gives up to about 0.9 to statements that are true.
const SURE: f32 = 0.98;
/// A contradiction that was only assumed falls far below this when the statement is reworded.
const STILL_SURE: f32 = 0.97;
/// A contradiction below this is not looked into.
const SUSPECTED: f32 = 0.9;
/// A statement with no more words than this that are not in the source differs from it in one value. One that
/// says what something is may have twice as many, since it often names the thing more fully.
const VALUE_WORDS: usize = 2;
/// Each costs a reading, and the right one is nearly always among the first few.
const RIVALS_TRIED: usize = 3;

#[derive(Clone)]
pub struct Reader {
    embedder: Arc<Embedder>,
    entailment: Arc<Entailment>,
}

impl Reader {
    pub fn load(embedding: &Model, entailment: &Model) -> Result<Self, Error> {
        Ok(Self { embedder: Embedder::load(embedding)?, entailment: Entailment::load(entailment)? })
    }

    pub fn embedder(&self) -> &Arc<Embedder> {
        &self.embedder
    }

    /// Whether `source` is about something other than this `value` of `key`, such as another region or version.
    pub fn rules_out(&self, source: &str, key: &str, value: &str) -> Result<bool, Error> {
        // A source that says nothing of the key gets under 0.01, and one that names another value gets over 0.9.
        const HINT: f32 = 0.1;
        let question = format!("The {} is {value}.", key.replace(['_', '-'], " "));
        Ok(self.entailment.score(source, &question)?.is_none_or(|scores| scores.contradicts >= HINT))
    }

    /// One reading, with equal values written alike. A pair that is too long to read whole settles nothing.
    fn read(&self, source: &str, statement: &str) -> Result<Scores, Error> {
        let (source, statement) = literal::align(source, statement);
        let scores = self.entailment.score(&source.replace('`', ""), &statement.replace('`', ""))?;
        tracing::trace!(?scores, source, statement);
        Ok(scores.unwrap_or_default())
    }

    /// The model assumes that two texts describe one scene, so to it a second hobby contradicts the first. This offers
    /// the statement as a further fact, in several wordings. True exclusion survives one of them, and must survive two
    /// if the texts are neither close in meaning nor nearly the same in words. Unless they are nearly the same, it must
    /// also stay suspected in each wording: the model overlooks a few words at the end of a long sentence.
    fn excludes(&self, source: &str, statement: &str, is_close: bool) -> Result<bool, Error> {
        let (ours, theirs) = (words::stems(statement), words::stems(source));
        let new_words = ours.iter().filter(|stem| !theirs.contains(stem)).count();
        let gives_one_value =
            new_words <= VALUE_WORDS || (new_words <= 2 * VALUE_WORDS && words::is_a_state(statement));
        let (mut survived, needed) = (0, if is_close || gives_one_value { 1 } else { 2 });
        for offer in variants::as_further_fact(statement, gives_one_value) {
            let chance = self.read(source, &offer)?.contradicts;
            if chance < SUSPECTED && !gives_one_value {
                return Ok(false);
            }
            if chance >= STILL_SURE {
                survived += 1;
            }
            if survived == needed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `holds` is true of the statement once `odd` is replaced by one of the source's own literals. If so, the
    /// two give different values for one thing, and do not just speak of neighbouring things.
    fn can_be_mended(
        source: &str,
        statement: &str,
        odd: &Literal<'_>,
        holds: impl Fn(&str) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        for mended in variants::with_rivals(source, statement, odd).iter().take(RIVALS_TRIED) {
            if holds(mended)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether the statement opens with "the search queue" and the source has only some other queue. The model takes that
/// for a contradiction.
fn is_about_a_sibling(source: &str, statement: &str) -> bool {
    let (ours, theirs) = (words::stems(statement), words::stems(source));
    // After "you" or "everyone", the first word with a meaning is the verb.
    let names_its_subject = words::words(statement).first().is_some_and(|word| !word.is_pronoun());
    names_its_subject && matches!(&ours[..], [first, second, ..] if !theirs.contains(first) && theirs.contains(second))
}
