//! Why signing in did not work, as a page.

use crate::service::SignInError::{self, Busy, DeadLink, NotListed, TooOften};
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header, request::Parts};
use rushline_words::Phrasebook;

use crate::web::{Frame, Message};

pub static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

#[derive(Debug)]
pub enum Trouble {
    NotOffered,
    Refused(SignInError),
    OtherSite,
    /// The browser came back from the provider without what it left with, or was refused there.
    Interrupted,
    ProviderDown,
    BadAddress,
    TooManyMails,
    MailDown,
    /// The browser is signed out, but the store did not hear of it.
    HalfSignedOut,
}

/// The response, or the page that explains why there is none.
pub fn shown(result: Result<Response, Trouble>, request: &Parts) -> Response {
    result.unwrap_or_else(|trouble| trouble.page(request))
}

impl Trouble {
    fn page(&self, request: &Parts) -> Response {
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
        let frame = frame(request);
        let words = PHRASES.open(frame.language);
        let who = if let Self::Refused(NotListed(who)) = self { who.as_str() } else { "" };
        let (title, text) = (words.say(&format!("{id}-title")), words.fill(id).with("who", who));
        let page = Message::new(frame, status, title, text).link("/sign-in", words.say("back"));
        let mut response = page.into_response();
        let wait = match status {
            StatusCode::TOO_MANY_REQUESTS => Some("300"),
            StatusCode::SERVICE_UNAVAILABLE => Some("5"),
            _ => None,
        };
        response
            .headers_mut()
            .extend(wait.map(|it| (header::RETRY_AFTER, HeaderValue::from_static(it))));
        response
    }
}

/// For a page whose own address holds a secret, or cannot be asked for again.
pub fn frame(request: &Parts) -> Frame {
    Frame { here: "/sign-in".into(), ..Frame::of(request) }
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
