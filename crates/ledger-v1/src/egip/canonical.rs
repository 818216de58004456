//! The one way to write a payload, as Go's `encoding/json` writes it once it has been through `any`.

use serde::Serialize;
use std::io::{self, Write};

use serde_json::ser::Formatter;
use serde_json::{Serializer, Value};

const LEFT_OUT_WHEN_EMPTY: [&str; 3] = ["cgers", "terms", "results"];

pub(crate) fn json(payload: &Value) -> String {
    let mut payload = payload.clone();
    payload.sort_all_objects();
    if let Value::Object(fields) = &mut payload {
        let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        fields.retain(|name, value| !(LEFT_OUT_WHEN_EMPTY.contains(&name.as_str()) && is_empty(value)));
    }
    let mut bytes = Vec::new();
    payload.serialize(&mut Serializer::with_formatter(&mut bytes, Canonical)).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

struct Canonical;

impl Formatter for Canonical {
    fn write_f64<W: Write + ?Sized>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        writer.write_all(ryu_js::Buffer::new().format(number).as_bytes())
    }

    fn write_i64<W: Write + ?Sized>(&mut self, writer: &mut W, number: i64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }

    fn write_u64<W: Write + ?Sized>(&mut self, writer: &mut W, number: u64) -> io::Result<()> {
        self.write_f64(writer, number as f64)
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, text: &str) -> io::Result<()> {
        let mut written = 0;
        for (at, special) in
            text.char_indices().filter(|(_, it)| matches!(it, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
        {
            write!(writer, "{}\\u{:04x}", &text[written..at], u32::from(special))?;
            written = at + special.len_utf8();
        }
        writer.write_all(&text.as_bytes()[written..])
    }
}
