//! Files that are built into the program.

use std::{fmt, sync::OnceLock};

use axum::{Router, extract::RawQuery, routing::get};
use http::header;

/// Shown in a template, it gives an address that changes with the content.
pub struct Asset {
    name: &'static str,
    media_type: &'static str,
    content: &'static str,
    version: OnceLock<String>,
}

impl Asset {
    pub const fn style(name: &'static str, content: &'static str) -> Self {
        Self::new(name, "text/css; charset=utf-8", content)
    }

    pub const fn script(name: &'static str, content: &'static str) -> Self {
        Self::new(name, "text/javascript; charset=utf-8", content)
    }

    pub const fn image(name: &'static str, svg: &'static str) -> Self {
        Self::new(name, "image/svg+xml", svg)
    }

    const fn new(name: &'static str, media_type: &'static str, content: &'static str) -> Self {
        Self { name, media_type, content, version: OnceLock::new() }
    }

    pub fn route<S: Clone + Send + Sync + 'static>(&'static self) -> Router<S> {
        let serve = move |RawQuery(asked): RawQuery| async move {
            // During an upgrade, one node may be asked for another's version.
            let is_current = asked.as_deref() == Some(self.version());
            let keep = if is_current { "public, max-age=31536000, immutable" } else { "no-cache" };
            let headers = [
                (header::CONTENT_TYPE, self.media_type),
                (header::CACHE_CONTROL, keep),
                (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            ];
            (headers, self.content)
        };
        Router::new().route(&format!("/assets/{}", self.name), get(serve))
    }

    fn version(&self) -> &str {
        self.version
            .get_or_init(|| hex::encode(&blake3::hash(self.content.as_bytes()).as_bytes()[..6]))
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "/assets/{}?{}", self.name, self.version())
    }
}
