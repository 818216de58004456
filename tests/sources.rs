//! Judges whose sources change, break or are slow.
