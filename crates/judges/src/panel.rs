//! Several judges that answer as one.

mod finding;
mod member;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use credence_protocol::judges::{BrokenJudge, JudgeReport};
use credence_protocol::{Answer, Assignment, Ballot, Digest, Hasher, Name, Statement, ValidatorKind, Vote};
use futures::future::join_all;
use tokio::time::Instant;

use crate::{BoxFuture, Config, Glance, Host, Judge, Source, StartError, unable};
use finding::{Finding, advised};
use member::Member;

/// The strongest kind that knows decides, and weaker kinds are then not asked. Judges of one kind are asked together,
/// and if they disagree the panel is `unable`. A clone shares the judges.
#[derive(Clone)]
pub struct Panel {
    /// Strongest first.
    ranks: Vec<Vec<Arc<Member>>>,
    /// They name conflicts and never vote, so they are asked whoever decides.
    advisers: Vec<Arc<Member>>,
    /// Those that vote, with their tables and those tables' numbers.
    configured: Vec<(usize, Config, Arc<Member>)>,
}

impl Panel {
    /// Loads files and starts subprocesses. Relative paths are resolved against `folder`.
    pub async fn start(configs: &[Config], folder: &Path) -> Result<Self, StartError> {
        Self::hosted(configs, folder, &Host::default()).await
    }

    /// Like [`Self::start`], inside a node.
    pub async fn hosted(configs: &[Config], folder: &Path, host: &Host) -> Result<Self, StartError> {
        let (mut configured, mut advisers) = (Vec::new(), Vec::new());
        for (number, config) in (1..).zip(configs) {
            let audience = config.audience(host).map_err(|cause| StartError { number, cause })?;
            let judge = config.start(folder, host).await.map_err(|cause| StartError { number, cause })?;
            let member = Arc::new(Member::new(judge, config.source.name(), config.kind(), audience));
            match config.source {
                Source::Memory(_) => advisers.push(member),
                _ => configured.push((number, config.clone(), member)),
            }
        }
        let ranks = ranked(configured.iter().map(|(_, _, member)| member.clone()));
        Ok(Self { ranks, advisers, configured })
    }

    /// Shows that a node could start these judges, and downloads their models.
    pub async fn check(configs: &[Config], folder: &Path) -> Result<(), StartError> {
        Self::hosted(configs, folder, &Host::blank()).await.map(drop)
    }

    pub fn new(judges: impl IntoIterator<Item = (ValidatorKind, Box<dyn Judge>)>) -> Self {
        let members = judges.into_iter().map(|(kind, judge)| Arc::new(Member::for_every_scope(judge, kind)));
        Self { ranks: ranked(members), advisers: Vec::new(), configured: Vec::new() }
    }

    /// What the judges can check for an agent of this scope. Nothing is said of what they keep from it.
    pub fn report(&self, scope: &Name) -> Vec<JudgeReport> {
        let mut reports = Vec::new();
        for (_, config, member) in &self.configured {
            let is_served = member.audience.includes(scope);
            let claims = config.source.claims(scope, is_served);
            if is_served || !claims.is_empty() {
                reports.push(JudgeReport {
                    judge: config.source.name().into(),
                    kind: config.kind(),
                    checks: config.source.summary().into(),
                    claims,
                    working: member.fault().is_none(),
                });
            }
        }
        reports
    }

    /// For the operator: the judges that are out of order, as of their latest answer or [`Judge::edition`].
    pub fn broken(&self) -> Vec<BrokenJudge> {
        let faulty = |(number, config, member): &(usize, Config, Arc<Member>)| {
            Some(BrokenJudge { number: *number, judge: config.source.name().into(), cause: Some(member.fault()?) })
        };
        self.configured.iter().filter_map(faulty).collect()
    }

    fn members(&self) -> impl Iterator<Item = &Arc<Member>> {
        self.ranks.iter().flatten()
    }

    async fn decide(&self, assignment: &Assignment, limit: Duration) -> Answer {
        let (mut finding, began) = (Finding::Nothing, Instant::now());
        for (rank, ranks_left) in self.ranks.iter().zip((1..=self.ranks.len() as u32).rev()) {
            // A judge that hangs must leave the weaker ones time to answer. One that was only behind takes none of it.
            let share = (limit.saturating_sub(began.elapsed()) / ranks_left).max(limit / self.ranks.len() as u32);
            let answers = join_all(rank.iter().map(|member| member.ask(assignment, share))).await;
            finding = answers.into_iter().fold(finding, Finding::with);
            if finding.is_final(assignment.round) {
                return self.graded(finding.answer(), rank);
            }
        }
        finding.answer()
    }

    /// Asks every judge, the weak ones too. The ballot says that it searched, and so earns the belief credit, only if a
    /// judge that searches confirms, or two sources do, and no judge says otherwise.
    async fn try_to_refute(&self, assignment: &Assignment, limit: Duration) -> Answer {
        let answers = join_all(self.members().map(|member| member.ask(assignment, limit))).await;
        let (mut finding, mut in_order) = (Finding::Nothing, answers.iter().cloned());
        for rank in &self.ranks {
            finding = in_order.by_ref().take(rank.len()).fold(finding, Finding::with);
            if finding.is_final(assignment.round) {
                return after_search(self.graded(finding.answer(), rank), &answers);
            }
        }
        finding.answer()
    }

    /// A validator is registered with its strongest kind, which must not lend its rank to a weaker judge's answer.
    fn graded(&self, answer: Answer, deciding: &[Arc<Member>]) -> Answer {
        let kind = deciding[0].kind;
        if answer.vote.side().is_some() && kind != self.ranks[0][0].kind { answer.resting_on(kind) } else { answer }
    }
}

impl Judge for Panel {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            // The rest of the deadline is for the ballot's journey.
            let limit = Duration::from_secs(assignment.deadline.into()) * 4 / 5;
            let advisers = self.advisers.iter().filter(|it| it.audience.includes(&assignment.statement.scope));
            let advice = join_all(advisers.map(|member| member.ask(assignment, limit)));
            let decision = async {
                if is_challenge(assignment) {
                    self.try_to_refute(assignment, limit).await
                } else {
                    self.decide(assignment, limit).await
                }
            };
            let (answer, advice) = tokio::join!(decision, advice);
            advice
                .into_iter()
                .map(|advice| if advice.is_broken() { unable("conflicts: not-checked") } else { advice })
                .fold(answer, advised)
        })
    }

    fn at_once(&self, assignment: &Assignment) -> Option<Answer> {
        if !self.advisers.is_empty() || is_challenge(assignment) {
            return None;
        }
        let mut finding = Finding::Nothing;
        for rank in &self.ranks {
            for member in rank {
                finding = finding.with(member.at_once(assignment)?);
            }
            if finding.is_final(assignment.round) {
                return Some(self.graded(finding.answer(), rank));
            }
        }
        Some(finding.answer())
    }

    fn edition(&self) -> BoxFuture<'_, Digest> {
        Box::pin(async {
            let editions = join_all(self.members().map(|member| member.judge.edition())).await;
            // Other settings, such as another scope to serve, make other answers too.
            let settings = Vec::from_iter(self.configured.iter().map(|(_, config, _)| format!("{config:?}")));
            Hasher::new("credence edition v2").list(&editions).list(&settings).finish()
        })
    }

    fn still_holds<'a>(&'a self, statement: &'a Statement, ballot: &'a Ballot) -> BoxFuture<'a, bool> {
        let answers = join_all(self.members().map(|member| member.still_holds(statement, ballot)));
        Box::pin(async { !answers.await.contains(&false) })
    }

    fn glance<'a>(&'a self, statement: &'a Statement) -> BoxFuture<'a, Glance> {
        Box::pin(async {
            for rank in &self.ranks {
                let mut glances = join_all(rank.iter().map(|member| member.glance(statement))).await;
                glances.retain(|glance| *glance != Glance::Nothing);
                glances.dedup();
                match glances[..] {
                    [] => {}
                    [only] => return only,
                    _ => return Glance::Perhaps,
                }
            }
            Glance::Nothing
        })
    }
}

/// Weighs a challenge's deciding answer against every judge's.
fn after_search(mut answer: Answer, all: &[Answer]) -> Answer {
    if answer.vote != Vote::Confirm {
        return answer;
    }
    // What the deciding judge says of its own search gives way to what the whole search found.
    let is_its_word = |item: &String| item.starts_with("searched: ");
    if let Some(against) = all.iter().find(|other| other.vote == Vote::Contradict) {
        answer.reasoning = format!("{}; but a weaker source says otherwise: {}", answer.reasoning, against.reasoning);
        answer.evidence.retain(|item| !is_its_word(item));
        return answer;
    }
    let confirming = all.iter().filter(|other| other.vote == Vote::Confirm).count();
    if confirming > 1 && !answer.evidence.iter().any(is_its_word) {
        return answer.searched(format!("{confirming} sources that know the subject"));
    }
    answer
}

/// The second question, about another context, is asked as any other belief is.
fn is_challenge(assignment: &Assignment) -> bool {
    assignment.challenge && assignment.own_context.is_none()
}

fn ranked(members: impl Iterator<Item = Arc<Member>>) -> Vec<Vec<Arc<Member>>> {
    let mut ranks = BTreeMap::<_, Vec<_>>::new();
    for member in members {
        ranks.entry(member.kind).or_default().push(member);
    }
    ranks.into_values().collect()
}
