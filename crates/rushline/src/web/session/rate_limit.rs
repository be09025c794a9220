//! A limit on how often each of very many senders may act, in a table of bounded size.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    num::NonZeroU32,
    time::Duration,
};

use governor::{
    Quota,
    clock::{Clock, MonotonicClock},
    middleware::NoOpMiddleware,
    nanos::Nanos,
    state::StateStore,
};
use parking_lot::Mutex;

const SHARDS: usize = 64;
const SENDERS_IN_SHARD: usize = 2048;

pub struct RateLimiter<C: Clock = MonotonicClock> {
    hasher: RandomState,
    limiter: governor::RateLimiter<u64, Table, C, NoOpMiddleware<C::Instant>>,
}

impl<C: Clock + Default> RateLimiter<C> {
    /// Allows `burst` at once, and then one for each `every_ms`.
    pub fn new(burst: u16, every_ms: u32) -> Self {
        let quota = Quota::with_period(Duration::from_millis(every_ms.into()))
            .unwrap_or(Quota::per_second(NonZeroU32::MAX))
            .allow_burst(NonZeroU32::new(burst.into()).unwrap_or(NonZeroU32::MIN));
        let table = Table(std::array::from_fn(|_| Mutex::default()));
        let limiter = governor::RateLimiter::new(quota, table, C::default());
        Self { hasher: RandomState::new(), limiter }
    }

    pub fn allows(&self, sender: impl Hash) -> bool {
        self.limiter.check_key(&self.hasher.hash_one(sender)).is_ok()
    }
}

/// When each sender will have its whole burst again. governor's own tables have no bound.
struct Table([Mutex<HashMap<u64, Nanos>>; SHARDS]);

impl StateStore for Table {
    type Key = u64;

    fn measure_and_replace<T, F, E>(&self, sender: &u64, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let mut shard = self.0[*sender as usize % SHARDS].lock();
        let (allowed, refilled_at) = decide(shard.get(sender).copied())?;
        if shard.len() >= SENDERS_IN_SHARD {
            // Evicts the half furthest from their limit, so that a full table still takes new
            // senders and still remembers those who are being limited.
            let mut senders: Vec<_> = shard.drain().collect();
            senders.sort_unstable_by_key(|&(_, refilled_at)| refilled_at);
            shard.extend(senders.into_iter().skip(SENDERS_IN_SHARD / 2));
        }
        shard.insert(*sender, refilled_at);
        Ok(allowed)
    }
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;

    use super::*;

    #[test]
    fn a_burst_is_followed_by_a_steady_rate() {
        let rate = RateLimiter::<FakeRelativeClock>::new(3, 100);
        let allowed = |who, after_ms| {
            rate.limiter.clock().advance(Duration::from_millis(after_ms));
            (0..9).filter(|_| rate.allows(who)).count()
        };
        assert_eq!([0, 99, 1, 8900].map(|after_ms| allowed("a", after_ms)), [3, 0, 1, 3]);
        assert_eq!(allowed("b", 0), 3);
    }

    #[test]
    fn a_crowd_neither_grows_the_table_nor_frees_the_hasty() {
        let rate = RateLimiter::<FakeRelativeClock>::new(2, 100);
        while rate.allows("hasty") {}
        assert!((0..200_000).all(|sender| rate.allows(sender)));
        assert!(!rate.allows("hasty"));
        let Table(shards) = rate.limiter.into_state_store();
        assert!(shards.iter().all(|shard| shard.lock().len() <= SENDERS_IN_SHARD));
    }
}
