//! The journal, for other systems to follow.

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use http::header;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{
    extract::{Query, Viewer, given, page_size},
    openapi::Problems,
};
use crate::service::Unavailable;
use crate::web::{App, Problem};

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The last entry already seen. The default is 0.
    #[param(value_type = Option<u64>)]
    after: Option<String>,
    /// The default is 1,000, and the most 10,000.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<String>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "describes what `page` writes without parsing it")]
struct JournalPage {
    /// Each has `seq`, `at` and `type`.
    #[schema(value_type = Vec<Object>)]
    entries: (),
    /// Pass as `after` to carry on, now or later.
    next: u64,
}

/// Journal entries, oldest first
#[utoipa::path(get, path = "/v1/journal", operation_id = "read_journal", tag = "journal", params(Cursor),
    responses((status = 200, description = "A page of entries", body = JournalPage), Problems))]
pub async fn page(
    State(app): State<App>,
    Viewer(caller): Viewer,
    Query(cursor): Query<Cursor>,
) -> Result<Response, Problem> {
    let after = given("after", cursor.after.as_deref(), "an entry's `seq`")?.unwrap_or(0);
    let limit = page_size(cursor.limit.as_deref(), 1000, 10_000)?;
    let reader = app.service.reader(&caller).await?;
    let read = tokio::task::spawn_blocking(move || reader.json_after(after, limit)).await;
    let (entries, next) = read.map_err(|_| Unavailable::StoreDown)?.map_err(|error| {
        tracing::error!(%error, "could not read the journal");
        Unavailable::StoreDown
    })?;
    let body = format!(r#"{{"entries":[{}],"next":{next}}}"#, entries.join(","));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}
