//! `/sign-in` and `/sign-out`.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    middleware::from_fn,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::request::Parts;
use rushline_words::Words;

use super::{
    by_mail, by_provider,
    methods::{Methods, SignInState},
    sign_out,
    trouble::{PHRASES, Trouble, explain},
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
    title: String,
    next: &'a str,
    methods: &'a Methods,
}

pub fn routes(config: &Config, app: App) -> anyhow::Result<Router> {
    Ok(Router::new()
        .route("/sign-in", get(sign_in))
        .route("/sign-in/link/{token}", get(by_link))
        .route("/sign-in/provider", get(by_provider::redirect))
        .route(by_provider::CALLBACK, get(by_provider::callback))
        .route("/sign-in/mail", post(by_mail::ask))
        .route("/sign-in/mail/{token}", get(by_mail::follow))
        .route("/sign-out", post(sign_out::send))
        .route_layer(from_fn(explain))
        .with_state(SignInState { app, methods: Methods::new(config)?.into() }))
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
    let title = t.say("title").into();
    Page(SignInPage { frame, t, title, next: &next, methods: &state.methods }).into_response()
}

async fn by_link(
    State(state): State<SignInState>,
    Path(token): Path<String>,
    request: Parts,
) -> Result<Response, Trouble> {
    let link = read_link(&state.app.sessions.signer, &token);
    let (person, generation) = link.ok_or(SignInError::DeadLink)?;
    let next = next(&Fields::of_query(&request));
    state.start_session(person, &next, Credential::PersonalLink { generation }, &request).await
}
