//! Other people's text, on its way to a model.

use credence_protocol::Invalid;
use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::CallToolResponse;

/// How many characters are kept of a text that is only being cited.
const EXCERPT: usize = 500;

/// Spells out characters that a model would read and the person beside it would not see.
pub(crate) fn visible(text: impl ToString) -> String {
    let text = text.to_string();
    if credence_screen::hides_characters(&text) { text.escape_default().collect() } else { text }
}

pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => visible(&text[..end]) + "… [cut short]",
        None => visible(text),
    }
}

/// A tool's error. The model reads it as the result, and so can mend its call.
pub(crate) struct Failure(String);

impl From<credence_client::Error> for Failure {
    fn from(error: credence_client::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<Invalid> for Failure {
    fn from(error: Invalid) -> Self {
        Self(error.to_string())
    }
}

impl IntoCallToolResult for Failure {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        excerpt(&self.0).into_call_tool_result()
    }
}
