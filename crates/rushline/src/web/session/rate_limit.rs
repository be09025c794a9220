//! A limit on how often each of very many senders may act, in a table of bounded size.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
};

use parking_lot::Mutex;
use rushline_ledger::Millis;

const SHARDS: usize = 64;
const SENDERS_IN_SHARD: usize = 2048;

pub struct RateLimiter {
    every_ms: i64,
    burst: i64,
    hasher: RandomState,
    /// When each sender will have its whole burst again. After that, it need not be remembered.
    rested_at: [Mutex<HashMap<u64, Millis>>; SHARDS],
}

impl RateLimiter {
    /// Allows `burst` at once, and then one for each `every_ms`.
    pub fn new(burst: u16, every_ms: u32) -> Self {
        let rested_at = std::array::from_fn(|_| Mutex::default());
        Self {
            every_ms: every_ms.into(),
            burst: burst.into(),
            hasher: RandomState::new(),
            rested_at,
        }
    }

    pub fn allows(&self, sender: impl Hash, now: Millis) -> bool {
        let sender = self.hasher.hash_one(sender);
        let mut shard = self.rested_at[sender as usize % SHARDS].lock();
        let rested_at = shard.get(&sender).map_or(now, |&at| at.max(now)).plus(self.every_ms);
        if rested_at > now.plus(self.burst * self.every_ms) {
            return false;
        }
        if shard.len() >= SENDERS_IN_SHARD {
            forget_the_calmer_half(&mut shard);
        }
        shard.insert(sender, rested_at);
        true
    }
}

/// So a crowd neither shuts newcomers out nor frees those who are at their limit.
fn forget_the_calmer_half(shard: &mut HashMap<u64, Millis>) {
    let mut senders: Vec<_> = shard.drain().collect();
    senders.sort_unstable_by_key(|&(_, rested_at)| rested_at);
    shard.extend(senders.into_iter().skip(SENDERS_IN_SHARD / 2));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_a_steady_rate() {
        let pace = RateLimiter::new(3, 100);
        let allowed = |who, now| (0..9).filter(|_| pace.allows(who, Millis(now))).count();
        assert_eq!([0, 99, 100, 9000].map(|now| allowed("a", now)), [3, 0, 1, 3]);
        assert_eq!(allowed("b", 9000), 3);
    }

    #[test]
    fn a_crowd_neither_grows_the_table_nor_frees_the_hasty() {
        let pace = RateLimiter::new(2, 100);
        while pace.allows("hasty", Millis(0)) {}
        assert!((0..200_000).all(|sender| pace.allows(sender, Millis(0))));
        assert!(pace.rested_at.iter().all(|shard| shard.lock().len() <= SENDERS_IN_SHARD));
        assert!(!pace.allows("hasty", Millis(0)));
    }
}
