//! Who is using the console, and what every page does on their behalf.

use std::{sync::Arc, time::Instant};

use axum::{
    Extension,
    extract::{FromRequestParts, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::CONTENT_TYPE, request::Parts};
use rushline_gate::Bulkhead;
use rushline_ledger::{Id, Ledger, Millis, Role};

use super::{Access, Console, Page, form, frame, session::Session, sign_in, work};
use crate::{
    service::{Caller, Change, LedgerService, Unavailable},
    web::{self, Fields, Problem, session::same_origin},
};

#[derive(Clone)]
pub struct Staff {
    pub console: Arc<Console>,
    pub session: Arc<Session>,
    /// Of the request.
    pub path: String,
}

/// What the next page is to say. It goes with the answer, so that a repeat says it again.
#[derive(Clone)]
struct Done(String);

/// Middleware of every route: refuses cross-site requests, and callers who lack the role.
pub async fn admit(
    State((console, access)): State<(Arc<Console>, Access)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    if let Err(denied) = same_origin(&parts) {
        return frame::problem(None, &denied.into());
    }
    let Some(role) = access else {
        return as_page(None, next.run(Request::from_parts(parts, body)).await);
    };
    let Some(staff) = Staff::of(console, &parts).await else {
        return sign_in::form(&web::Frame::of(&parts).here, None);
    };
    if let Err(denial) = staff.caller().require(role) {
        return frame::problem(Some(&staff), &denial.into());
    }
    parts.extensions.insert(staff.clone());
    let mut response = staff.answer(Request::from_parts(parts, body), next).await.into_response();
    if let Some(Done(notice)) = response.extensions_mut().remove() {
        *staff.session.notice.lock() = Some(notice);
    }
    as_page(Some(&staff), response)
}

fn as_page(staff: Option<&Staff>, response: Response) -> Response {
    match response.extensions().get::<Problem>() {
        Some(problem) => frame::problem(staff, problem),
        None => response,
    }
}

impl Staff {
    async fn of(console: Arc<Console>, request: &Parts) -> Option<Self> {
        let cookie = web::cookie(&request.headers, &console.cookie_name())?;
        let session = console.sessions.find(cookie, Instant::now())?;
        let staff = Self { console, session, path: request.uri.path().into() };
        if let Ok(service) = staff.service()
            && staff.caller().key_hash().is_some()
            && service.is_revoked(staff.caller()).await
        {
            staff.console.sessions.end(&staff.session);
            return None;
        }
        Some(staff)
    }

    /// Checks a form's [`Stamp`](web::Stamp). Uploads are exempt: a file changes nothing by itself.
    async fn answer(&self, request: Request, next: Next) -> Page {
        let kind = request.headers().get(CONTENT_TYPE).map_or(&[][..], |kind| kind.as_bytes());
        if request.method().is_safe() || kind.starts_with(b"multipart/") {
            return Ok(next.run(request).await);
        }
        let (head, body) = request.into_parts();
        let body = Fields::body(body, form::LARGEST_FORM, form::READ_TIMEOUT).await?;
        let fields = Fields::parse(&body)?;
        if fields.exact(web::MADE_FOR).is_some_and(|name| name != self.name()) {
            let detail = format!(
                "That page was made for someone else, so nothing was changed. \
                 This browser is now signed in as {}.",
                self.name()
            );
            return Err(Problem::forbidden(detail));
        }
        let path = blake3::hash(head.uri.path().as_bytes());
        let form = blake3::keyed_hash(path.as_bytes(), &body);
        let handler = next.run(Request::from_parts(head, body.into()));
        let has_key = fields.given("key").is_some();
        Ok(if has_key { self.session.sent.once(form, handler).await } else { handler.await })
    }

    pub fn caller(&self) -> &Caller {
        &self.session.caller
    }

    /// As the journal records it.
    pub fn name(&self) -> Id {
        self.caller().name.clone()
    }

    /// Whether to show what takes this role. The service checks the role again.
    pub fn may(&self, role: Role) -> bool {
        self.caller().require(role).is_ok()
    }

    pub fn service(&self) -> Result<&LedgerService, Problem> {
        Ok(&self.console.app.get().ok_or(Unavailable::StoreDown)?.service)
    }

    /// Runs `look` on a copy of the ledger, so that no decision waits for it.
    pub async fn look<R: Send + 'static>(
        &self,
        look: impl FnOnce(&Ledger, Millis) -> Result<R, Problem> + Send + 'static,
    ) -> Result<R, Problem> {
        self.look_in(&self.console.brief, look).await
    }

    pub async fn look_in<R: Send + 'static>(
        &self,
        bulkhead: &Bulkhead,
        look: impl FnOnce(&Ledger, Millis) -> Result<R, Problem> + Send + 'static,
    ) -> Result<R, Problem> {
        let permit = work::enter(bulkhead).await?;
        let (ledger, now) = self.copy().await?;
        work::run(permit, move || look(&ledger, now)).await?.0
    }

    /// Like [`Self::look_in`], for a page whose template borrows from the ledger.
    pub async fn render(
        &self,
        bulkhead: &Bulkhead,
        page: impl FnOnce(&Self, &Ledger) -> Page + Send + 'static,
    ) -> Page {
        let staff = self.clone();
        self.look_in(bulkhead, move |ledger, _| page(&staff, ledger)).await
    }

    /// Take a permit first: a copy costs the ledger memory for as long as it is kept.
    pub async fn copy(&self) -> Result<(Ledger, Millis), Problem> {
        Ok(self.service()?.read(self.caller(), |ledger, now| (ledger.clone(), now)).await?)
    }

    pub async fn change<R: Send + 'static>(&self, change: Change<R>) -> Result<R, Problem> {
        Ok(self.service()?.change(self.caller(), change).await?)
    }

    /// Goes on to the page at `path`, which says what was done.
    pub fn done(&self, path: &str, notice: String) -> Page {
        Ok((Extension(Done(notice)), web::see_other(path)).into_response())
    }
}

impl<S: Sync> FromRequestParts<S> for Staff {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        request.extensions.remove().ok_or(StatusCode::UNAUTHORIZED)
    }
}
