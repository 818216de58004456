//! The subcommands. Each has an `Arguments` and a `run`.

mod act;
mod actor;
mod audit;
mod backup;
mod bench;
mod case;
mod chaos;
mod check;
mod completions;
mod conflict;
mod console;
mod demo;
mod doctor;
mod events;
mod evidence;
mod export;
mod federation;
mod forget;
mod genesis;
mod home;
mod import;
mod inbox;
mod key;
mod life;
mod login;
mod mcp;
mod member;
mod node;
mod oracle;
mod panel;
mod policy;
mod predicate;
mod proposal;
mod recall;
mod recovery;
mod replay;
mod resolve;
mod roster;
mod show;
mod snapshot;
mod status;
mod testnet;
mod token;
mod trust;
mod validate;
mod validator;
mod verify;

use anyhow::Result;

use crate::context::Context;
use crate::exit::Exit;
use crate::runtime::{block_on, unless_interrupted};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tell which of an agent's Markdown notes the repository contradicts
    Check(Box<check::Arguments>),
    /// Watch four real nodes catch a wrong belief, a liar and a crash
    Demo {
        /// Watch two hives sign a treaty and disagree instead
        #[arg(value_parser = ["federation"])]
        story: Option<String>,
    },
    /// Run a hive of real node processes on this machine
    #[command(subcommand)]
    Testnet(testnet::Action),
    /// Send a belief, or a file of them, and wait for the certified verdict
    Validate(Box<validate::Arguments>),
    /// Check the memories that an agent already has, and report which are wrong
    Import(Box<import::Arguments>),
    /// Save beliefs as JSON Lines or CSV, which `import` reads back
    Export(export::Arguments),
    /// Show how the poisoning screen would assess a belief, without sending it
    Screen(Box<validate::screen::Arguments>),
    /// Check certificates offline
    Verify(verify::Arguments),
    /// Show a belief and its verdict
    Show(show::Arguments),
    /// Report what proved true of a belief, which teaches the hive whom to believe
    Resolve(resolve::Arguments),
    /// Run recorded votes through the hive's weighing, offline
    Replay(replay::Arguments),
    /// Search the confirmed beliefs
    Recall(recall::Arguments),
    /// List everything that has happened to a belief, oldest first
    History(life::One),
    /// Withdraw a belief that you sent
    Retract(life::One),
    /// Have a belief, or all of them, judged again
    Revalidate(life::Revalidate),
    /// Report that you rely on a belief
    Use(life::Use),
    /// Say which predicates, such as "lives in", hold one value at a time
    #[command(subcommand)]
    Predicate(predicate::Action),
    /// Say, offline, whether one text contradicts another, as the memory judge would
    Conflict(conflict::Arguments),
    /// As an agent, ask for authority to act, and wait for the decision
    Act(Box<act::Arguments>),
    /// Review the cases that need a person, and follow what came of them
    #[command(subcommand)]
    Case(Box<case::Action>),
    /// Say who must decide each kind of action
    #[command(subcommand)]
    Panel(panel::Action),
    /// Grade, from the hive's own data, how well its oversight is measured
    Audit,
    /// Print the hive's log, and follow it until Ctrl-C
    Events(events::Arguments),
    /// Open the web console in your browser, signed in
    Console(console::Arguments),
    /// Show how each node is doing
    Status,
    /// Name what is wrong with a hive or a node's folder, and the fix
    Doctor(doctor::Arguments),
    /// Register and inspect agents, validators, oracles, reviewers and admins
    #[command(subcommand)]
    Actor(actor::Action),
    /// Set, move and check the trust that decides what an agent may do
    #[command(subcommand)]
    Trust(trust::Action),
    /// Serve an agent's or a validator's tools to an MCP client
    Mcp(mcp::Arguments),
    /// Answer a validator's assignments by hand
    #[command(subcommand)]
    Inbox(inbox::Action),
    /// Run a validator away from any node
    #[command(subcommand)]
    Validator(validator::Action),
    /// Run judges as an oracle, so that known answers test the validators
    #[command(subcommand)]
    Oracle(oracle::Action),
    /// Pin other hives, make treaties with them, and check their proofs
    #[command(subcommand)]
    Federation(federation::Action),
    /// Make a key pair, or show its public half
    #[command(subcommand)]
    Key(key::Action),
    /// Set up and run one node of a real hive
    #[command(subcommand)]
    Node(node::Action),
    /// Found a hive from its nodes' cards and its admins' public keys
    Genesis(genesis::Arguments),
    /// Write the folder through which this machine reaches a remote hive
    Login(login::Arguments),
    /// List, add and retire the hive's nodes, and change their keys
    #[command(subcommand)]
    Member(member::Action),
    /// Replace or revoke an agent's bearer token
    #[command(subcommand)]
    Token(token::Action),
    /// Show and change the hive's policy and rules
    #[command(subcommand)]
    Policy(policy::Action),
    /// See and approve the changes that other admins have proposed
    #[command(subcommand)]
    Proposal(proposal::Action),
    /// List and check proof that a node signed two conflicting messages
    #[command(subcommand)]
    Evidence(evidence::Action),
    /// Have every node dump its state and prune its consensus journal
    Snapshot(snapshot::Wait),
    /// Erase the text of some beliefs, or of a whole scope, from every node
    Forget(forget::Arguments),
    /// Save and check backups of a running hive
    #[command(subcommand)]
    Backup(backup::Action),
    /// Measure certified verdicts a second, latency and memory
    Bench(bench::Arguments),
    /// Print a script that completes these commands in your shell
    Completions(completions::Arguments),
}

impl Command {
    /// `definition` gives the whole command line, for the shell to complete.
    pub fn run(self, context: &Context, definition: fn() -> clap::Command) -> Result<Exit> {
        match self {
            Self::Check(arguments) => block_on(unless_interrupted(check::run(context, *arguments))),
            Self::Demo { story: None } => block_on(unless_interrupted(demo::run(context))),
            Self::Demo { story: Some(_) } => block_on(unless_interrupted(federation::demo::run(context))),
            Self::Federation(action) => block_on(federation::run(context, action)),
            Self::Testnet(action) => testnet::run(context, action),
            Self::Validate(arguments) => block_on(validate::run(context, *arguments)),
            Self::Import(arguments) => block_on(import::run(context, *arguments)),
            Self::Export(arguments) => block_on(unless_interrupted(export::run(context, arguments))),
            Self::Verify(arguments) => verify::run(context, arguments),
            Self::Show(arguments) => block_on(show::run(context, arguments)),
            Self::Resolve(arguments) => block_on(resolve::run(context, arguments)),
            Self::Replay(arguments) => replay::run(context, arguments),
            Self::Trust(action) => block_on(trust::run(context, action)),
            Self::Screen(arguments) => block_on(validate::screen::run(context, *arguments)),
            Self::Recall(arguments) => block_on(recall::run(context, arguments)),
            Self::History(life::One { id }) => block_on(show::history(context, id)),
            Self::Retract(arguments) => block_on(life::retract(context, arguments)),
            Self::Revalidate(arguments) => block_on(life::revalidate(context, arguments)),
            Self::Use(arguments) => block_on(life::report_use(context, arguments)),
            Self::Predicate(action) => block_on(predicate::run(context, action)),
            Self::Conflict(arguments) => conflict::run(context, arguments),
            Self::Act(arguments) => block_on(act::run(context, *arguments)),
            Self::Case(action) => block_on(case::run(context, *action)),
            Self::Panel(action) => block_on(panel::run(context, action)),
            Self::Audit => block_on(audit::run(context)),
            Self::Events(arguments) => block_on(events::run(context, arguments)),
            Self::Console(arguments) => block_on(console::run(context, arguments)),
            Self::Doctor(arguments) => block_on(doctor::run(context, arguments)),
            Self::Status => block_on(status::run(context)),
            Self::Actor(action) => block_on(actor::run(context, action)),
            Self::Mcp(arguments) => block_on(mcp::run(context, arguments)),
            Self::Completions(arguments) => completions::run(arguments, definition()),
            Self::Inbox(action) => block_on(inbox::run(context, action)),
            Self::Validator(action) => block_on(validator::run(context, action)),
            Self::Oracle(action) => block_on(oracle::run(context, action)),
            Self::Key(action) => key::run(context, action),
            Self::Node(action) => node::run(context, action),
            Self::Genesis(arguments) => genesis::run(context, arguments),
            Self::Login(arguments) => block_on(login::run(context, arguments)),
            Self::Member(action) => block_on(member::run(context, action)),
            Self::Token(action) => block_on(token::run(context, action)),
            Self::Policy(action) => block_on(policy::run(context, action)),
            Self::Proposal(action) => block_on(proposal::run(context, action)),
            Self::Evidence(action) => block_on(evidence::run(context, action)),
            Self::Snapshot(wait) => block_on(snapshot::snapshot(context, wait)),
            Self::Forget(arguments) => block_on(forget::run(context, arguments)),
            Self::Backup(action) => block_on(unless_interrupted(backup::run(context, action))),
            Self::Bench(arguments) => block_on(unless_interrupted(bench::run(context, arguments))),
        }
    }
}
