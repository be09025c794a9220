//! How a request is treated, from its head alone.

use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, Method};

use super::Merge;
use crate::message::{SEC_FETCH_MODE, accepts, header_starts_with, is_page_load};

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// What a request may do to the service's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    /// A write that a script may have sent without the person's knowledge, such as a beacon.
    Background,
    /// A write that the person chose, such as a form submission. It separates two equal ones.
    Deliberate,
}

/// When an equal request gets a run's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sharing {
    /// While it runs, even if its client seems to be still there.
    Join,
    /// Only once its client has left, so that the answer goes to one client.
    TakeOver,
    /// While it runs, and afterwards if the answer is final.
    ByKey,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Kind {
    pub effect: Effect,
    /// `None` if it runs each time.
    pub sharing: Option<Sharing>,
}

impl Kind {
    /// `is_person` says whether the request's visitor is known to be one person.
    pub(super) fn of(request: &Parts, merge: Merge, is_person: bool) -> Self {
        let headers = &request.headers;
        let keyed = headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty());
        let effect = if request.method.is_safe() {
            Effect::Read
        } else if is_form_submission(headers) || (merge == Merge::All && !is_beacon(headers)) {
            Effect::Deliberate
        } else {
            Effect::Background
        };
        let browsers_repeat_it =
            matches!(request.method, Method::GET | Method::HEAD) || effect == Effect::Deliberate;
        let sharing = match merge {
            Merge::One | Merge::Off => None,
            _ if belongs_to_its_connection(headers, keyed) => None,
            _ if keyed => Some(Sharing::ByKey),
            Merge::Browser if !browsers_repeat_it => None,
            _ if is_person && (merge == Merge::All || is_page_load(headers)) => Some(Sharing::Join),
            _ => Some(Sharing::TakeOver),
        };
        Self { effect, sharing }
    }
}

fn is_form_submission(headers: &HeaderMap) -> bool {
    let types = ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain"];
    types.iter().any(|form| header_starts_with(headers, CONTENT_TYPE, form))
        && (accepts(headers, "text/html") || is_page_load(headers))
}

fn is_beacon(headers: &HeaderMap) -> bool {
    headers.get(SEC_FETCH_MODE).is_some_and(|mode| mode == "no-cors")
}

/// Such a request has an answer of its own. The first step of NTLM is even the same for everyone.
fn belongs_to_its_connection(headers: &HeaderMap, keyed: bool) -> bool {
    headers.contains_key(UPGRADE)
        || !keyed && accepts(headers, "text/event-stream")
        || ["NTLM", "Negotiate"].iter().any(|by| header_starts_with(headers, AUTHORIZATION, by))
}
