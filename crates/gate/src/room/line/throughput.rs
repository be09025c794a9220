//! How fast the line has lately moved.

use serde::{Deserialize, Serialize};

use super::Time;

/// Counts the slots that came free, and not the rush into an empty room, which will not recur.
///
/// It remembers about a quarter of a roomful, so it suits visits of any length.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Throughput {
    freed: f64,
    seconds: f64,
}

impl Throughput {
    pub fn free_one(&mut self, capacity: u32) {
        let fade = 1.0 - 1.0 / f64::from((capacity / 4).max(10));
        (self.freed, self.seconds) = (self.freed * fade + 1.0, self.seconds * fade);
    }

    pub fn advance(&mut self, elapsed: Time) {
        if self.freed > 0.0 {
            self.seconds += elapsed as f64 / 1000.0;
        }
    }

    /// People a second, once there is enough to go by. The first few to leave a large room do so
    /// far more slowly than those who follow.
    pub fn rate(self, capacity: u32) -> Option<f64> {
        let is_telling = self.freed >= f64::from(capacity / 5) || self.seconds >= 120.0;
        (is_telling && self.freed >= 2.0 && self.seconds >= 3.0).then(|| self.freed / self.seconds)
    }
}
