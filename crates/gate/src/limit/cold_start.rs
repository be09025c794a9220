//! Whether a site is slowing, before its usual latency is known.
//!
//! The first calls to be answered are the quick ones, so at first every site seems to slow. The
//! time spent in all calls for each answer has no such bias.

use std::time::Instant;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ColdStart {
    at: Option<Instant>,
    /// Spent in all calls, so far and by the last answer.
    seconds: f64,
    seconds_answered: f64,
    answers: f64,
    /// The least that an answer has cost on average, allowing for chance.
    least_cost: Option<f64>,
}

impl ColdStart {
    pub fn pass(&mut self, running: f64, now: Instant) {
        let elapsed = self.at.replace(now).map(|then| now.saturating_duration_since(then));
        // A longer gap means that nothing was running.
        self.seconds += running * elapsed.unwrap_or_default().as_secs_f64().min(1.0);
    }

    pub fn answer(&mut self) {
        (self.answers, self.seconds_answered) = (self.answers + 1.0, self.seconds);
        if self.answers >= 4.0 {
            let cost = self.seconds / (self.answers - self.answers.sqrt());
            self.least_cost = Some(self.least_cost.map_or(cost, |least| least.min(cost)));
        }
    }

    /// How many times its least an answer has cost on average.
    pub fn slowdown(&self) -> f64 {
        let least = self.least_cost.unwrap_or(6.0 * self.seconds_answered / self.answers.max(1.0));
        if least > 0.0 { self.seconds / self.answers / least } else { 0.0 }
    }
}
