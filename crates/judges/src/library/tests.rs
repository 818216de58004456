use std::fs;

use super::*;

fn citations(name: &str, contents: impl AsRef<[u8]>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    read(&folder.path().join(name), Path::new(name)).unwrap().iter().map(|passage| passage.citation()).collect()
}

const MARKDOWN: &str = "---\ntitle: Billing\n---\n## Queue\n\nIt is ~~RabbitMQ~~ `Kafka`,\nsince May. <!-- old -->\n\n\
    Never use:\n\n- port 80\n\n## Limits\n\n| Name | Value |\n|---|---|\n| timeout | 30 s |\n";

#[test]
fn a_passage_keeps_its_line_and_what_it_stands_under() {
    let wanted = [
        r#"a.MD:6 [Billing, Queue] "It is Kafka, since May.""#,
        r#"a.MD:9 [Billing, Queue] "Never use:""#,
        r#"a.MD:11 [Billing, Queue, Never use] "port 80""#,
        r#"a.MD:17 [Billing, Limits] "Name: timeout; Value: 30 s""#,
    ];
    assert_eq!(citations("a.MD", MARKDOWN), wanted);
    let from_windows = format!("\u{feff}{}", MARKDOWN.replace('\n', "\r\n"));
    assert_eq!(citations("a.MD", &from_windows), wanted);
    assert_eq!(citations("a.MD", from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), wanted);
}

#[test]
fn html_reads_as_a_browser_shows_it() {
    let page = "<title>Site</title><script>if (a<b) x = '<p>no'</script><nav>Home</nav>\n<h1>Billing</h1>\n\
        <p>R&amp;D owns <del>nothing</del> <b>it</b>.\n<table><tr><th>Name<th>Value</tr>\n<tr><td><p>timeout</p><td>30 s</table>";
    assert_eq!(
        citations("a.html", page),
        [r#"a.html:3 [Billing] "R&D owns it.""#, r#"a.html:5 [Billing] "Name: timeout; Value: 30 s""#]
    );
}

#[tokio::test]
async fn a_citation_holds_until_its_passage_changes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("docs");
    fs::create_dir_all(folder.join(".private")).unwrap();
    fs::write(folder.join(".private/keys.txt"), "The queue's password is swordfish.").unwrap();
    fs::write(folder.join("queue.md"), "The queue is Kafka.\n\nThe queue's password is k9Xw2mQ7z").unwrap();
    let library = Library::open(&folder, None).await.unwrap();
    let edition = library.current().await.unwrap();
    let found = edition.search.find("queue", 9);
    assert_eq!(found.len(), 1);
    let evidence = vec![found[0].0.citation(), "facts.jsonl:1".into()];
    let ballot = Ballot::new(Name::GENERAL, Answer { evidence, ..unable("") });
    let first = library.digest().await;

    for (text, holds) in [("Moved down.\n\nThe queue is Kafka.", true), ("The queue is Redis.", false)] {
        fs::write(folder.join("queue.md"), text).unwrap();
        library.folder.lock().fresh_until = Instant::now();
        assert_eq!(library.still_holds(&ballot).await, holds);
        assert_ne!(library.digest().await, first);
    }
    fs::remove_dir_all(&folder).unwrap();
    library.folder.lock().fresh_until = Instant::now();
    assert!(library.still_holds(&ballot).await, "a lost mount must not make every belief stale");
}
