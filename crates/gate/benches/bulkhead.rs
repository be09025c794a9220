//! The cost of a guarded call, beside tower's `ConcurrencyLimit`. Run `cargo bench -p rushline-gate`.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::{Duration, Instant};

use http::{Request, Response};
use rushline_gate::{Body, Bulkhead, Gate, Repeats};
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt, service_fn};

const CALLS: u32 = 500_000;

#[expect(clippy::disallowed_methods, reason = "measures time")]
async fn time<T>(what: &str, mut call: impl AsyncFnMut() -> T) {
    let mut best = Duration::MAX;
    for _ in 0..5 {
        let began = Instant::now();
        for _ in 0..CALLS {
            black_box(call().await);
        }
        best = best.min(began.elapsed());
    }
    println!("{what:<62} {} ns a call", (best / CALLS).as_nanos());
}

/// Clones the service for each request, as axum does.
async fn time_layer(what: &str, service: impl Service<Request<Body>> + Clone) {
    time(what, async || {
        let mut request = Request::new(Body::empty());
        request.headers_mut().insert("cookie", http::HeaderValue::from_static("JSESSIONID=1"));
        service.clone().oneshot(request).await
    })
    .await;
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let limited = ConcurrencyLimit::new(service_fn(async |()| Ok::<_, Infallible>(1)), 25);
    time("tower ConcurrencyLimit, a future", async || limited.clone().oneshot(()).await).await;
    let bulkhead = Bulkhead::new(25);
    time("Bulkhead::run, a future", async || bulkhead.run(async { 1 }).await).await;

    let handler = service_fn(async |_| Ok::<_, Infallible>(Response::new(Body::empty())));
    time_layer("no layer, a request", handler).await;
    time_layer("tower ConcurrencyLimit, a request", ConcurrencyLimit::new(handler, 25)).await;
    time_layer("Bulkhead, a request", bulkhead.layer(handler)).await;
    time_layer(
        "Repeats and Bulkhead, a request",
        Gate::new(Repeats::new(), bulkhead).layer(handler),
    )
    .await;
}
