use super::*;

fn lacking<'a>(text: &'a str, source: &str) -> Vec<&'a str> {
    missing(text, source).iter().map(|literal| literal.text).collect()
}

#[test]
fn one_value_has_many_spellings() {
    for (one, other) in [
        ("two minutes", "120 seconds"),
        ("half an hour", "30m"),
        ("90 minutes", "1h30m"),
        ("a 6-week trial", "42 days"),
        ("24 months", "two years"),
        ("twenty-five tries in 1.5 s", "25 tries, 1500ms"),
        ("2 KiB and 10,000 rows", "2048 bytes, ten thousand rows"),
        ("50 million", "50000000"),
        ("$400k", "$400,000"),
        ("8 Mb", "1 megabyte"),
        ("100 Mbps", "100 Mb/s"),
        ("15 percent", "15%"),
        ("on 2031-07-09", "on 9 July 2031"),
        ("on July 9th, 2031", "on the 9th of Jul 2031"),
        ("at 18:30", "at 6:30 PM"),
        ("at noon", "at 12pm"),
        ("at 09:00 EST", "at 15:00 CET"),
    ] {
        assert_eq!((lacking(one, other), lacking(other, one)), (vec![], vec![]), "{one} | {other}");
    }
}

#[test]
fn what_only_looks_the_same_is_missing() {
    for (text, source, wanted) in [
        ("written in F", "written in F#", "F"),
        ("written in C++", "written in C", "C++"),
        ("pass -r to it", "pass -R to it", "-r"),
        ("pass --force", "pass --force-with-lease", "--force"),
        ("it is atlas-eu", "it is atlas-eu-test", "atlas-eu"),
        ("it is atlas-eu-test", "it is atlas-eu", "atlas-eu-test"),
        ("it is atlas", "it is atlas-test", "atlas"),
        ("set `max_age`", "set max_age_days", "max_age"),
        ("call /v2/users", "call /v2/users/search", "/v2/users"),
        ("version 1.1", "version 1.10", "1.1"),
        ("version 3.1", "version 3.1.4", "3.1"),
        ("a 40 GB link", "a 40 Gb link", "40 GB"),
        ("120 minutes", "120 seconds", "120 minutes"),
        ("on 7 September 2031", "on 2031-07-09", "7 September 2031"),
        ("at 6am", "at 18:00", "6am"),
        ("at 15:00 CET", "at 15:00 UTC", "15:00 CET"),
    ] {
        assert_eq!(lacking(text, source), [wanted], "{text} | {source}");
    }
}

#[test]
fn a_vaguer_or_shorter_form_is_not_missing() {
    for (text, source) in [
        ("in July 2031", "on 2031-07-09"),
        ("in 2031", "on 9 July 2031"),
        ("set `cache.size`", "--store.cache.size"),
        ("one of 30 seconds", "seconds: 30"),
        ("$30 a month", "$30/month"),
        ("the remote write queue", "the remote-write queue"),
    ] {
        assert_eq!(lacking(text, source), [""; 0], "{text} | {source}");
    }
}

#[test]
fn values_that_may_be_the_same_are_not_rivals() {
    let are_rivals = |one, other| find(one)[0].is_rival_of(&find(other)[0]);
    for (one, other) in [("15:00 IST", "14:00 UTC"), ("5:00", "5pm"), ("a month", "30 days"), ("64 MB", "64 MiB")] {
        assert!(!are_rivals(one, other), "{one} | {other}");
    }
    for (one, other) in [("15:00 UTC", "14:00 UTC"), ("a month", "90 days"), ("64 MB", "64 Mb"), ("May 4", "May 5")] {
        assert!(are_rivals(one, other), "{one} | {other}");
    }
}

#[test]
fn two_texts_are_given_one_spelling_and_one_unit() {
    let aligned = align("It waits 2m, and 10s more, until 17:00", "It waits 120 seconds until 5pm");
    assert_eq!(aligned.0, "It waits 120 seconds, and 10s more, until 5pm");
    assert_eq!(align("It waits 5 minutes", "It waits 600 seconds").1, "It waits 10 minutes");
    assert_eq!(align("From 2031-07-09 to 2031-08-01", "In May").0, "From 9 July 2031 to 1 August 2031");
}

#[test]
fn any_text_can_be_read() {
    for text in
        ["", "`", "a", "half a", "9999999999999999999 days", "0 s", "1e400", "٣ days", "é-É/ß 5µs", "1,2,3.", "25:61"]
    {
        assert_eq!(lacking(text, text), [""; 0]);
        align(text, "It takes 0 minutes, or 3 días");
    }
}
