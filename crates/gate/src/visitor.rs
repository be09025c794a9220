//! Who a request is from.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use http::header::{AUTHORIZATION, COOKIE};
use http::{Extensions, HeaderMap};

use crate::names::Names;

/// The sender of a request, as far as the guards can tell.
///
/// They find a visitor in the session cookies, or else use the `Visitor` that an outer layer has
/// put in the request's extensions. `Authorization` alone names nobody, since an office may share
/// it: it only says whose `Idempotency-Key` a key is, and whose calls fail or exclude each other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Visitor {
    source: Source,
    id: Arc<[u8]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Session,
    Authorization,
    Application,
}

impl Visitor {
    /// The visitor with this id. Ids are compared whole, so two never collide.
    pub fn new(id: impl Hash) -> Self {
        let mut bytes = HashInput(Vec::new());
        id.hash(&mut bytes);
        Self { source: Source::Application, id: bytes.0.into() }
    }

    /// The same visitor, held to the limit on one session's slots.
    pub(crate) fn into_session(self) -> Self {
        Self { source: Source::Session, ..self }
    }

    pub(crate) fn is_session(&self) -> bool {
        self.source == Source::Session
    }

    pub(crate) fn is_person(&self) -> bool {
        self.source != Source::Authorization
    }

    pub(crate) fn size(&self) -> usize {
        self.id.len()
    }

    pub(crate) fn find(
        headers: &HeaderMap,
        extensions: &Extensions,
        session_cookies: &Names,
    ) -> Option<Self> {
        let mut sessions = cookies(headers).filter(|cookie| cookie.is_session(session_cookies));
        if let Some(first) = sessions.next() {
            let mut others = sessions.flat_map(|cookie| [b";", cookie.pair]).peekable();
            let id = match others.peek() {
                None => first.pair.into(),
                Some(_) => first.pair.iter().chain(others.flatten()).copied().collect(),
            };
            return Some(Self { source: Source::Session, id });
        }
        extensions.get::<Self>().cloned().or_else(|| {
            let value = headers.get(AUTHORIZATION)?.as_bytes();
            // A scheme with nothing after it is what a signed-out script sends.
            (value.trim_ascii().contains(&b' ') || value.len() > "Bearer".len())
                .then(|| Self { source: Source::Authorization, id: value.into() })
        })
    }
}

impl fmt::Debug for Visitor {
    /// The id is a credential, so it stays out of logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visitor").finish_non_exhaustive()
    }
}

/// A `Hasher` that keeps its input, so that ids can be compared whole.
struct HashInput(Vec<u8>);

impl Hasher for HashInput {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// The session cookies of Java, PHP, .NET, Django, Rails, Express and Flask.
pub const SESSION_COOKIES: &[&str] = &[
    "JSESSIONID",
    "PHPSESSID",
    "ASP.NET_SessionId",
    "ASPSESSIONID*",
    ".ASPXAUTH",
    ".AspNetCore.Session",
    ".AspNetCore.Cookies",
    ".AspNetCore.Identity.Application",
    "sessionid",
    "_session_id",
    "*_session",
    "connect.sid",
    "session",
    "sid",
    "MoodleSession*",
    "wordpress_logged_in_*",
];

pub(crate) static USUAL_SESSIONS: LazyLock<Names> = LazyLock::new(|| Names::new(SESSION_COOKIES));

pub(crate) struct Cookie<'a> {
    pub name: &'a [u8],
    value: &'a [u8],
    /// `name=value`, as sent.
    pub pair: &'a [u8],
}

impl Cookie<'_> {
    fn is_session(&self, names: &Names) -> bool {
        // What many people's browsers hold after signing out is nobody's session.
        const BLANK: [&[u8]; 5] = [b"", b"\"\"", b"deleted", b"null", b"undefined"];
        let bare = self.name.strip_prefix(b"__Host-").or(self.name.strip_prefix(b"__Secure-"));
        (names.contains(self.name) || bare.is_some_and(|name| names.contains(name)))
            && !BLANK.contains(&self.value)
    }
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    headers.get_all(COOKIE).iter().flat_map(|line| cookies_in(line.as_bytes()))
}

pub(crate) fn cookies_in(line: &[u8]) -> impl Iterator<Item = Cookie<'_>> {
    let mut start = 0;
    memchr::memchr_iter(b';', line).chain([line.len()]).filter_map(move |end| {
        let pair = line.get(std::mem::replace(&mut start, end + 1)..end)?.trim_ascii();
        let mut halves = pair.splitn(2, |&byte| byte == b'=');
        let name = halves.next().filter(|_| !pair.is_empty())?;
        Some(Cookie { name, value: halves.next().unwrap_or_default(), pair })
    })
}
