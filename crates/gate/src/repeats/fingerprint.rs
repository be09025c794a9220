//! What makes two requests the same.

use std::hash::BuildHasher;

use http::HeaderMap;
use http::header::{CONTENT_TYPE, COOKIE};
use http::request::Parts;
use memchr::memmem;

use super::ignored::BROWSER_IDS;
use super::kind::{IDEMPOTENCY_KEY, Sharing};
use super::sender::{HASHER, Scope, SenderId};
use crate::names::Names;
use crate::visitor::cookies_in;

/// Headers by which a client asks for something else. No load balancer stamps them.
const MEANINGFUL: [&str; 9] = [
    "accept",
    "if-",
    "range",
    "content-",
    "host",
    "origin",
    "sec-",
    "upgrade-insecure-requests",
    "authorization",
];

/// A request, less what a repeat may change. Its head is compared whole, never by hash alone.
#[derive(Debug)]
pub(super) struct Fingerprint {
    pub sender: SenderId,
    pub sharing: Sharing,
    scope: Scope,
    /// Not part of a keyed fingerprint's identity, so that a key with another body is found and refused.
    pub body: Option<blake3::Hash>,
    /// The request line, then one `name:value` line for each header and cookie.
    lines: Vec<u8>,
    /// The same for any order of the lines.
    pub hash: u64,
    /// The hash of what is asked: the request line, and the key or else the body.
    pub subject: u64,
    /// The hash of the ignored cookies that tell browsers apart.
    pub browser: u64,
}

impl Fingerprint {
    pub(super) fn new(
        (sender, scope): (SenderId, Scope),
        sharing: Sharing,
        request: &Parts,
        body: &[u8],
        ignored_headers: &Names,
        ignored_cookies: &Names,
    ) -> Self {
        let hasher = &*HASHER;
        let mut lines = Vec::with_capacity(128 + 48 * request.headers.len());
        let mut line = |pieces: &[&[u8]]| {
            let start = lines.len();
            pieces.iter().for_each(|piece| lines.extend_from_slice(piece));
            lines.push(b'\n');
            hasher.hash_one(&lines[start..])
        };
        let authority = request.uri.authority().map_or("", |authority| authority.as_str());
        let target = request.uri.path_and_query().map_or("", |target| target.as_str());
        let method = request.method.as_str();
        let first =
            line(&[b":", method.as_bytes(), b" ", authority.as_bytes(), b" ", target.as_bytes()]);
        let boundary = if body.is_empty() { None } else { multipart_boundary(&request.headers) };
        let body = (!body.is_empty()).then(|| digest(body, boundary));
        let subject = match sharing {
            Sharing::ByKey => hasher.hash_one((first, request.headers.get(IDEMPOTENCY_KEY))),
            Sharing::Join | Sharing::TakeOver => hasher.hash_one((first, body)),
        };
        let mut hash = hasher.hash_one((subject, sharing, &scope));
        let mut add = |pieces: &[&[u8]]| hash = hash.wrapping_add(line(pieces));
        let mut browser = 0;
        for (name, value) in &request.headers {
            if name == COOKIE {
                for cookie in cookies_in(value.as_bytes()) {
                    if !ignored_cookies.contains(cookie.name) {
                        add(&[b";", cookie.name, b":", cookie.pair]);
                    } else if sharing == Sharing::TakeOver && BROWSER_IDS.contains(&cookie.name) {
                        browser ^= hasher.hash_one(cookie.pair);
                    }
                }
            } else if name == CONTENT_TYPE && boundary.is_some() {
                add(&[b"content-type:multipart/form-data"]);
            } else if !ignored_headers.contains(name.as_ref()) {
                add(&[name.as_ref(), b":", value.as_bytes()]);
            }
        }
        Self { sender, sharing, scope, body, lines, hash, subject, browser }
    }

    pub(super) fn size(&self) -> usize {
        self.lines.capacity() + self.scope.size()
    }

    /// The header that alone keeps two equal requests apart, if a load balancer may have added it.
    pub(super) fn stamp_against<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let (ours, theirs) = (self.sorted_lines(), other.sorted_lines());
        let only_in = |these: &[&'a [u8]], those: &[&[u8]]| {
            let at = these.iter().zip(those).take_while(|(this, that)| this == that).count();
            these.get(at).map(|line| name_of(line))
        };
        // Both lists are sorted, so the first difference between them names the header.
        let name = only_in(&ours, &theirs).into_iter().chain(only_in(&theirs, &ours)).min()?;
        let is_another = |line: &&&[u8]| name_of(line) != name;
        let is_alone = ours.iter().filter(is_another).eq(theirs.iter().filter(is_another));
        let name = str::from_utf8(name).ok().filter(|name| !name.starts_with(';'))?;
        let is_meant = MEANINGFUL.iter().any(|start| name.starts_with(start));
        (is_alone && !is_meant && self.scope == other.scope).then_some(name)
    }

    /// Sorted by name alone: the order of one name's values has a meaning.
    fn sorted_lines(&self) -> Vec<&[u8]> {
        let mut lines: Vec<_> = self.lines.split(|&byte| byte == b'\n').collect();
        lines.sort_by_key(|line| name_of(line));
        lines
    }
}

fn name_of(line: &[u8]) -> &[u8] {
    line.split(|&byte| byte == b':').next().unwrap_or_default()
}

impl PartialEq for Fingerprint {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && self.scope == other.scope
            && self.sharing == other.sharing
            && (self.sharing == Sharing::ByKey || self.body == other.body)
            && (self.lines == other.lines || self.sorted_lines() == other.sorted_lines())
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
