//! `/v1`: JSON over HTTP.

mod decisions;
mod edits;
mod extract;
mod feed;
pub mod gate;
mod items;
mod openapi;
mod people;
mod room;

use axum::{
    Router,
    routing::{get, post},
};
use http::{Method, StatusCode, Uri};

use crate::web::{App, Problem};
pub use extract::LARGEST_BODY;

type Reply<T> = Result<axum::Json<T>, Problem>;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/v1/items", get(items::list))
        .route("/v1/items/{id}", get(items::show).patch(edits::item))
        .route("/v1/people/{id}", get(people::show).patch(edits::person))
        .route("/v1/people/{id}/apply", post(decisions::apply))
        .route("/v1/people/{id}/check", post(decisions::check))
        .route("/v1/people/{id}/cancel", post(decisions::cancel))
        .route("/v1/people/{id}/confirm", post(decisions::confirm))
        .route("/v1/batch", post(decisions::batch))
        .route("/v1/journal", get(feed::page))
        .route("/v1/room", get(room::show).patch(room::amend))
        .route("/v1/room/reset", post(room::reset))
        .route("/v1/room/links", post(room::links))
        .route("/v1/openapi.json", get(openapi::document))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_such_path)
}

async fn no_such_path(uri: Uri) -> Problem {
    let detail =
        format!("There is nothing at {}. The API is described at /v1/openapi.json.", uri.path());
    Problem::new(StatusCode::NOT_FOUND, "not_found", detail)
}

async fn wrong_method(method: Method) -> Problem {
    let detail = format!("This path does not take {method}. The Allow header lists what it takes.");
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}
