//! Which language a browser is answered in.

use axum::{
    extract::Query,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, header};
use rushline_words::Language;
use serde::Deserialize;

const COOKIE: &str = "rushline_language";

/// What the person chose with the switch, or else the first that their browser asks for.
pub fn language_of(headers: &HeaderMap) -> Language {
    let asked_for = || Language::accepted(headers.get(header::ACCEPT_LANGUAGE)?.to_str().ok()?);
    super::cookie(headers, COOKIE).and_then(Language::tagged).or_else(asked_for).unwrap_or_default()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Switch {
    to: String,
    back: String,
}

pub(super) async fn switch(Query(switch): Query<Switch>) -> Response {
    let tag = Language::tagged(&switch.to).unwrap_or_default().tag();
    let cookie = format!("{COOKIE}={tag}; Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax");
    ([(header::SET_COOKIE, cookie)], super::see_other(&switch.back)).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_switch_beats_the_browser_and_the_browser_is_read_by_weight() {
        let of = |accepted: &str, cookie: &str| {
            let headers = [(header::ACCEPT_LANGUAGE, accepted), (header::COOKIE, cookie)];
            language_of(&headers.into_iter().map(|(n, v)| (n, v.parse().unwrap())).collect())
        };
        assert_eq!(of("ko-KR,ko;q=0.9,en;q=0.8", ""), Language::Korean);
        assert_eq!(of("fr, en;q=0.2, KO;q=0.5", ""), Language::Korean);
        assert_eq!(of("kok, ;q=x,,q=NaN;q=NaN", ""), Language::English);
        assert_eq!(of("ko", "a=b; rushline_language=en"), Language::English);
    }
}
