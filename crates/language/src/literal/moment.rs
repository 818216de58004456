//! Dates and times of day.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use regex::Regex;

use super::Value;

/// Only zones whose abbreviation means one thing, with their hours ahead of UTC.
const ZONES: [(&str, i16); 13] = [
    ("UTC", 0),
    ("GMT", 0),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

/// A date, which may lack its year or its day. `04/03/2026` is not one, since it can be read in two ways.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Day {
    pub year: Option<i16>,
    month: i8,
    day: Option<i8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TimeOfDay {
    /// Since midnight, in `zone`.
    seconds: i32,
    /// Every zone in [`ZONES`] becomes UTC.
    zone: Option<String>,
}

impl Day {
    pub fn in_words(&self) -> Option<String> {
        Some(Date::new(self.year?, self.month, self.day?).ok()?.strftime("%-d %B %Y").to_string())
    }

    /// Whether `other` is this day, perhaps given more exactly.
    pub fn takes_in(&self, other: &Self) -> bool {
        self.month == other.month
            && (self.year.is_none() || self.year == other.year)
            && (self.day.is_none() || self.day == other.day)
    }
}

impl TimeOfDay {
    /// Times in zones that cannot be compared may be the same, and so may "5:00" and "5pm".
    pub fn differs_from(&self, other: &Self) -> bool {
        self.zone == other.zone && (self.seconds - other.seconds) % (12 * 3600) != 0
    }
}

pub(super) fn find(text: &str) -> Vec<(Range<usize>, Value)> {
    static DAY: LazyLock<Regex> = LazyLock::new(|| {
        let (month, day) = (r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?", r"\d{1,2}(st|nd|rd|th)?");
        let forms =
            format!(r"\d{{4}}[-/]\d\d[-/]\d\d|({day} (of )?{month}|{month} {day}\b)(,? \d{{4}})?|{month},? \d{{4}}");
        Regex::new(&format!(r"\b({forms})\b")).expect("the pattern is valid")
    });
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"\d{1,2}(:\d\d)? ?(?i:[ap]m\b|[ap]\.m\.)|\d{1,2}:\d\d(:\d\d)?\b|noon\b|midnight\b";
        Regex::new(&format!(r"\b(?<clock>{clock})( (?<zone>UTC([+-][\d:]*\d)?|[A-Z]{{1,4}}T)\b)?"))
            .expect("the pattern is valid")
    });
    let mut found = Vec::new();
    for written in DAY.find_iter(text) {
        found.extend(day(written.as_str()).map(|day| (written.range(), Value::Day(day))));
    }
    for written in TIME.captures_iter(text) {
        let time = time(&written["clock"], written.name("zone").map(|zone| zone.as_str()));
        found.extend(time.map(|time| (written.get_match().range(), Value::Time(time))));
    }
    found
}

fn day(written: &str) -> Option<Day> {
    let mut words = Vec::new();
    for word in written.split([' ', ',', '.', '-', '/']).filter(|word| !["", "of"].contains(word)) {
        let is_number = word.starts_with(|letter: char| letter.is_ascii_digit());
        words.push(if is_number {
            word.trim_end_matches(char::is_alphabetic)
        } else if word == "Sept" {
            "Sep"
        } else {
            word
        });
    }
    let forms = ["%Y %m %d", "%d %B %Y", "%d %b %Y", "%d %B", "%d %b", "%B %d", "%b %d"];
    let forms: &[&str] = match words[..] {
        [_, year] if year.len() == 4 && year.parse::<u16>().is_ok() => &["%B %Y", "%b %Y"],
        [month, _, _] if month.starts_with(char::is_alphabetic) => &["%B %d %Y", "%b %d %Y"],
        _ => &forms,
    };
    let parsed = parse(forms, &words.join(" "))?;
    Some(Day { year: parsed.year(), month: parsed.month()?, day: parsed.day() })
}

fn time(clock: &str, zone: Option<&str>) -> Option<TimeOfDay> {
    let clock = clock.replace(['.', ' '], "").replace("noon", "12:00").replace("midnight", "0:00");
    let time = parse(&["%I%p", "%I:%M%p", "%H:%M", "%H:%M:%S"], &clock)?.to_time().ok()?;
    let seconds = time.duration_since(Time::midnight()).as_secs() as i32;
    Some(match ZONES.iter().find(|(name, _)| Some(*name) == zone) {
        Some(&(_, hours)) => {
            TimeOfDay { seconds: (seconds - i32::from(hours) * 3600).rem_euclid(86_400), zone: Some("UTC".into()) }
        }
        None => TimeOfDay { seconds, zone: zone.map(str::to_owned) },
    })
}

fn parse(forms: &[&str], text: &str) -> Option<BrokenDownTime> {
    forms.iter().find_map(|form| strtime::parse(form, text).ok())
}
