//! What an import found.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use credence_protocol::api::Belief;
use credence_protocol::{Ballot, Digest, Doubt, Fraction, Name, Statement, Status, Vote, normalise};
use credence_records::{Aside, Error};
use serde::Serialize;
use serde_json::{Value, json};

use crate::bulk::sender::Answer;
use crate::context::Context;
use crate::destination::Destination;
use crate::exit::Exit;
use crate::{describe, output};

/// How many memories of each kind are listed for people.
const LISTED: usize = 10;
const COLUMNS: [&str; 11] =
    ["content", "result", "why", "line", "source_id", "scope", "status", "reason", "confidence", "conflicts", "id"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Confirmed,
    Contradicted,
    InConflict,
    #[serde(rename = "unknown")]
    Undecided,
    Superseded,
    Rejected,
    Pending,
}

const KINDS: [(Kind, &str); 7] = [
    (Kind::Confirmed, "confirmed"),
    (Kind::Contradicted, "contradicted"),
    (Kind::InConflict, "in conflict"),
    (Kind::Undecided, describe::UNDECIDED),
    (Kind::Superseded, "superseded by a newer memory"),
    (Kind::Rejected, "rejected by the screen"),
    (Kind::Pending, "pending"),
];

pub(super) enum Finding {
    Judged(Box<Judged>),
    Aside(Aside),
    Bad(Error),
}

pub(super) struct Judged {
    line: u64,
    source_id: Option<String>,
    id: Digest,
    content: String,
    scope: Name,
    was_held: bool,
    assessment: Assessment,
}

/// The little of a belief that is kept for each memory.
struct Assessment {
    kind: Kind,
    status: Status,
    reason: Option<Doubt>,
    confidence: Option<Fraction>,
    /// Whatever superseded it comes first.
    conflicts: Vec<Digest>,
    supersedes: Vec<Digest>,
    why: Option<String>,
    is_due: bool,
}

impl Finding {
    pub fn new(line: u64, source_id: Option<String>, statement: Statement, answer: Answer) -> Self {
        let (assessment, was_held) = match answer {
            Answer::New(belief) => (Assessment::of(&belief), false),
            Answer::Held(belief) => (Assessment::of(&belief), true),
            Answer::Pending => (Assessment::PENDING, false),
        };
        let (id, Statement { content, scope, .. }) = (statement.id(), statement);
        Self::Judged(Box::new(Judged { line, source_id, id, content, scope, was_held, assessment }))
    }
}

impl Assessment {
    const PENDING: Self = Self {
        kind: Kind::Pending,
        status: Status::Pending,
        reason: None,
        confidence: None,
        conflicts: Vec::new(),
        supersedes: Vec::new(),
        why: None,
        is_due: false,
    };

    fn of(belief: &Belief) -> Self {
        let conflicts = belief.conflicts.iter().map(|other| other.id).chain(belief.disputed_by.iter().copied());
        let others: BTreeSet<_> = conflicts.filter(|id| Some(*id) != belief.superseded_by).collect();
        let conflicts: Vec<_> = belief.superseded_by.into_iter().chain(others).collect();
        let kind = match belief.status {
            Status::Superseded if belief.is_unchecked() => Kind::Superseded,
            Status::Contradicted | Status::Superseded => Kind::Contradicted,
            Status::Rejected => Kind::Rejected,
            Status::Pending => Kind::Pending,
            _ if !conflicts.is_empty() => Kind::InConflict,
            Status::Confirmed => Kind::Confirmed,
            Status::Inconclusive | Status::Stale | Status::Retracted => Kind::Undecided,
        };
        let reason = belief.verdict.as_ref().and_then(|verdict| verdict.reason);
        let why = match kind {
            Kind::Contradicted => {
                let mut ballots = belief.verdict.iter().flat_map(|verdict| &verdict.ballots);
                ballots.find(|ballot| ballot.vote == Vote::Contradict).map(grounds)
            }
            Kind::Rejected => Some(describe::list(&belief.screening.factors)),
            Kind::Undecided => reason.map(|reason| reason.explained().into()),
            _ => None,
        };
        let supersedes = belief.supersedes.clone();
        let is_due = belief.check_due.is_some();
        Self { kind, status: belief.status, reason, confidence: belief.confidence, conflicts, supersedes, why, is_due }
    }
}

/// Its reasoning, and where its source is unless that says so.
fn grounds(ballot: &Ballot) -> String {
    let is_told = |source: &&String| source.split(' ').next().is_some_and(|place| ballot.reasoning.starts_with(place));
    match ballot.citations().next().filter(|source| !is_told(source)) {
        Some(source) => format!("{} ({source})", ballot.reasoning),
        None => ballot.reasoning.clone(),
    }
}

impl Judged {
    /// A file of JSON can be all one line.
    fn place(&self) -> String {
        format!("line {}{}", self.line, self.source_id.as_ref().map(|id| format!(", id {id}")).unwrap_or_default())
    }
}

#[derive(Default)]
pub(super) struct Report {
    /// In the order of the file, and never `Aside`.
    findings: Vec<Finding>,
    /// Where each belief's memories are among the findings.
    places: HashMap<Digest, Vec<usize>>,
    counts: BTreeMap<Kind, u64>,
    held: u64,
    /// The text of each belief outside the file that a memory conflicts with.
    quoted: HashMap<Digest, String>,
    deleted: u64,
    replaced: u64,
    unread_dates: u64,
    partial: Option<String>,
    bad: u64,
    is_cut_short: bool,
}

impl Report {
    pub fn add(&mut self, finding: Finding) {
        match &finding {
            Finding::Aside(Aside::Deleted) => return self.deleted += 1,
            Finding::Aside(Aside::Superseded) => return self.replaced += 1,
            Finding::Aside(Aside::UnreadDate) => return self.unread_dates += 1,
            Finding::Aside(Aside::Partial(warning)) => return self.partial = Some(warning.clone()),
            // The rest of the batch fails in the same way.
            Finding::Bad(error) if error.fatal && self.is_cut_short => return,
            Finding::Bad(error) => {
                output::note(format!("error: {error}"));
                self.bad += 1;
                self.is_cut_short |= error.fatal;
            }
            Finding::Judged(judged) => {
                *self.counts.entry(judged.assessment.kind).or_default() += 1;
                self.places.entry(judged.id).or_default().push(self.findings.len());
                self.held += u64::from(judged.was_held);
                self.is_cut_short |= judged.assessment.kind == Kind::Pending;
            }
        }
        self.findings.push(finding);
    }

    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// The beliefs to read again: memories that another has named since their verdict, and those to be quoted.
    pub fn in_conflicts(&self) -> Vec<Digest> {
        let mut named = BTreeSet::new();
        for Assessment { conflicts, supersedes, .. } in self.judged().map(|judged| &judged.assessment) {
            named.extend(conflicts.first());
            named.extend(conflicts.iter().chain(supersedes).filter(|id| self.places.contains_key(id)));
        }
        named.into_iter().collect()
    }

    pub fn revise(&mut self, belief: &Belief) {
        if !self.places.contains_key(&belief.id) {
            self.quoted.extend(belief.content.clone().map(|content| (belief.id, content)));
        }
        for place in self.places.get(&belief.id).into_iter().flatten() {
            if let Finding::Judged(judged) = &mut self.findings[*place] {
                *self.counts.entry(judged.assessment.kind).or_default() -= 1;
                judged.assessment = Assessment::of(belief);
                *self.counts.entry(judged.assessment.kind).or_default() += 1;
            }
        }
    }

    pub fn progress(&self, answered: usize) -> String {
        let counts = KINDS.map(|(kind, words)| (self.count(kind), words));
        let counts = counts.into_iter().chain([(self.bad, "not imported")]).filter(|(count, _)| *count > 0);
        let counts = counts.map(|(count, words)| format!("{count} {words}"));
        describe::list([format!("{answered} judged so far")].into_iter().chain(counts))
    }

    pub fn exit(&self) -> Exit {
        match (self.bad, self.count(Kind::Pending)) {
            (1.., _) => Exit::Failed,
            (0, 1..) => Exit::Pending,
            (0, 0) => Exit::Done,
        }
    }

    pub async fn save(&self, destination: Destination) -> Result<()> {
        destination.write(COLUMNS, async |writer| Ok(self.rows().try_for_each(|row| writer.write(&row))?)).await
    }

    pub fn print(&self, context: &Context) -> Result<()> {
        if context.json {
            let mut objects = self.rows().map(|row| COLUMNS.into_iter().zip(row).collect::<BTreeMap<_, _>>());
            while let lines @ [_, ..] = objects.by_ref().take(1024).collect::<Vec<_>>().as_slice() {
                output::json_lines(lines)?;
            }
        }
        let counts: BTreeMap<_, _> = KINDS.iter().map(|(kind, _)| (*kind, self.count(*kind))).collect();
        let summary = json!({"summary": {
            "memories": self.judged().count(), "beliefs": self.places.len(), "results": counts,
            "already_imported": self.held, "deleted": self.deleted, "replaced": self.replaced,
            "unread_dates": self.unread_dates, "warning": self.partial, "bad": self.bad, "complete": !self.is_cut_short,
        }});
        context.print(&summary, || [self.listing(), self.totals()].concat())
    }

    fn rows(&self) -> impl Iterator<Item = [Value; COLUMNS.len()]> {
        self.findings.iter().filter_map(|finding| match finding {
            Finding::Aside(_) => None,
            Finding::Bad(error) => {
                let given = [Value::Null, json!("bad"), json!(error.problem), json!(error.line)];
                Some(std::array::from_fn(|column| given.get(column).cloned().unwrap_or_default()))
            }
            Finding::Judged(judged) => {
                let Judged { line, source_id, id, content, scope, assessment, .. } = &**judged;
                let Assessment { kind, status, reason, confidence, conflicts, .. } = assessment;
                let why = self.why(assessment);
                let row =
                    json!([content, kind, why, line, source_id, scope, status, reason, confidence, conflicts, id]);
                serde_json::from_value(row).ok()
            }
        })
    }

    fn why(&self, assessment: &Assessment) -> Option<String> {
        let name = |id: &Digest| match self.places.get(id).map(|places| &self.findings[places[0]]) {
            Some(Finding::Judged(other)) => format!("{} ({})", other.place(), other.content),
            _ => match self.quoted.get(id) {
                Some(content) => format!("a belief that the hive holds ({content})"),
                None => format!("the belief {id}"),
            },
        };
        let verb = if assessment.status == Status::Superseded { "superseded by" } else { "conflicts with" };
        let others = assessment.conflicts.first().map(|first| match assessment.conflicts.len() - 1 {
            more @ 1.. if assessment.status != Status::Superseded => format!("{verb} {}, and {more} more", name(first)),
            _ => format!("{verb} {}", name(first)),
        });
        assessment.why.clone().or(others)
    }

    fn listing(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (kind, words) in KINDS.into_iter().filter(|(kind, _)| *kind != Kind::Confirmed && self.count(*kind) > 0) {
            lines.push(format!("{}{}:", words[..1].to_uppercase(), &words[1..]));
            for judged in self.judged().filter(|judged| judged.assessment.kind == kind).take(LISTED) {
                let scope = if judged.scope == Name::SHARED { String::new() } else { format!(", {}", judged.scope) };
                lines.push(format!("  {}{scope}: {}", judged.place(), judged.content));
                let is_plain = kind == Kind::Undecided && judged.assessment.reason == Some(Doubt::Unknown);
                if !is_plain && let Some(why) = self.why(&judged.assessment) {
                    lines.push(format!("    {why}"));
                }
            }
            let more = self.count(kind).saturating_sub(LISTED as u64);
            lines.extend((more > 0).then(|| format!("  and {more} more: --report FILE.csv lists them all")));
            lines.push(String::new());
        }
        lines
    }

    fn totals(&self) -> Vec<String> {
        let memories = self.judged().count();
        let mut lines = vec![format!("{memories} {}", if memories == 1 { "memory" } else { "memories" })];
        let kinds = KINDS.into_iter().filter(|(kind, _)| *kind <= Kind::Undecided || self.count(*kind) > 0);
        lines.extend(output::table(kinds.map(|(kind, words)| describe::field(words, self.count(kind)))));
        let notes = [
            ((memories - self.places.len()) as u64, "Repeats of an earlier memory"),
            (self.held, "Imported before, and judged again only with --recheck"),
            (self.judged().filter(|it| it.assessment.is_due).count() as u64, "Still waiting to be judged again"),
            (self.deleted, "Left out because marked as deleted"),
            (self.replaced, "Left out because marked as superseded"),
            (self.unread_dates, "Imported without a date, since created_at is not written like 2025-01-31"),
            (self.bad, "Rows that were not imported, each named in an error above"),
        ];
        lines.extend(notes.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{words}: {count}")));
        lines.extend(self.lookalike_scopes());
        lines.extend(self.partial.clone());
        let resume = "The import stopped early. Once the cause is mended, the same command carries on from there.";
        lines.extend(self.is_cut_short.then(|| resume.into()));
        lines
    }

    /// Scopes are never merged, since they may be two people. But one may be a slip.
    fn lookalike_scopes(&self) -> impl Iterator<Item = String> {
        let mut spellings = BTreeMap::<_, Vec<_>>::new();
        for scope in self.judged().map(|judged| &judged.scope).collect::<BTreeSet<_>>() {
            spellings.entry(normalise(scope.as_str()).to_lowercase()).or_default().push(scope);
        }
        let alike = spellings.into_values().filter(|scopes| scopes.len() > 1).take(LISTED);
        alike.map(|scopes| format!("These scopes look alike, and are kept apart: {}", describe::list(scopes)))
    }

    fn judged(&self) -> impl Iterator<Item = &Judged> {
        self.findings.iter().filter_map(|finding| match finding {
            Finding::Judged(judged) => Some(&**judged),
            _ => None,
        })
    }

    fn count(&self, kind: Kind) -> u64 {
        self.counts.get(&kind).copied().unwrap_or_default()
    }
}
