//! What a release wrote opens whole.
