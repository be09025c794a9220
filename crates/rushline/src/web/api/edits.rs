//! Changing one record, with the same fields and the same checks as a row of a sheet.

use axum::extract::State;
use rushline_ledger::{Id, Ledger, Millis, Refusal};
use rushline_sheets::{Errors, Import, Kind};
use serde_json::{Map, Value};

use super::{
    Reply,
    extract::{Json, Operator, PathId},
    items::ItemView,
    openapi::{ItemId, PersonId, Problems},
    people::PersonView,
};
use crate::service::{Change, RecordError};
use crate::web::{App, Problem};

type Fields = Map<String, Value>;

/// Change some of an item's fields, for operators
///
/// The fields are those of the items sheet. Null clears one. Nobody loses a seat by this.
#[utoipa::path(patch, path = "/v1/items/{id}", operation_id = "edit_item", tag = "items",
    params(ItemId), request_body(content = Object, example = json!({"capacity": 40})),
    responses((status = 200, description = "The new record", body = ItemView), Problems))]
pub async fn item(
    State(app): State<App>,
    operator: Operator,
    PathId(id): PathId,
    Json(fields): Json<Fields>,
) -> Reply<ItemView> {
    let view = |ledger: &Ledger, id, _| ItemView::of(ledger.catalogue(), id);
    edit(&app, operator, Kind::Items, id, &fields, view).await
}

/// Change some of a person's fields, for operators
///
/// The fields are those of the people sheet. Null clears one. Nobody loses a seat by this.
#[utoipa::path(patch, path = "/v1/people/{id}", operation_id = "edit_person", tag = "people",
    params(PersonId), request_body(content = Object, example = json!({"max_credits": 22})),
    responses((status = 200, description = "The new record", body = PersonView), Problems))]
pub async fn person(
    State(app): State<App>,
    operator: Operator,
    PathId(id): PathId,
    Json(fields): Json<Fields>,
) -> Reply<PersonView> {
    edit(&app, operator, Kind::People, id, &fields, PersonView::of).await
}

async fn edit<V: Send + 'static>(
    app: &App,
    Operator(caller): Operator,
    kind: Kind,
    id: Id,
    fields: &Fields,
    view: fn(&Ledger, Id, Millis) -> Result<V, Refusal>,
) -> Reply<V> {
    let bad = |errors: Errors| Problem::bad_request(errors.to_string());
    let patch = Import::patch(kind, &id, fields).map_err(bad)?;
    match app.service.change(&caller, Change::record(kind, id.clone(), patch, false)).await? {
        Err(RecordError::Unknown(refusal)) => return Err(refusal.into()),
        Err(RecordError::Faults(errors)) => return Err(bad(errors)),
        Ok(_) => {}
    }
    Ok(axum::Json(app.service.read(&caller, move |ledger, now| view(ledger, id, now)).await??))
}
