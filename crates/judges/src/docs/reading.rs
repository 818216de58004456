//! One belief, checked against one edition of the documents.

use std::sync::Arc;

use credence_language::literal::Literal;
use credence_language::{Bearing, Error, Excerpt, Observation, Reader, Reranker, words};
use credence_protocol::{Answer, Fraction, Vote};

use super::excerpt;
use crate::library::{Edition, Found, Passage};
use crate::unable;

/// A belief of more sentences would hold a validator for many seconds.
const SENTENCES: usize = 6;
const CLAUSES: usize = 3;
/// If the reranker puts the best passage below this, the documents are silent, and the large model is spared.
const LEAST_RELEVANCE: f32 = -4.0;
/// A passage with this share of a statement's words speaks of the same thing, and may dispute a verdict alone.
const SAME_THING: f32 = 0.75;
/// How many passages may dispute a verdict. A challenge asks more of them, whatever their words.
const DISPUTANTS: usize = 2;
const DISPUTANTS_IN_A_CHALLENGE: usize = 6;

pub(super) struct Reading {
    pub edition: Arc<Edition>,
    pub reader: Reader,
    pub reranker: Arc<Reranker>,
    pub content: String,
    /// The context's pairs that say where the belief holds.
    pub situation: Vec<(String, String)>,
    /// A value of the situation that a passage must name, when the question is whether the belief holds there too.
    pub asked_about: Option<String>,
    pub is_challenge: bool,
}

impl Reading {
    pub fn answer(&self) -> Result<Answer, Error> {
        let Observation { name, sentence } = Observation::of(&self.content);
        let filed_under = name.filter(|name| !sentence.starts_with(name));
        let parts = words::assertions(&sentence);
        if !parts.iter().all(|part| self.reader.embedder().is_english(part)) {
            return Ok(unable("not-checked: the docs judge reads only English"));
        }
        if parts.len() > SENTENCES {
            return Ok(unable(format!("not-checked: over {SENTENCES} sentences; send them as several beliefs")));
        }
        let answer = all_of(&parts, |sentence| {
            let answer = self.answer_one(sentence, sentence, filed_under)?;
            // Each half of a sentence may have a passage of its own, which the other half's words hid.
            let clauses = words::clauses(sentence);
            if answer.is_none() && (2..=CLAUSES).contains(&clauses.len()) {
                return all_of(&clauses, |clause| self.answer_one(clause, sentence, filed_under));
            }
            Ok(answer)
        })?;
        Ok(answer.unwrap_or_else(|| unable("the documents do not settle this")))
    }

    /// `statement` is all of `sentence`, or one of its clauses. `None` means that the documents are silent.
    fn answer_one(&self, statement: &str, sentence: &str, filed_under: Option<&str>) -> Result<Option<Answer>, Error> {
        let mut found = self.edition.rank(&self.reranker, statement)?;
        self.keep_usable(&mut found, filed_under);
        if found.first().is_none_or(|best| best.relevance < LEAST_RELEVANCE) {
            return Ok(None);
        }
        let best = found[0].passage.clone();
        excerpt::add_neighbours(&mut found, &self.edition);
        // A neighbour may be about the next service, or be a translation.
        self.keep_usable(&mut found, filed_under);
        let found = self.in_the_situation(found)?;
        let chosen = excerpt::choose(statement, &found);
        if chosen.is_empty() {
            let reason = format!("{} is about another context", best.place());
            return Ok(Some(Answer::new(Vote::ContextMismatch, reason)));
        }
        let text = excerpt::join(&chosen);
        if self.is_only_a_default(&text, sentence) || self.asked_about.as_ref().is_some_and(|it| !names(&text, it)) {
            return Ok(None);
        }
        let is_nearby = |literal: &Literal<'_>| chosen.iter().any(|it| self.edition.file_holds(&it.file, literal));
        let excerpt = Excerpt { text: &text, best: &excerpt::join(&chosen[..1]), is_nearby: &is_nearby };
        let (vote, chance) = match self.reader.bearing(&excerpt, statement)? {
            Bearing::Supports(chance) => (Vote::Confirm, chance),
            // The rest of the sentence may hold the condition under which the clause is true.
            Bearing::Refutes(_) if statement != sentence && !self.reader.doubts(&text, sentence)? => {
                return Ok(None);
            }
            Bearing::Refutes(chance) => (Vote::Contradict, chance),
            Bearing::Silent => return Ok(None),
        };
        let mut evidence: Vec<_> = chosen.iter().map(|passage| passage.citation()).collect();
        if let Some(disputant) = self.disputant(statement, vote, &found, &chosen)? {
            if !evidence.contains(&disputant.citation()) {
                evidence.push(disputant.citation());
            }
            return Ok(Some(Answer { evidence, ..unable("two passages of the documents disagree on this") }));
        }
        let quotes: Vec<_> = chosen.iter().map(|it| format!("{} says: \"{}\"", it.place(), it.text)).collect();
        Ok(Some(Answer {
            confidence: Fraction::percent((chance * 100.0) as u32),
            evidence,
            ..Answer::new(vote, quotes.join(" "))
        }))
    }

    fn keep_usable(&self, found: &mut Vec<Found>, filed_under: Option<&str>) {
        found.retain(|it| self.reader.embedder().is_english(&it.passage.with_topic()));
        if let Some(name) = filed_under {
            keep_those_about(name, found);
        }
    }

    /// Without the passages that are about another region, version or the like.
    fn in_the_situation(&self, mut found: Vec<Found>) -> Result<Vec<Found>, Error> {
        /// Each costs a reading for each pair of the context.
        const ASKED: usize = 4;
        if self.situation.is_empty() {
            return Ok(found);
        }
        found.truncate(ASKED);
        let mut fitting = Vec::new();
        'passages: for candidate in found {
            let text = candidate.passage.with_topic();
            for (key, value) in &self.situation {
                if self.reader.rules_out(&text, key, value)? {
                    continue 'passages;
                }
            }
            fitting.push(candidate);
        }
        Ok(fitting)
    }

    /// A manual's default says nothing of what someone has set.
    fn is_only_a_default(&self, source: &str, statement: &str) -> bool {
        let speaks_of_default = |text: &str| ["default", "defaults"].iter().any(|word| names(text, word));
        let is_our_own = ["we", "our", "my", "I"].iter().any(|word| names(statement, word));
        let is_particular = is_our_own || self.situation.iter().any(|(_, value)| !names(source, value));
        is_particular && speaks_of_default(source) && !speaks_of_default(statement)
    }

    /// A passage that, read alone, says the opposite of `vote`.
    fn disputant(
        &self,
        statement: &str,
        vote: Vote,
        found: &[Found],
        chosen: &[Arc<Passage>],
    ) -> Result<Option<Arc<Passage>>, Error> {
        let wanted = words::stems(statement);
        let speaks_of_it = |passage: &Passage| {
            let stems = words::stems(&passage.with_topic());
            wanted.iter().filter(|stem| stems.contains(stem)).count() as f32 >= SAME_THING * wanted.len() as f32
        };
        let mut others: Vec<_> = found.iter().map(|it| &it.passage).collect();
        if !self.is_challenge {
            others.retain(|passage| speaks_of_it(passage));
        }
        others.truncate(if self.is_challenge { DISPUTANTS_IN_A_CHALLENGE } else { DISPUTANTS });
        // What was read alone has spoken already.
        others.retain(|passage| !matches!(chosen, [only] if Arc::ptr_eq(only, passage)));
        for passage in others {
            if self.reader.says(&passage.with_topic(), statement, vote == Vote::Contradict)? {
                return Ok(Some(passage.clone()));
            }
        }
        Ok(None)
    }
}

/// For an observation that is filed under `name`. If no passage has that name, it may be the user's or the project's
/// own. Then only passages about a sibling are left out, as "Billing service" is for "payments service".
fn keep_those_about(name: &str, found: &mut Vec<Found>) {
    let name = name.replace(['_', '-'], " ");
    let is_about_it = |it: &Found| names(&it.passage.with_topic().replace(['_', '-'], " "), &name);
    if found.iter().any(is_about_it) {
        found.retain(is_about_it);
    } else if let [_, .., kind] = &words::stems(&name)[..]
        && kind != "user"
    {
        found.retain(|it| !words::stems(&it.passage.headings).contains(kind));
    }
}

/// One false part contradicts the whole, and it takes all of them to confirm it.
fn all_of(parts: &[&str], answer: impl Fn(&str) -> Result<Option<Answer>, Error>) -> Result<Option<Answer>, Error> {
    let (mut confirmations, mut doubts) = (Vec::new(), Vec::new());
    for part in parts {
        match answer(part)? {
            Some(next) if next.vote == Vote::Contradict => return Ok(Some(next)),
            Some(next) if next.vote == Vote::Confirm => confirmations.push(next),
            doubt => doubts.push(doubt),
        }
    }
    if let Some(first) = doubts.into_iter().next() {
        return Ok(first);
    }
    Ok(confirmations.into_iter().reduce(|so_far, next| Answer {
        confidence: so_far.confidence.min(next.confidence),
        reasoning: format!("{} {}", so_far.reasoning, next.reasoning),
        evidence: [so_far.evidence, next.evidence].concat(),
        ..next
    }))
}

fn names(text: &str, phrase: &str) -> bool {
    words::find(text, phrase).is_some()
}
