//! Deadlines.

use std::ops::Add;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::body::Body;
use crate::upload::Upload;

/// `start + wait`, for any `wait`.
pub(crate) fn after<T: Add<Duration, Output = T>>(start: T, wait: Duration) -> T {
    const TEN_YEARS: Duration = Duration::from_hours(10 * 365 * 24);
    start + wait.min(TEN_YEARS)
}

/// The time to pass to a clockless core. Tokio's clock, so that tests can pause it.
#[expect(clippy::disallowed_methods, reason = "the layers' clock")]
pub(crate) fn now() -> std::time::Instant {
    Instant::now().into_std()
}

/// How long a call has shown no progress. A large upload that is still moving is progress.
#[derive(Clone)]
pub(crate) struct Silence {
    pub began: Instant,
    pub upload: Option<Upload>,
}

#[expect(clippy::disallowed_methods, reason = "the layers' clock")]
impl Silence {
    pub(crate) fn watching(body: &mut Body) -> Self {
        Self { began: Instant::now(), upload: Upload::watch(body) }
    }

    pub(crate) fn restart(&mut self) {
        self.began = Instant::now();
    }

    /// Ends once the silence has lasted `length`.
    pub(crate) async fn lasts(&self, length: Duration) {
        let mut since = self.began;
        loop {
            sleep_until(after(since, length)).await;
            match self.upload.as_ref().and_then(Upload::moved) {
                Some(moved) if moved > since => since = moved,
                _ => return,
            }
        }
    }
}
