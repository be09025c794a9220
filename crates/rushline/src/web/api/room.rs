//! The waiting room's controls.

use axum::extract::State;
use rushline_gate::room::{Admission, Amendment};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{
    Reply,
    extract::{Json, Operator, Viewer},
    openapi::Problems,
};
use crate::{
    service::{
        Caller,
        room::{Control, LinkOrder, Report},
    },
    web::{App, Problem},
};

/// A field that is left out stays as it is. Null gives it back to the configuration file.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoomChange {
    #[serde(deserialize_with = "given")]
    capacity: Option<Option<u32>>,
    /// `paused` holds newcomers, `stopped` also those inside, and `open` nobody.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>, pattern = "^(open|paused|stopped)$")]
    admission: Option<Option<Admission>>,
    /// Plain text for the waiting page.
    #[serde(deserialize_with = "given")]
    #[schema(max_length = 1000)]
    message: Option<Option<String>>,
}

fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoomReset {
    /// Also end every pass, and every link made so far.
    everyone: bool,
}

#[derive(Serialize, ToSchema)]
pub struct RoomLinks {
    links: Vec<String>,
}

async fn control(app: &App, caller: &Caller) -> Result<Control, Problem> {
    app.service.confirm(caller).await?;
    Ok(app.rooms.control(caller)?)
}

/// The waiting room
#[utoipa::path(get, path = "/v1/room", operation_id = "read_room", tag = "room",
    responses((status = 200, description = "The room", body = Report), Problems))]
pub async fn show(State(app): State<App>, Viewer(caller): Viewer) -> Reply<Report> {
    app.service.confirm(&caller).await?;
    Ok(axum::Json(app.rooms.report().await?))
}

/// Change the capacity, pause or stop admission, or post a message
#[utoipa::path(patch, path = "/v1/room", operation_id = "change_room", tag = "room",
    request_body = RoomChange,
    responses((status = 200, description = "The room", body = Report), Problems))]
pub async fn amend(
    State(app): State<App>,
    Operator(caller): Operator,
    Json(RoomChange { capacity, admission, message }): Json<RoomChange>,
) -> Reply<Report> {
    let admission = admission.map(Option::unwrap_or_default);
    let amendment = Amendment { capacity, admission, message };
    Ok(axum::Json(control(&app, &caller).await?.amend(amendment).await?))
}

/// Empty the line
#[utoipa::path(post, path = "/v1/room/reset", operation_id = "reset_room", tag = "room",
    request_body = RoomReset,
    responses((status = 200, description = "The room", body = Report), Problems))]
pub async fn reset(
    State(app): State<App>,
    Operator(caller): Operator,
    Json(RoomReset { everyone }): Json<RoomReset>,
) -> Reply<Report> {
    Ok(axum::Json(control(&app, &caller).await?.reset(everyone).await?))
}

/// Make links that skip the line
#[utoipa::path(post, path = "/v1/room/links", operation_id = "make_room_links", tag = "room",
    request_body = LinkOrder,
    responses((status = 200, description = "The links", body = RoomLinks), Problems))]
pub async fn links(
    State(app): State<App>,
    Operator(caller): Operator,
    Json(order): Json<LinkOrder>,
) -> Reply<RoomLinks> {
    Ok(axum::Json(RoomLinks { links: control(&app, &caller).await?.links(&order).await? }))
}
