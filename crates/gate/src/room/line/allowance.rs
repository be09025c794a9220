//! How many people a paced line may call: a token bucket, filled at the pace of its slowest node.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Time;

/// A node that has set no pace for this long has no requests, or has gone.
const PACE_LASTS: Time = 3000;
/// The bucket holds one person, and what it gains in this time.
const BURST: Time = 250;
/// So that a pace in people a minute adds as much in each millisecond.
const PERSON: u64 = 60_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Allowance {
    /// By node: people a minute, and for how much longer.
    paces: BTreeMap<u64, (u32, Time)>,
    tokens: u64,
}

impl Allowance {
    pub fn set(&mut self, node: u64, per_minute: u32) {
        // The first in a new line need not wait for the bucket to fill.
        if self.paces.is_empty() {
            self.tokens = PERSON;
        }
        self.paces.insert(node, (per_minute, PACE_LASTS));
    }

    pub fn per_minute(&self) -> Option<u32> {
        self.paces.values().map(|&(per_minute, _)| per_minute).min()
    }

    pub fn advance(&mut self, elapsed: Time) {
        let gain = |time: Time| u64::from(self.per_minute().unwrap_or(0)) * time.unsigned_abs();
        self.tokens = (self.tokens + gain(elapsed.min(PACE_LASTS))).min(PERSON + gain(BURST));
        self.paces.retain(|_, (_, left)| {
            *left -= elapsed;
            *left > 0
        });
    }

    pub fn people(&self) -> u32 {
        self.per_minute().filter(|&pace| pace > 0).map_or(0, |_| (self.tokens / PERSON) as u32)
    }

    pub fn take_one(&mut self) {
        self.tokens = self.tokens.saturating_sub(PERSON);
    }
}
