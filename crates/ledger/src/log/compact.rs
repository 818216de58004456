//! The form in which leaves are stored.
//!
//! A leaf is JSON. The three kinds that nearly every belief has are stored in the codec, at a quarter of the size, and
//! their JSON is made again whenever it is read. Its bytes are hashed into the log, so they are written out here and
//! owe nothing to a library's version. **Never change a variant or its JSON:** add another variant.

use std::fmt::Write as _;

use credence_protocol::{
    Digest, Doubt, Event, EventKind, Fraction, Grounds, LoggedBallot, Mode, Name, Stakes, Status, Timestamp, Verdict,
    Vote, Weight,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum Compact {
    Json(String),
    Submitted { about: About, sponsor: Name, confidence: Fraction, attachments: Option<Digest>, round: Option<u32> },
    Verdict { about: About, verdict: Verdict<LoggedBallot> },
    Checked { about: About, round: u32, truth: bool, by: Vec<Name> },
}

/// What every event in a belief's history has.
#[derive(Serialize, Deserialize)]
pub(super) struct About {
    time: Timestamp,
    belief: Digest,
    scope: Name,
    previous: Option<u64>,
}

impl Compact {
    pub fn of(event: Event) -> Self {
        let Event { time, belief: Some(belief), scope: Some(scope), previous, .. } = &event else {
            return Self::json(&event);
        };
        let about = About { time: *time, belief: *belief, scope: scope.clone(), previous: *previous };
        match event.what {
            EventKind::Submitted { sponsor, confidence, attachments, round } => {
                Self::Submitted { about, sponsor, confidence, attachments, round }
            }
            EventKind::Verdict(verdict) => Self::Verdict { about, verdict },
            EventKind::Checked { round, truth, by } => Self::Checked { about, round, truth, by },
            _ => Self::json(&event),
        }
    }

    fn json(event: &Event) -> Self {
        Self::Json(serde_json::to_string(event).expect("an event has only string keys"))
    }
}

/// Makes leaves' JSON. Neighbours share their time, so it keeps the text of the last one.
#[derive(Default)]
pub(super) struct Renderer {
    time: Option<(Timestamp, String)>,
}

impl Renderer {
    /// Appends to `json`.
    pub fn render(&mut self, leaf: &Compact, json: &mut String) {
        let mut out = Out(json);
        let about = match leaf {
            Compact::Json(text) => return json.push_str(text),
            Compact::Submitted { about, sponsor, confidence, attachments, round } => {
                out.put(r#"{"type":"submitted","sponsor":"#, sponsor).put(r#","confidence":"#, confidence);
                out.put_some(r#","attachments":"#, attachments).put_some(r#","round":"#, round);
                about
            }
            Compact::Verdict { about, verdict } => {
                self.verdict(verdict, &mut out);
                about
            }
            Compact::Checked { about, round, truth, by } => {
                out.put(r#"{"type":"checked","round":"#, round).put(r#","truth":"#, truth).put(r#","by":"#, by);
                about
            }
        };
        out.put(r#","time":"#, self.time(about.time)).put(r#","belief":"#, &about.belief);
        out.put(r#","scope":"#, &about.scope).put_some(r#","previous":"#, &about.previous);
        json.push('}');
    }

    fn verdict(&mut self, verdict: &Verdict<LoggedBallot>, out: &mut Out<'_>) {
        // Every field is named, so that a new one stops the build here.
        let Verdict {
            round,
            status,
            reason,
            confidence,
            grounds,
            mode,
            stakes,
            threshold,
            support,
            f,
            seats_wanted,
            seats,
            ballots,
            first_ballots,
            absent,
            decided_at,
        } = verdict;
        out.put(r#"{"type":"verdict","round":"#, round).put(r#","status":"#, status).put(r#","reason":"#, reason);
        out.put(r#","confidence":"#, confidence).put(r#","grounds":"#, grounds).put(r#","mode":"#, mode);
        out.put(r#","stakes":"#, stakes).put(r#","threshold":"#, threshold).put(r#","support":"#, support);
        out.put(r#","f":"#, f).put(r#","seats_wanted":"#, seats_wanted).put(r#","seats":"#, seats);
        out.put(r#","ballots":"#, ballots).put(r#","first_ballots":"#, first_ballots).put(r#","absent":"#, absent);
        out.put(r#","decided_at":"#, self.time(*decided_at));
    }

    fn time(&mut self, time: Timestamp) -> &str {
        self.time.take_if(|(last, _)| *last != time);
        &self.time.get_or_insert_with(|| (time, time.to_string())).1
    }
}

struct Out<'a>(&'a mut String);

impl Out<'_> {
    #[inline]
    fn put(&mut self, label: &str, value: &(impl Json + ?Sized)) -> &mut Self {
        self.0.push_str(label);
        value.write(self.0);
        self
    }

    fn put_some(&mut self, label: &str, value: &Option<impl Json>) -> &mut Self {
        match value {
            Some(value) => self.put(label, value),
            None => self,
        }
    }
}

trait Json {
    fn write(&self, json: &mut String);
}

/// Only for text that needs no escapes.
impl Json for str {
    fn write(&self, json: &mut String) {
        json.push('"');
        json.push_str(self);
        json.push('"');
    }
}

/// A name holds no control characters.
impl Json for Name {
    fn write(&self, json: &mut String) {
        if self.as_ref().iter().any(|byte| matches!(byte, b'"' | b'\\')) {
            self.as_str().replace('\\', r"\\").replace('"', r#"\""#).as_str().write(json);
        } else {
            self.as_str().write(json);
        }
    }
}

impl Json for Digest {
    fn write(&self, json: &mut String) {
        const_hex::Buffer::<32>::new().format(&self.0).write(json);
    }
}

impl Json for bool {
    fn write(&self, json: &mut String) {
        json.push_str(if *self { "true" } else { "false" });
    }
}

impl Json for u64 {
    fn write(&self, json: &mut String) {
        json.push_str(itoa::Buffer::new().format(*self));
    }
}

impl Json for u32 {
    fn write(&self, json: &mut String) {
        u64::from(*self).write(json);
    }
}

impl Json for Fraction {
    fn write(&self, json: &mut String) {
        write_millionths(self.millionths(), json);
    }
}

impl Json for Weight {
    fn write(&self, json: &mut String) {
        write_millionths(self.millionths(), json);
    }
}

/// With as few decimals as it needs, and at least one.
fn write_millionths(millionths: u32, json: &mut String) {
    const MILLION: u32 = 1_000_000;
    (millionths / MILLION).write(json);
    json.push('.');
    let mut digits = itoa::Buffer::new();
    // The leading 1 keeps the zeros that follow the point.
    let decimals = digits.format(MILLION + millionths % MILLION)[1..].trim_end_matches('0');
    json.push_str(if decimals.is_empty() { "0" } else { decimals });
}

/// These words are in released certificates, so they do not change.
macro_rules! as_words {
    ($($name:ty),+) => {$(
        impl Json for $name {
            fn write(&self, json: &mut String) {
                json.push('"');
                write!(json, "{self}").expect("a string takes any text");
                json.push('"');
            }
        }
    )+};
}

as_words!(Status, Doubt, Grounds, Mode, Stakes, Vote);

impl<T: Json> Json for Option<T> {
    fn write(&self, json: &mut String) {
        match self {
            Some(value) => value.write(json),
            None => json.push_str("null"),
        }
    }
}

impl<T: Json> Json for Vec<T> {
    fn write(&self, json: &mut String) {
        json.push('[');
        for (position, item) in self.iter().enumerate() {
            if position > 0 {
                json.push(',');
            }
            item.write(json);
        }
        json.push(']');
    }
}

impl Json for LoggedBallot {
    fn write(&self, json: &mut String) {
        let Self { validator, vote, confidence, weight, good_standing, words } = self;
        let mut out = Out(json);
        out.put(r#"{"validator":"#, validator).put(r#","vote":"#, vote).put(r#","confidence":"#, confidence);
        out.put(r#","weight":"#, weight).put(r#","good_standing":"#, good_standing).put(r#","words":"#, words);
        json.push('}');
    }
}

#[cfg(test)]
mod tests {
    use credence_protocol::{Hasher, codec};
    use proptest::prelude::*;

    use super::*;

    fn events(name: &Name, millionths: u32, previous: Option<u64>) -> [Event; 3] {
        let (confidence, weight) = (Fraction::from_millionths(millionths), Weight::from_millionths(3 * millionths));
        let (time, words) = (Timestamp::from_millis(1_800_000_000_000 + i64::from(millionths)), Digest([0xa7; 32]));
        let ballot =
            |vote| LoggedBallot { validator: name.clone(), vote, confidence, weight, good_standing: true, words };
        let verdict = Verdict {
            round: 2,
            status: Status::Inconclusive,
            reason: previous.map(|_| Doubt::Split),
            confidence: Some(confidence),
            grounds: previous.map(|_| Grounds::IndependentAgents),
            mode: Mode::Pbft,
            stakes: Stakes::Critical,
            threshold: Fraction::ONE,
            support: None,
            f: 1,
            seats_wanted: 5,
            seats: 4,
            ballots: vec![ballot(Vote::Confirm), ballot(Vote::ContextMismatch)],
            first_ballots: Vec::new(),
            absent: vec![name.clone(), Name::SHARED],
            decided_at: Timestamp::ZERO,
        };
        let (attachments, round) = (previous.map(|_| words), previous.map(|_| 7));
        let kinds = [
            EventKind::Submitted { sponsor: name.clone(), confidence, attachments, round },
            EventKind::Verdict(verdict),
            EventKind::Checked { round: 1, truth: false, by: vec![name.clone()] },
        ];
        kinds.map(|what| Event { what, time, belief: Some(Digest([1; 32])), scope: Some(name.clone()), previous })
    }

    /// As it is stored, and as it is read back.
    fn round_trip(event: &Event) -> (Vec<u8>, String) {
        let (stored, mut json) = (codec::encode(&Compact::of(event.clone())), String::new());
        Renderer::default().render(&codec::decode(&stored).unwrap(), &mut json);
        (stored, json)
    }

    #[test]
    fn the_stored_form_and_its_json_are_pinned() {
        let mut hasher = Hasher::new("leaves");
        for event in events(&Name::new("a \"b\\é").unwrap(), 123_400, Some(300)) {
            let (stored, json) = round_trip(&event);
            assert_eq!(json, serde_json::to_string(&event).unwrap());
            hasher.bytes(stored).bytes(json);
        }
        assert_eq!(format!("{:.16}", hasher.finish()), "c0e71f8ff818b042");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_leaf_reads_back_as_its_event(
            name in r#"a[ -~é"\\]{0,12}z"#,
            millionths in prop_oneof![0..20u32, 0..=1_000_000u32, Just(1_000_000)],
            previous: Option<u64>,
        ) {
            for event in events(&Name::new(&name).unwrap(), millionths, previous) {
                prop_assert_eq!(serde_json::from_str::<Event>(&round_trip(&event).1).unwrap(), event);
            }
        }
    }
}
