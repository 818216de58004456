//! `GET /v1/vitals`: what can go wrong slowly.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::RefusalCode;
use credence_protocol::api::Vitals;

use super::caller::Caller;
use super::reply::{Json, ok};
use super::{App, AppState, Problem, Reply};

pub(super) async fn vitals(State(app): AppState, _caller: Caller) -> Reply<Json<Vitals>> {
    Ok(ok(&app.vitals().await?))
}

impl App {
    pub(super) async fn vitals(self: &Arc<Self>) -> Reply<Vitals> {
        let (app, now) = (self.clone(), SystemTime::now().into());
        let read = self.read(move |reader| Ok((app.home.disk(), reader.silent_validators(now)?)));
        let (disk, silent_validators) = read.await?;
        let disk = disk.map_err(|error| {
            tracing::error!(error = format!("{error:#}"), "cannot measure the disk");
            Problem::new(RefusalCode::Unavailable, "this node cannot reach its data folder: see its log")
        })?;
        Ok(Vitals { disk, tls_expires: self.tls_expires, silent_validators })
    }
}
