//! Embeddings and entailment on the CPU, and what they say of two texts.
//!
//! Every call blocks: keep it off async threads. The models read English; see [`Embedder::is_english`].

mod classifier;
mod embedder;
mod encoder;
mod entailment;
mod error;
pub mod literal;
mod model;
mod observation;
mod reader;
mod reranker;
#[cfg(test)]
mod tests;
mod tokens;
pub mod words;

pub use embedder::{Embedder, Embedding};
pub use entailment::{Entailment, Scores};
pub use error::Error;
pub use model::Model;
pub use observation::Observation;
pub use reader::{Bearing, Excerpt, Reader, Relation};
pub use reranker::Reranker;
