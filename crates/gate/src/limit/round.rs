//! Statistics of the calls that ended in one stretch of time.

use std::time::{Duration, Instant};

use super::Reason;

/// What the policy keeps of one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub ended: Instant,
    pub seconds: f64,
    /// The logarithm of `seconds`, unless the call failed.
    pub level: Option<f64>,
    pub running: f64,
    pub is_at_limit: bool,
}

/// A running mean and variance.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    fn merge(&mut self, weight: f64, other: &Self) {
        self.count = self.count * weight + other.count;
        self.sum = self.sum * weight + other.sum;
        self.squares = self.squares * weight + other.squares;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1.0)
    }

    /// The mean with each value as its own weight, which for latencies is that of the calls running.
    pub fn weighted_mean(&self) -> f64 {
        if self.sum > 0.0 { self.squares / self.sum } else { 0.0 }
    }

    pub fn variance(&self) -> f64 {
        (self.squares / self.count.max(1.0) - self.mean().powi(2)).max(0.0)
    }
}

/// A measured difference, with its standard error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    pub fn less(self, amount: f64) -> Self {
        Self { value: self.value - amount, ..self }
    }

    pub fn negated(self) -> Self {
        Self { value: -self.value, ..self }
    }

    /// Whether it is at least `size`, and `errors` standard errors above zero.
    pub fn is_over(self, size: f64, errors: f64) -> bool {
        self.value > size.max(errors * self.error)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Round {
    /// Of every call.
    pub seconds: Moments,
    /// Of the calls that succeeded. A few very slow or very fast ones hardly move its mean.
    pub levels: Moments,
    running: f64,
    at_limit: f64,
    span: Option<(Instant, Instant)>,
}

impl Round {
    pub fn add(&mut self, point: &Point) {
        self.seconds.add(point.seconds);
        point.level.inspect(|&level| self.levels.add(level));
        self.running += point.running;
        self.at_limit += f64::from(u8::from(point.is_at_limit));
        self.span = Some((self.span.map_or(point.ended, |(first, _)| first), point.ended));
    }

    /// Takes in a later round, and fades this one so that it counts as `memory` calls at most.
    pub fn absorb(&mut self, later: &Self, memory: f64) {
        let weight = (memory / self.calls().max(1.0)).clamp(0.0, 1.0);
        self.seconds.merge(weight, &later.seconds);
        self.levels.merge(weight, &later.levels);
        self.running = self.running * weight + later.running;
        self.at_limit = self.at_limit * weight + later.at_limit;
    }

    /// How many calls like these show their level to within a few percent.
    pub fn enough(&self) -> f64 {
        let variance = if self.levels.count > 0.0 { self.levels.variance() } else { 1.0 };
        (150.0 * variance).clamp(50.0, 300.0)
    }

    /// Its length, as a multiple of what it takes to measure calls like those of `base`.
    pub fn trials(&self, base: &Self) -> f64 {
        let calls = base.enough().max(2.0 * self.running());
        // How long the calls last that fill the site. Its latency wanders on that scale.
        let seconds = base.seconds.weighted_mean().max(0.7);
        (self.levels.count.max(self.calls() / 2.0) / calls)
            .min(self.length().as_secs_f64() / seconds)
    }

    pub fn is_enough(&self, base: &Self, times: f64) -> bool {
        self.trials(base) >= times
    }

    /// The same calls with their levels moved by `amount`.
    pub fn shifted(mut self, amount: f64) -> Self {
        let Moments { count, sum, squares } = &mut self.levels;
        *squares += amount * (2.0 * *sum + amount * *count);
        *sum += amount * *count;
        self
    }

    pub fn calls(&self) -> f64 {
        self.seconds.count
    }

    pub fn length(&self) -> Duration {
        self.span.map_or(Duration::ZERO, |(first, last)| last.saturating_duration_since(first))
    }

    /// Whether it has this many calls, and has lasted this long.
    pub fn has(&self, calls: f64, length: Duration) -> bool {
        self.calls() >= calls && self.length() >= length
    }

    /// How many ran at once, on average.
    pub fn running(&self) -> f64 {
        (self.running / self.calls().max(1.0)).max(1.0)
    }

    /// The share of calls that ended while the limit was reached.
    pub fn at_limit(&self) -> f64 {
        self.at_limit / self.calls().max(1.0)
    }

    /// The logarithm of the geometric mean latency, if any call succeeded.
    pub fn level(&self) -> Option<f64> {
        (self.levels.count > 0.0).then(|| self.levels.mean())
    }

    /// The logarithm of how much slower its calls are than those of `other`.
    pub fn slower_than(&self, other: &Self) -> Estimate {
        let (ours, theirs) = (&self.levels, &other.levels);
        if ours.count == 0.0 || theirs.count == 0.0 {
            return Estimate { value: 0.0, error: f64::INFINITY };
        }
        // A handful of calls can agree by chance, so their spread counts as wide.
        let spread = ours.count * ours.variance() + theirs.count * theirs.variance() + 2.0;
        let variance = spread / (ours.count + theirs.count);
        let error = (variance * (1.0 / ours.count + 1.0 / theirs.count)).sqrt();
        Estimate { value: ours.mean() - theirs.mean(), error }
    }

    /// The same, with failures counting as a little delay. One call too many can make most fail.
    pub fn worse_than(&self, other: &Self) -> Estimate {
        let (slower, failures) = (self.slower_than(other), self.fails_more_than(other));
        let error = slower.error.hypot(2.0 * failures.error);
        Estimate { value: slower.value + (2.0 * failures.value).clamp(0.0, 0.4), error }
    }

    /// Which of the two it is more.
    pub fn complaint(&self, other: &Self) -> Reason {
        let is_failing = 2.0 * self.fails_more_than(other).value > self.slower_than(other).value;
        if is_failing { Reason::Failures } else { Reason::LatencyRose }
    }

    /// How far throughput followed the number running, up from `low`: 1 if wholly, 0 if not at all,
    /// and less if the site thrashes. By Little's law it is that number over the mean latency.
    pub fn gain_over(&self, low: &Self, nodes: f64) -> Estimate {
        let noise = |it: &Moments| it.variance() / it.mean().powi(2) / it.count;
        // On a real machine two rounds differ a little, however many calls they have.
        let error = (noise(&self.seconds) + noise(&low.seconds)).sqrt().hypot(0.01);
        let mut slower = (self.seconds.mean() / low.seconds.mean()).ln();
        // Where a few pages cost most, a raise looks good until those have had time to end.
        if [self, low].iter().any(|it| noise(&it.seconds) * it.calls() > 3.0) {
            slower = slower.max(self.slower_than(low).value);
        }
        // A step on one node changes the site's whole load by only that node's share.
        let step = (self.running() / low.running()).ln().max(0.01) / nodes;
        Estimate { value: 1.0 - slower / step, error: error / step }
    }

    /// How much greater a share of its calls failed than of those of `other`.
    pub fn fails_more_than(&self, other: &Self) -> Estimate {
        let failures = |it: &Self| it.calls() - it.levels.count;
        let (ours, theirs) = (self.calls().max(1.0), other.calls().max(1.0));
        let share = (failures(self) + failures(other) + 1.0) / (ours + theirs + 2.0);
        let error = (share * (1.0 - share) * (1.0 / ours + 1.0 / theirs)).sqrt();
        Estimate { value: failures(self) / ours - failures(other) / theirs, error }
    }
}
