//! The first screen of help: commands in groups, by who uses them.

use std::fmt::Write as _;

use clap::Command;
use clap::builder::StyledStr;

/// Each heading with its commands. `credence` alone and `-h` show only the first group.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Start here", &["check", "demo", "testnet", "validate", "verify", "recall", "console", "mcp"]),
    (
        "For agents and their developers",
        &["show", "history", "import", "export", "revalidate", "retract", "use", "act", "screen", "conflict"],
    ),
    ("For reviewers", &["case", "audit"]),
    ("For validators and oracles", &["validator", "inbox", "oracle", "resolve", "replay"]),
    (
        "For admins",
        &["actor", "token", "trust", "panel", "predicate", "policy", "proposal", "member", "federation", "forget"],
    ),
    ("For operators", &["status", "doctor", "events", "node", "genesis", "backup", "snapshot", "evidence", "bench"]),
    ("Setting up this machine", &["login", "key", "completions"]),
];

/// Clap has one list for all commands, so the groups take the place of the text before the options.
const TEMPLATE: &str = "{about}\n\n{usage-heading} {usage}\n\n{before-help}Options:\n{options}{after-help}";
const MORE: &str = "`credence --help` lists every command, and `credence COMMAND --help` explains one.";
const EXIT_CODES: &str = "`credence COMMAND --help` explains a command.\n\n\
Exit codes: 0 done (for one belief: confirmed), 1 error or bad certificate, 2 usage, 3 contradicted,\n\
4 undecided, 5 rejected, 6 still pending.";

pub fn grouped(root: Command) -> Command {
    let (first, all) = (listing(&root, &GROUPS[..1]), listing(&root, &GROUPS));
    root.help_template(TEMPLATE).before_help(first).before_long_help(all).after_help(MORE).after_long_help(EXIT_CODES)
}

fn listing(root: &Command, groups: &[(&str, &[&str])]) -> StyledStr {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut sections = Vec::new();
    for (heading, names) in groups {
        let mut section = format!("{header}{heading}:{header:#}");
        for name in *names {
            let about = root.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            write!(section, "\n  {literal}{name:width$}{literal:#}  {about}").expect("a string takes any text");
        }
        sections.push(section);
    }
    sections.join("\n\n").into()
}
