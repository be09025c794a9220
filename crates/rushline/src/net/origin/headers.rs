//! Which headers stop at the gate.

use http::header::{CONNECTION, HeaderName};
use http::{HeaderMap, HeaderValue};

/// Whether a header describes one connection rather than the message.
pub fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "keep-alive"
            | "proxy-connection"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "te"
            | "transfer-encoding"
            | "upgrade"
            | "http2-settings"
    )
}

/// Whether a header claims to know who the client is. CGI reads `_` as `-`, so both count.
pub fn is_forwarding(name: &str) -> bool {
    let spelled = |known: &str| {
        name.len() >= known.len()
            && name.bytes().zip(known.bytes()).all(|(a, b)| a == b || (a, b) == (b'_', b'-'))
    };
    name == "forwarded"
        || ["x-forwarded-", "x-real-ip", "x-client-ip", "true-client-ip"].into_iter().any(spelled)
}

/// The items of a comma-separated header value.
pub fn tokens(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|token| !token.is_empty())
}

pub fn connection_tokens(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    headers.get_all(CONNECTION).iter().flat_map(|value| tokens(value.as_bytes()))
}

/// Whether `Authorization` names a scheme that signs in the connection.
pub fn signs_in_connection(value: &HeaderValue) -> bool {
    tokens(value.as_bytes()).filter_map(|token| token.split(|&byte| byte == b' ').next()).any(
        |scheme| scheme.eq_ignore_ascii_case(b"ntlm") || scheme.eq_ignore_ascii_case(b"negotiate"),
    )
}
