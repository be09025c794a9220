//! Keeps other sites from writing with a visitor's cookies.

use http::{header, request::Parts};

use super::Denied;

/// Admits reads, and writes that no other site's page sent.
pub fn same_origin(request: &Parts) -> Result<(), Denied> {
    same_origin_or(None, request)
}

/// `public_origin` is for when a proxy in front has changed the `Host`.
pub(super) fn same_origin_or(public_origin: Option<&str>, request: &Parts) -> Result<(), Denied> {
    let value = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let host = value(header::HOST.as_str()).or(request.uri.authority().map(|all| all.as_str()));
    let is_ours = |origin: &str| {
        let named = origin.split_once("://").map(|(_, host)| host);
        named.zip(host).is_some_and(|(named, host)| named.eq_ignore_ascii_case(host))
            || public_origin.is_some_and(|ours| ours.eq_ignore_ascii_case(origin))
    };
    // Every browser sends one of the two with a write, and no page can set either.
    let is_allowed = request.method.is_safe()
        || match value("sec-fetch-site") {
            Some(site) => matches!(site, "same-origin" | "none"),
            None => value(header::ORIGIN.as_str()).is_none_or(is_ours),
        };
    if is_allowed { Ok(()) } else { Err(Denied::OtherSite) }
}
