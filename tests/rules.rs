//! A verdict is never erased, dodged or silently out of date.
