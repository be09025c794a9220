//! The redirect to an OpenID Connect provider, and the callback from it.

use std::time::Duration;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderValue, header, request::Parts};

use super::{methods::SignInState, provider::PendingSignIn, routes::next, trouble::Trouble};
use crate::service::Credential;
use crate::web::{self, Fields, session::SignedCookie};

pub const CALLBACK: &str = "/sign-in/callback";

/// Ties the callback to the browser that was redirected, on whichever node it arrives.
const PENDING: SignedCookie = SignedCookie("rushline_trip");
/// Time enough to reset a forgotten password.
const PENDING_LASTS: Duration = Duration::from_mins(30);

pub async fn redirect(
    State(state): State<SignInState>,
    request: Parts,
) -> Result<Response, Trouble> {
    let provider = state.methods.provider.as_ref().ok_or(Trouble::NotOffered)?;
    let sessions = &state.app.sessions;
    let (url, pending) = provider.start().await?;
    let next = next(&Fields::of_query(&request));
    let cookie = sessions.set_cookie(&PENDING, &(pending, next), PENDING_LASTS, &request);
    let no_store = HeaderValue::from_static("no-store");
    let headers = [(header::SET_COOKIE, cookie), (header::CACHE_CONTROL, no_store)];
    Ok((headers, Redirect::to(url.as_str())).into_response())
}

pub async fn callback(
    State(state): State<SignInState>,
    request: Parts,
) -> Result<Response, Trouble> {
    let provider = state.methods.provider.as_ref().ok_or(Trouble::NotOffered)?;
    let (sessions, query) = (&state.app.sessions, Fields::of_query(&request));
    let said = |name| query.exact(name).map(String::from);
    let pending = sessions.cookie::<(PendingSignIn, String)>(&PENDING, &request);
    let Some((pending, next)) =
        pending.filter(|(pending, _)| said("state").as_ref() == Some(&pending.state))
    else {
        // A second tab, or the Back button, after signing in.
        return sessions.who(&request).map(|_| web::see_other("/")).ok_or(Trouble::Interrupted);
    };
    let Some(code) = said("code") else {
        let error: String = said("error").unwrap_or_default().chars().take(100).collect();
        tracing::info!(error, "the provider did not sign someone in");
        return Err(Trouble::Interrupted);
    };
    let person = provider.finish(code, pending).await?;
    let mut response = state.start_session(person, &next, Credential::Provider, &request).await?;
    response.headers_mut().append(header::SET_COOKIE, sessions.clear_cookie(&PENDING, &request));
    Ok(response)
}
