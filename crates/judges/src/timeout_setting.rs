//! A judge's `timeout_seconds` setting.

use std::time::Duration;

use credence_protocol::{Invalid, limits};

pub(crate) fn checked(seconds: u32) -> Result<Duration, Invalid> {
    let most = limits::DEADLINE_SECONDS;
    Invalid::unless((1..=most).contains(&seconds), || format!("`timeout_seconds` must be from 1 to {most}"))?;
    Ok(Duration::from_secs(seconds.into()))
}
