//! `/v1/gate`.

use axum::{Extension, Json, Router, extract::State, routing::get};
use serde::Serialize;
use utoipa::{
    Modify, ToSchema,
    openapi::{KnownFormat, ObjectBuilder, OpenApi, RefOr, Schema, SchemaFormat, Type},
};

use super::{Reply, extract::Viewer, openapi::ProblemBody};
use crate::{
    proxy::{AdaptiveReport, Proxy, RouteReport},
    service::ServiceError,
    web::App,
};

#[derive(Serialize, ToSchema)]
pub struct GateReport {
    routes: Vec<RouteReport>,
    /// Null with no origin, or with `adaptive = false`.
    adaptive: Option<AdaptiveReport>,
    /// Null if there is none.
    room: Option<crate::service::room::Report>,
}

/// Describes the gate's `Stats`, which a `RouteReport` holds as fields of its own.
pub struct StatsSchema;

impl Modify for StatsSchema {
    fn modify(&self, api: &mut OpenApi) {
        let report = api.components.as_mut().and_then(|all| all.schemas.get_mut("RouteReport"));
        let Some(RefOr::T(Schema::Object(report))) = report else { return };
        let count = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(0));
        let count = count.format(Some(SchemaFormat::KnownFormat(KnownFormat::UInt64))).build();
        for (name, description) in [
            ("running", Some("Requests at the origin now.")),
            ("abandoned", Some("Of those, the ones that nobody is waiting for.")),
            ("queued", Some("Requests waiting for a slot now.")),
            ("streams", Some("WebSockets and event streams open now.")),
            ("peak", Some("The most requests that have run at once.")),
            ("calls", Some("Requests passed on to the origin.")),
            ("errors", Some("Calls that failed or were answered with a 5xx.")),
            ("timeouts", None),
            ("refused", None),
            ("repeats", Some("Requests answered by another's run.")),
            ("waited", Some("Requests that had to queue.")),
        ] {
            let count = ObjectBuilder::from(count.clone()).description(description);
            report.properties.insert(name.into(), count.into());
            report.required.insert(report.required.len().saturating_sub(1), name.into());
        }
    }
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
) -> Reply<GateReport> {
    if app.service.is_revoked(&caller).await {
        return Err(ServiceError::Unauthenticated.into());
    }
    Ok(Json(GateReport {
        routes: proxy.report(),
        adaptive: proxy.adaptive(),
        room: app.rooms.latest().await,
    }))
}
