//! The MCP server. `docs/mcp.md` describes it.
//!
//! It is a client of the hive like any other, so it checks certificates and fails over between nodes. It serves either
//! an [`Agent`] or a [`Validator`], never both: a model must not judge its own beliefs.

mod agent;
mod arguments;
mod authority;
mod beliefs;
mod definitions;
mod finding;
mod http;
mod judges;
mod notes;
mod text;
mod validator;

use anyhow::{Context, Result};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ServerHandler, ServiceExt};

pub use self::agent::Agent;
pub use self::http::{HttpServer, LentActor};
pub use self::validator::Validator;

/// One JSON-RPC message, on either transport: the largest command, with every character escaped.
const MESSAGE_BYTES: usize = 6 * credence_protocol::limits::COMMAND_BYTES;

/// Serves one client on standard input and output, until it closes the input.
pub async fn serve_stdio(tools: impl ServerHandler) -> Result<()> {
    let (input, output) = rmcp::transport::stdio();
    let transport = AsyncRwTransport::new_server(input, output).with_max_line_length(MESSAGE_BYTES);
    let unmet = "no MCP client spoke on standard input: name this command in a client's configuration, or give --http";
    tools.serve(transport).await.context(unmet)?.waiting().await?;
    Ok(())
}
