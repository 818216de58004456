//! Whether two beliefs conflict: whether they give two values to one thing that can have only one.

use serde::Serialize;

use super::{MENDED, Reader, SURE, SUSPECTED};
use crate::{Error, Observation, literal, words};

/// Texts less alike than this are not about one thing, and are spared the entailment model.
const RELATED: f32 = 0.35;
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
        if have_other_subjects(established, incoming) {
            return Ok(Relation::Unrelated);
        }
        let likeness = self.likeness(established, incoming)?;
        if likeness < RELATED {
            return Ok(Relation::Unrelated);
        }
        // The model reads best when the fuller text comes first.
        let is_fuller = incoming.len() > 2 * established.len();
        let (source, statement) = if is_fuller { (incoming, established) } else { (established, incoming) };
        let (scores, missing) = (self.read(source, statement)?, literal::missing(statement, source));
        if scores.entails >= AGREES && missing.is_empty() {
            return Ok(Relation::Agrees);
        }
        if scores.contradicts < SUSPECTED {
            return Ok(Relation::Unrelated);
        }
        let theirs = literal::find(source);
        for value in missing.iter().filter(|missing| missing.is_value()) {
            let is_alike = |mended: &str| {
                Ok(self.read(source, mended)?.entails >= MENDED || self.read(mended, source)?.entails >= MENDED)
            };
            let has_rival = theirs.iter().any(|their| value.is_rival_of(their));
            if theirs.iter().any(|their| value.is_perhaps(their))
                || (has_rival && !Self::can_be_mended(source, statement, value, is_alike)?)
            {
                return Ok(Relation::Unrelated);
            }
        }
        let both_say = |phrase: &&str| words::find(source, phrase).and(words::find(statement, phrase)).is_some();
        let is_conflict = (scores.contradicts >= SURE && ONE_AT_A_TIME.iter().any(both_say))
            || self.excludes(source, statement, if likeness < CLOSE { 2 } else { 1 })?;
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

/// Whether neither text mentions what the other opens with. One that opens with "it" may be about anything.
fn have_other_subjects(ours: &str, theirs: &str) -> bool {
    let is_unmentioned = |text: &str, other: &str| {
        let refers_back = words::words(text).first().is_some_and(|word| word.is_in("it its he his she her they their"));
        !refers_back && words::stems(text).first().is_some_and(|first| !words::stems(other).contains(first))
    };
    is_unmentioned(ours, theirs) && is_unmentioned(theirs, ours)
}

fn without_subject(text: &str, other: &str) -> String {
    let (ours, theirs) = (words::words(text), words::words(other));
    let mut subject = Vec::new();
    for (words, others) in [(&ours, &theirs), (&theirs, &ours)] {
        let opening = words.iter().take_while(|word| word.is_content() && word.text.starts_with(char::is_uppercase));
        subject.extend(opening.map(|word| word.text).filter(|name| others.iter().any(|other| other.text == *name)));
    }
    let is_subject = |piece: &&str| words::words(piece).first().is_some_and(|word| subject.contains(&word.text));
    text.split(' ').filter(|piece| !is_subject(piece)).collect::<Vec<_>>().join(" ")
}
