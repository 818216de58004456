//! What every subject is given, and how it tells the others what happened.

use std::collections::VecDeque;

use crate::head::Head;
use crate::log::Log;
use crate::tables::Rows;

/// What a subject's `Writer` may use of the block that is being executed.
pub(crate) struct Block<'a> {
    pub rows: Rows<'a>,
    pub log: &'a mut Log,
    /// With this block's height and time. The rest is as the block before left it.
    pub head: &'a Head,
}

/// What a subject has told the others, and they have yet to hear. It is empty between the steps of a block.
pub(crate) struct Events<E>(VecDeque<E>);

impl<E> Default for Events<E> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<E> Events<E> {
    pub fn tell(&mut self, event: E) {
        self.0.push_back(event);
    }

    /// The oldest.
    pub fn take(&mut self) -> Option<E> {
        self.0.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
