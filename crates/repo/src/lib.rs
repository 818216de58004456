//! Says whether a repository's files contradict a note about them.
//!
//! A [`Repository`] is a listing of one folder, with an index of the words in its files. A note is cut into tokens, and
//! each module of `checks` looks for one kind of claim among them. A false finding is worse than a missed one, so a
//! check that has any doubt says nothing.
//!
//! It runs nothing, follows no link, and opens no file of secrets or of notes. It quotes only names and numbers.

mod checks;
mod listing;
mod manifests;
mod mood;
mod names;
mod packages;
mod repository;
mod role;
mod sentence;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

pub use checks::{Finding, Verdict};
pub use listing::{Error, files_of_notes};
pub use repository::Repository;
