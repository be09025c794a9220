//! How fast the line has lately moved.

use serde::{Deserialize, Serialize};

use super::Time;

/// What happened this many seconds ago weighs about a third.
const MEMORY: f64 = 120.0;

/// Counts the slots that came free, and not the rush into an empty room, which will not recur.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pace {
    freed: f64,
    seconds: f64,
}

impl Pace {
    pub fn free_one(&mut self) {
        self.freed += 1.0;
    }

    pub fn advance(&mut self, elapsed: Time) {
        if self.freed > 0.0 && elapsed > 0 {
            let fade = (elapsed as f64 / -1000.0 / MEMORY).exp();
            self.freed *= fade;
            self.seconds = self.seconds * fade + MEMORY * (1.0 - fade);
        }
    }

    /// People a second, once there is enough to go by.
    pub fn rate(self) -> Option<f64> {
        (self.freed >= 2.0 && self.seconds >= 5.0).then(|| self.freed / self.seconds)
    }
}
