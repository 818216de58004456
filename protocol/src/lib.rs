//! What every part of a hive agrees on.
