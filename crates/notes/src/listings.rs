//! The notes in a block of code: commands, or the entries of a drawn tree. Any other code is an example, and has none.

use crate::sentences::Piece;
use crate::{SILENCER, nearest_part};

const SHELLS: [&str; 9] = ["bash", "sh", "shell", "zsh", "fish", "console", "terminal", "powershell", "shellscript"];
const PLAIN: [&str; 6] = ["", "text", "txt", "plain", "plaintext", "tree"];
/// In a block that names no language, only a line that starts with one of these is a command.
const PROGRAMS: [&str; 20] = [
    "bash", "bun", "cargo", "cd", "deno", "go", "just", "make", "node", "npm", "npx", "pip", "pnpm", "poetry",
    "pytest", "python", "python3", "sh", "uv", "yarn",
];
/// A command that goes on for longer has lost its closing quote.
const COMMAND_LINES: usize = 50;

type Line = (usize, String);

/// Each note, with what the block itself says before it: a comment, a change of folder, or the top of its tree.
pub(crate) fn entries(language: &str, lines: &[Line]) -> Vec<(Piece, String)> {
    let is_shell = SHELLS.contains(&language);
    if !is_shell && !PLAIN.contains(&language) {
        return Vec::new();
    }
    if is_tree(lines) {
        return tree(lines);
    }
    commands(lines, is_shell)
}

/// As a code span, whatever backticks it holds.
pub(crate) fn quoted(code: &str) -> String {
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{code}{padding}{fence}")
}

fn commands(lines: &[Line], is_shell: bool) -> Vec<(Piece, String)> {
    // In a transcript, the lines without a prompt are output.
    let is_transcript = lines.iter().any(|(_, text)| text.starts_with("$ "));
    let (mut found, mut comment, mut folder) = (Vec::new(), String::new(), String::new());
    let mut lines = lines.iter();
    while let Some((line, text)) = lines.next() {
        let text = text.trim();
        if text.is_empty() {
            comment.clear();
        } else if let Some(remark) = text.strip_prefix('#') {
            comment = nearest_part(format!("{comment}{remark}").trim()).to_owned();
        } else if !is_transcript || text.starts_with("$ ") {
            let (mut whole, mut end_line) = (text.trim_start_matches("$ ").to_owned(), *line);
            let program = whole.split(' ').next().unwrap_or("");
            if !is_shell && !PROGRAMS.contains(&program) && !program.starts_with("./") {
                continue;
            }
            while end_line - line < COMMAND_LINES && shlex::split(&whole).is_none() {
                let Some((next_line, next)) = lines.next() else { break };
                whole = format!("{} {}", whole.trim_end_matches('\\').trim_end(), next.trim());
                end_line = *next_line;
            }
            if let Some((_, document)) = whole.split_once("<<") {
                let mark = document.trim_start_matches(['-', ' ', '\'', '"']).split([' ', '\'', '"']).next();
                lines.find(|(_, text)| Some(text.trim()) == mark);
            }
            let (command, remark) = whole.split_once(" # ").unwrap_or((&whole, ""));
            let piece = Piece { line: *line, end_line, text: described(command.trim(), remark) };
            found.push((piece, format!("{folder} {comment}").trim().to_owned()));
            if command.starts_with("cd ") && !command.contains("&&") {
                folder = quoted(nearest_part(command.trim()));
            }
        }
    }
    found
}

fn is_tree(lines: &[Line]) -> bool {
    let names: Vec<_> = lines.iter().filter_map(|(_, text)| entry(text)).map(|(_, name, _)| name).collect();
    let paths = names.iter().filter(|name| name.contains(['/', '.'])).count();
    let has_branches = lines.iter().any(|(_, text)| text.contains(['├', '└']));
    let has_folder = names.iter().any(|name| name.ends_with('/'));
    names.len() >= 2 && (has_folder || has_branches) && paths * 3 >= names.len() * 2
}

fn tree(lines: &[Line]) -> Vec<(Piece, String)> {
    let entries: Vec<_> = lines.iter().filter_map(|(line, text)| Some((*line, entry(text)?))).collect();
    let (mut found, mut parents) = (Vec::new(), Vec::<(usize, String)>::new());
    for (number, &(line, (depth, name, remark))) in entries.iter().enumerate() {
        parents.truncate(parents.partition_point(|(outer, _)| *outer < depth));
        let parent = parents.last().map_or("", |(_, path)| path.as_str());
        // What hangs below a file describes it, and is no path.
        if !parent.is_empty() && !parent.ends_with('/') {
            continue;
        }
        let has_children = entries.get(number + 1).is_some_and(|(_, (next, ..))| *next > depth);
        let mut path =
            format!("{}{}", nearest_part(parent), name.trim_start_matches(if parent.is_empty() { "./" } else { "/" }));
        if matches!(path.as_str(), "." | "/") {
            path.clear();
        } else if has_children && !name.ends_with('/') && !name.trim_start_matches('.').contains('.') {
            path.push('/');
        }
        // The top of a tree is often the repository's own name, which is no path in it.
        let is_top = has_children && parents.is_empty();
        if !is_top && name.contains(['/', '.']) {
            let top = parents.first().filter(|(_, top)| !top.is_empty()).map(|(_, top)| quoted(nearest_part(top)));
            found.push((Piece { line, end_line: line, text: described(&path, remark) }, top.unwrap_or_default()));
        }
        parents.push((depth, path));
    }
    found
}

/// A line of a tree: how far in its name starts, the name, and what is said of it.
fn entry(line: &str) -> Option<(usize, &str, &str)> {
    let is_drawing =
        |it: char| matches!(it, ' ' | '\t' | '|' | '`' | '+' | '-') || !(it.is_ascii() || it.is_alphabetic());
    let text = line.trim_start_matches(is_drawing);
    let (name, remark) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    if name.is_empty() || name.starts_with(['#', '(']) || name.starts_with("//") {
        return None;
    }
    let remark = remark.trim_start_matches([' ', '\t', '#', '-', '/', '—', '←', '→', '<']);
    Some((line[..line.len() - text.len()].chars().count(), name.trim_end_matches([',', ':']), remark))
}

fn described(code: &str, remark: &str) -> String {
    let words: Vec<_> = remark.split_whitespace().filter(|word| *word != SILENCER).collect();
    if words.is_empty() { quoted(code) } else { format!("{}: {}", quoted(code), words.join(" ")) }
}
