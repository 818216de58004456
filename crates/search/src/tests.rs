use super::*;

fn first<'a>(texts: &[&'a str], query: &str) -> Option<&'a str> {
    let mut passages = Passages::default();
    texts.iter().for_each(|text| passages.add(*text, &[text]));
    passages.find(query, 1).first().map(|(text, _)| **text)
}

/// Each query must rank its own text above all the others.
#[track_caller]
fn each_finds_its_own(pairs: &[(&str, &str)]) {
    let texts: Vec<_> = pairs.iter().map(|(_, text)| *text).collect();
    for (query, text) in pairs {
        assert_eq!(first(&texts, query), Some(*text), "{query}");
    }
}

#[test]
fn endings_do_not_matter() {
    each_finds_its_own(&[
        ("run", "Ada goes running"),
        ("logs", "Calls are logged"),
        ("uses", "She is using Helix"),
        ("commit", "Keys are never committed"),
        ("retry", "Two retries"),
        ("configuration", "It was configured"),
        ("Kim", "Kim's desk"),
        ("новые книги", "Новая книга"),
        ("كتاب", "الكتاب هنا"),
    ]);
}

#[test]
fn letters_match_however_they_are_typed() {
    each_finds_its_own(&[
        ("lodz", "Łódź"),
        ("Tromsø", "TROMSO"),
        ("strasse", "Straße"),
        ("da nang", "Đà Nẵng"),
        ("istanbul", "İstanbul"),
        ("aeroskobing", "Ærøskøbing"),
        ("οδος", "ΟΔΌΣ"),
        ("елка", "Ёлка"),
        ("احمد", "أَحْمَد"),
        ("مدرسه", "مدرسة"),
        ("مصطفي", "مصطـــفى"),
        ("كيك", "کیک"),
        ("2024", "٢٠٢٤"),
        ("שלום", "שָׁלוֹם"),
        ("api", "ＡＰＩは8080番"),
        ("大阪", "本社は大阪にあります"),
        ("东", "东京大学"),
    ]);
    assert_eq!(first(&["大学"], "大阪"), None);
}

#[test]
fn identifiers_are_found_whole_and_by_their_parts() {
    each_finds_its_own(&[
        ("order totals", "Call loadOrderTotals first"),
        ("maxPoolSize", "Set max_pool_size"),
        ("server", "An HTTPServer"),
        ("github", "On GitHub"),
        ("C++", "Written in C++17"),
        ("C#", "Written in C#."),
        ("C", "Written in C, not b#sharp"),
        ("python 3.12", "Needs python3.12.4"),
        ("python 12.3", "Needs Python 12.3"),
        ("10.1.0.7", "Host 10.1.0.7:80"),
        ("10.7.0.1", "Host 10.7.0.1"),
        ("ada@example.org", "Write to ada@example.org"),
        ("example@ada.org", "Write to example@ada.org"),
        ("email", "By e-mail"),
        ("25000", "It costs 25,000"),
        ("400 ms", "Within 400ms"),
        ("US", "In the US"),
        ("url", "Two URLs"),
    ]);
    assert_eq!(first(&["Bucket 3", "Ask Don"], "S3 don't"), None);
}

#[test]
fn fillers_count_only_alone() {
    assert_eq!(Query::literal("What is the US queue?").stems, ["us", "queue"]);
    assert_eq!(Query::literal("the").stems, ["the"]);
    assert_eq!(Query::literal("?!"), Query::default());
}

#[test]
fn phrases_and_prefixes_are_read_and_stray_marks_are_not() {
    let query = Query::parse(r#"“billing queues” loadOrd* *very* a* 5" disk"#);
    assert_eq!((&query.prefixes[..], query.phrases.len()), (&["loadord".to_owned()][..], 1));
    assert_eq!(query.stems, ["bill", "queue", "veri", "5", "disk"]);
    assert!(Phrase::are_all_in(&query.phrases, "The Billing-Queue is long"));
    assert!(!Phrase::are_all_in(&query.phrases, "The queue for billing"));
    assert!(!Query::parse(r#""a b"?"#).has_loose_words);
    assert!(Query::literal(r#""a b" cd*"#).phrases.is_empty());
}

#[test]
fn no_text_panics_or_gives_an_empty_word() {
    let alphabet: Vec<char> = "aZs1٣.,-_'+#\"* ßİ大は\u{301}\u{640}الوبكتنهيمсяйов".chars().collect();
    let mut state = 1_u64;
    for round in 0..30_000 {
        // Every other text is one Arabic or Russian word, for the stemmers.
        let letters = if round % 2 == 0 { &alphabet[..] } else { &alphabet[22..] };
        let text: String = (0..round % 9)
            .map(|_| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                letters[(state >> 33) as usize % letters.len()]
            })
            .collect();
        words(&text, |word, _| assert!(!word.is_empty() && !stem(word).is_empty(), "{text:?}"));
        Query::parse(&text);
    }
}
