//! Who is using the console, and what every page does on their behalf.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{FromRequestParts, Request, State},
    middleware::Next,
    response::Response,
};
use http::{StatusCode, request::Parts};
use rushline_ledger::{Id, Ledger, Millis, Role};

use super::{Access, Console, Page, frame, session::Session, sign_in, work::Lane};
use crate::{
    api::{Api, require},
    desk::{Caller, Desk, DeskError},
    identity::same_origin,
    journal::Unavailable,
    problem::Problem,
    web,
};

#[derive(Clone)]
pub struct Staff {
    pub console: Arc<Console>,
    pub session: Arc<Session>,
}

/// Stands in front of every route: no handler runs for another site or for too small a role.
pub async fn admit(
    State((console, access)): State<(Arc<Console>, Access)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    if let Err(denied) = same_origin(&parts) {
        return frame::problem(None, &denied.into());
    }
    let mut staff = None;
    if let Some(role) = access {
        let Some(known) = Staff::of(console, &parts).await else {
            return sign_in::form(&web::Frame::of(&parts).here, None);
        };
        if let Err(problem) = require(known.caller(), role, "do this") {
            return frame::problem(Some(&known), &problem);
        }
        parts.extensions.insert(known.clone());
        staff = Some(known);
    }
    let response = next.run(Request::from_parts(parts, body)).await;
    match response.extensions().get::<Problem>() {
        Some(problem) => frame::problem(staff.as_ref(), problem),
        None => response,
    }
}

impl Staff {
    async fn of(console: Arc<Console>, request: &Parts) -> Option<Self> {
        let cookie = web::cookie(&request.headers, &console.cookie_name())?;
        let staff = Self { session: console.sessions.find(cookie, Instant::now())?, console };
        // The key may have been revoked. While the store cannot say, a session goes on working.
        if let Ok(desk) = staff.desk()
            && staff.caller().key_hash().is_some()
            && desk.read(staff.caller(), |_, _| ()).await == Err(DeskError::Unauthenticated)
        {
            staff.console.sessions.end(&staff.session);
            return None;
        }
        Some(staff)
    }

    pub fn caller(&self) -> &Caller {
        &self.session.caller
    }

    /// As the journal records it.
    pub fn name(&self) -> Id {
        self.caller().name.clone()
    }

    pub fn may(&self, role: Role) -> bool {
        self.caller().role >= role
    }

    pub fn api(&self) -> Result<&Api, Problem> {
        self.console.api.get().ok_or_else(|| Unavailable::StoreDown.into())
    }

    pub fn desk(&self) -> Result<&Desk, Problem> {
        Ok(&self.api()?.desk)
    }

    /// Looks through a copy of the ledger, so that no turn waits for it.
    pub async fn look<R: Send + 'static>(
        &self,
        look: impl FnOnce(&Ledger, Millis) -> Result<R, Problem> + Send + 'static,
    ) -> Result<R, Problem> {
        self.look_in(&self.console.brief, look).await
    }

    pub async fn look_in<R: Send + 'static>(
        &self,
        lane: &Lane,
        look: impl FnOnce(&Ledger, Millis) -> Result<R, Problem> + Send + 'static,
    ) -> Result<R, Problem> {
        let place = lane.enter().await?;
        let (ledger, now) = self.copy().await?;
        place.run(move || look(&ledger, now)).await?.0
    }

    /// Take a place in a lane first: a copy costs the ledger memory for as long as it is kept.
    pub async fn copy(&self) -> Result<(Ledger, Millis), Problem> {
        Ok(self.desk()?.read(self.caller(), |ledger, now| (ledger.clone(), now)).await?)
    }

    pub async fn change<R: Send + 'static>(
        &self,
        change: impl FnMut(&mut Ledger, Millis) -> R + Send + 'static,
    ) -> Result<R, Problem> {
        Ok(self.desk()?.write(self.caller(), 1, change).await?)
    }

    /// Goes on to the page at `path`, which says what was done.
    pub fn done(&self, path: &str, notice: String) -> Page {
        *self.session.notice.lock() = Some(notice);
        Ok(web::see_other(path))
    }
}

impl<S: Sync> FromRequestParts<S> for Staff {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        request.extensions.remove().ok_or(StatusCode::UNAUTHORIZED)
    }
}
