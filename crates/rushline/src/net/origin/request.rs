//! Writes a request's head as the origin is to see it, in one pass over its headers.

use http::{
    HeaderValue, Method, Version,
    header::{CONTENT_LENGTH, COOKIE, HOST, TRANSFER_ENCODING, UPGRADE},
    request::Parts,
};

use super::{
    Target,
    headers::{connection_tokens, is_forwarding, is_hop_by_hop},
};
use crate::net::Peer;

/// What the gate tells its origin about a request's sender.
pub struct Forwarding<'a> {
    pub peer: &'a Peer,
    /// Whether the peer's own forwarding headers are believed.
    pub trusted: bool,
    pub request_id: &'a HeaderValue,
}

pub struct Head {
    pub bytes: Vec<u8>,
    pub upgrades: bool,
}

/// The host that the client asked for. A full URL in the request line outranks `Host`.
pub fn host_of(request: &Parts) -> Option<&[u8]> {
    let authority = request.uri.authority().map(|authority| authority.as_str().as_bytes());
    authority.or_else(|| request.headers.get(HOST).map(HeaderValue::as_bytes))
}

/// The protocol that the client wants to switch to. A tunnel of HTTP/2 would bypass every guard.
pub fn upgrade_of(request: &Parts) -> Option<&HeaderValue> {
    let protocol = request.headers.get(UPGRADE)?;
    let asked = connection_tokens(&request.headers).any(|t| t.eq_ignore_ascii_case(b"upgrade"));
    let to_http2 = protocol.as_bytes().windows(2).any(|pair| pair.eq_ignore_ascii_case(b"h2"));
    (asked && !to_http2 && request.version == Version::HTTP_11).then_some(protocol)
}

/// `length` is the body's, or `None` to send it in chunks.
pub fn write_head(
    request: &Parts,
    length: Option<u64>,
    target: &Target,
    forwarding: Option<&Forwarding<'_>>,
) -> Head {
    let mut out = Lines(Vec::with_capacity(256 + 64 * request.headers.len()));
    let query = request.uri.query();
    out.add(&[request.method.as_str(), " ", &target.base, request.uri.path()]);
    out.add(&[query.map_or("", |_| "?"), query.unwrap_or_default(), " HTTP/1.1\r\n"]);
    let asked_host = host_of(request);
    let host = asked_host.filter(|_| target.keeps_host).unwrap_or(target.authority.as_bytes());
    out.header("host", [host], b"");

    let own_options: Vec<_> = connection_tokens(&request.headers)
        .filter(|token| !token.eq_ignore_ascii_case(b"keep-alive"))
        .collect();
    let (mut has_cookies, mut framed) = (false, false);
    for (name, value) in &request.headers {
        let text = name.as_str();
        let passes = match (text, forwarding) {
            // The gate has answered `Expect` itself, and a CGI program would obey `Proxy`.
            ("host" | "expect" | "proxy", _) | ("x-request-id" | "x-forwarded-for", Some(_)) => {
                false
            }
            (_, Some(from)) if !from.trusted && is_forwarding(text) => false,
            _ => !own_options.iter().any(|option| option.eq_ignore_ascii_case(name.as_ref())),
        };
        if name == CONTENT_LENGTH || name == TRANSFER_ENCODING {
            framed = true;
        } else if name == COOKIE {
            has_cookies = true;
        } else if passes && !is_hop_by_hop(name) {
            out.header(text, [value.as_bytes()], b"");
        }
    }
    let values = |name| request.headers.get_all(name).iter().map(HeaderValue::as_bytes);
    if has_cookies {
        // HTTP/2 sends them one to a field, and HTTP/1.1 allows one field.
        out.header("cookie", values("cookie"), b"; ");
    }
    if let Some(Forwarding { peer, trusted, request_id }) = forwarding {
        let earlier = trusted.then(|| values("x-forwarded-for")).into_iter().flatten();
        out.header("x-forwarded-for", earlier.chain([peer.text.as_bytes()]), b", ");
        let is_unsaid = |name| !(*trusted && request.headers.contains_key(name));
        if is_unsaid("x-forwarded-proto") {
            out.add(&["x-forwarded-proto: ", if peer.tls { "https" } else { "http" }, "\r\n"]);
        }
        if let Some(host) = asked_host.filter(|_| is_unsaid("x-forwarded-host")) {
            out.header("x-forwarded-host", [host], b"");
        }
        out.header("x-request-id", [request_id.as_bytes()], b"");
    }
    let upgrade = upgrade_of(request);
    if let Some(protocol) = upgrade {
        out.add(&["connection: upgrade\r\n"]);
        out.header("upgrade", [protocol.as_bytes()], b"");
    }
    let expects_body = matches!(request.method, Method::POST | Method::PUT | Method::PATCH);
    match length {
        Some(0) if !framed && !expects_body => {}
        Some(length) => out.add(&["content-length: ", &length.to_string(), "\r\n"]),
        None => out.add(&["transfer-encoding: chunked\r\n"]),
    }
    out.add(&["\r\n"]);
    Head { bytes: out.0, upgrades: upgrade.is_some() }
}

/// Every name and value put here has been through `http`'s checks, so none holds a line break.
pub struct Lines(pub Vec<u8>);

impl Lines {
    pub fn add(&mut self, pieces: &[&str]) {
        pieces.iter().for_each(|piece| self.0.extend_from_slice(piece.as_bytes()));
    }

    pub fn header<'a>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = &'a [u8]>,
        separator: &[u8],
    ) {
        self.0.extend_from_slice(name.as_bytes());
        let mut before = b": ".as_slice();
        for value in values {
            self.0.extend_from_slice(std::mem::replace(&mut before, separator));
            self.0.extend_from_slice(value);
        }
        self.0.extend_from_slice(b"\r\n");
    }
}
