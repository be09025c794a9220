//! Sending a page.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use http::{HeaderName, HeaderValue, Method, StatusCode, header, request::Parts};
use rushline_words::{Language, Phrasebook, Words};

use super::local_path;

pub static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; \
                      frame-ancestors 'none'";

const HEADERS: [(HeaderName, HeaderValue); 6] = [
    (header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8")),
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    // Any stricter, and browsers would send `Origin: null` with the page's own forms.
    (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
    (
        HeaderName::from_static("cross-origin-opener-policy"),
        HeaderValue::from_static("same-origin"),
    ),
];

/// A template as a response that no cache keeps, no site frames and no inline script runs in.
pub struct Page<T>(pub T);

impl<T: Template> IntoResponse for Page<T> {
    fn into_response(self) -> Response {
        match self.0.render() {
            Ok(html) => (HEADERS, html).into_response(),
            Err(error) => {
                tracing::error!(%error, "a page could not be written");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}

/// Sends the browser to a page of this site, so that reloading does not repeat a form.
pub fn see_other(path: &str) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Redirect::to(local_path(path))).into_response()
}

/// What `web/layout.html` needs, in a field named `frame`.
#[derive(Clone, Debug)]
pub struct Frame {
    pub language: Language,
    /// The path and query that show this page again.
    pub here: String,
}

impl Frame {
    pub fn of(request: &Parts) -> Self {
        let target = request.uri.path_and_query().filter(|_| request.method == Method::GET);
        let here = target.map_or("/", |target| target.as_str()).to_owned();
        Self { language: crate::web::language_of(&request.headers), here }
    }

    pub fn words(&self) -> Words {
        PHRASES.open(self.language)
    }

    pub fn other_languages(&self) -> impl Iterator<Item = Language> {
        Language::ALL.into_iter().filter(|&language| language != self.language)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_message_is_in_every_language() {
        assert_eq!(PHRASES.gaps(), [].into());
        static UNEVEN: Phrasebook = Phrasebook::new("a = A\nb = B\nc = C", "a = 가\nc = {");
        assert_eq!(UNEVEN.gaps(), ["b", "c"].into());
    }
}
