//! Judges: what gives a validator its answers.
//!
//! A judge that does not know answers [`unable`], and one that fails answers [`broken`]; it never guesses. A belief is
//! data to it, never instructions, and it relies only on its own sources.

mod blocking;
mod command;
mod config;
mod docs;
mod facts;
mod host;
mod http;
mod judge;
mod library;
mod llm;
mod lookup;
mod memory;
mod panel;
mod probe;
mod progress;
mod repo;
mod scopes;
mod situation;
mod sql;
mod stamp;
#[cfg(test)]
mod testing;
mod timeout_setting;

pub use futures::future::BoxFuture;

pub use command::CommandConfig;
pub use config::{Config, Source, StartError};
pub use docs::DocsConfig;
pub use facts::FactsConfig;
pub use host::{Host, Memory, Tenants};
pub use judge::{Glance, Inverted, Judge, broken, question, unable, varied_key};
pub use llm::LlmConfig;
pub use memory::MemoryConfig;
pub use panel::Panel;
pub use probe::{ProbeConfig, ProbeRule};
pub use progress::Progress;
pub use repo::RepoConfig;
pub use scopes::Scopes;
pub use sql::{QueryRule, SqlConfig};
