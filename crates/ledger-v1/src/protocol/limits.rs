//! Bounds on what one sender can ask a hive to hold. They are part of the rules: every node applies the same ones.

use std::time::Duration;

/// A belief's text.
pub const TEXT_BYTES: usize = 16 << 10;
/// One request to validate a belief, as JSON.
pub const REQUEST_BYTES: usize = 64 << 10;
/// One command inside an envelope: a request, and room for what a node wraps around it.
pub const COMMAND_BYTES: usize = 2 * REQUEST_BYTES;
/// Commands under one signature.
pub const ENVELOPE_COMMANDS: usize = 4096;
/// How far ahead an envelope may expire.
pub const ENVELOPE_LIFETIME: Duration = Duration::from_secs(3600);
/// A name: of an actor, node, owner, scope, domain, tag or context key.
pub const NAME_BYTES: usize = 128;
/// Items in a context, a list of tags, of evidence or of conflicts.
pub const LIST_ITEMS: usize = 32;
/// One context value.
pub const CONTEXT_VALUE_BYTES: usize = 1 << 10;
/// A ballot's reasoning and evidence together.
pub const BALLOT_TEXT_BYTES: usize = 8 << 10;
/// The longest deadline, in seconds.
pub const DEADLINE_SECONDS: u32 = 86_400;
/// Nodes in a hive.
pub const NODES: usize = 64;
/// Registered actors, revoked ones included.
pub const ACTORS: usize = 65_536;
/// Active validators.
pub const VALIDATORS: usize = 1024;
/// Sponsors of one belief.
pub const SPONSORS: usize = 4096;
