//! A site with one slow page, which cannot take the rest down with it.
//!
//! Run `cargo run --example axum_app`, open <http://127.0.0.1:3000/slow?ms=5000>, and watch
//! <http://127.0.0.1:3000/stats>. An argument chooses another port.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Query, State};
use axum::routing::get;
use rushline_gate::{Bulkhead, Repeats};

/// The handler's own count, to compare with the bulkhead's.
#[derive(Default)]
struct Load {
    running: AtomicUsize,
    peak: AtomicUsize,
}

async fn slow(State(load): State<Arc<Load>>, Query(query): Query<HashMap<String, u64>>) -> String {
    let millis = query.get("ms").copied().unwrap_or(1_000);
    load.peak.fetch_max(load.running.fetch_add(1, Relaxed) + 1, Relaxed);
    tokio::time::sleep(Duration::from_millis(millis)).await;
    // Without the guard, a client that hung up would cancel the handler before this line.
    load.running.fetch_sub(1, Relaxed);
    format!("took {millis} ms\n")
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let bulkhead = Bulkhead::new(25).queue(100).timeout(Duration::from_secs(2));
    let guard = bulkhead.clone();
    let stats = async move |State(load): State<Arc<Load>>| {
        format!("peak={}\n{:#?}\n", load.peak.load(Relaxed), bulkhead.stats())
    };
    let repeats = Repeats::new()
        .address(|request| Some(request.extensions.get::<ConnectInfo<SocketAddr>>()?.ip()));
    let app = Router::new()
        .route("/slow", get(slow).layer(guard))
        .route("/page", get("quick\n"))
        .route("/stats", get(stats))
        .layer(repeats)
        .with_state(Arc::default());

    let port = std::env::args().nth(1).unwrap_or("3000".into());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await
}
