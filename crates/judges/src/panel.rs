//! Several judges that answer as one.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Statement, ValidatorKind, Vote};
use futures::future::join_all;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{BoxFuture, Config, Host, Judge, StartError, unable};

/// The strongest kind that knows decides, and weaker kinds are then not asked. Judges of one kind are asked together,
/// and if they disagree the panel is `unable`.
pub struct Panel {
    /// Strongest first.
    ranks: Vec<Vec<Box<dyn Judge>>>,
    /// They name conflicts and never vote, so they are asked whoever decides.
    advisers: Vec<Box<dyn Judge>>,
}

impl Panel {
    /// Loads files and starts subprocesses. Relative paths are resolved against `folder`.
    pub async fn start(configs: &[Config], folder: &Path) -> Result<Self, StartError> {
        Self::hosted(configs, folder, &Host::default()).await
    }

    /// Like [`Self::start`], inside a node.
    pub async fn hosted(configs: &[Config], folder: &Path, host: &Host) -> Result<Self, StartError> {
        let (mut judges, mut advisers) = (Vec::new(), Vec::new());
        for (number, config) in (1..).zip(configs) {
            let judge = config.start(folder, host).await.map_err(|cause| StartError { number, cause })?;
            match config {
                Config::Memory(_) => advisers.push(judge),
                _ => judges.push((config.kind(), judge)),
            }
        }
        Ok(Self { advisers, ..Self::new(judges) })
    }

    /// Shows that a node could start these judges, and downloads their models.
    pub async fn check(configs: &[Config], folder: &Path) -> Result<(), StartError> {
        Self::hosted(configs, folder, &Host::blank()).await.map(drop)
    }

    pub fn new(judges: impl IntoIterator<Item = (ValidatorKind, Box<dyn Judge>)>) -> Self {
        let mut ranks = BTreeMap::<_, Vec<_>>::new();
        for (kind, judge) in judges {
            ranks.entry(kind).or_default().push(judge);
        }
        Self { ranks: ranks.into_values().collect(), advisers: Vec::new() }
    }

    async fn decide(&self, assignment: &Assignment, end: Instant) -> Answer {
        let mut finding = Finding::Nothing;
        for (rank, ranks_left) in self.ranks.iter().zip((1..=self.ranks.len() as u32).rev()) {
            // A judge that hangs must leave the weaker ones time to answer.
            let share = end.saturating_duration_since(Instant::now()) / ranks_left;
            let answers = join_all(rank.iter().map(|judge| timeout(share, judge.judge(assignment)))).await;
            for answer in answers {
                finding = finding.with(answer.unwrap_or_else(|_| unable("a judge ran out of time")));
            }
            if finding.is_final() {
                break;
            }
        }
        finding.answer()
    }
}

impl Judge for Panel {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            // The rest of the deadline is for the ballot's journey.
            let end = Instant::now() + Duration::from_secs(assignment.deadline.into()) * 4 / 5;
            let advice = join_all(self.advisers.iter().map(|judge| timeout_at(end, judge.judge(assignment))));
            let (answer, advice) = tokio::join!(self.decide(assignment, end), advice);
            advice
                .into_iter()
                .map(|advice| advice.unwrap_or_else(|_| unable("conflicts: not-checked in time")))
                .fold(answer, advised)
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        if !self.advisers.is_empty() {
            return None;
        }
        let mut finding = Finding::Nothing;
        for rank in &self.ranks {
            for judge in rank {
                finding = finding.with(judge.at_once(assignment)?);
            }
            if finding.is_final() {
                break;
            }
        }
        Some(finding.answer())
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let editions = join_all(self.ranks.iter().flatten().map(|judge| judge.edition())).await;
            Hasher::new("credence edition v1").list(&editions).finish()
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        let answers = join_all(self.ranks.iter().flatten().map(|judge| judge.still_holds(statement, ballot)));
        Box::pin(async { !answers.await.contains(&false) })
    }
}

/// The answers so far, taken together.
enum Finding {
    Nothing,
    Abstained(Answer),
    Decided(Answer),
    Split,
}

impl Finding {
    fn with(self, next: Answer) -> Self {
        let knows = matches!(next.vote, Vote::Confirm | Vote::Contradict);
        match self {
            Self::Split => Self::Split,
            Self::Nothing if knows => Self::Decided(next),
            Self::Nothing => Self::Abstained(next),
            Self::Decided(first) if knows && first.vote != next.vote => Self::Split,
            Self::Decided(first) => Self::Decided(with_conflicts(first, next)),
            Self::Abstained(first) if knows => Self::Decided(with_conflicts(next, first)),
            Self::Abstained(mut first) => {
                if next.vote == Vote::ContextMismatch {
                    first.vote = next.vote;
                }
                first.reasoning = format!("{}; {}", first.reasoning, next.reasoning);
                first.evidence.extend_from_slice(&next.evidence);
                Self::Abstained(with_conflicts(first, next))
            }
        }
    }

    fn is_final(&self) -> bool {
        matches!(self, Self::Decided(_) | Self::Split)
    }

    fn answer(self) -> Answer {
        match self {
            Self::Nothing => unable("this validator has no judges"),
            Self::Abstained(answer) | Self::Decided(answer) => answer,
            Self::Split => unable("judges of the same kind disagree"),
        }
    }
}

fn advised(mut answer: Answer, advice: Answer) -> Answer {
    if !advice.reasoning.is_empty() {
        answer.reasoning = format!("{} ({})", answer.reasoning, advice.reasoning);
    }
    with_conflicts(answer, advice)
}

/// A judge can name conflicts without voting.
fn with_conflicts(mut answer: Answer, other: Answer) -> Answer {
    answer.conflicts.extend(other.conflicts);
    answer.conflicts.sort_unstable();
    answer.conflicts.dedup();
    answer
}

#[cfg(test)]
mod tests {
    use ValidatorKind::*;
    use Vote::*;

    use super::*;
    use crate::Inverted;
    use crate::testing::assignment;

    /// With no vote, it never answers.
    struct Fixed(Option<Vote>);

    impl Judge for Fixed {
        fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
            match self.at_once(assignment) {
                Some(answer) => Box::pin(async { answer }),
                None => Box::pin(std::future::pending()),
            }
        }

        fn at_once(&self, _: &Assignment) -> Option<Answer> {
            self.0.map(|vote| Answer::new(vote, "fixed"))
        }
    }

    fn panel(judges: &[(ValidatorKind, Option<Vote>)]) -> Panel {
        Panel::new(judges.iter().map(|&(kind, vote)| (kind, Box::new(Fixed(vote)) as _)))
    }

    #[tokio::test]
    async fn the_strongest_kind_that_knows_decides() {
        let asked = assignment(r#"{"content": "x"}"#);
        for (judges, wanted, inverted) in [
            (&[(Agent, None), (Expert, Some(Confirm)), (Reality, Some(Contradict))][..], Contradict, Confirm),
            (&[(Reality, Some(ContextMismatch)), (Expert, Some(Unable)), (Agent, Some(Confirm))], Confirm, Contradict),
            (&[(Reality, Some(Unable)), (Agent, Some(ContextMismatch))], ContextMismatch, ContextMismatch),
            (&[(Expert, Some(Confirm)), (Expert, Some(Contradict)), (Agent, Some(Confirm))], Unable, Unable),
            (&[], Unable, Unable),
        ] {
            assert_eq!(panel(judges).judge(&asked).await.vote, wanted);
            assert_eq!(panel(judges).at_once(&asked).unwrap().vote, wanted);
            assert_eq!(Inverted(panel(judges)).judge(&asked).await.vote, inverted);
            assert_eq!(Inverted(panel(judges)).at_once(&asked).unwrap().vote, inverted);
        }
    }

    #[tokio::test]
    async fn a_judge_that_hangs_leaves_time_for_the_next() {
        let asked = Assignment { deadline: 1, ..assignment(r#"{"content": "x"}"#) };
        let panel = panel(&[(Reality, None), (Agent, Some(Confirm))]);
        assert_eq!(panel.at_once(&asked), None);
        assert_eq!(panel.judge(&asked).await.vote, Confirm);
    }
}
