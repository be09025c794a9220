//! The pacer's integral term: how fast people are called while the site has no queue.

use crate::room::Flow;

/// The pressure, from 0 with no queue to 1 where the line stops, at which the rate stays as it is.
pub(super) const TARGET: f64 = 0.35;
/// In people a second.
const FIRST: f64 = 3.0;
const SLOWEST: f64 = 0.1;
const FASTEST: f64 = 100_000.0;
/// How much the rate's logarithm moves in a second, for each unit of error.
const GAIN: f64 = 0.6;
/// The gain on a site that stays idle, at which the rate doubles each second.
const SLOW_START_GAIN: f64 = 2.0;
/// The seconds over which admissions are averaged, and over which an overshoot is forgotten.
const MEMORY: f64 = 60.0;
const DAMPING_LASTS: f64 = 120.0;
const MOST_DAMPING: f64 = 30.0;

/// Its times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rate {
    per_second: f64,
    under_target_for: f64,
    stopped_for: f64,
    /// Fading sums of the people who could be called, and of the time.
    called: f64,
    elapsed: f64,
    /// Those inside have overloaded the site by themselves, since the line last moved.
    has_overshot: bool,
    /// Slows the rise after an overshoot.
    damping: f64,
}

impl Rate {
    pub fn new(per_second: f64) -> Self {
        Self { per_second: per_second.clamp(FIRST, FASTEST), ..Self::default() }
    }

    pub fn per_second(&self) -> f64 {
        self.per_second
    }

    /// Whether anyone could be called yet.
    pub fn has_begun(&self) -> bool {
        self.called > 0.0
    }

    pub fn adjust(&mut self, pressure: f64, is_overloaded: bool, flow: Flow, seconds: f64) {
        let (error, fade) = (TARGET - pressure, (-seconds / MEMORY).exp());
        self.under_target_for = if error > 0.0 { self.under_target_for + seconds } else { 0.0 };
        self.stopped_for = if pressure < 1.0 { 0.0 } else { self.stopped_for + seconds };
        self.called = self.called * fade + flow.pace * seconds;
        self.elapsed = self.elapsed * fade + seconds;
        self.damping *= (-seconds / DAMPING_LASTS).exp();
        self.has_overshot |= is_overloaded && self.stopped_for > 2.0;
        if error > 0.0 && std::mem::take(&mut self.has_overshot) {
            self.back_off();
        }
        let step = self.gain(error, flow) * error * seconds;
        self.per_second = (self.per_second * step.exp()).clamp(SLOWEST, FASTEST);
    }

    /// Later pages may cost more than the first, and then filling the site with first pages would
    /// only overload it again. It goes on from what the site has taken on average, and more slowly.
    fn back_off(&mut self) {
        self.per_second = self.per_second.min(self.called / self.elapsed);
        self.damping = (self.damping * 3.0 + 2.0).min(MOST_DAMPING);
    }

    /// None while the rate has no effect, against windup: those inside fill the site by themselves,
    /// another node holds the line back, or those who were called have yet to come.
    fn gain(&self, error: f64, flow: Flow) -> f64 {
        if error < 0.0 {
            return if self.stopped_for < 1.0 { GAIN } else { 0.0 };
        }
        // In seconds of calls. A site is idle for want of these people, not because it is fast.
        let on_their_way = f64::from(flow.called) / (self.per_second + FIRST);
        if on_their_way > 2.0 || flow.pace < self.per_second / 2.0 {
            return 0.0;
        }
        let most = if on_their_way > 1.0 { GAIN } else { SLOW_START_GAIN };
        (GAIN * self.under_target_for).clamp(GAIN, most) / (1.0 + self.damping)
    }
}
