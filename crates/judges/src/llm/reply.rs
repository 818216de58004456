//! Finds the model's answer in a completion, and decides whether it counts as a vote.

use std::sync::Arc;

use credence_protocol::{Answer, Fraction, Vote, normalise};
use serde::Deserialize;
use serde_json::Value;

use crate::library::Passage;
use crate::unable;

/// A shorter quotation, such as "is the", is in nearly any passage.
const QUOTATION_BYTES: usize = 12;

#[derive(Deserialize)]
pub(super) struct Reply {
    #[serde(default)]
    passage: Option<usize>,
    #[serde(default)]
    quotation: Option<String>,
    reasoning: String,
    verdict: Verdict,
    verdict_confidence: Confidence,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    True,
    False,
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Confidence {
    High,
    Medium,
    Low,
}

/// `None` if the model declined. Errors quote nothing of the completion, which may hold anything.
pub(super) fn read(body: &[u8]) -> Result<Option<Reply>, &'static str> {
    let body: Value = serde_json::from_slice(body).map_err(|_| "the reply is not JSON")?;
    let (choice, message) = (&body["choices"][0], &body["choices"][0]["message"]);
    if !message.is_object() {
        return Err("the reply is not a chat completion");
    }
    if choice["finish_reason"] == "length" {
        return Err("the reply was cut short: raise the limit on tokens in the judge's `options`");
    }
    if choice["finish_reason"] == "content_filter" || message["refusal"].as_str().is_some_and(|it| !it.is_empty()) {
        return Ok(None);
    }
    let content = match &message["content"] {
        Value::Array(parts) => {
            parts.iter().filter(|it| it["type"] == "text").filter_map(|it| it["text"].as_str()).collect()
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let json = if content.trim().is_empty() {
        // Some servers take a reply that has no thoughts before it for thoughts. A draft among real ones never counts.
        let thoughts = ["reasoning_content", "reasoning"].iter().find_map(|field| message[field].as_str());
        thoughts.ok_or("the reply is empty")?
    } else {
        only_object(&content).ok_or("the reply holds no JSON object")?
    };
    let mut reply: Value = serde_json::from_str(json).map_err(|_| "the reply does not follow the schema")?;
    // Where the schema is not enforced, models also write `true` for "true".
    if let Some(verdict) = reply.get_mut("verdict").filter(|verdict| verdict.is_boolean()) {
        *verdict = verdict.to_string().into();
    }
    serde_json::from_value(reply).map(Some).map_err(|_| "the reply does not follow the schema")
}

/// From the first brace to the last, after any thoughts. Two objects then fail to parse, and neither is chosen.
fn only_object(content: &str) -> Option<&str> {
    let said = content.rsplit("</think>").next()?;
    if said.trim_start().starts_with("<think>") {
        return None;
    }
    said.get(said.find('{')?..=said.rfind('}')?)
}

impl Reply {
    /// Where the model was shown passages, its vote must rest on words that are really in one.
    pub fn answer(self, model: &str, passages: &[Arc<Passage>]) -> Answer {
        let vote = match (&self.verdict, &self.verdict_confidence) {
            (Verdict::Unknown, _) | (_, Confidence::Low) => {
                return unable(format!("the model is not sure: {}", self.reasoning));
            }
            (Verdict::True, _) => Vote::Confirm,
            (Verdict::False, _) => Vote::Contradict,
        };
        let mut evidence = Vec::new();
        if !passages.is_empty() {
            let cited = self.passage.and_then(|number| passages.get(number.checked_sub(1)?));
            match cited {
                Some(passage) if self.quotes(passage) => evidence.push(passage.citation()),
                _ => {
                    return unable(
                        "the model's vote does not count: its quotation is not in the passage that it names",
                    );
                }
            }
        }
        evidence.push(format!("model {model}"));
        let confidence = Fraction::percent(if matches!(self.verdict_confidence, Confidence::High) { 90 } else { 70 });
        Answer { confidence, evidence, ..Answer::new(vote, self.reasoning) }
    }

    fn quotes(&self, passage: &Passage) -> bool {
        let plain = |text: &str| normalise(&text.replace('`', ""));
        let (quotation, text) = (plain(self.quotation.as_deref().unwrap_or_default()), plain(&passage.text));
        quotation.len() >= QUOTATION_BYTES.min(text.len()) && text.contains(quotation.trim_end_matches('.'))
    }
}
