//! The browser's trip to an OpenID Connect provider and back.

use std::time::Duration;

use axum::response::{IntoResponse, Redirect, Response};
use http::{HeaderValue, header, request::Parts};

use super::{provider::Trip, routes::next, trouble::Trouble, ways::SignInState};
use crate::service::Credential;
use crate::web::{self, Fields, session::SignedCookie};

pub const CALLBACK: &str = "/sign-in/callback";

/// Ties the answer to the browser that left, and lets it come back to any node.
const TRIP: SignedCookie = SignedCookie::public("rushline_trip");
/// Time enough to reset a forgotten password.
const LONGEST_TRIP: Duration = Duration::from_mins(30);

pub async fn leave(state: &SignInState, request: &Parts) -> Result<Response, Trouble> {
    let provider = state.ways.provider.as_ref().ok_or(Trouble::NotOffered)?;
    let sessions = &state.app.sessions;
    let (url, trip) = provider.start().await?;
    let cookie = sessions.set_cookie(
        &TRIP,
        &(trip, next(&Fields::of_query(request))),
        LONGEST_TRIP,
        request,
    );
    let no_store = HeaderValue::from_static("no-store");
    let headers = [(header::SET_COOKIE, cookie), (header::CACHE_CONTROL, no_store)];
    Ok((headers, Redirect::to(url.as_str())).into_response())
}

pub async fn come_back(state: &SignInState, request: &Parts) -> Result<Response, Trouble> {
    let provider = state.ways.provider.as_ref().ok_or(Trouble::NotOffered)?;
    let (sessions, query) = (&state.app.sessions, Fields::of_query(request));
    let said = |name| query.exact(name).map(String::from);
    let trip = sessions.cookie::<(Trip, String)>(&TRIP, request);
    let Some((trip, next)) = trip.filter(|(trip, _)| said("state").as_ref() == Some(&trip.state))
    else {
        // A second tab, or the Back button, after signing in.
        return sessions.who(request).map(|_| web::see_other("/")).ok_or(Trouble::Interrupted);
    };
    let Some(code) = said("code") else {
        let error: String = said("error").unwrap_or_default().chars().take(100).collect();
        tracing::info!(error, "the provider did not sign someone in");
        return Err(Trouble::Interrupted);
    };
    let person = provider.finish(code, trip).await?;
    let mut response = state.let_in(person, &next, Credential::Provider, request).await?;
    response.headers_mut().append(header::SET_COOKIE, sessions.clear_cookie(&TRIP, request));
    Ok(response)
}
