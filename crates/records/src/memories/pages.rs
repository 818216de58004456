//! Noticing that a file of mem0's is only a part of what mem0 holds.

use serde_json::{Map, Value};

/// What `get_all` returns unless told otherwise. It gives no sign that there is more.
const USUAL_PAGE: u64 = 20;

#[derive(Default)]
pub(super) struct Pages {
    /// Rows in the file, and mem0's memories on the page being read.
    rows: u64,
    on_page: u64,
    /// The largest `count` that a page gave.
    promised: u64,
    has_next: bool,
    has_usual_page: bool,
}

impl Pages {
    pub fn add(&mut self, row: &Map<String, Value>) {
        self.rows += 1;
        self.on_page += u64::from(row.contains_key("memory"));
    }

    /// `wrapper` is the object around a page's list.
    pub fn end(&mut self, wrapper: &Map<String, Value>) {
        let count = wrapper.get("count").and_then(Value::as_u64);
        self.promised = self.promised.max(count.unwrap_or(0));
        self.has_next = wrapper.get("next").is_some_and(Value::is_string);
        self.has_usual_page |= count.is_none() && self.on_page == USUAL_PAGE;
        self.on_page = 0;
    }

    pub fn warning(&self) -> Option<String> {
        let (rows, promised) = (self.rows, self.promised);
        if rows < promised {
            Some(format!(
                "This file holds {rows} of the {promised} memories that it counts: import the other pages too."
            ))
        } else if self.has_next {
            Some("This file's last page names a next page: import the other pages too.".into())
        } else if self.has_usual_page || self.on_page == USUAL_PAGE {
            Some(format!(
                "This file may be one page of many: it lists exactly {USUAL_PAGE} memories, which is all that mem0's \
                 get_all gives by default. Export again with a larger top_k."
            ))
        } else {
            None
        }
    }
}
