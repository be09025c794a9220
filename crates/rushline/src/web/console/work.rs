//! Work that is too long for a turn or for the runtime's threads.

use std::time::Duration;

use http::StatusCode;
use rushline_gate::{Bulkhead, Permit};

use crate::web::Problem;

pub fn bulkhead() -> Bulkhead {
    Bulkhead::new(2).queue(1000).queue_timeout(Duration::from_secs(20))
}

pub async fn enter(bulkhead: &Bulkhead) -> Result<Permit, Problem> {
    let detail = "The console is busy with other long work. Nothing was changed; try again.";
    bulkhead.acquire().await.or(Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "busy", detail)))
}

/// The job holds the permit until it ends, even if the browser leaves, and then gives it back.
pub async fn run<R: Send + 'static>(
    permit: Permit,
    job: impl FnOnce() -> R + Send + 'static,
) -> Result<(R, Permit), Problem> {
    tokio::task::spawn_blocking(move || (job(), permit)).await.map_err(failed)
}

pub fn failed(error: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", format!("This failed: {error:#}."))
}
