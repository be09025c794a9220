//! Work that is too long for a turn or for the runtime's threads.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::web::Problem;

const PATIENCE: Duration = Duration::from_secs(20);

/// Lets a few jobs run at once.
pub struct Lane(Arc<Semaphore>);

/// A place in a lane, given back on drop.
pub struct Place {
    _permit: OwnedSemaphorePermit,
}

impl Lane {
    pub fn new(width: usize) -> Self {
        Self(Arc::new(Semaphore::new(width)))
    }

    pub async fn enter(&self) -> Result<Place, Problem> {
        let permit = tokio::time::timeout(PATIENCE, self.0.clone().acquire_owned()).await;
        let detail = "The console is busy with other long work. Nothing was changed; try again.";
        let busy = || Problem::new(StatusCode::SERVICE_UNAVAILABLE, "busy", detail);
        Ok(Place { _permit: permit.ok().and_then(Result::ok).ok_or_else(busy)? })
    }

    /// The job keeps its place until it ends, even if the browser leaves.
    pub async fn run<R: Send + 'static>(
        &self,
        job: impl FnOnce() -> R + Send + 'static,
    ) -> Result<R, Problem> {
        let place = self.enter().await?;
        Ok(place.run(job).await?.0)
    }
}

impl Place {
    pub async fn run<R: Send + 'static>(
        self,
        job: impl FnOnce() -> R + Send + 'static,
    ) -> Result<(R, Self), Problem> {
        tokio::task::spawn_blocking(move || (job(), self)).await.map_err(failed)
    }
}

pub fn failed(error: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "failed", format!("This failed: {error:#}."))
}
