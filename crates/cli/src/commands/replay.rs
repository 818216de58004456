//! `credence replay`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_protocol::{Fraction, Vote};
use credence_records::{Error, Truths, Votes};
use credence_standing::{RecordedVote, Replay, Rule};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::output;

/// Results printed with one write.
const BATCH: usize = 4096;

#[derive(clap::Args)]
pub struct Arguments {
    /// CSV with the columns item, validator and vote. Items are judged in the order in which they first appear
    votes: PathBuf,
    /// CSV with the columns item and truth. Each is learned after its item's verdict
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// earned (the hive's own weighing), head-count or classic
    #[arg(long, default_value_t)]
    rule: Rule,
}

#[derive(Serialize)]
struct Judged<'a> {
    item: &'a str,
    support: Option<Fraction>,
}

pub fn run(context: &Context, Arguments { votes, truth, rule }: Arguments) -> Result<Exit> {
    let spinner = output::spinner("replaying");
    let recording = Recording::read(&votes)?;
    let truths = truth.map_or_else(|| Ok(vec![None; recording.items.len()]), |path| recording.truths(&path))?;
    let mut items = vec![""; recording.items.len()];
    recording.items.iter().for_each(|(item, number)| items[*number] = item);

    let mut replay = Replay::new(rule, recording.validators);
    let rounds = recording.rows.chunk_by(|a, b| a.item == b.item).zip(&truths).zip(items);
    let judged = rounds.map(|((rows, truth), item)| {
        let votes =
            rows.iter().filter_map(|row| Some(RecordedVote { validator: row.validator, confirms: row.confirms? }));
        Judged { item, support: replay.round(&votes.collect::<Vec<_>>(), *truth) }
    });
    let judged: Vec<_> = judged.collect();
    drop(spinner);
    for batch in judged.chunks(BATCH) {
        if context.json { output::json_lines(batch) } else { output::lines(batch.iter().map(Judged::for_people)) }?;
    }
    let checked = || judged.iter().zip(&truths).filter_map(|(judged, truth)| Some((judged.support, (*truth)?)));
    if checked().next().is_some() && !context.json {
        let wrong = checked().filter(|(support, truth)| (*support > Some(Fraction::HALF)) != *truth).count();
        output::note(format!(
            "Support over 0.5 gave the wrong answer on {wrong} of the {} with a truth.",
            checked().count()
        ));
    }
    Ok(Exit::Done)
}

impl Judged<'_> {
    fn for_people(&self) -> String {
        format!("{}  {}", self.support.map_or("    -".into(), |support| format!("{support:.3}")), self.item)
    }
}

/// A file's votes, with items and validators numbered in order of appearance.
struct Recording {
    items: HashMap<Box<str>, usize>,
    validators: usize,
    /// By item, and at most one for each validator.
    rows: Vec<Row>,
}

struct Row {
    item: usize,
    validator: usize,
    /// `None` abstains.
    confirms: Option<bool>,
}

impl Recording {
    fn read(path: &Path) -> Result<Self, Error> {
        let (mut votes, mut items, mut validators, mut rows) =
            (Votes::open(path)?, HashMap::new(), HashMap::new(), Vec::new());
        while let Some(row) = votes.next_row().transpose()? {
            let (item, validator) = (number(&mut items, row.value.item), number(&mut validators, row.value.validator));
            rows.push(Row { item, validator, confirms: Vote::side(row.value.vote) });
        }
        if rows.is_empty() {
            return Err(Error::in_file(path, "it has no votes: add a row for each below the header"));
        }
        note_spellings("items", &items);
        note_spellings("validators", &validators);
        let read = rows.len();
        rows.sort_by_key(|row| (row.item, row.validator));
        rows.dedup_by_key(|row| (row.item, row.validator));
        if rows.len() < read {
            output::note(format!(
                "A validator's first vote on an item counts. Later ones left out: {}.",
                read - rows.len()
            ));
        }
        Ok(Self { items, validators: validators.len(), rows })
    }

    fn truths(&self, path: &Path) -> Result<Vec<Option<bool>>, Error> {
        let (mut file, mut truths, mut unmatched) = (Truths::open(path)?, vec![None; self.items.len()], 0);
        while let Some(row) = file.next_row().transpose()? {
            let (item, truth) = (row.value.item, row.value.truth);
            match self.items.get(item) {
                Some(number) if truths[*number].replace(truth) == Some(!truth) => {
                    return Err(Error::in_row(
                        path,
                        row.line,
                        format!("{item} is both true and false: remove one row"),
                    ));
                }
                Some(_) => {}
                None => unmatched += 1,
            }
        }
        if unmatched > 0 {
            output::note(format!("Truths left out because their item has no votes: {unmatched}."));
        }
        Ok(truths)
    }
}

/// Ids can differ by case alone, so such names stay apart. They may also be a slip of the hand.
fn note_spellings(what: &str, names: &HashMap<Box<str>, usize>) {
    let mut folded = HashSet::new();
    let cased = names.keys().filter(|name| name.contains(char::is_uppercase)).map(|name| name.to_lowercase());
    if let Some(name) = cased.filter(|name| names.contains_key(name.as_str()) || !folded.insert(name.clone())).min() {
        output::note(format!("Some {what} differ only in letter case, such as {name}. They are counted apart."));
    }
}

fn number(numbers: &mut HashMap<Box<str>, usize>, name: &str) -> usize {
    let next = numbers.len();
    numbers.get(name).copied().unwrap_or_else(|| *numbers.entry(name.into()).or_insert(next))
}
