//! What the guards count.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use http::Response;
use serde::Serialize;

use crate::body::Body;
use crate::refusal::{Format, Refusal};

/// A guard's counters at one moment. Those that it has no use for stay at zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Calls that hold a slot now.
    pub running: u64,
    /// Of those, the calls that nobody is waiting for.
    pub abandoned: u64,
    /// Calls that wait for a slot now.
    pub queued: u64,
    /// WebSockets and event streams that are open now.
    pub streams: u64,
    /// The most calls that have run at once.
    pub peak: u64,
    /// Calls passed on to the guarded service.
    pub calls: u64,
    /// Calls that failed, or were answered with a 5xx.
    pub errors: u64,
    /// Calls that were not answered in time.
    pub timeouts: u64,
    /// Requests that were turned away.
    pub refused: u64,
    /// Requests that were answered by another's run.
    pub repeats: u64,
    /// Requests that had to queue.
    pub waited: u64,
    /// The time from taking a slot to the answer or the timeout. It is not serialised.
    #[serde(skip)]
    pub latency: Latency,
}

const BOUNDS_MS: [u64; 15] =
    [1, 2, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000];
const BUCKETS: usize = BOUNDS_MS.len() + 1;

/// A histogram of durations, with bounds from 1 ms to 60 s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    counts: [u64; BUCKETS],
    sum: Duration,
}

impl Latency {
    /// Each bucket's upper bound and its own count. The last bound is `Duration::MAX`.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS_MS.into_iter().map(Duration::from_millis).chain([Duration::MAX]).zip(self.counts)
    }

    /// How many durations were recorded.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Their total.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    /// The lowest bound that `fraction` of the durations stayed within, if any were recorded.
    pub fn quantile(&self, fraction: f64) -> Option<Duration> {
        let wanted = (self.count() as f64 * fraction).max(1.0);
        let mut seen = 0;
        self.buckets().find_map(|(bound, count)| {
            seen += count;
            (seen as f64 >= wanted).then_some(bound)
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    pub(crate) fn up(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn down(&self) {
        self.0.fetch_sub(1, Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub abandoned: Count,
    pub streams: Count,
    pub calls: Count,
    pub errors: Count,
    pub timeouts: Count,
    pub refused: Count,
    pub repeats: Count,
    pub waited: Count,
    latency: [Count; BUCKETS],
    latency_micros: AtomicU64,
}

impl Counters {
    pub(crate) fn took(&self, time: Duration) {
        let micros = u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        self.latency[BOUNDS_MS.iter().take_while(|&&ms| micros > ms * 1_000).count()].up();
        if micros > 0 {
            self.latency_micros.fetch_add(micros, Relaxed);
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        Stats {
            abandoned: self.abandoned.get(),
            streams: self.streams.get(),
            calls: self.calls.get(),
            errors: self.errors.get(),
            timeouts: self.timeouts.get(),
            refused: self.refused.get(),
            repeats: self.repeats.get(),
            waited: self.waited.get(),
            latency: Latency {
                counts: self.latency.each_ref().map(Count::get),
                sum: Duration::from_micros(self.latency_micros.load(Relaxed)),
            },
            ..Stats::default()
        }
    }
}

/// Where a guard counts, and whether counting is all that it does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter {
    pub counters: Arc<Counters>,
    pub observe: bool,
}

impl Meter {
    pub(crate) fn refuse(&self, refusal: Refusal, format: Format) -> Response<Body> {
        self.counters.refused.up();
        refusal.response(format)
    }
}
