//! The application's state, which every route of the API, the pages and the console shares.

use std::{sync::Arc, time::Duration};

use super::session::Sessions;
use crate::service::{LedgerService, room::Rooms};

/// Routers clone this several times for each request, so it is one pointer.
pub type App = Arc<AppState>;

pub struct AppState {
    pub service: LedgerService,
    pub sessions: Sessions,
    pub rooms: Rooms,
    pub body_timeout: Duration,
}
