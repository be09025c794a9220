//! Finds how many calls a service can run at once. No clock and no tasks.

mod reason;
mod round;
mod search;
#[cfg(test)]
mod tests;
mod watch;

use std::time::{Duration, Instant};

pub use self::reason::Reason;
use self::round::{Point, Round};
use self::search::{Bounds, Search};
use self::watch::Watch;

/// Nobody notices less delay than this, in seconds.
pub(crate) const NOTICEABLE: f64 = 0.025;
/// Shorter latencies count as this, in seconds.
const RESOLUTION: f64 = 1e-4;
/// This many failures in a row are an outage.
const OUTAGE: u32 = 10;

/// A policy that turns the latency and result of each call into a limit on calls at once.
///
/// While the service keeps its usual latency, the limit grows to whatever is asked of it. Once it
/// slows under its load, the policy tries higher and lower limits, and keeps the lowest that costs
/// no throughput. [`Pool::adaptive`](crate::Pool::adaptive) enforces one; it can also be fed by hand.
///
/// ```
/// use rushline_gate::{AdaptiveLimit, Sample};
/// use std::time::{Duration, Instant};
///
/// // Ten workers take 100 ms for a call, and a crowd takes every slot that there is.
/// let (mut policy, mut now) = (AdaptiveLimit::new(), Instant::now());
/// for call in 0..10_000 {
///     let running = policy.limit().min(1 + call / 10);
///     let latency = Duration::from_millis(10) * running.max(10) as u32;
///     now += latency / running as u32;
///     policy.record(Sample { ended: now, latency, running, failed: false });
/// }
/// assert!((8..=14).contains(&policy.limit()));
/// ```
#[derive(Clone, Debug)]
pub struct AdaptiveLimit {
    state: State,
    bounds: Bounds,
    /// The level of the last few calls.
    latest: Option<f64>,
    outage: Option<Outage>,
}

#[derive(Clone, Debug)]
enum State {
    Watching(Watch),
    Searching(Search),
}

/// An unbroken run of failures.
#[derive(Clone, Copy, Debug)]
struct Outage {
    /// When it began, or last lowered the limit.
    since: Instant,
    failures: u32,
    limit: Option<usize>,
}

/// One call that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// When.
    pub ended: Instant,
    /// How long it ran, without any wait for its slot.
    pub latency: Duration,
    /// How many calls were running at its end, itself included.
    pub running: usize,
    /// Whether it timed out, or was answered 502 to 504.
    pub failed: bool,
}

impl Default for AdaptiveLimit {
    fn default() -> Self {
        let state = State::Watching(Watch::new());
        Self {
            state,
            bounds: Bounds { ceiling: usize::MAX, nodes: 1.0 },
            latest: None,
            outage: None,
        }
    }
}

impl AdaptiveLimit {
    /// A policy that knows nothing yet, with a limit of 64.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the limit at or below `ceiling`.
    pub fn set_ceiling(&mut self, ceiling: usize) {
        self.bounds.ceiling = ceiling.max(1);
    }

    /// Says how many policies share the service's load evenly, this one included.
    pub fn set_nodes(&mut self, nodes: u32) {
        self.bounds.nodes = f64::from(nodes.max(1));
    }

    /// How many calls may run at once.
    pub fn limit(&self) -> usize {
        let limit = match &self.state {
            State::Watching(watch) => watch.limit,
            State::Searching(search) => search.limit(),
        };
        self.outage_limit().unwrap_or(limit).min(self.bounds.ceiling)
    }

    /// Why the limit last moved.
    pub fn reason(&self) -> Reason {
        match &self.state {
            _ if self.outage_limit().is_some() => Reason::Failures,
            State::Watching(watch) => watch.reason,
            State::Searching(search) => search.reason,
        }
    }

    /// The geometric mean latency of calls that the service's load does not slow, once it is known.
    pub fn base_latency(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.base()?.exp()).ok()
    }

    /// Whether the service has shown that it can do no more. Until then a queue may be the limit's
    /// own fault, and nobody in it should be turned away.
    pub fn is_full(&self) -> bool {
        self.outage_limit().is_some()
            || match &self.state {
                State::Watching(watch) => watch.most_used.is_some(),
                State::Searching(search) => search.is_full(),
            }
    }

    /// Takes note of a call that has ended.
    pub fn record(&mut self, sample: Sample) {
        self.learn(sample, true);
    }

    /// The same for a call that was not held to the limit. No trial is possible then, so in an
    /// overload the limit is an estimate from the throughput that was seen.
    pub fn observe(&mut self, sample: Sample) {
        self.learn(sample, false);
    }

    /// Says how many calls are running, and whether most calls are taking longer than such calls
    /// do. Tell it several times a second while there are any: a service that is slow, or
    /// has nearly stopped, ends too few calls to go by.
    pub fn review(&mut self, running: usize, is_late: bool, now: Instant) {
        match &mut self.state {
            State::Watching(watch) if self.outage.is_none() => {
                if let Some(search) = watch.review(running, is_late, self.bounds.ceiling, now) {
                    self.state = State::Searching(search);
                }
            }
            // After a crowd, too few calls may come to end a round.
            State::Searching(search)
                if running < search.limit().div_ceil(2) && search.is_stale(now) =>
            {
                self.state = State::Watching(Watch::after(search, &Round::default()));
            }
            _ => {}
        }
    }

    /// How many times longer than the base the last few calls took, and at least 1.
    pub(crate) fn slowdown(&self) -> f64 {
        self.latest.zip(self.base()).map_or(1.0, |(latest, base)| (latest - base).exp().max(1.0))
    }

    /// The geometric mean latency of the last few calls.
    pub(crate) fn latest_latency(&self) -> Duration {
        self.latest.and_then(|it| Duration::try_from_secs_f64(it.exp()).ok()).unwrap_or_default()
    }

    fn base(&self) -> Option<f64> {
        match &self.state {
            State::Watching(watch) => watch.usual.level(),
            State::Searching(search) => search.base.level(),
        }
    }

    fn outage_limit(&self) -> Option<usize> {
        self.outage?.limit
    }

    fn learn(&mut self, sample: Sample, is_enforced: bool) {
        if self.is_outage(sample) {
            return;
        }
        let seconds = sample.latency.as_secs_f64().clamp(RESOLUTION, 1e6);
        let level = (!sample.failed).then(|| seconds.ln());
        if let Some(level) = level {
            self.latest = Some(self.latest.map_or(level, |old| old + (level - old) / 16.0));
        }
        let (running, now, limit) = (sample.running as f64, sample.ended, self.limit());
        let is_at_limit = running >= 0.95 * limit as f64;
        let point = Point { ended: now, seconds, level, running, is_at_limit };
        match &mut self.state {
            State::Watching(watch) => {
                if let Some(search) = watch.add(&point, is_enforced, self.bounds.ceiling) {
                    self.state = State::Searching(search);
                }
            }
            State::Searching(search) => {
                let started = now.checked_sub(sample.latency).unwrap_or(now);
                let idle = search.add(started, &point, self.bounds);
                if let Some(round) = idle.filter(|_| !search.is_full() || search.is_stale(now)) {
                    self.state = State::Watching(Watch::after(search, &round));
                }
            }
        }
    }

    /// While every call fails there is no latency to go by. The limit halves each second, and is
    /// back at the first success.
    fn is_outage(&mut self, sample: Sample) -> bool {
        if !sample.failed {
            self.outage = None;
            return false;
        }
        let (limit, now) = (self.limit(), sample.ended);
        let patience = Duration::from_secs(1).max(2 * self.base_latency().unwrap_or_default());
        let outage = self.outage.get_or_insert(Outage { since: now, failures: 0, limit: None });
        outage.failures = outage.failures.saturating_add(1);
        if outage.failures >= OUTAGE && now.duration_since(outage.since) >= patience {
            (outage.since, outage.limit) = (now, Some((limit / 2).max(1)));
        }
        outage.failures >= OUTAGE
    }
}
