//! The one way in which Credence searches text, for recall and for the judges alike.
//!
//! A text is cut into [`words`], each is reduced to its [`stem`], and a [`Query`]'s stems are weighed by [`bm25`].
//! [`Passages`] puts those together in memory. This crate knows nothing of beliefs, files or models.

pub mod bm25;
mod fold;
mod passages;
mod query;
mod stems;
#[cfg(test)]
mod tests;
mod words;

pub use crate::passages::Passages;
pub use crate::query::{Phrase, Query};
pub use crate::stems::{Stems, stem};
pub use crate::words::{Form, words};
