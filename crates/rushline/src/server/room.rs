//! Puts the room in front of rushline's own API and pages, and tells it who is asking.

use std::time::{Duration, UNIX_EPOCH};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::request::Parts;
use rushline_gate::{
    Body,
    room::{Arrival, Joining, Room},
};
use rushline_ledger::{Ledger, Millis};
use tower::{Layer, Service, ServiceExt};

use crate::{
    service::{Opening, ServiceError, room::ActiveRoom},
    web::{self, App, pages, sign_in},
};

/// Middleware for the public listener when there is no origin. It adds to any [`Arrival`] that an
/// outer layer has left.
pub async fn before_own_routes(State(app): State<App>, request: Request, next: Next) -> Response {
    let Some(active) = app.rooms.active() else { return next.run(request).await };
    let (mut head, body) = request.into_parts();
    let mut arrival = head.extensions.remove::<Arrival>().unwrap_or_default();
    let path = head.uri.path();
    if !Room::owns(path)
        && (arrival.skips || is_open_to_all(path) || app.has_key(&head.headers).await)
    {
        return next.run(Request::from_parts(head, body)).await;
    }
    arrival.language = Some(web::language_of(&head.headers));
    match signed_in(&app, &active, &head).await {
        Some((person, joining)) => (arrival.person, arrival.joining) = (Some(person), joining),
        None => (arrival.aside, arrival.account) = (Some(pages::sign_in_first()), None),
    }
    let routes =
        next.map_request(|request: http::Request<Body>| request.map(axum::body::Body::new));
    let mut request = Request::from_parts(head, Body::new(body));
    let room = active.room_for_own_routes(arrival, &mut request);
    let Ok(response) = room.layer(routes).call(request).await;
    response.map(axum::body::Body::new)
}

/// Signing in, and what its pages need.
fn is_open_to_all(path: &str) -> bool {
    sign_in::is_sign_in(path)
        || path.starts_with("/assets/")
        || matches!(path, "/language" | "/favicon.ico")
}

/// Reads the ledger only when a place may be taken or given up, so that a poll does not.
async fn signed_in(app: &App, room: &ActiveRoom, request: &Parts) -> Option<(String, Joining)> {
    let me = app.sessions.who(request)?;
    let person = me.id.to_string();
    let may_leave = Room::owns(request.uri.path()) && !request.method.is_safe();
    if !may_leave && room.has_placed(&person) {
        return Some((person, Joining::Now));
    }
    match app.service.read(&me.caller, move |ledger, now| joining(ledger, &me.id, now)).await {
        Ok(joining) => Some((person, joining)),
        Err(ServiceError::Unavailable(_)) => Some((person, Joining::Now)),
        Err(_) => None,
    }
}

fn joining(ledger: &Ledger, person: &str, now: Millis) -> Joining {
    match Opening::of(ledger, person, now) {
        Opening::Begun => Joining::Now,
        Opening::At(at) => Joining::From(UNIX_EPOCH + Duration::from_millis(at.0.unsigned_abs())),
        Opening::Never => Joining::Never,
    }
}
