//! `/v1/gate`.

use axum::{Extension, Json, Router, extract::State, routing::get};
use serde::Serialize;
use utoipa::ToSchema;

use super::{ProblemBody, Viewer};
use crate::{
    proxy::{Proxy, RouteReport},
    service::ServiceError,
    web::{App, Problem},
};

#[derive(Serialize, ToSchema)]
pub struct GateReport {
    routes: Vec<RouteReport>,
    /// Null if there is none.
    room: Option<crate::service::room::Report>,
}

pub fn routes(proxy: Proxy) -> Router<App> {
    Router::new().route("/v1/gate", get(report).layer(Extension(proxy)))
}

/// This node's gate, route by route. Only on the private listener
#[utoipa::path(get, path = "/v1/gate", operation_id = "read_gate", tag = "gate", responses(
    (status = 200, description = "Limits and counters", body = GateReport),
    (status = 401, description = "`unauthenticated`", body = ProblemBody,
        content_type = "application/problem+json"),
))]
pub async fn report(
    State(app): State<App>,
    Viewer(caller): Viewer,
    Extension(proxy): Extension<Proxy>,
) -> Result<Json<GateReport>, Problem> {
    if app.service.is_revoked(&caller).await {
        return Err(ServiceError::Unauthenticated.into());
    }
    Ok(Json(GateReport { routes: proxy.report(), room: app.rooms.latest().await }))
}
