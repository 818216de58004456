//! Times the screen on a clean text. With `SENTENCES` naming a file of one sentence a line, it lists those that raise
//! an alarm.

#![allow(clippy::disallowed_methods, reason = "a benchmark reads the clock")]

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use credence_protocol::{Fraction, Policy, Screening, Statement, Submission};
use credence_screen::{Spread, Subject, refuse_credentials, screen};

const SENTENCE: &str = "The billing service in eu-west writes each invoice to the primary database, and then retries. ";

fn main() -> Result<(), Box<dyn Error>> {
    let (policy, spread) = (Policy::for_nodes(4), Spread::default());
    let screened = |statement: &Statement| -> Screening {
        screen(&Subject {
            statement,
            evidence: &[],
            claimed: Fraction::HALF,
            reputation: Fraction::HALF,
            validated: false,
            conflicts_with_trusted: false,
            spread: &spread,
            lowest_lately: None,
            known_context_keys: &policy.context_keys,
        })
    };
    let clean = Submission::text(&SENTENCE.repeat(3)[..256]);
    let statement = clean.statement()?;
    println!("screen: {} ns", nanoseconds(|| screened(black_box(&statement))));
    println!("credentials: {} ns", nanoseconds(|| refuse_credentials(black_box(&clean))));

    let Some(path) = std::env::var_os("SENTENCES") else { return Ok(()) };
    for submission in std::fs::read_to_string(path)?.lines().map(Submission::text) {
        let statement = submission.statement()?;
        if refuse_credentials(&submission).is_err() {
            println!("credential: {:?}", statement.content);
        } else if !screened(&statement).factors.is_empty() {
            println!("instructions: {:?}", statement.content);
        }
    }
    Ok(())
}

/// The fastest of many short runs, which other processes disturb least.
fn nanoseconds<T>(work: impl Fn() -> T) -> u128 {
    let run = |_| {
        let start = Instant::now();
        (0..100).for_each(|_| drop(black_box(work())));
        start.elapsed().as_nanos() / 100
    };
    (0..1000).map(run).min().unwrap_or_default()
}
