//! Whether two beliefs conflict: whether they give two values to one thing that can have only one.

use serde::Serialize;

use super::{Reader, SURE, SUSPECTED, is_about_a_sibling};
use crate::words::{self, Word};
use crate::{Error, Observation, literal};

/// Texts less alike than this are not about one thing, and are spared the entailment model.
const RELATED: f32 = 0.3;
/// A short text and a long one are less alike, even when they are about one thing.
const RELATED_DETAIL: f32 = 0.2;
/// Below this they are mostly about two things, so a contradiction must survive one more wording.
const CLOSE: f32 = 0.45;
const AGREES: f32 = 0.8;
/// Of a longer text, only the sentence most like the other text is compared.
const WHOLE_BYTES: usize = 800;
/// The model knows that two of each are possible. A memory that names a second nearly always replaces the first.
const ONE_AT_A_TIME: [&str; 5] = ["lives in", "works at", "works for", "is married to", "reports to"];

/// How a new belief stands to an established one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Contradicts,
    Agrees,
    Unrelated,
    /// A text is not English, or is too long to read.
    NotChecked,
}

impl Reader {
    pub fn relation(&self, established: &str, incoming: &str) -> Result<Relation, Error> {
        if !self.embedder.is_english(established) || !self.embedder.is_english(incoming) {
            return Ok(Relation::NotChecked);
        }
        let (ours, theirs) = (Observation::of(established), Observation::of(incoming));
        if ours.name.zip(theirs.name).is_some_and(|(ours, theirs)| !ours.eq_ignore_ascii_case(theirs)) {
            return Ok(Relation::Unrelated);
        }
        let (established, incoming) = (&ours.sentence, &theirs.sentence);
        let (ours, theirs) = (self.closest_part(established, incoming)?, self.closest_part(incoming, established)?);
        let is_whole = ours.len() == established.len() && theirs.len() == incoming.len();
        let relation = self.relation_of_short(ours, theirs)?;
        Ok(if is_whole || relation == Relation::Contradicts { relation } else { Relation::NotChecked })
    }

    /// From 0 to 1, how alike the two are without the name of their subject. All memories of one person are alike
    /// in the name.
    pub fn likeness(&self, ours: &str, theirs: &str) -> Result<f32, Error> {
        let texts = [without_subject(ours, theirs), without_subject(theirs, ours)];
        let embeddings = self.embedder.embed(&texts)?;
        // Two values are most of what is left of a short pair, so its other words count for as much.
        let [ours, theirs] = texts.map(|text| words::stems(&text));
        let shared = ours.iter().filter(|stem| theirs.contains(stem)).count();
        Ok(embeddings[0].similarity(&embeddings[1]).max(shared as f32 / ours.len().max(theirs.len()).max(1) as f32))
    }

    fn relation_of_short(&self, established: &str, incoming: &str) -> Result<Relation, Error> {
        // The model reads best when the fuller text comes first.
        let is_fuller = incoming.len() > 2 * established.len();
        let (source, statement) = if is_fuller { (incoming, established) } else { (established, incoming) };
        let (likeness, is_detail) = (self.likeness(established, incoming)?, is_a_detail_of(source, statement));
        let is_a_trait = is_detail && words::is_a_state(statement);
        let least_likeness = if is_detail { RELATED_DETAIL } else { RELATED };
        if (!is_a_trait && likeness < least_likeness) || (!is_detail && have_other_subjects(established, incoming)) {
            return Ok(Relation::Unrelated);
        }
        let (scores, missing) = (self.read(source, statement)?, literal::missing(statement, source));
        if scores.entails >= AGREES && missing.is_empty() {
            return Ok(Relation::Agrees);
        }
        if scores.contradicts < SUSPECTED {
            return Ok(Relation::Unrelated);
        }
        let theirs = literal::find(source);
        if missing.iter().any(|value| theirs.iter().any(|their| value.is_perhaps(their))) {
            return Ok(Relation::Unrelated);
        }
        // The model's false alarms are between two things that someone does, each told at some length.
        if is_a_trait || (is_detail && scores.contradicts >= SURE) {
            return Ok(Relation::Contradicts);
        }
        for value in missing.iter().filter(|missing| missing.is_value()) {
            // The value must be what they disagree on.
            let is_alike = |mended: &str| Ok(!self.doubts(source, mended)?);
            let has_rival = theirs.iter().any(|their| value.is_rival_of(their));
            if has_rival && !Self::can_be_mended(source, statement, value, is_alike)? {
                return Ok(Relation::Unrelated);
            }
        }
        let both_say = |phrase: &&str| words::find(source, phrase).and(words::find(statement, phrase)).is_some();
        let is_conflict = (scores.contradicts >= SURE && ONE_AT_A_TIME.iter().any(both_say))
            || self.excludes(source, statement, likeness >= CLOSE)?;
        tracing::debug!(is_conflict, likeness, ?scores, source, statement);
        Ok(if is_conflict { Relation::Contradicts } else { Relation::Unrelated })
    }

    fn closest_part<'a>(&self, text: &'a str, other: &str) -> Result<&'a str, Error> {
        if text.len() <= WHOLE_BYTES {
            return Ok(text);
        }
        let sentences: Vec<_> = words::sentences(text).into_iter().map(|(_, sentence)| sentence).collect();
        let target = self.embedder.embed(&[other])?.remove(0);
        let alike = self.embedder.embed(&sentences)?.into_iter().map(|sentence| sentence.similarity(&target));
        Ok(alike.zip(sentences).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(text, |(_, sentence)| sentence))
    }
}

/// Whether `statement` says one short thing of a subject that `source` describes at length. The model is at its best on
/// such a pair.
fn is_a_detail_of(source: &str, statement: &str) -> bool {
    let (ours, theirs) = (words::words(statement), words::words(source));
    let (our_name, their_name) = (opening_name(&ours), opening_name(&theirs));
    let known = words::stems(source);
    let said: Vec<_> = ours[our_name.len()..].iter().filter(|word| word.is_content()).map(Word::stem).collect();
    let new_words = said.iter().filter(|stem| !known.contains(stem)).count();
    let is_short = known.len() >= 2 * (said.len() + 1) && known.len() >= 4 * new_words;
    // A description that names no subject of its own, such as "It opened in 1990", may be about this one.
    let is_its_subject = match (our_name, their_name) {
        ([], _) => !is_about_a_sibling(source, statement),
        (_, []) => true,
        (_, [first, ..]) if first.is_participle() => true,
        _ => our_name.iter().any(|word| known.contains(&word.stem())),
    };
    is_short && is_its_subject
}

/// The capitalised words with which a text opens, if it opens with a word that has a meaning.
fn opening_name<'a, 'b>(words: &'a [Word<'b>]) -> &'a [Word<'b>] {
    let length = words.iter().take_while(|word| word.is_content() && word.text.starts_with(char::is_uppercase)).count();
    &words[..length]
}

/// Whether the two open with different people, or with two things of one kind, as "the read timeout" and "the write
/// timeout" do.
fn have_other_subjects(ours: &str, theirs: &str) -> bool {
    let opens_with_a_stranger = |text: &str, other: &str| {
        let (words, known) = (words::words(text), words::stems(other));
        let name = opening_name(&words);
        // "Founded by ..." opens with no name.
        let is_name = name.first().is_some_and(|word| !word.is_participle());
        is_name && !name.iter().any(|word| known.contains(&word.stem()))
    };
    (opens_with_a_stranger(ours, theirs) && opens_with_a_stranger(theirs, ours))
        || (is_about_a_sibling(ours, theirs) && is_about_a_sibling(theirs, ours))
}

fn without_subject(text: &str, other: &str) -> String {
    let (ours, theirs) = (words::words(text), words::words(other));
    let mut subject = Vec::new();
    for (words, others) in [(&ours, &theirs), (&theirs, &ours)] {
        let opening = opening_name(words).iter().map(|word| word.text);
        subject.extend(opening.filter(|name| others.iter().any(|other| other.text == *name)));
    }
    let is_subject = |piece: &&str| words::words(piece).first().is_some_and(|word| subject.contains(&word.text));
    text.split(' ').filter(|piece| !is_subject(piece)).collect::<Vec<_>>().join(" ")
}
