//! What passages of a source say of a statement.

use super::{Reader, SURE, SUSPECTED, is_about_a_sibling, variants};
use crate::Error;
use crate::literal::{self, Literal};

/// Higher than for a contradiction: the model passes over one wrong detail more readily than it invents one.
const SUPPORTS: f32 = 0.99;
/// Where the model is known to slip: on which of two things prevails, and on a name that the passages lack.
const SUPPORTS_BEYOND_DOUBT: f32 = 0.997;
/// A mended statement only backs up another reading, so it may fall short of a confirmation.
const MENDED: f32 = 0.8;

/// Passages that are read together.
pub struct Excerpt<'a> {
    pub text: &'a str,
    /// The one of them that is the most relevant.
    pub best: &'a str,
    /// Whether the documents that they come from have this name or code anywhere.
    pub is_nearby: &'a dyn Fn(&Literal<'_>) -> bool,
}

/// With the model's probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bearing {
    Supports(f32),
    Refutes(f32),
    Silent,
}

impl Reader {
    pub fn bearing(&self, excerpt: &Excerpt<'_>, statement: &str) -> Result<Bearing, Error> {
        let scores = self.read(excerpt.text, statement)?;
        if scores.entails >= SUPPORTS && self.support_holds(excerpt, statement, scores.entails)? {
            return Ok(Bearing::Supports(scores.entails));
        }
        if scores.contradicts >= SUSPECTED && self.refutation_holds(excerpt, statement, scores.contradicts)? {
            return Ok(Bearing::Refutes(scores.contradicts));
        }
        Ok(Bearing::Silent)
    }

    /// Whether the source speaks against the statement more than not.
    pub fn doubts(&self, source: &str, statement: &str) -> Result<bool, Error> {
        Ok(self.read(source, statement)?.contradicts > 0.5)
    }

    /// Whether one passage, read alone, surely says that the statement is true, or surely that it is false.
    pub fn says(&self, passage: &str, statement: &str, is_true: bool) -> Result<bool, Error> {
        let scores = self.read(passage, statement)?;
        if is_true {
            return Ok(scores.entails >= SUPPORTS && literal::missing(statement, passage).is_empty());
        }
        let excerpt = Excerpt { text: passage, best: passage, is_nearby: &|_| false };
        Ok(scores.contradicts >= SURE && self.refutation_holds(&excerpt, statement, scores.contradicts)?)
    }

    fn support_holds(&self, excerpt: &Excerpt<'_>, statement: &str, chance: f32) -> Result<bool, Error> {
        let mut needed = if variants::states_precedence(statement) { SUPPORTS_BEYOND_DOUBT } else { SUPPORTS };
        // A passage may take for granted what its document names, but never a value or a near-identical name.
        let others = literal::missing(excerpt.text, statement);
        for missing in literal::missing(statement, excerpt.text) {
            let is_nearby = (excerpt.is_nearby)(&missing);
            if missing.is_value() || missing.has_double_among(&others) || !(is_nearby || missing.is_name()) {
                tracing::debug!(missing.text, "the passages lack a literal");
                return Ok(false);
            }
            if !(is_nearby && missing.is_name()) {
                needed = SUPPORTS_BEYOND_DOUBT;
            }
        }
        if chance < needed {
            return Ok(false);
        }
        for swapped in variants::with_roles_swapped(statement) {
            if self.read(excerpt.text, &swapped)?.entails >= needed {
                tracing::debug!(swapped, "the passages also entail this");
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn refutation_holds(&self, excerpt: &Excerpt<'_>, statement: &str, chance: f32) -> Result<bool, Error> {
        let source = excerpt.text;
        if is_about_a_sibling(source, statement) {
            tracing::debug!("the passages are about something else");
            return Ok(false);
        }
        let (theirs, mut odd) = (literal::find(source), Vec::new());
        for missing in literal::missing(statement, source) {
            if theirs.iter().any(|their| missing.is_perhaps(their)) {
                return Ok(false);
            }
            let has_rival = theirs.iter().any(|their| missing.is_rival_of(their));
            let is_odd = if missing.is_value() { has_rival } else { !(excerpt.is_nearby)(&missing) };
            if is_odd {
                odd.push(missing);
            }
        }
        let is_entailed = |mended: &str| Ok(self.read(source, mended)?.entails >= MENDED);
        let holds = match &odd[..] {
            [] => chance >= SURE || (excerpt.best != source && self.read(excerpt.best, statement)?.contradicts >= SURE),
            [odd] if odd.is_value() => Self::can_be_mended(source, statement, odd, is_entailed)?,
            // A second name may be a second language or a second format, and as true as the first.
            [odd] => Self::can_be_mended(source, statement, odd, |mended| {
                Ok(is_entailed(mended)? && self.excludes(mended, statement, true)?)
            })?,
            _ => false,
        };
        tracing::debug!(holds, chance, ?odd, "a suspected contradiction");
        Ok(holds)
    }
}
