//! What makes two requests the same.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderName, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, Method};
use memchr::memmem;

use super::Merge;
use crate::message::{accepts, header_starts_with};
use crate::names::Names;
use crate::visitor::{Visitor, cookies_in};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// Headers that change between a request and its repeat without changing what is asked.
pub const IGNORED_HEADERS: &[&str] = &[
    "cache-control",
    "pragma",
    "referer",
    "priority",
    "sec-fetch-*",
    "connection",
    "keep-alive",
    "content-length",
    "transfer-encoding",
    "expect",
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-port",
    "x-real-ip",
    "cf-connecting-ip",
    "cf-ray",
    "traceparent",
    "tracestate",
    "baggage",
    "b3",
    "x-b3-*",
    "x-request-id",
    "x-request-start",
    "x-correlation-id",
    "request-id",
    "x-amzn-trace-id",
    "x-amz-cf-id",
    "x-azure-ref",
    "x-cloud-trace-context",
    "x-datadog-*",
    "sentry-trace",
    "newrelic",
    "uber-trace-id",
    "amz-sdk-request",
    "x-*retry-count",
];

/// Cookies that analytics scripts and load balancers rewrite between clicks.
pub const IGNORED_COOKIES: &[&str] = &[
    "_ga",
    "_ga_*",
    "_gid",
    "_gat*",
    "_gcl_*",
    "__utm*",
    "_fbp",
    "_fbc",
    "_hj*",
    "_pk_*",
    "_clck",
    "_clsk",
    "_uetsid",
    "_uetvid",
    "_dd_s",
    "ajs_*",
    "mp_*_mixpanel",
    "__cf_bm",
    "AWSALB*",
];

/// What a request may do to the service's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    /// A write that a script may have sent behind the person's back, such as a beacon.
    Background,
    /// A write that the person chose, such as a form submission. It separates two equal ones.
    Deliberate,
}

/// How a request is treated, from its head alone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kind {
    pub effect: Effect,
    pub keyed: bool,
    pub merges: bool,
}

impl Kind {
    pub(super) fn of(request: &Parts, merge: Merge) -> Self {
        let headers = &request.headers;
        let keyed = headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty());
        let effect = if request.method.is_safe() {
            Effect::Read
        } else if is_form_submission(headers) || (merge == Merge::All && !is_beacon(headers)) {
            Effect::Deliberate
        } else {
            Effect::Background
        };
        let covered = match merge {
            Merge::Browser => {
                matches!(request.method, Method::GET | Method::HEAD)
                    || effect == Effect::Deliberate
                    || keyed
            }
            Merge::All => true,
            Merge::One | Merge::Off => false,
        };
        Self { effect, keyed, merges: covered && !belongs_to_its_connection(headers) }
    }
}

fn is_form_submission(headers: &HeaderMap) -> bool {
    let types = ["application/x-www-form-urlencoded", "multipart/form-data", "text/plain"];
    types.iter().any(|form| header_starts_with(headers, CONTENT_TYPE, form))
        && accepts(headers, "text/html")
}

fn is_beacon(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-mode").is_some_and(|mode| mode == "no-cors")
}

/// Such a request has an answer of its own. The first step of NTLM is even the same for everyone.
fn belongs_to_its_connection(headers: &HeaderMap) -> bool {
    headers.contains_key(UPGRADE)
        || accepts(headers, "text/event-stream") && !headers.contains_key(IDEMPOTENCY_KEY)
        || ["NTLM", "Negotiate"].iter().any(|by| header_starts_with(headers, AUTHORIZATION, by))
}

/// A request, less what a repeat may change. Its head is compared whole, never by hash alone.
#[derive(Debug)]
pub(super) struct Print {
    pub visitor: Visitor,
    pub keyed: bool,
    /// Not part of a keyed print's identity, so that a key with another body is found and refused.
    pub body: Option<blake3::Hash>,
    /// The request line, then one `name:value` line for each header and cookie.
    lines: Vec<u8>,
    /// The same for any order of the lines.
    hash: u64,
}

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

impl Print {
    pub(super) fn new(
        visitor: Visitor,
        request: &Parts,
        body: &[u8],
        keyed: bool,
        ignored_headers: &Names,
        ignored_cookies: &Names,
    ) -> Self {
        let hasher = &*HASHER;
        let mut lines = Vec::with_capacity(128 + 48 * request.headers.len());
        let mut hash = hasher.hash_one(&visitor);
        let mut line = |pieces: &[&[u8]]| {
            let start = lines.len();
            pieces.iter().for_each(|piece| lines.extend_from_slice(piece));
            hash = hash.wrapping_add(hasher.hash_one(&lines[start..]));
            lines.push(b'\n');
        };
        let authority = request.uri.authority().map_or("", |authority| authority.as_str());
        let target = request.uri.path_and_query().map_or("", |target| target.as_str());
        let method = request.method.as_str();
        line(&[b":", method.as_bytes(), b" ", authority.as_bytes(), b" ", target.as_bytes()]);
        let boundary = if body.is_empty() { None } else { multipart_boundary(&request.headers) };
        for (name, value) in &request.headers {
            if name == COOKIE {
                cookies_in(value.as_bytes())
                    .filter(|cookie| !ignored_cookies.contains(cookie.name))
                    .for_each(|cookie| line(&[b";", cookie.name, b":", cookie.pair]));
            } else if name == CONTENT_TYPE && boundary.is_some() {
                line(&[b"content-type:multipart/form-data"]);
            } else if !ignored_headers.contains(name.as_ref()) {
                line(&[name.as_ref(), b":", value.as_bytes()]);
            }
        }
        let body = (!body.is_empty()).then(|| digest(body, boundary));
        if let Some(body) = body.filter(|_| !keyed) {
            hash = hash.wrapping_add(hasher.hash_one(body));
        }
        Self { visitor, keyed, body, lines, hash }
    }

    pub(super) fn size(&self) -> usize {
        self.lines.capacity() + self.visitor.size()
    }

    /// Sorted by name alone: the order of one name's values has a meaning.
    fn sorted_lines(&self) -> Vec<&[u8]> {
        let mut lines: Vec<_> = self.lines.split(|&byte| byte == b'\n').collect();
        lines.sort_by_key(|line| line.split(|&byte| byte == b':').next());
        lines
    }
}

impl PartialEq for Print {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && self.visitor == other.visitor
            && self.keyed == other.keyed
            && (self.keyed || self.body == other.body)
            && (self.lines == other.lines || self.sorted_lines() == other.sorted_lines())
    }
}

impl Eq for Print {}

impl Hash for Print {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

fn multipart_boundary(headers: &HeaderMap) -> Option<&str> {
    let (media_type, parameters) = headers.get(CONTENT_TYPE)?.to_str().ok()?.split_once(';')?;
    let boundary = parameters.trim().strip_prefix("boundary=")?.trim_matches('"');
    let is_form = media_type.eq_ignore_ascii_case("multipart/form-data");
    (is_form && !boundary.is_empty()).then_some(boundary)
}

/// A browser picks a new multipart boundary for each click, so only what lies between them counts.
fn digest(body: &[u8], boundary: Option<&str>) -> blake3::Hash {
    let Some(boundary) = boundary else { return blake3::hash(body) };
    let delimiter = format!("--{boundary}");
    let (mut hasher, mut start) = (blake3::Hasher::new(), 0);
    for end in memmem::find_iter(body, &delimiter).chain([body.len()]) {
        let part = body.get(start..end).unwrap_or_default();
        hasher.update(&part.len().to_le_bytes()).update(part);
        start = end + delimiter.len();
    }
    hasher.finalize()
}
