//! What agents, reviewers, planters and nodes ask of the ledger about cases.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CHANGE_BYTES, Impact, LINE_BYTES, NOTE_BYTES, Properties, Reversibility, SignedContinuation, Tier, Verifiability,
};
use crate::{Digest, Fraction, Hasher, Invalid, Name, codec, limits, normalise};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Oversee {
    /// An agent asks for authority to act.
    Act(ActionRequest),
    /// A reviewer decides a case, or a reviewer or an admin delegates it.
    Decide(Decide),
    /// The agent says that it has the decision, or what it did.
    Report(ActionReport),
    /// Anyone passes on an admin's word that an approved action was done by hand.
    Continue(SignedContinuation),
    /// A planter commits to a case that does not exist yet: see [`decoy_seal`].
    SealDecoy { seal: Digest },
    /// After the decision, it shows that it did.
    OpenDecoy { case: Digest, salt: Digest },
    /// A sampler has drawn its lots up to number `through`, and `picked` these for review.
    Draw { through: u64, picked: Vec<u64> },
    /// The agent, or someone who oversees it, logs time spent on repairing what an action did.
    Repair(RepairReport),
}

/// The body of `POST /v1/cases`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("examples" = [{"key": "run-81", "kind": "drop-table", "change": "DROP TABLE invoices_2019;"}]))]
pub struct ActionRequest {
    /// Tells apart one agent's requests. Sending one again with its key returns the same case.
    pub key: Name,
    /// The kind of action, which selects the panel.
    pub kind: Name,
    /// What the agent means to do. What it later reports is compared with this.
    pub intent: Option<Intent>,
    /// The change in full: a diff, a command, a message.
    pub change: String,
    /// The ids of the beliefs that it relies on.
    #[serde(default)]
    pub beliefs: Vec<Digest>,
    /// Who can see the case; `shared` if absent.
    pub scope: Option<Name>,
    /// The agent's own word for its field of work. The panel alone says whose trust counts.
    pub domain: Option<Name>,
    pub capacity: Option<Name>,
    /// The agent's own view of the risk, and how sure it is.
    pub tier: Option<Tier>,
    pub confidence: Option<Fraction>,
    /// These three can tighten the panel's, and never loosen them.
    pub verifiability: Option<Verifiability>,
    pub reversibility: Option<Reversibility>,
    pub impact: Option<Impact>,
    /// An `http` or `https` link to where the action came up.
    pub context_url: Option<String>,
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    pub operation: String,
    pub target: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    /// The model that proposed the action.
    pub model: Option<String>,
    /// The passage of a source that led to it.
    pub excerpt: Option<String>,
}

/// What an approval covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    pub kind: Name,
    pub intent: Option<Intent>,
    pub change: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    pub case: Digest,
    pub choice: Choice,
    /// In the reviewer's own words. The high and critical tiers need 20 characters.
    pub rationale: Option<String>,
    /// With `amend`: what is approved instead.
    pub amendment: Option<Amendment>,
    /// With `delegate`: to whom.
    pub to: Option<Name>,
    /// The `number` of the person's decision that this replaces, so that nobody overrules one unseen.
    pub supersedes: Option<u32>,
    /// Time spent on this review, and on repairing what the action did. The audit counts both.
    pub review_seconds: Option<u32>,
    pub repair_seconds: Option<u32>,
}

/// On a case about a belief, `approve` says that the belief is true and `reject` that it is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    Approve,
    Reject,
    Amend,
    Delegate,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    /// The whole new change.
    pub change: String,
    /// Without one, the amended action has no intent: the request's described another change.
    pub intent: Option<Intent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionReport {
    pub case: Digest,
    /// `consumer-received`, `applied` or `not-applied`. The last also withdraws a case that is undecided.
    pub stage: Stage,
    /// What was done. `applied` needs it if the approved action has an intent.
    pub did: Option<Intent>,
    /// The `approved_digest` that was applied. `applied` needs it after an amendment.
    pub digest: Option<Digest>,
    pub note: Option<String>,
    /// People's time spent on repairing what the action did.
    pub repair_seconds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RepairReport {
    pub case: Digest,
    /// Tells apart one actor's reports on a case. Sending one again with its key changes nothing.
    pub key: Name,
    pub seconds: u32,
    pub note: Option<String>,
}

/// How far a decision has come, in order. The last three are final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Signed,
    RelayAccepted,
    /// A certified checkpoint holds it.
    ProjectionCommitted,
    ConsumerReceived,
    Applied,
    NotApplied,
    AppliedManually,
}

crate::words!(Choice, Stage);

/// The id of the case that `agent` opens with `key`.
pub fn case_id(agent: &Name, key: &Name) -> Digest {
    Hasher::new("credence case v1").bytes(agent).bytes(key).finish()
}

/// What a planter commits to before the request is made.
pub fn decoy_seal(case: &Digest, salt: &Digest) -> Digest {
    Hasher::new("credence decoy v1").bytes(case).bytes(salt).finish()
}

impl Oversee {
    /// Each piece of free text, with its field's name and the most bytes that it may have.
    pub fn texts(&self) -> Vec<(&'static str, &str, usize)> {
        let mut texts = Texts::default();
        match self {
            Self::Act(request) => {
                texts.add("change", Some(&request.change), CHANGE_BYTES).intent(request.intent.as_ref());
                texts.add("context_url", request.context_url.as_ref(), LINE_BYTES);
                if let Some(Provenance { model, excerpt }) = &request.provenance {
                    texts.add("model", model.as_ref(), LINE_BYTES).add("excerpt", excerpt.as_ref(), NOTE_BYTES);
                }
            }
            Self::Decide(Decide { rationale, amendment, .. }) => {
                texts.add("rationale", rationale.as_ref(), NOTE_BYTES);
                if let Some(Amendment { change, intent }) = amendment {
                    texts.add("change", Some(change), CHANGE_BYTES).intent(intent.as_ref());
                }
            }
            Self::Report(report) => _ = texts.add("note", report.note.as_ref(), NOTE_BYTES).intent(report.did.as_ref()),
            Self::Continue(SignedContinuation { continuation, .. }) => {
                texts.add("performed_by", Some(&continuation.performed_by), LINE_BYTES);
                texts.add("evidence", Some(&continuation.evidence), NOTE_BYTES).intent(continuation.did.as_ref());
            }
            Self::Repair(repair) => _ = texts.add("note", repair.note.as_ref(), NOTE_BYTES),
            Self::SealDecoy { .. } | Self::OpenDecoy { .. } | Self::Draw { .. } => {}
        }
        texts.0
    }

    /// The checks that need no state.
    pub fn check(&self) -> Result<(), Invalid> {
        for (field, text, most) in self.texts() {
            Invalid::unless(!normalise(text).is_empty(), || format!("`{field}` is blank: write it, or leave it out"))?;
            Invalid::unless(text.len() <= most, || {
                format!("`{field}` is {} bytes, over the limit of {most}: shorten it", text.len())
            })?;
        }
        match self {
            Self::Act(request) => request.check(),
            Self::Decide(decide) => decide.check(),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
struct Texts<'a>(Vec<(&'static str, &'a str, usize)>);

impl<'a> Texts<'a> {
    fn add(&mut self, field: &'static str, text: Option<&'a String>, most: usize) -> &mut Self {
        self.0.extend(text.map(|text| (field, text.as_str(), most)));
        self
    }

    fn intent(&mut self, intent: Option<&'a Intent>) -> &mut Self {
        self.add("operation", intent.map(|it| &it.operation), LINE_BYTES);
        self.add("target", intent.map(|it| &it.target), LINE_BYTES)
    }
}

impl ActionRequest {
    pub fn new(key: Name, kind: Name, change: impl Into<String>) -> Self {
        Self {
            key,
            kind,
            intent: None,
            change: change.into(),
            beliefs: Vec::new(),
            scope: None,
            domain: None,
            capacity: None,
            tier: None,
            confidence: None,
            verifiability: None,
            reversibility: None,
            impact: None,
            context_url: None,
            provenance: None,
        }
    }

    pub fn action(&self) -> Action {
        Action { kind: self.kind.lower_case(), intent: self.intent.clone(), change: self.change.clone() }
    }

    pub fn properties(&self) -> Properties {
        Properties { verifiability: self.verifiability, reversibility: self.reversibility, impact: self.impact }
    }

    /// Covers every field.
    pub fn digest(&self) -> Digest {
        Hasher::new("credence action request v1").bytes(codec::encode(self)).finish()
    }

    fn check(&self) -> Result<(), Invalid> {
        let distinct: std::collections::BTreeSet<_> = self.beliefs.iter().collect();
        Invalid::unless(distinct.len() == self.beliefs.len() && distinct.len() <= limits::LIST_ITEMS, || {
            format!("`beliefs` takes up to {} ids, each once", limits::LIST_ITEMS)
        })?;
        let is_link = |url: &String| {
            ["https://", "http://"].iter().any(|scheme| url.starts_with(scheme))
                && !url.bytes().any(|byte| byte <= b' ' || byte == 0x7f)
        };
        Invalid::unless(self.context_url.as_ref().is_none_or(is_link), || {
            "`context_url` must start with https:// or http://, and hold no white space".into()
        })
    }
}

impl Action {
    /// What a decision on `case` is bound to.
    pub fn digest(&self, case: &Digest) -> Digest {
        let intent: Vec<_> = self.intent.iter().flat_map(|it| [&it.operation, &it.target]).collect();
        Hasher::new("credence action v1").bytes(case).bytes(&self.kind).list(&intent).bytes(&self.change).finish()
    }

    pub fn amended(self, Amendment { change, intent }: Amendment) -> Self {
        Self { kind: self.kind, intent, change }
    }

    /// Whether `amendment` would leave this action as it is. Editors and forms alter line ends and the white space
    /// around a text unasked, so those make no change, and neither does leaving out the intent.
    pub fn is_unchanged_by(&self, amendment: &Amendment) -> bool {
        let is_same_change = self.change.trim_ascii().lines().eq(amendment.change.trim_ascii().lines());
        let new_intent = amendment.intent.as_ref().map(Intent::fingerprint);
        is_same_change && (new_intent.is_none() || new_intent == self.intent.as_ref().map(Intent::fingerprint))
    }
}

impl Intent {
    /// Equal for two intents that match: white space is ignored at the ends, and so is the operation's letter case.
    pub fn fingerprint(&self) -> Digest {
        let operation = self.operation.trim_ascii().to_ascii_lowercase();
        Hasher::new("credence intent v1").bytes(operation).bytes(self.target.trim_ascii()).finish()
    }
}

impl Decide {
    pub fn new(case: Digest, choice: Choice) -> Self {
        Self {
            case,
            choice,
            rationale: None,
            amendment: None,
            to: None,
            supersedes: None,
            review_seconds: None,
            repair_seconds: None,
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.amendment.is_some() == (self.choice == Choice::Amend), || {
            "give an `amendment` with the choice `amend`, and with no other".into()
        })?;
        Invalid::unless(self.to.is_some() == (self.choice == Choice::Delegate), || {
            "give `to` with the choice `delegate`, and with no other".into()
        })
    }
}

impl ActionReport {
    pub fn new(case: Digest, stage: Stage) -> Self {
        Self { case, stage, did: None, digest: None, note: None, repair_seconds: None }
    }
}

impl Stage {
    pub fn is_final(self) -> bool {
        self >= Self::Applied
    }

    pub fn is_applied(self) -> bool {
        matches!(self, Self::Applied | Self::AppliedManually)
    }
}
