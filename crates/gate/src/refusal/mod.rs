//! The answers that the gate gives in a service's place.

mod navigation;
mod problem;

use std::error::Error;
use std::ops::Range;

use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode};

pub(crate) use self::navigation::Navigation;
use self::navigation::PlainPage;
pub use self::problem::Problem;
use crate::body::Body;
use crate::message::accepts;

/// When to come back, in milliseconds. Each refusal draws its own, so that a crowd that was refused
/// together does not return together.
const RETRY_AFTER_MS: Range<u32> = 2_001..12_000;

/// Why a call got no answer from the guarded service.
///
/// A layer turns it into a response, and leaves it in that response's extensions for an outer
/// layer that wants to write a page of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Every slot is taken, and the queue is full or took too long.
    #[error("The service is busy")]
    Busy,
    /// The breaker is open.
    #[error("The service is not answering")]
    OriginDown,
    /// No connection could be made, so nothing was sent.
    #[error("The service could not be reached")]
    Unreachable,
    /// The call was sent, and broke off.
    #[error("The service failed to answer")]
    OriginFailed,
    /// The call was sent, and not answered in time.
    #[error("The service is taking too long")]
    Timeout,
    /// The visitor has another request running, under [`Merge::One`](crate::Merge::One).
    #[error("Your earlier request is still running")]
    InProgress,
    /// A repeated write, whose answer could not be kept.
    #[error("This request was sent twice")]
    AlreadyDone,
    /// An `Idempotency-Key` came again with another body.
    #[error("This Idempotency-Key was already used with another body")]
    KeyReused,
    /// The request is malformed, or its body broke off.
    #[error("The request is malformed or incomplete")]
    Malformed,
    /// Servers would disagree on which page the path names.
    #[error("The address can be read in more than one way")]
    AmbiguousPath,
    /// The request's body stopped arriving.
    #[error("The request arrived too slowly")]
    TooSlow,
}

/// Whether a refused request has had its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processed {
    /// It is safe to send again.
    No,
    /// The service may have acted on it, or may yet.
    Unknown,
    /// The service acted on it, once.
    Yes,
}

impl Refusal {
    /// The HTTP status of the response.
    pub fn status(self) -> StatusCode {
        match self {
            Self::Busy | Self::OriginDown => StatusCode::SERVICE_UNAVAILABLE,
            Self::Unreachable | Self::OriginFailed => StatusCode::BAD_GATEWAY,
            Self::Timeout => StatusCode::GATEWAY_TIMEOUT,
            Self::InProgress | Self::AlreadyDone => StatusCode::CONFLICT,
            Self::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Malformed | Self::AmbiguousPath => StatusCode::BAD_REQUEST,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
        }
    }

    /// The stable `code` of the problem document.
    pub fn code(self) -> &'static str {
        match self {
            Self::Busy => "busy",
            Self::OriginDown => "origin_down",
            Self::Unreachable | Self::OriginFailed => "origin_failed",
            Self::Timeout => "origin_timeout",
            Self::InProgress => "in_progress",
            Self::AlreadyDone => "already_done",
            Self::KeyReused => "key_reused",
            Self::Malformed | Self::AmbiguousPath => "bad_request",
            Self::TooSlow => "too_slow",
        }
    }

    /// Whether the request has had its effect.
    pub fn processed(self) -> Processed {
        match self {
            Self::OriginFailed | Self::Timeout => Processed::Unknown,
            Self::AlreadyDone => Processed::Yes,
            Self::Busy
            | Self::OriginDown
            | Self::Unreachable
            | Self::InProgress
            | Self::KeyReused
            | Self::Malformed
            | Self::AmbiguousPath
            | Self::TooSlow => Processed::No,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Busy | Self::OriginDown | Self::Unreachable => "Try again in a few seconds.",
            Self::OriginFailed | Self::Timeout => {
                "If it was meant to change something, check whether it did before you send it again."
            }
            Self::InProgress => "Wait for the earlier one to finish, then try again.",
            Self::AlreadyDone => "Its answer cannot be shown again. Do not send it again.",
            Self::KeyReused => "Use a new key for a new request.",
            Self::Malformed | Self::TooSlow => "Check your connection and send it again.",
            Self::AmbiguousPath => "Remove any dots, semicolons or escapes between its slashes.",
        }
    }

    /// The problem document's `processed`, and the same as a sentence.
    fn outcome(self) -> (&'static str, &'static str) {
        match self.processed() {
            Processed::No => ("no", "Your request was not processed."),
            Processed::Unknown => ("unknown", "Your request may have been processed."),
            Processed::Yes => ("yes", "Your request was processed, once."),
        }
    }

    /// The refusal as a page or a problem document.
    ///
    /// If the service is busy, down or unreachable, the response has a `Retry-After` of 3 to 12
    /// seconds, at random. Its page, on the way out through any of this crate's layers, is made to
    /// try again by itself if it answers a page load, though never if it answers a form.
    pub fn response(self, format: Format) -> Response<Body> {
        let (status, advice, (processed, outcome)) = (self.status(), self.advice(), self.outcome());
        let mut response: Response<Body> = match format {
            Format::Page => {
                answer(status, "text/html; charset=utf-8", self.page(outcome, advice, ""))
            }
            Format::Problem => {
                let (title, detail) = (&self.to_string(), format!("{self}. {outcome} {advice}"));
                let problem = Problem::new(status, Some(self.code()), &detail, ());
                Problem { title, processed: Some(processed), ..problem }.response()
            }
        };
        response.extensions_mut().insert(self);
        if matches!(self, Self::Busy | Self::OriginDown | Self::Unreachable) {
            response.headers_mut().insert(RETRY_AFTER, retry_after_ms().div_ceil(1000).into());
            if format == Format::Page {
                response.extensions_mut().insert(PlainPage(self));
            }
        }
        response
    }

    /// The refusal in the form that suits `request`, for a handler that is behind no layer. A page
    /// load's tries again by itself, as it would behind one.
    pub fn response_to(self, request: &Parts) -> Response<Body> {
        let mut response = self.response(Format::of(&request.headers));
        if let Some(navigation) = Navigation::of(&request.method, &request.uri, &request.headers) {
            navigation.adapt(&mut response);
        }
        response
    }

    /// All of the text is ours, so none of it needs escaping.
    fn page(self, outcome: &str, advice: &str, script: &str) -> String {
        format!(
            include_str!("page.html"),
            title = self,
            outcome = outcome,
            advice = advice,
            code = self.code(),
            script = script
        )
    }

    /// The refusal that `error` is, or was caused by.
    pub fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        std::iter::successors(Some(error), |&error| error.source())
            .find_map(|error| error.downcast_ref().copied())
    }
}

/// The form in which a client wants to be refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A plain HTML page.
    Page,
    /// `application/problem+json`.
    Problem,
}

impl Format {
    /// A page if the request's `Accept` names `text/html`.
    pub fn of(request_headers: &HeaderMap) -> Self {
        if accepts(request_headers, "text/html") { Self::Page } else { Self::Problem }
    }
}

fn retry_after_ms() -> u32 {
    rand::random_range(RETRY_AFTER_MS)
}

/// A response that no cache may keep.
pub(crate) fn answer<B>(status: StatusCode, kind: &'static str, body: impl Into<B>) -> Response<B> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub(crate) fn json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut text = Vec::with_capacity(1024);
    serde_json::to_writer(&mut text, value).map(|()| text).unwrap_or_default()
}
