//! The application's state, which every route of the API, the pages and the console shares.

use std::{ops::Deref, sync::Arc, time::Duration};

use axum::extract::FromRef;

use super::session::Sessions;
use crate::service::{LedgerService, room::Rooms};

/// Routers clone this several times for each request, so it is one pointer.
#[derive(Clone)]
pub struct App(pub Arc<AppState>);

pub struct AppState {
    pub service: LedgerService,
    pub sessions: Sessions,
    pub rooms: Rooms,
    pub body_timeout: Duration,
}

impl Deref for App {
    type Target = AppState;

    fn deref(&self) -> &AppState {
        &self.0
    }
}

impl FromRef<App> for Sessions {
    fn from_ref(app: &App) -> Self {
        app.sessions.clone()
    }
}
