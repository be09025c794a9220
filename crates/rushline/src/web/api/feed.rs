//! The journal, for other systems to follow.

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use http::header;
use rushline_journal::{Machine, Scan, Store, StoreError, Unavailable};
use rushline_ledger::{Ledger, Seq};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::{
    extract::{Query, Viewer, given, page_size},
    openapi::Problems,
};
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
#[expect(dead_code, reason = "describes what `render` writes without parsing it")]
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
    app.service.confirm(&caller).await?;
    let store = app.service.journal().store().clone();
    let rendered = tokio::task::spawn_blocking(move || render(&*store, after, limit)).await;
    let body = rendered.map_err(|_| Unavailable::StoreDown)?.map_err(|error| {
        tracing::error!(%error, "could not read the journal");
        Unavailable::StoreDown
    })?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

fn render(store: &dyn Store, after: Seq, limit: usize) -> Result<String, StoreError> {
    let scan = Scan::new(store, Ledger::JOURNAL, after).expecting(limit as u64);
    let (mut entries, mut next) = (Vec::new(), after);
    for entry in scan.entries::<Box<RawValue>>().take(limit) {
        let entry = entry?;
        entries.push(entry.to_json());
        next = entry.seq;
    }
    Ok(format!(r#"{{"entries":[{}],"next":{next}}}"#, entries.join(",")))
}
