//! What a browser does next when the service cannot take its request for now.

use http::header::{REFRESH, RETRY_AFTER};
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue, Method, Response, Uri};

use super::{Refusal, retry_after_ms};
use crate::body::Body;
use crate::message::is_page_load;

/// A proxy in front may fail a response whose head is over 4 KiB.
const LONGEST_TARGET: usize = 2_000;

/// Marks a page that was written without knowing whether it answers a page load or a form.
#[derive(Clone)]
pub(super) struct PlainPage(pub Refusal);

/// A request whose answer a browser shows as a page.
pub(crate) enum Navigation {
    PageLoad(PathAndQuery),
    Form,
}

impl Navigation {
    pub(crate) fn of(method: &Method, uri: &Uri, headers: &HeaderMap) -> Option<Self> {
        if !is_page_load(headers) {
            None
        } else if method.is_safe() {
            uri.path_and_query().cloned().map(Self::PageLoad)
        } else {
            Some(Self::Form)
        }
    }

    /// Only the innermost layer finds the mark, so a page that is written further out stays.
    pub(crate) fn adapt(self, response: &mut Response<Body>) {
        if response.status().is_server_error()
            && let Some(PlainPage(refusal)) = response.extensions_mut().remove()
        {
            *response.body_mut() = Body::from(match self {
                Self::PageLoad(target) => retry(refusal, &target, response),
                Self::Form => refusal.page(
                    "Your form was not processed.",
                    "It will not be sent again by itself. In a few seconds, reload this page to \
                     send it again, or go back to the form.",
                    "",
                ),
            });
        }
    }
}

/// Has the browser ask again, and gives the page that says so.
///
/// Only a script can keep the address's fragment. Where none runs, `Refresh` follows a moment later.
fn retry(refusal: Refusal, target: &PathAndQuery, response: &mut Response<Body>) -> String {
    let millis = retry_after_ms();
    let seconds = millis.div_ceil(1000);
    response.headers_mut().insert(RETRY_AFTER, seconds.into());
    response.headers_mut().insert(REFRESH, refresh(seconds + 1, target));
    let advice = format!(
        "This page will try again by itself in about {seconds} seconds. You need not reload it."
    );
    // Markup that another page has fetched and inserted must not reload that page.
    let script = format!(
        "\n<script>if (document.readyState === \"loading\") \
         setTimeout(() => location.reload(), {millis})</script>"
    );
    refusal.page(refusal.outcome().1, &advice, &script)
}

/// Without a URL, a browser at an address with a `#` would only scroll. The URL is relative, since
/// a router or a proxy in front may have taken a prefix off the path.
fn refresh(seconds: u32, target: &PathAndQuery) -> HeaderValue {
    let url = match target.query() {
        Some(query) => format!("?{query}"),
        None => format!("./{}", target.path().rsplit('/').next().unwrap_or_default()),
    };
    let with_url = HeaderValue::try_from(format!("{seconds}; url={url}")).ok();
    with_url.filter(|_| url.len() <= LONGEST_TARGET).unwrap_or_else(|| seconds.into())
}
