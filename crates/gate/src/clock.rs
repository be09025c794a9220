//! Deadlines.

use std::ops::Add;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::body::Body;

/// `start + wait`, for any `wait`.
pub(crate) fn after<T: Add<Duration, Output = T>>(start: T, wait: Duration) -> T {
    const TEN_YEARS: Duration = Duration::from_hours(10 * 365 * 24);
    start + wait.min(TEN_YEARS)
}

/// The time to pass to a clockless core. Tokio's clock, so that tests can pause it.
pub(crate) fn now() -> std::time::Instant {
    Instant::now().into_std()
}

/// How long a call has shown no progress. An upload that is still moving is progress.
#[derive(Clone)]
pub(crate) struct Silence {
    pub began: Instant,
    upload_moved: Option<Arc<Mutex<Instant>>>,
}

impl Silence {
    pub(crate) fn begin() -> Self {
        Self { began: Instant::now(), upload_moved: None }
    }

    pub(crate) fn watching(upload: &mut Body) -> Self {
        let mut silence = Self::begin();
        if upload.as_bytes().is_none() {
            let moved = Arc::new(Mutex::new(silence.began));
            silence.upload_moved = Some(Arc::clone(&moved));
            upload.inspect(move || *moved.lock() = Instant::now());
        }
        silence
    }

    pub(crate) fn restart(&mut self) {
        self.began = Instant::now();
    }

    /// Ends once the silence has lasted `length`.
    pub(crate) async fn lasts(&self, length: Duration) {
        let mut since = self.began;
        loop {
            sleep_until(after(since, length)).await;
            match self.upload_moved.as_ref().map(|moved| *moved.lock()) {
                Some(moved) if moved > since => since = moved,
                _ => return,
            }
        }
    }
}
