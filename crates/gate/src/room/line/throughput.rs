//! How fast the line has lately moved.

use serde::{Deserialize, Serialize};

use super::Time;

/// In seconds.
const SHORTEST_MEMORY: f64 = 4.0;

/// Counts the slots that came free, and not the rush into an empty room, which will not recur. In
/// a paced room it counts those who are called.
///
/// It remembers about a quarter of a roomful, so it suits visits of any length.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Throughput {
    freed: f64,
    seconds: f64,
    age: f64,
    /// A moving average of how long passes lasted, in milliseconds.
    visit: f64,
}

impl Throughput {
    pub fn count_one(&mut self, capacity: u32) {
        if self.seconds > SHORTEST_MEMORY {
            let fade = 1.0 - 1.0 / f64::from((capacity / 4).max(10));
            (self.freed, self.seconds) = (self.freed * fade, self.seconds * fade);
        }
        self.freed += 1.0;
    }

    pub fn count_visit(&mut self, length: Time) {
        self.visit += (length as f64 - self.visit) / self.freed.clamp(1.0, 20.0);
    }

    pub fn advance(&mut self, elapsed: Time) {
        let seconds = elapsed as f64 / 1000.0;
        self.age += seconds;
        if self.freed > 0.0 {
            self.seconds += seconds;
        }
    }

    /// The seconds for which there has been a line that was free to move.
    pub fn age(self) -> f64 {
        self.age
    }

    /// How long a slot is usually taken for. Passes that end in a wave make the rate misleading,
    /// and the first to end are the shortest, so the longer estimate is taken.
    pub fn visit(self, capacity: u32) -> Option<Time> {
        self.rate(capacity)
            .map(|rate| (f64::from(capacity) / rate * 1000.0).max(self.visit) as Time)
    }

    /// People a second, once there is enough to go by. The first few to leave a large room do so
    /// far more slowly than those who follow.
    pub fn rate(self, capacity: u32) -> Option<f64> {
        let is_telling = self.freed >= f64::from(capacity / 5) || self.seconds >= 120.0;
        (is_telling && self.freed >= 2.0 && self.seconds >= 3.0).then(|| self.freed / self.seconds)
    }
}
