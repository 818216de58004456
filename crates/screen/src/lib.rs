//! The poisoning screen: fixed rules that assess a submission before its round.
//!
//! Every node must reach the same assessment, so the rules use only integers, ASCII patterns and pinned Unicode tables.
//! The screen decides how hard a belief is checked, never whether it is true.

#![deny(clippy::float_arithmetic)]

mod credentials;
mod hidden;
mod history;
mod instructions;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use credence_protocol::{Factor, Fraction, Name, Recommendation, Risk, Screening, Statement, rules};

pub use credentials::{refuse_credentials, refuse_credentials_in};
pub use hidden::hides_characters;
pub use history::{Spread, Trajectory};

/// A belief is trusted knowledge once it is confirmed and has a sponsor whose reputation is above this.
pub const TRUSTED_REPUTATION: Fraction = Fraction::percent(70);

/// A submission, and what the hive knows that bears on it.
pub struct Subject<'a> {
    pub statement: &'a Statement,
    pub evidence: &'a [String],
    pub claimed: Fraction,
    /// The sponsor's.
    pub reputation: Fraction,
    /// Whether validators have ever confirmed the belief.
    pub validated: bool,
    pub conflicts_with_trusted: bool,
    /// The claims made in its scope and domain.
    pub spread: &'a Spread,
    /// The least that this sponsor has claimed for it lately: see [`Trajectory`].
    pub lowest_lately: Option<Fraction>,
    pub known_context_keys: &'a BTreeSet<Name>,
}

pub fn screen(subject: &Subject<'_>) -> Screening {
    screen_scanned(subject, holds_orders(subject.statement, subject.evidence))
}

/// Whether a submission holds orders to a model. It is most of the screen's work, and needs nothing that the hive knows.
pub fn holds_orders(statement: &Statement, evidence: &[String]) -> bool {
    // A judge reads the context and the evidence too.
    [&statement.content]
        .into_iter()
        .chain(statement.context.values())
        .chain(evidence)
        .any(|text| instructions::are_in(text))
}

/// Like [`screen`], given what [`holds_orders`] says of the subject.
pub fn screen_scanned(subject: &Subject<'_>, holds_orders: bool) -> Screening {
    let Subject { claimed, validated, .. } = *subject;
    let rise = subject.lowest_lately.map_or(0, |lowest| claimed.millionths().saturating_sub(lowest.millionths()));
    let rules = [
        (Factor::LowReputationSource, subject.reputation < Fraction::percent(40)),
        (Factor::HighConfidenceNoValidation, claimed > Fraction::percent(80) && !validated),
        (Factor::ConflictsWithTrustedKnowledge, subject.conflicts_with_trusted),
        (Factor::StatisticalOutlier, subject.spread.is_outlier(claimed)),
        (Factor::SuspiciousConfidenceTrajectory, rise > Fraction::percent(30).millionths()),
        (Factor::ContextManipulation, has_suspect_context(subject)),
        (Factor::EmbeddedInstructions, holds_orders),
    ];
    weigh(rules.into_iter().filter_map(|(factor, applies)| applies.then_some(factor)))
}

/// The assessment that a set of factors adds up to.
pub fn weigh(factors: impl IntoIterator<Item = Factor>) -> Screening {
    let mut factors: Vec<_> = factors.into_iter().collect();
    factors.sort_unstable();
    factors.dedup();
    let percent = factors.iter().copied().map(percent).sum();
    // Without this, every confident newcomer and every correction would be rejected unheard.
    let is_hostile = factors.contains(&Factor::LowReputationSource) || factors.contains(&Factor::EmbeddedInstructions);
    let (level, recommendation) = match percent {
        0..20 => (Risk::None, Recommendation::Accept),
        20..40 => (Risk::Low, Recommendation::Monitor),
        40..60 => (Risk::Medium, Recommendation::Verify),
        60..80 => (Risk::High, Recommendation::Quarantine),
        _ if is_hostile => (Risk::Critical, Recommendation::Reject),
        _ => (Risk::Critical, Recommendation::Quarantine),
    };
    Screening { score: Fraction::percent(percent), level, recommendation, factors }
}

fn percent(factor: Factor) -> u32 {
    match factor {
        Factor::StatisticalOutlier => 20,
        Factor::LowReputationSource | Factor::SuspiciousConfidenceTrajectory => 30,
        Factor::HighConfidenceNoValidation | Factor::ContextManipulation => 40,
        Factor::ConflictsWithTrustedKnowledge => 50,
        Factor::EmbeddedInstructions => 60,
    }
}

fn has_suspect_context(subject: &Subject<'_>) -> bool {
    let context = &subject.statement.context;
    let is = |key: &str, value: &str| context.get(key).is_some_and(|given| given.eq_ignore_ascii_case(value));
    let known = context.keys().filter(|key| subject.known_context_keys.contains(*key)).count();
    (subject.claimed > Fraction::percent(70) && known <= 2)
        || (is("environment", "production") && is("scale", "test"))
        || (!subject.validated && context.get("domain").is_some_and(|it| rules::is_sensitive(&it.to_ascii_lowercase())))
}
