//! The HTTP API. `docs/http.md` describes it.
//!
//! Imports run one way: the server uses `routes`, which uses the handlers, which use `caller`, `ids` and `app`, which
//! use `input`, `reply` and `problem`, which use `openapi`.

mod activity;
mod actors;
mod allowance;
mod app;
mod attention;
mod beliefs;
mod caller;
mod case_index;
mod commands;
mod connections;
mod console;
mod counters;
mod envelopes;
mod events;
mod explanation;
mod federation;
mod history;
mod hive;
mod ids;
mod inbox;
mod input;
mod judges;
mod listing;
mod metrics;
mod observations;
mod openapi;
mod origin;
mod oversight;
mod problem;
mod recall;
mod recent;
mod reply;
mod routes;
mod screen;
mod server;
mod snapshot;
mod status;
mod vitals;

use self::app::{App, AppState, in_turn};
use self::problem::{Problem, Reply};
use self::routes::router;
pub(crate) use self::server::Server;
