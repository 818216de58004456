//! An agent recalls what is true now.
