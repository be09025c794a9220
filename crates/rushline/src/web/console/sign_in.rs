//! Signing in, by the link that `serve` printed or by any key.

use std::{sync::Arc, time::Instant};

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use cookie::{Cookie, SameSite};
use http::{HeaderMap, StatusCode, header};

use super::{Console, Page, frame, staff::Staff};
use crate::{
    net::says_https,
    service::{Caller, ServiceError, Unavailable},
    web::{self, Fields},
};

#[derive(Template)]
#[template(path = "web/console/html/sign_in.html")]
struct Form<'a> {
    next: &'a str,
    fault: Option<&'a str>,
}

impl Console {
    /// Browsers share cookies between ports, and one machine may run several servers.
    pub(super) fn cookie_name(&self) -> String {
        format!("rushline_console_{}", self.config.private_listen.port())
    }

    fn is_token(&self, text: &str) -> bool {
        blake3::hash(text.as_bytes()) == blake3::hash(self.token.as_bytes())
    }

    fn cookie(&self, value: String) -> Cookie<'static> {
        let cookie = Cookie::build((self.cookie_name(), value));
        cookie.path("/console").http_only(true).same_site(SameSite::Lax).build()
    }

    fn sign_in(&self, caller: Caller, next: &str, request: &HeaderMap) -> Response {
        let mut cookie = self.cookie(self.sessions.begin(caller, Instant::now()));
        // The private listener has no TLS of its own. A false claim only locks its sender out.
        cookie.set_secure(says_https(request));
        let next = Some(next).filter(|next| next.starts_with("/console")).unwrap_or("/console");
        ([(header::SET_COOKIE, cookie.to_string())], web::see_other(next)).into_response()
    }
}

/// Shown in place of whichever page was asked for, which is `next`.
pub fn form(next: &str, fault: Option<&str>) -> Response {
    frame::framed(None, None, StatusCode::UNAUTHORIZED, "Sign in", &Form { next, fault })
}

pub async fn by_link(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    fields: Fields,
) -> Response {
    if console.is_token(fields.text("token")) {
        return console.sign_in(Caller::start_up_link(), "", &headers);
    }
    form("", Some("That link is not this server’s. It prints a new one each time it starts."))
}

pub async fn by_key(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    fields: Fields,
) -> Page {
    let (secret, next) = (fields.text("key"), fields.text("next"));
    if console.is_token(secret) {
        return Ok(console.sign_in(Caller::start_up_link(), next, &headers));
    }
    let app = console.app.get().ok_or(Unavailable::StoreDown)?;
    let known = async {
        let caller = app.service.recognise(secret.as_bytes()).await?;
        app.service.confirm(&caller).await.map(|()| caller)
    };
    match known.await {
        Ok(caller) => Ok(console.sign_in(caller, next, &headers)),
        Err(ServiceError::Unauthenticated) => {
            Ok(form(next, Some("That is no key, or it was revoked.")))
        }
        Err(other) => Err(other.into()),
    }
}

pub async fn out(staff: Staff) -> Response {
    staff.console.sessions.end(&staff.session);
    let mut cookie = staff.console.cookie(String::new());
    cookie.make_removal();
    ([(header::SET_COOKIE, cookie.to_string())], web::see_other("/console")).into_response()
}
