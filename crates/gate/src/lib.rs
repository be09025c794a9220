//! Guards that get a service through its opening minute, as [tower] layers and plain calls.
//!
//! | Guard | Protects against |
//! |---|---|
//! | [`Room`] | More people than the service can hold: they wait in order, and see where they stand |
//! | [`Repeats`] | People who reload a slow page or click twice: the request runs once, and they get its answer |
//! | [`Bulkhead`] | One slow route or dependency taking every thread or connection |
//! | [`Bulkhead::adaptive`] | A surge on a service whose capacity nobody knows: an [`AdaptiveLimit`] finds it |
//! | [`Timeout`] | Waiting without end |
//! | [`Breaker`] | Calling a service that keeps failing |
//! | [`Monitor`] | A session starting an operation that it is already in |
//!
//! [`Gate`] puts them in their proper order, and a [`Pool`] is a limit that bulkheads share.
//!
//! Clones share their limits and counters. Layers add no errors: a [`Refusal`] becomes a page for a
//! browser, and `application/problem+json` for anyone else. A handler behind `Repeats` or a
//! `Bulkhead` runs to its end even if its client leaves. The guards need a Tokio runtime.
//!
//! # In a server
//!
//! ```
//! use axum::{Router, body::Body, http::Request, routing::get};
//! use rushline_gate::{Bulkhead, Repeats};
//! use std::time::Duration;
//! use tower::ServiceExt;
//!
//! async fn timetable() -> &'static str {
//!     tokio::time::sleep(Duration::from_secs(2)).await;
//!     "Monday, 10:00"
//! }
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! let bulkhead = Bulkhead::new(25).queue(100);
//! let app = Router::new()
//!     .route("/timetable", get(timetable).layer(bulkhead.clone()))
//!     .layer(Repeats::new());
//!
//! // Someone presses F5 while the page is loading.
//! let load = || {
//!     let request = Request::get("/timetable").header("accept", "text/html");
//!     app.clone().oneshot(request.header("cookie", "sessionid=7").body(Body::empty()).unwrap())
//! };
//! let (first, second) = tokio::join!(load(), load());
//!
//! assert!(first.unwrap().status().is_success() && second.unwrap().status().is_success());
//! assert_eq!(bulkhead.stats().calls, 1);
//! # }
//! ```
//!
//! # In a client
//!
//! The same layers wrap any HTTP client that is a tower service and can send a [`Body`]. Its own
//! errors pass through. [`Bulkhead::run`] and [`Breaker::run`] take any future.
//!
//! ```
//! use rushline_gate::{Body, Breaker, Bulkhead, Timeout};
//! use std::time::Duration;
//! use tower::{ServiceBuilder, ServiceExt};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! # let hung_client = tower::service_fn(|_| std::future::pending::<std::io::Result<http::Response<Body>>>());
//! let payments = ServiceBuilder::new()
//!     .layer(Bulkhead::new(25))
//!     .layer(Breaker::new())
//!     .layer(Timeout::new(Duration::from_secs(2)).cancel_at_timeout())
//!     .service(hung_client);
//!
//! let charge = http::Request::post("https://pay.example/charges").body(Body::from("amount=5"));
//! assert_eq!(payments.oneshot(charge.unwrap()).await.unwrap().status(), 504);
//! # }
//! ```
//!
//! [tower]: https://docs.rs/tower

#![warn(missing_docs)]

mod address;
mod awaited;
mod body;
mod breaker;
mod budget;
mod bulkhead;
mod call;
mod clock;
mod gate;
mod layer;
mod limit;
mod message;
mod monitor;
mod names;
mod refusal;
mod repeats;
pub mod room;
mod spool;
mod stats;
mod timeout;
mod upload;
mod visitor;

pub use address::{AuthenticatedConnection, forwarded_address};
pub use awaited::Awaited;
pub use body::{Body, BoxError};
pub use breaker::Breaker;
pub use bulkhead::{Bulkhead, Load, Permit, Pool, StreamSlot};
pub use gate::Gate;
pub use layer::Guarded;
pub use limit::{AdaptiveLimit, Reason, Sample};
pub use monitor::{Entry, Monitor};
pub use refusal::{Format, Problem, Processed, Refusal};
pub use repeats::{IGNORED_COOKIES, IGNORED_HEADERS, Merge, Repeats};
pub use room::Room;
pub use spool::Spool;
pub use stats::{Latency, Stats};
pub use timeout::Timeout;
pub use visitor::{SESSION_COOKIES, Visitor};
