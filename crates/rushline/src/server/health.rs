//! `/healthz`, `/readyz` and `/metrics`. None of them waits for the store.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{StatusCode, header};
use prometheus_client::{encoding::text::encode, registry::Registry};

use crate::problem::Problem;

pub(super) struct Health {
    is_ready: AtomicBool,
    registry: Registry,
}

impl Health {
    pub fn new(registry: Registry) -> Self {
        Self { is_ready: AtomicBool::new(false), registry }
    }

    pub fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Relaxed);
    }

    pub fn routes(self: Arc<Self>) -> Router {
        Router::new()
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(ready))
            .route("/metrics", get(metrics))
            .with_state(self)
    }
}

/// A store that is down does not fail this: it is down for every node, and some must stay listed.
async fn ready(State(health): State<Arc<Health>>) -> Result<&'static str, Problem> {
    if health.is_ready.load(Ordering::Relaxed) {
        return Ok("ready\n");
    }
    Err(Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "not_ready",
        "This node is loading or draining.",
    ))
}

async fn metrics(State(health): State<Arc<Health>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let mut text = String::new();
    match encode(&mut text, &health.registry) {
        Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
