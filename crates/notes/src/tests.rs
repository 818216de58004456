use super::*;

/// Each note as "first-last text".
fn notes(markdown: &str) -> Vec<String> {
    split(markdown).iter().map(|note| format!("{}-{} {}", note.line, note.end_line, note.text)).collect()
}

#[test]
fn a_sentence_keeps_its_own_lines() {
    let markdown = "# Title\n\nIt is small, e.g. Tiny. It reads\n`a. B` (once. Only).\nSee [the guide](docs/a.md).\n";
    let expected =
        ["3-3 It is small, e.g. Tiny.", "3-4 It reads `a. B` (once. Only).", "5-5 See [the guide](docs/a.md)."];
    assert_eq!(notes(markdown), expected);
    assert_eq!(notes(&format!("\u{feff}{}", markdown.replace('\n', "\r\n"))), expected);
    assert_eq!(notes(&markdown.replace('\n', "\r")), expected);
    assert_eq!(notes(&markdown.replace(' ', "\u{a0}")), expected);
}

#[test]
fn labelled_lines_and_lines_inside_tags_are_notes() {
    assert_eq!(notes("**Stack:** Rust\n**Port:** 80"), ["1-1 **Stack:** Rust", "2-2 **Port:** 80"]);
    assert_eq!(notes("<rules>\n- Run `make`\n</rules>\n\n<!--\nhidden\n-->"), ["2-2 Run `make`"]);
}

#[test]
fn only_the_top_of_a_file_is_front_matter() {
    assert_eq!(notes("---\nglobs: x\n---\nOne.\n\n---\nTwo.\n\n---\n"), ["4-4 One.", "7-7 Two."]);
}

#[test]
fn a_note_knows_what_it_stands_under() {
    let found = split("# A\n## B\n## C\nGone:\n- outer\n  - inner. More.\n\n| Old | New |\n|-|-|\n| x | y |\n");
    let places: Vec<_> = found.iter().map(|it| (it.text.as_str(), it.section.as_str(), it.lead.as_str())).collect();
    let expected = [
        ("Gone:", "A > C", ""),
        ("outer", "A > C", "Gone:"),
        ("inner.", "A > C", "Gone: > outer"),
        ("More.", "A > C", "Gone: > outer > inner."),
        ("x | y", "A > C", "Old | New"),
    ];
    assert_eq!(places, expected);
}

#[test]
fn commands_are_notes_and_other_code_is_not() {
    let markdown =
        "```sh\ncd web\n# Tests\nnpm test \\\n  --ci   # all\ncat <<EOF\nmake x\nEOF\n```\n```rust\nfn a() {}\n```";
    assert_eq!(notes(markdown), ["2-2 `cd web`", "4-5 `npm test --ci`: all", "6-6 `cat <<EOF`"]);
    assert_eq!(split(markdown)[1].lead, "`cd web` Tests");
    assert_eq!(notes("```console\n$ make\nmake: done\n```"), ["2-2 `make`"]);
    assert_eq!(notes("```\nLexer → Parser\nmake all\n```"), ["3-3 `make all`"]);
}

#[test]
fn a_tree_gives_whole_paths() {
    let markdown = "```\n.\n├── src/  # code\n│   └── a.rs\n│        and more\n└── .env.example\n```";
    assert_eq!(notes(markdown), ["3-3 `src/`: code", "4-4 `src/a.rs`", "6-6 `.env.example`"]);
    assert_eq!(notes("```\napp/\n  b.py   Entry\n```"), ["3-3 `app/b.py`: Entry"]);
}

#[test]
fn a_comment_silences_one_note() {
    let markdown = "- a <!-- credence-ignore -->\n- b\n\n<!-- credence-ignore: on purpose -->\nc\n\nd\n\n\
        ```sh\nmake e # credence-ignore\nmake f\n```\n<!-- credence-ignore -->\n```sh\nmake g\n```";
    let heard: Vec<_> = split(markdown).into_iter().filter(|note| !note.is_silenced).map(|note| note.text).collect();
    assert_eq!(heard, ["b", "d", "`make f`"]);
}

#[test]
fn a_secret_in_a_heading_stays_out_of_the_notes_below() {
    let note = &split("# password: hunter2hunter2\nIt is blue.")[0];
    assert_eq!(note.submission("A.md").context.len(), 1);
}

#[test]
fn a_bad_file_is_told_what_is_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.md");
    assert!(read(&path).unwrap_err().to_string().starts_with("cannot be read"));
    assert!(matches!(read(folder.path()), Err(Error::Folder)));
    for (bytes, cause) in
        [(&b"\x7fELF\0"[..], "binary"), (b"a\n\xe9", "line 2"), (&vec![b'a'; FILE_BYTES + 1], "limit")]
    {
        std::fs::write(&path, bytes).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains(cause));
    }
    std::fs::write(&path, b"\xff\xfeH\0i\0").unwrap();
    assert_eq!(read(&path).unwrap()[0].text, "Hi");
}

#[test]
fn the_usual_files_are_known_by_their_paths() {
    for path in ["CLAUDE.md", "web/AGENTS.md", ".cursor/rules/a/b.mdc", ".github/copilot-instructions.md"] {
        assert!(is_usual_file(path), "{path}");
    }
    for path in ["README.md", "docs/agents.md", ".cursor/rules/a.png"] {
        assert!(!is_usual_file(path), "{path}");
    }
}
