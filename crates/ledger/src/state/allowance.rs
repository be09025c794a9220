//! How much a person may add to the journal by themselves.

use serde::{Deserialize, Serialize};

use crate::{Id, Millis};

/// One unit comes back in this time.
const UNIT_MS: i64 = 30_000;
const WHOLE_MS: i64 = 1000 * UNIT_MS;
/// A request that begins within the allowance is decided whole, and may overdraw it.
const OVERDRAWN_MS: i64 = 2 * WHOLE_MS;
const BYTES_IN_UNIT: usize = 200;

/// A token bucket, kept as the time at which it is full again.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Allowance(i64);

impl Allowance {
    /// An entry costs a unit, and more if the ids in it are long.
    pub fn spend<'a>(&mut self, ids: impl Iterator<Item = &'a Id>, now: Millis) {
        let units = 1 + ids.map(Id::len).sum::<usize>() / BYTES_IN_UNIT;
        let owed = self.owed(now) + units as i64 * UNIT_MS;
        self.0 = now.plus(owed.min(OVERDRAWN_MS)).0;
    }

    /// When there is a unit again, if there is none now.
    pub fn spent_until(self, now: Millis) -> Option<Millis> {
        let wait = self.owed(now) + UNIT_MS - WHOLE_MS;
        (wait > 0).then(|| now.plus(wait))
    }

    fn owed(self, now: Millis) -> i64 {
        // More than can be owed means that the clock was set back.
        Some(self.0.saturating_sub(now.0)).filter(|it| (0..=OVERDRAWN_MS).contains(it)).unwrap_or(0)
    }
}
