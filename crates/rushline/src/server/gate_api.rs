//! `/v1/gate`.

use axum::{Extension, Json, Router, extract::State, routing::get};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{Api, ProblemBody, Viewer},
    desk::DeskError,
    problem::Problem,
    proxy::{Proxy, RouteReport},
};

#[derive(Serialize, ToSchema)]
pub struct GateReport {
    routes: Vec<RouteReport>,
    /// Null if there is none.
    room: Option<crate::room::Report>,
}

pub(super) fn routes(proxy: Proxy) -> Router<Api> {
    Router::new().route("/v1/gate", get(report).layer(Extension(proxy)))
}

/// This node's gate, route by route. Only on the private listener
#[utoipa::path(get, path = "/v1/gate", operation_id = "read_gate", tag = "gate", responses(
    (status = 200, description = "Limits and counters", body = GateReport),
    (status = 401, description = "`unauthenticated`", body = ProblemBody,
        content_type = "application/problem+json"),
))]
pub async fn report(
    State(api): State<Api>,
    Viewer(caller): Viewer,
    Extension(proxy): Extension<Proxy>,
) -> Result<Json<GateReport>, Problem> {
    if api.desk.is_revoked(&caller).await {
        return Err(DeskError::Unauthenticated.into());
    }
    Ok(Json(GateReport { routes: proxy.report(), room: api.rooms.latest().await }))
}
