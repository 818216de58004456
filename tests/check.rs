//! `credence check` on real repositories.
