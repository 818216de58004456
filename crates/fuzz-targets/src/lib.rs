//! What the fuzzers in `fuzz/` run. Each target takes any bytes, and panics only if it has found a fault.
//!
//! The tests here run the same targets on seeded mutations of their examples.

mod books;
mod commands;
mod documents;
mod records;
mod wire;

use std::path::PathBuf;

pub struct Target {
    /// Returns whether the input was accepted, and so reached the code behind the parser.
    pub run: fn(&[u8]) -> bool,
    /// Sound inputs to start from.
    pub examples: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Writes the examples into the corpus folder, which libFuzzer takes as its first argument.
    pub fn seed_corpus(&self) {
        let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from).filter(|path| path.is_dir()) else { return };
        for (nth, example) in (self.examples)().into_iter().enumerate() {
            std::fs::write(folder.join(format!("example-{nth}")), example).expect("the corpus folder is writable");
        }
    }
}

pub const WIRE: Target = Target { run: wire::run, examples: wire::examples };
pub const COMMANDS: Target = Target { run: commands::run, examples: commands::examples };
pub const DOCUMENTS: Target = Target { run: documents::run, examples: documents::examples };
pub const RECORDS: Target = Target { run: records::run, examples: records::examples };

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use credence_sim::Dice;

    use super::*;

    fn survives_mutations(target: &Target, cases: u64) {
        let examples = (target.examples)();
        for (nth, example) in examples.iter().enumerate() {
            assert!((target.run)(example), "example {nth} is refused: {}", example.escape_ascii());
        }
        let accepted = (0..cases).filter(|seed| {
            let dice = &mut Dice::new(*seed);
            let mut input = dice.pick(&examples).unwrap().clone();
            (0..=dice.below(4)).for_each(|_| dice.mutate(&mut input));
            catch_unwind(|| (target.run)(&input)).unwrap_or_else(|_| panic!("seed {seed}: {}", input.escape_ascii()))
        });
        assert!(accepted.count() > 0, "no mutation got past the parser");
    }

    #[test]
    fn a_node_survives_any_messages() {
        survives_mutations(&WIRE, 500);
    }

    #[test]
    fn the_ledger_survives_any_commands() {
        survives_mutations(&COMMANDS, 300);
    }

    #[test]
    fn an_altered_document_proves_nothing_new() {
        survives_mutations(&DOCUMENTS, 4000);
    }

    #[test]
    fn any_file_gives_rows_or_errors() {
        survives_mutations(&RECORDS, 2000);
    }
}
