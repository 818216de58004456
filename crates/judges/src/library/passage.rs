//! A few sentences of a file, with where they stand.

use std::sync::Arc;

use credence_protocol::Submission;
use credence_screen::refuse_credentials;

pub(crate) struct Passage {
    /// `folder/file`
    pub file: Arc<str>,
    pub line: usize,
    /// The title and headings that it stands under.
    pub headings: String,
    /// The sentence that introduces its list, table or code, if one does.
    pub lead_in: String,
    pub text: String,
}

impl Passage {
    /// `None` if it seems to hold a credential, which a ballot would quote to every node and agent.
    pub(super) fn new(
        file: &Arc<str>,
        line: usize,
        headings: String,
        lead_in: String,
        text: String,
    ) -> Option<Arc<Self>> {
        let passage = Self { file: file.clone(), line, headings, lead_in, text };
        refuse_credentials(&Submission::text(passage.with_topic())).ok()?;
        Some(Arc::new(passage))
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn citation(&self) -> String {
        format!("{} {}", self.place(), self.quote())
    }

    pub fn topic(&self) -> String {
        let comma = if self.headings.is_empty() || self.lead_in.is_empty() { "" } else { ", " };
        [&self.headings, comma, &self.lead_in].concat()
    }

    /// As a model reads it.
    pub fn with_topic(&self) -> String {
        let topic = self.topic();
        if topic.is_empty() { self.text.clone() } else { format!("{topic}: {}", self.text) }
    }

    pub(super) fn quote(&self) -> String {
        format!("[{}] \"{}\"", self.topic(), self.text)
    }
}
