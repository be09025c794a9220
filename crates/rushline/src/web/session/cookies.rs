//! Signed cookies that scripts cannot read.

use std::time::Duration;

use cookie::Cookie;
use http::{HeaderValue, header, request::Parts};
use rushline_ledger::Span;
use serde::{Serialize, de::DeserializeOwned};

use super::Sessions;
use crate::service::clock;

/// Over HTTPS, browsers keep a neighbouring site from planting a cookie that is named like this.
const HOST_ONLY: &str = "__Host-";

/// A cookie's name. It is part of what is signed, so one cookie cannot be passed off as another.
pub struct SignedCookie(pub &'static str);

impl Sessions {
    pub fn cookie<T: DeserializeOwned>(&self, kind: &SignedCookie, request: &Parts) -> Option<T> {
        let prefix = if self.is_secure(request) { HOST_ONLY } else { "" };
        // Another site's cookie in the same line need not be text.
        request.headers.get_all(header::COOKIE).iter().find_map(|line| {
            Cookie::split_parse(&*String::from_utf8_lossy(line.as_bytes()))
                .flatten()
                .filter(|cookie| cookie.name().strip_prefix(prefix) == Some(kind.0))
                .find_map(|cookie| self.signer.verify(kind.0, cookie.value(), clock::now()))
        })
    }

    /// A value for `Set-Cookie`. It ends after `lasts`, or sooner if the browser is closed.
    pub fn set_cookie(
        &self,
        kind: &SignedCookie,
        value: &impl Serialize,
        lasts: Duration,
        request: &Parts,
    ) -> HeaderValue {
        let until = clock::now().plus(Span(lasts).millis());
        self.cookie_line(kind, &self.signer.sign(kind.0, value, until), request)
    }

    pub fn clear_cookie(&self, kind: &SignedCookie, request: &Parts) -> HeaderValue {
        self.cookie_line(kind, "; Max-Age=0", request)
    }

    fn cookie_line(&self, kind: &SignedCookie, value: &str, request: &Parts) -> HeaderValue {
        let (prefix, secure) =
            if self.is_secure(request) { (HOST_ONLY, "; Secure") } else { ("", "") };
        let line = format!("{prefix}{}={value}; Path=/; HttpOnly; SameSite=Lax{secure}", kind.0);
        line.try_into().unwrap_or(HeaderValue::from_static(""))
    }

    fn is_secure(&self, request: &Parts) -> bool {
        let is_https_site =
            self.public_origin.as_ref().is_some_and(|url| url.starts_with("https:"));
        is_https_site || self.came_by_https(request)
    }
}
