use std::fs;

use std::time::Instant;

use credence_protocol::{Name, Submission};

use super::folder::read;
use super::*;
use crate::unable;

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
    fs::write(folder.join("CLAUDE.md"), "The queue is RabbitMQ.").unwrap();
    let libraries = [Library::open(&folder, Contents::Documents).await.unwrap()];
    let library = &libraries[0];
    let found = library.current().await.unwrap().find("queue", 9);
    assert_eq!(found.len(), 1);
    let evidence = vec![found[0].citation(), "facts.jsonl:1".into()];
    let ballot = Ballot::new(Name::GENERAL, Answer { evidence, ..unable("") });
    let first = library.digest().await;

    for (text, holds) in [("Moved down.\n\nThe queue is Kafka.", true), ("The queue is Redis.", false)] {
        fs::write(folder.join("queue.md"), text).unwrap();
        library.folder.lock().fresh_until = Instant::now();
        assert_eq!(Library::still_hold(&libraries, &ballot).await, holds);
        assert_ne!(library.digest().await, first);
    }
    fs::remove_dir_all(&folder).unwrap();
    library.folder.lock().fresh_until = Instant::now();
    assert!(Library::still_hold(&libraries, &ballot).await, "a lost mount must not make every belief stale");
}

#[test]
fn a_comment_is_read_with_its_setting_and_an_admonition_as_prose() {
    let page = "```yaml\n# How long to wait.\n# Zero is for ever.\nwait: 30s\n# Where to write.\nlog: /var/log\n```\n\n\
        !!! note\n\n    Restart it\n    afterwards.\n";
    let wanted = [
        r#"index.md:2 [] "wait: 30s. How long to wait. Zero is for ever.""#,
        r#"index.md:5 [] "log: /var/log. Where to write.""#,
        r#"index.md:11 [] "Restart it afterwards.""#,
    ];
    assert_eq!(citations("index.md", page), wanted);
}

#[tokio::test]
async fn only_a_new_passage_is_news() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.md"), "The queue is Kafka.").unwrap();
    let library = Library::open(folder.path(), Contents::Documents).await.unwrap();
    library.digest().await;
    fs::write(folder.path().join("b.md"), "Backups run nightly.").unwrap();
    library.folder.lock().fresh_until = Instant::now();
    library.digest().await;
    let has_news = |text| library.has_news_of(&Submission::text(text).statement().unwrap());
    assert!(has_news("Backups run weekly") && !has_news("Kafka is the queue"));
}

#[tokio::test]
async fn code_is_only_what_git_would_track() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [(".gitignore", "local.py"), ("local.py", "port = 1"), ("app.py", "\nport = 2"), ("a.md", "port")]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let library = Library::open(folder.path(), Contents::Code).await.unwrap();
    let found = library.current().await.unwrap().find("port", 9);
    assert_eq!(found.iter().map(|it| (it.line, &*it.text)).collect::<Vec<_>>(), [(2, "port = 2")]);
}
