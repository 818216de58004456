//! The tool that says what the hive can check. Its doc comments are what the model reads.

use credence_protocol::Name;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Agent;
use crate::arguments::Flat;
use crate::text::{Failure, visible};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InScope {
    scope: Option<Name>,
}

#[tool_router(router = judge_tools, vis = "pub(crate)")]
impl Agent {
    /// List what the validators can check, and how to word it.
    #[tool(annotations(read_only_hint = true))]
    async fn list_judges(&self, Parameters(Flat(asked)): Parameters<Flat<InScope>>) -> Result<String, Failure> {
        let listed = self.client.judges(asked.scope.as_ref()).await?;
        let mut lines = vec![format!(
            "{} validators cover the scope {}. The node that answered has {} judges for it; others may have more.",
            listed.validators.len(),
            listed.scope,
            listed.judges.len()
        )];
        for judge in listed.judges {
            let state = if judge.working { "" } else { " (out of order now)" };
            lines.push(format!("{}{state}: {}", judge.judge, judge.checks));
            lines.extend(judge.claims.iter().map(|claim| format!("- {claim}")));
        }
        Ok(Vec::from_iter(lines.into_iter().map(visible)).join("\n"))
    }
}
