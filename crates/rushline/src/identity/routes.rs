//! `/sign-in` and `/sign-out`.

use axum::{
    Router,
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use http::{HeaderValue, header, request::Parts};

use super::{Denied, Me, links};
use crate::{api::Api, config::Config, problem::Problem};

pub fn routes(_config: &Config, api: Api) -> anyhow::Result<Router> {
    Ok(Router::new()
        .route("/sign-in/link/{token}", get(by_link))
        .route("/sign-out", post(sign_out))
        .with_state(api))
}

/// Whether a path must work from outside the waiting room.
pub fn is_sign_in(path: &str) -> bool {
    matches!(path, "/sign-in" | "/sign-out") || path.starts_with("/sign-in/")
}

async fn by_link(
    State(api): State<Api>,
    Path(token): Path<String>,
    request: Parts,
) -> Result<Response, Problem> {
    let (id, generation) = links::read(api.sessions.signer(), &token).ok_or(Denied::SignedOut)?;
    let me = Me::new(id, Some(generation));
    api.desk.read(&me.caller, |_, _| ()).await?;
    Ok(home(api.sessions.start(&me.id, generation, &request)))
}

async fn sign_out(State(api): State<Api>, request: Parts) -> Result<Response, Denied> {
    api.sessions.same_origin(&request)?;
    Ok(home(api.sessions.end(&request)))
}

fn home(cookie: HeaderValue) -> Response {
    let no_store = HeaderValue::from_static("no-store");
    ([(header::SET_COOKIE, cookie), (header::CACHE_CONTROL, no_store)], Redirect::to("/"))
        .into_response()
}
