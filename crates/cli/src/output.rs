//! The only way to the terminal. Whatever people read is escaped here, whoever wrote it.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tracing_subscriber::EnvFilter;

/// Whoever read standard output has gone, as `head` does.
#[derive(Debug)]
pub struct Closed;

impl Display for Closed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for Closed {}

/// Prints a value as one line of JSON on standard output.
pub fn json(value: &impl Serialize) -> Result<()> {
    write(&(serde_json::to_string(value)? + "\n"))
}

/// Prints a line of JSON for each value, with one write.
pub fn json_lines(values: &[impl Serialize]) -> Result<()> {
    write(&values.iter().map(|value| Ok(serde_json::to_string(value)? + "\n")).collect::<Result<String>>()?)
}

/// Prints lines for people on standard output. A line break inside one is escaped like any control character.
pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    write(&lines.into_iter().map(|line| printable(line.as_ref()) + "\n").collect::<String>())
}

/// Prints one line of progress or advice on standard error.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(line.as_ref()));
}

pub fn complain(error: &anyhow::Error) {
    // A parser's message may take several lines. Indenting them keeps quoted text from posing as our own.
    for (index, line) in format!("{error:#}").lines().enumerate() {
        note(format!("{}{line}", if index == 0 { "error: " } else { "       " }));
    }
}

/// Lays out rows in columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let pad = |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.chars().count() + 2);
    rows.iter().map(|row| row.iter().zip(widths).map(pad).collect::<String>().trim_end().into()).collect()
}

/// Shows on standard error, if that is a terminal, that work is going on. It disappears when dropped.
pub fn spinner(message: impl AsRef<str>) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} [{elapsed}]").expect("the template is sound");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(printable(message.as_ref()));
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// Sends tracing's records to standard error. `CREDENCE_LOG` overrides `filter`.
pub fn start_logging(format: LogFormat, filter: &str) {
    let filter = EnvFilter::try_from_env("CREDENCE_LOG").unwrap_or_else(|_| EnvFilter::new(filter));
    let subscriber = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    match format {
        LogFormat::Text => subscriber.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => subscriber.json().init(),
    }
}

/// Prints text that needs no escaping.
pub fn write(text: &str) -> Result<()> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        written => Ok(written?),
    }
}

fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        // Line separators and overrides of direction can also make text show as something that it is not.
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_steer_a_terminal_is_escaped() {
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}b"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}b");
        assert_eq!(printable(r#"本社 "café" C:\x"#), r#"本社 "café" C:\x"#);
    }
}
