//! The cases that every client must decide alike.
