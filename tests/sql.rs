//! The `sql` judge on real databases.
