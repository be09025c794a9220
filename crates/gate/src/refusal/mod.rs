//! The answers that the gate gives in a service's place.

mod problem;

use std::error::Error;

use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Response, StatusCode};

pub use self::problem::Problem;
use crate::body::Body;
use crate::message::accepts;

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

    /// The refusal as a page or a problem document.
    pub fn response(self, format: Format) -> Response<Body> {
        let (status, code, advice) = (self.status(), self.code(), self.advice());
        let (processed, outcome) = match self.processed() {
            Processed::No => ("no", "Your request was not processed."),
            Processed::Unknown => ("unknown", "Your request may have been processed."),
            Processed::Yes => ("yes", "Your request was processed, once."),
        };
        let title = &self.to_string();
        let mut response: Response<Body> = match format {
            Format::Page => {
                // All of the text is ours, so none of it needs escaping.
                let page = format!(
                    include_str!("page.html"),
                    title = title,
                    outcome = outcome,
                    advice = advice,
                    code = code
                );
                answer(status, "text/html; charset=utf-8", page)
            }
            Format::Problem => {
                let detail = format!("{title}. {outcome} {advice}");
                let problem = Problem::new(status, Some(code), &detail, ());
                Problem { title, processed: Some(processed), ..problem }.response()
            }
        };
        response.extensions_mut().insert(self);
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("2"));
        }
        response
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
