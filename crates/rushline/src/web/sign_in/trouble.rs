//! Why signing in did not work, as a page.

use askama::Template;
use axum::{
    Extension,
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header};
use rushline_words::{Language, Phrasebook, Words};

use crate::{
    service::SignInError::{self, Busy, DeadLink, NotListed, TooOften},
    web::{Frame, Page, language_of},
};

pub static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

#[derive(Clone, Debug)]
pub enum Trouble {
    NotOffered,
    Refused(SignInError),
    OtherSite,
    /// The browser came back from the provider without its cookie, or was refused there.
    Interrupted,
    ProviderDown,
    BadAddress,
    TooManyMails,
    MailDown,
    /// The browser is signed out, but that could not be stored.
    HalfSignedOut,
}

/// A page that says one thing, and leads back to signing in.
#[derive(Template)]
#[template(path = "web/sign_in/message.html")]
pub struct Message {
    frame: Frame,
    t: Words,
    title: String,
    text: String,
}

impl Message {
    /// The messages `id` and `id-title`. The first may have one variable.
    pub fn new(language: Language, id: &str, (name, value): (&'static str, &str)) -> Self {
        // The page's own address holds a secret, or cannot be asked for again.
        let (frame, t) = (Frame { language, here: "/sign-in".into() }, PHRASES.open(language));
        let title = t.say(&format!("{id}-title")).into();
        Self { frame, title, text: t.fill(id).with(name, value).to_string(), t }
    }
}

/// Middleware that words a handler's [`Trouble`] in the request's language.
pub async fn explain(request: Request, next: Next) -> Response {
    let language = language_of(request.headers());
    let mut response = next.run(request).await;
    response.extensions_mut().remove::<Trouble>().map_or(response, |it| it.page(language))
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, Extension(self)).into_response()
    }
}

impl Trouble {
    pub fn page(&self, language: Language) -> Response {
        let (status, id) = match self {
            Self::NotOffered => (StatusCode::NOT_FOUND, "not-offered"),
            Self::Refused(DeadLink) => (StatusCode::UNAUTHORIZED, "dead-link"),
            Self::Refused(NotListed(_)) => (StatusCode::FORBIDDEN, "not-listed"),
            Self::OtherSite => (StatusCode::FORBIDDEN, "other-site"),
            Self::Interrupted => (StatusCode::UNAUTHORIZED, "interrupted"),
            Self::ProviderDown => (StatusCode::BAD_GATEWAY, "provider-down"),
            Self::BadAddress => (StatusCode::BAD_REQUEST, "bad-address"),
            Self::TooManyMails => (StatusCode::TOO_MANY_REQUESTS, "too-many-mails"),
            Self::Refused(TooOften) => (StatusCode::TOO_MANY_REQUESTS, "too-often"),
            Self::MailDown => (StatusCode::SERVICE_UNAVAILABLE, "mail-down"),
            Self::Refused(Busy) => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::HalfSignedOut => (StatusCode::SERVICE_UNAVAILABLE, "half-signed-out"),
        };
        let who = if let Self::Refused(NotListed(who)) = self { who.as_str() } else { "" };
        let wait = match status {
            StatusCode::TOO_MANY_REQUESTS => Some("300"),
            StatusCode::SERVICE_UNAVAILABLE => Some("5"),
            _ => None,
        };
        let page = Page(Message::new(language, id, ("who", who)));
        (status, wait.map(|seconds| [(header::RETRY_AFTER, seconds)]), page).into_response()
    }
}

impl From<SignInError> for Trouble {
    fn from(error: SignInError) -> Self {
        Self::Refused(error)
    }
}

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}

#[test]
fn markup_in_a_message_stays_text() {
    let frame = Frame { language: Language::Korean, here: "/?\"><b>".into() };
    let message = Message::new(frame.language, "sent", ("address", "<b>"));
    let html = Message { frame, title: "<b>".into(), ..message }.render().unwrap();
    assert!(html.contains("<html lang=\"ko\">") && !html.contains("<b>"), "{html}");
}
