//! The options that describe a belief, for every command that sends one.

use credence_protocol::{Claim, Fraction, Invalid, Mode, Name, Stakes, Submission, Timestamp};

#[derive(clap::Args)]
pub struct Words {
    /// The belief, as a sentence
    #[arg(group = "belief")]
    text: Option<String>,
    /// The belief, as a structured claim
    #[arg(long, group = "belief", num_args = 3, value_names = ["SUBJECT", "PREDICATE", "VALUE"])]
    #[arg(action = clap::ArgAction::Set, allow_negative_numbers = true)]
    claim: Option<Vec<String>>,
}

#[derive(Clone, clap::Args)]
pub struct Options {
    /// How sure you are, from 0 to 1 [default: 0.5]
    #[arg(long)]
    confidence: Option<Fraction>,
    /// Its field, such as medical [default: general]
    #[arg(long)]
    domain: Option<Name>,
    /// A label. security, safety, compliance, irreversible and destructive raise the stakes
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<Name>,
    /// A circumstance in which it holds
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    context: Vec<(Name, String)>,
    /// A pointer for the judges
    #[arg(long, value_name = "TEXT")]
    evidence: Vec<String>,
    /// Whose belief it is [default: shared]
    #[arg(long)]
    pub scope: Option<Name>,
    /// When it starts to hold, as a date or an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    valid_from: Option<Timestamp>,
    /// When it stops holding
    #[arg(long, value_name = "TIME")]
    valid_until: Option<Timestamp>,
    /// Consent to the belief leaving this hive
    #[arg(long)]
    shareable: bool,
    /// You pass it on from elsewhere: its confidence is at most 0.7, and you lose no trust if it proves false
    #[arg(long)]
    imported: bool,
    /// majority, quorum or pbft [default: by stakes]
    #[arg(long)]
    mode: Option<Mode>,
    /// The least stakes: low, medium, high or critical
    #[arg(long)]
    stakes: Option<Stakes>,
    /// How long each phase of the round waits for its validators
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    /// Ask for a new round, once the back-off has passed
    #[arg(long)]
    recheck: bool,
}

impl Words {
    pub fn submission(self) -> Submission {
        let claim = self.claim.and_then(|parts| parts.try_into().ok());
        let claim = claim.map(|[subject, predicate, value]: [String; 3]| Claim { subject, predicate, value });
        Submission { content: self.text, claim, ..Submission::default() }
    }
}

impl Options {
    fn pairs(&self) -> impl Iterator<Item = (Name, String)> {
        self.context.iter().cloned().chain(self.domain.as_ref().map(|domain| (Name::DOMAIN, domain.to_string())))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let mut keys = std::collections::BTreeSet::new();
        self.pairs().try_for_each(|(key, _)| {
            Invalid::unless(keys.insert(key.lower_case()), || format!("the context's {key} is given twice: keep one"))
        })
    }

    /// Tags and evidence are added and stakes only rise. For the rest, the row's own word stands.
    pub fn fill(&self, mut row: Submission) -> Submission {
        for (key, value) in self.pairs() {
            if !row.context.keys().any(|own| own.lower_case() == key.lower_case()) {
                row.context.insert(key, value);
            }
        }
        row.tags.extend(self.tags.iter().cloned());
        row.evidence.extend(self.evidence.iter().cloned());
        Submission {
            confidence: row.confidence.or(self.confidence),
            scope: row.scope.or_else(|| self.scope.clone()),
            valid_from: row.valid_from.or(self.valid_from),
            valid_until: row.valid_until.or(self.valid_until),
            shareable: row.shareable || self.shareable,
            imported: row.imported || self.imported,
            mode: row.mode.or(self.mode),
            stakes: row.stakes.max(self.stakes),
            deadline: row.deadline.or(self.deadline),
            recheck: row.recheck || self.recheck,
            ..row
        }
    }
}

pub fn pair(text: &str) -> Result<(Name, String), Invalid> {
    let (key, value) = text.split_once('=').ok_or_else(|| Invalid::new("write it as KEY=VALUE"))?;
    Ok((key.trim().parse()?, value.into()))
}
