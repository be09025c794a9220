//! What every page of rushline's own shares: the look, the frame, the headers and the language.

pub mod api;
mod app;
mod asset;
pub mod chart;
pub mod console;
mod form;
mod language;
mod page;
pub mod pages;
mod problem;
pub mod session;
pub mod sign_in;
mod stamp;
mod traffic;

use axum::{Router, routing::get};
use http::{HeaderMap, header};

pub use app::{App, AppState};
pub use asset::Asset;
pub use form::{Fields, FormError, MOST_FIELDS};
pub use language::language_of;
pub use page::{Frame, PHRASES, Page, see_other};
pub use problem::Problem;
pub use stamp::{MADE_FOR, Stamp, new_key};
pub use traffic::Traffic;

pub static STYLE: Asset = Asset::style("rushline.css", include_str!("rushline.css"));
pub static ICON: Asset = Asset::image("rushline.svg", include_str!("rushline.svg"));

/// The shared assets and the language switch. Merge these once into each listener with pages.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().merge(STYLE.route()).merge(ICON.route()).route("/language", get(language::switch))
}

/// The value of a request's cookie.
pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let lines = lines.filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    lines.flat_map(cookie::Cookie::split_parse).flatten().find(|it| it.name() == name)?.value_raw()
}

/// `target` if a browser would stay on this site in following it, and otherwise `/`.
pub fn local_path(target: &str) -> &str {
    let is_plain = target.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && target.starts_with('/') && !target.starts_with("//") { target } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_back_never_leads_to_another_site() {
        assert_eq!(local_path("/search?q=a%20b#top"), "/search?q=a%20b#top");
        for away in ["", "//a.example", "/\\a.example", "/\t/a.example", "https://a.example"] {
            assert_eq!(local_path(away), "/");
        }
    }
}
