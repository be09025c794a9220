//! Counts and times the requests of a listener.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use futures_util::FutureExt;
use hdrhistogram::Histogram;
use http::Response;
use parking_lot::Mutex;

const LONGEST_MICROS: u64 = 600_000_000;

pub struct Traffic {
    arrived: AtomicU64,
    failed: AtomicU64,
    micros: Mutex<Histogram<u32>>,
}

/// The traffic since it was last taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    pub arrived: u64,
    /// Answers with a 5xx.
    pub failed: u64,
    pub median_ms: f64,
    pub p99_ms: f64,
}

impl Traffic {
    pub fn new() -> anyhow::Result<Self> {
        let micros = Mutex::new(Histogram::new_with_max(LONGEST_MICROS, 2)?);
        Ok(Self { arrived: AtomicU64::new(0), failed: AtomicU64::new(0), micros })
    }

    /// Times `answer` up to its response head.
    pub fn time<B, A: Future<Output = Response<B>>>(
        self: Arc<Self>,
        answer: A,
    ) -> impl Future<Output = Response<B>> {
        let began = Instant::now();
        self.arrived.fetch_add(1, Relaxed);
        answer.inspect(move |response| {
            if response.status().is_server_error() {
                self.failed.fetch_add(1, Relaxed);
            }
            let micros = u64::try_from(began.elapsed().as_micros()).unwrap_or(u64::MAX);
            self.micros.lock().saturating_record(micros);
        })
    }

    pub fn take(&self) -> Flow {
        let mut micros = self.micros.lock();
        let [median_ms, p99_ms] = [0.5, 0.99].map(|it| micros.value_at_quantile(it) as f64 / 1e3);
        micros.reset();
        let [arrived, failed] = [&self.arrived, &self.failed].map(|it| it.swap(0, Relaxed));
        Flow { arrived, failed, median_ms, p99_ms }
    }
}
