//! Why a page cannot be shown or a form was not taken, as a page.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{StatusCode, Uri, header};
use rushline_ledger::Outcome;
use rushline_words::Words;

use super::PHRASES;
use crate::{
    service::{ServiceError, Unavailable},
    web::{
        Fields, Frame, Page, Problem, see_other,
        session::{Denied, SignedInAs},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    SignedOut,
    NotListed,
    OtherSite,
    TooFast,
    AllowanceSpent {
        seconds: u32,
    },
    /// They asked to leave a waitlist, and have been given the seat or offered it meanwhile.
    CameThrough,
    Changed,
    BadForm,
    BadNumber,
    BasketFull,
    NoSuchItem,
    NoSuchPage,
    Busy,
    OutcomeUnknown,
}

/// Where a form was sent, and what it held.
pub type Unsent = (Uri, Arc<Fields>);

#[derive(Template)]
#[template(path = "web/pages/html/trouble.html")]
struct TroublePage {
    frame: Frame,
    t: Words,
    title: String,
    id: &'static str,
    /// Said of forms only: a page that fails may be the one after a form that worked.
    changed_nothing: bool,
    /// The same form with the same key, for when sending it again can help.
    again: Option<Unsent>,
    who: Option<SignedInAs>,
    link: (String, &'static str),
}

impl Trouble {
    pub fn page(self, frame: Frame, who: Option<SignedInAs>, unsent: Option<Unsent>) -> Response {
        if self == Self::SignedOut && unsent.is_none() {
            let next: String = form_urlencoded::byte_serialize(frame.here.as_bytes()).collect();
            let query = if frame.here == "/" { String::new() } else { format!("?next={next}") };
            return see_other(&format!("/sign-in{query}"));
        }
        let (status, id) = match self {
            Self::SignedOut => (StatusCode::UNAUTHORIZED, "signed-out"),
            Self::NotListed => (StatusCode::FORBIDDEN, "not-listed"),
            Self::OtherSite => (StatusCode::FORBIDDEN, "other-site"),
            Self::TooFast => (StatusCode::TOO_MANY_REQUESTS, "too-fast"),
            Self::AllowanceSpent { .. } => (StatusCode::TOO_MANY_REQUESTS, "allowance-spent"),
            Self::CameThrough => (StatusCode::CONFLICT, "came-through"),
            Self::Changed => (StatusCode::CONFLICT, "changed"),
            Self::BadForm => (StatusCode::BAD_REQUEST, "bad-form"),
            Self::BadNumber => (StatusCode::BAD_REQUEST, "bad-number"),
            Self::BasketFull => (StatusCode::CONFLICT, "basket-full"),
            Self::NoSuchItem => (StatusCode::NOT_FOUND, "no-such-item"),
            Self::NoSuchPage => (StatusCode::NOT_FOUND, "no-such-page"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::OutcomeUnknown => (StatusCode::SERVICE_UNAVAILABLE, "outcome-unknown"),
        };
        let retry_after = match self {
            Self::TooFast | Self::Busy | Self::OutcomeUnknown => Some(1),
            Self::AllowanceSpent { seconds } => Some(seconds),
            _ => None,
        };
        let is_temporary = retry_after.is_some();
        let (path, label) = match self {
            Self::SignedOut => ("/sign-in", "sign-in"),
            Self::BasketFull => ("/basket", "to-basket"),
            Self::NoSuchItem => ("/search", "to-search"),
            _ if is_temporary && unsent.is_none() => {
                (crate::web::local_path(&frame.here), "try-again")
            }
            _ => ("/", "to-home"),
        };
        let (t, link) = (PHRASES.open(frame.language), (path.to_owned(), label));
        let changed_nothing = unsent.is_some() && self != Self::OutcomeUnknown;
        let page = TroublePage {
            frame,
            title: t.say(&format!("{id}-title")).into(),
            t,
            id,
            changed_nothing,
            again: unsent.filter(|_| is_temporary),
            who: who.filter(|_| self != Self::SignedOut),
            link,
        };
        (status, retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]), Page(page))
            .into_response()
    }
}

/// Middleware that gives a browser a page, where a program gets `not_found`.
pub async fn guide_the_lost(request: Request, next: Next) -> Response {
    let accept = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let wants_page = accept.is_some_and(|it| it.contains("text/html"))
        && !request.uri().path().starts_with("/v1/");
    let language = wants_page.then(|| crate::web::language_of(request.headers()));
    let response = next.run(request).await;
    let is_lost = match response.status() {
        StatusCode::NOT_FOUND => response.extensions().get::<Problem>().is_some(),
        status => status == StatusCode::METHOD_NOT_ALLOWED,
    };
    match language.filter(|_| is_lost) {
        Some(language) => {
            Trouble::NoSuchPage.page(Frame { language, here: "/".into() }, None, None)
        }
        None => response,
    }
}

impl From<Denied> for Trouble {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::OtherSite => Self::OtherSite,
            Denied::TooFast => Self::TooFast,
        }
    }
}

impl From<Unavailable> for Trouble {
    fn from(why: Unavailable) -> Self {
        match why {
            Unavailable::Busy | Unavailable::StoreDown | Unavailable::Outdated => Self::Busy,
            Unavailable::OutcomeUnknown => Self::OutcomeUnknown,
        }
    }
}

impl From<ServiceError> for Trouble {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::Unauthenticated => Self::SignedOut,
            ServiceError::Forbidden(_) | ServiceError::Invalid(_) | ServiceError::NoRoom => {
                Self::BadForm
            }
            ServiceError::Changed { shown, now_has } => {
                let has_seat = now_has.is_some_and(|it| it.state != Outcome::Waitlisted);
                let came_through = shown.state == Outcome::Waitlisted && has_seat;
                if came_through { Self::CameThrough } else { Self::Changed }
            }
            ServiceError::AllowanceSpent { seconds } => Self::AllowanceSpent { seconds },
            ServiceError::Unavailable(why) => why.into(),
        }
    }
}
