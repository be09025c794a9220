//! What the head of a request or response says about it.

use http::header::{ACCEPT, CONTENT_TYPE, HeaderName};
use http::{HeaderMap, Request, Response, StatusCode, Version};

pub(crate) const SEC_FETCH_MODE: HeaderName = HeaderName::from_static("sec-fetch-mode");

pub(crate) fn starts_with_ignoring_case(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

pub(crate) fn header_starts_with(headers: &HeaderMap, name: HeaderName, prefix: &str) -> bool {
    headers.get(name).is_some_and(|value| starts_with_ignoring_case(value.as_bytes(), prefix))
}

pub(crate) fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let mut ranges =
        headers.get_all(ACCEPT).iter().flat_map(|v| v.as_bytes().split(|&b| b == b','));
    ranges.any(|range| starts_with_ignoring_case(range.trim_ascii_start(), media_type))
}

/// Browsers send `Sec-Fetch-Mode` only over HTTPS and to localhost.
pub(crate) fn is_page_load(headers: &HeaderMap) -> bool {
    match headers.get(SEC_FETCH_MODE) {
        Some(mode) => mode == "navigate",
        None => accepts(headers, "text/html"),
    }
}

/// gRPC itself, which needs HTTP/2, and not gRPC-Web.
pub(crate) fn is_grpc<B>(request: &Request<B>) -> bool {
    let is = |media_type| header_starts_with(request.headers(), CONTENT_TYPE, media_type);
    request.version() == Version::HTTP_2 && is("application/grpc") && !is("application/grpc-web")
}

/// A WebSocket or an event stream, which is meant to stay open.
pub(crate) fn is_open_ended<B>(response: &Response<B>) -> bool {
    response.status() == StatusCode::SWITCHING_PROTOCOLS
        || header_starts_with(response.headers(), CONTENT_TYPE, "text/event-stream")
}

/// 502 to 504: the service gave no answer of its own.
pub(crate) fn is_outage(status: StatusCode) -> bool {
    (502..=504).contains(&status.as_u16())
}
