//! `/healthz`, `/readyz` and `/metrics`. None of them waits for the store.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{StatusCode, Uri, header};
use parking_lot::RwLock;
use prometheus_client::{encoding::text::encode, registry::Registry};

use crate::{proxy::Proxy, service::LedgerService, web::Problem};

pub(super) struct Health {
    is_ready: AtomicBool,
    registry: RwLock<Registry>,
    proxy: Proxy,
    /// The ledger, on a node that is of no use without it.
    service: OnceLock<LedgerService>,
}

impl Health {
    pub fn new(proxy: Proxy) -> Self {
        let registry = RwLock::new(Registry::with_prefix("rushline"));
        Self { is_ready: AtomicBool::new(false), registry, proxy, service: OnceLock::new() }
    }

    pub fn register(&self, add_metrics: impl FnOnce(&mut Registry)) {
        add_metrics(&mut self.registry.write());
    }

    pub fn depend_on(&self, service: &LedgerService) {
        self.service.get_or_init(|| service.clone());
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
async fn ready(State(health): State<Arc<Health>>, uri: Uri) -> Result<&'static str, Problem> {
    let mut parameters = uri.query().unwrap_or_default().split('&');
    let is_strict = parameters.any(|parameter| parameter.split('=').next() == Some("strict"));
    let (code, detail) = if !health.is_ready.load(Ordering::Relaxed) {
        ("not_ready", "This node is loading or draining.")
    } else if health.service.get().is_some_and(|service| service.is_outdated()) {
        ("not_ready", "A newer release has written to the store; upgrade this node.")
    } else if is_strict && health.proxy.has_full_queue() {
        ("busy", "A queue in front of the origin is full.")
    } else {
        return Ok("ready\n");
    };
    Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, code, detail))
}

async fn metrics(State(health): State<Arc<Health>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let mut text = String::new();
    match encode(&mut text, &health.registry.read()) {
        Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
