//! `/sign-in` and `/sign-out`.

use askama::Template;
use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::request::Parts;
use rushline_words::Words;

use super::{
    by_mail, by_provider, sign_out,
    trouble::{PHRASES, shown},
    ways::{SignInState, Ways},
};
use crate::{
    config::Config,
    service::{Credential, SignInError, read_link},
    web::{self, App, Fields, Frame, Page},
};

/// It has to fit in a cookie, and in a link in a mail.
const LONGEST_NEXT: usize = 500;

#[derive(Template)]
#[template(path = "web/sign_in/sign_in.html")]
struct SignInPage<'a> {
    frame: Frame,
    t: Words,
    next: &'a str,
    ways: &'a Ways,
}

pub fn routes(config: &Config, app: App) -> anyhow::Result<Router> {
    Ok(Router::new()
        .route("/sign-in", get(sign_in))
        .route("/sign-in/link/{token}", get(by_link))
        .route("/sign-in/provider", get(leave))
        .route(by_provider::CALLBACK, get(come_back))
        .route("/sign-in/mail", post(ask_for_mail))
        .route("/sign-in/mail/{token}", get(by_mailed_link))
        .route("/sign-out", post(sign_out::send))
        .with_state(SignInState { app, ways: Ways::new(config)?.into() }))
}

/// Whether a path must work from outside the waiting room.
pub fn is_sign_in(path: &str) -> bool {
    matches!(path, "/sign-in" | "/sign-out") || path.starts_with("/sign-in/")
}

/// The page of this site to go on to.
pub(super) fn next(fields: &Fields) -> String {
    let next =
        fields.given("next").filter(|it| it.len() <= LONGEST_NEXT && !it.starts_with("/sign-"));
    web::local_path(next.unwrap_or_default()).into()
}

async fn sign_in(State(state): State<SignInState>, request: Parts) -> Response {
    let (next, frame) = (next(&Fields::of_query(&request)), Frame::of(&request));
    if let Some(me) = state.app.sessions.who(&request)
        && state.app.service.confirm(&me.caller).await.is_ok()
    {
        return web::see_other(&next);
    }
    let t = PHRASES.open(frame.language);
    Page(SignInPage { frame, t, next: &next, ways: &state.ways }).into_response()
}

async fn by_link(
    State(state): State<SignInState>,
    Path(token): Path<String>,
    request: Parts,
) -> Response {
    let Some((person, generation)) = read_link(state.app.sessions.signer(), &token) else {
        return shown(Err(SignInError::DeadLink.into()), &request);
    };
    let (next, link) = (next(&Fields::of_query(&request)), Credential::PersonalLink { generation });
    shown(state.let_in(person, &next, link, &request).await, &request)
}

async fn leave(State(state): State<SignInState>, request: Parts) -> Response {
    shown(by_provider::leave(&state, &request).await, &request)
}

async fn come_back(State(state): State<SignInState>, request: Parts) -> Response {
    shown(by_provider::come_back(&state, &request).await, &request)
}

async fn ask_for_mail(State(state): State<SignInState>, request: Parts, form: Body) -> Response {
    shown(by_mail::ask(&state, &request, form).await, &request)
}

async fn by_mailed_link(
    State(state): State<SignInState>,
    Path(token): Path<String>,
    request: Parts,
) -> Response {
    shown(by_mail::follow(&state, &token, &request).await, &request)
}
