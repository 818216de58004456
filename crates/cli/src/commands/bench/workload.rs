//! The beliefs that the benchmark sends: all distinct, all true.

use std::cell::Cell;

use credence_protocol::{Mode, Stakes, Submission};

/// A long sentence, and the size of the values that etcd is given in the comparison.
pub const BELIEF_BYTES: usize = 256;

pub struct Workload {
    seed: u32,
    count: u64,
    template: Submission,
    sent: Cell<u64>,
}

impl Workload {
    pub fn new(seed: u32, count: u64, mode: Option<Mode>, stakes: Option<Stakes>) -> Self {
        Self { seed, count, template: Submission { mode, stakes, ..Submission::default() }, sent: Cell::new(0) }
    }

    /// The lines of a facts file that knows every belief.
    pub fn facts(&self) -> impl Iterator<Item = String> {
        (0..self.count).map(|number| format!(r#"{{"content":"{}","true":true}}"#, self.text(number)))
    }

    /// The next belief that has not been sent, with its number.
    pub fn next(&self) -> Option<(u64, Submission)> {
        let number = Some(self.sent.get()).filter(|number| *number < self.count)?;
        self.sent.set(number + 1);
        Some((number, Submission { content: Some(self.text(number)), ..self.template.clone() }))
    }

    /// Filled with random letters, so that compression cannot flatter the disk or the network.
    fn text(&self, number: u64) -> String {
        let mut text = format!("Record {number} of batch {} reads", self.seed);
        let mut state = number ^ (u64::from(self.seed) << 32);
        while text.len() < BELIEF_BYTES {
            // Knuth's MMIX generator, whose high bits are the good ones.
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            text.push(' ');
            text.extend(state.to_be_bytes()[..6].iter().map(|byte| char::from(b'a' + byte % 26)));
        }
        text.replace_range(BELIEF_BYTES - 1.., ".");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beliefs_are_distinct_and_keep_their_size_when_normalised() {
        let workload = Workload::new(0, 1000, None, None);
        let statements: Vec<_> = std::iter::from_fn(|| workload.next()).map(|(_, b)| b.statement().unwrap()).collect();
        assert!(statements.iter().all(|statement| statement.content.len() == BELIEF_BYTES));
        assert_eq!(statements.iter().map(|s| s.id()).collect::<std::collections::BTreeSet<_>>().len(), 1000);
    }
}
