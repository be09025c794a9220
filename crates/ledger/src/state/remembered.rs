//! The first answer to each idempotency key.

use serde::{Deserialize, Serialize};

use super::shards::{SHARDS, Shards};
use crate::{Answer, Millis, Refusal, RequestKey};

const KEPT_FOR_MS: i64 = 24 * 60 * 60 * 1000;
/// About 29 million keys in all. Forgetting one early would let a repeat act twice.
const MOST_IN_A_SHARD: usize = 7 * (1 << 22) / SHARDS;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Remembered(Shards<u128, First>);

/// The request's hash, when it is forgotten, and its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct First(u64, i64, Answer);

impl First {
    fn is_kept(&self, now: Millis) -> bool {
        now.0 < self.1
    }
}

impl Remembered {
    /// The answer already given, or `None` if the request is new and can be decided.
    pub fn recall(&self, key: RequestKey, now: Millis) -> Result<Option<&Answer>, Refusal> {
        let id = u128::from_le_bytes(key.id);
        let shard = self.0.shard(&id);
        match shard.get(&id).filter(|first| first.is_kept(now)) {
            Some(First(request, _, answer)) if *request == u64::from_le_bytes(key.request) => {
                Ok(Some(answer))
            }
            Some(_) => Err(Refusal::KeyReused),
            None if shard.len() >= MOST_IN_A_SHARD
                && shard.values().all(|first| first.is_kept(now)) =>
            {
                Err(Refusal::Busy)
            }
            None => Ok(None),
        }
    }

    pub fn remember(&mut self, key: RequestKey, answer: Answer, now: Millis) {
        let id = u128::from_le_bytes(key.id);
        let shard = self.0.shard_mut(&id);
        // Sweeping only when the table would grow costs no more than the growing.
        if shard.len() >= shard.capacity().min(MOST_IN_A_SHARD) {
            shard.retain(|_, first| first.is_kept(now));
        }
        shard.insert(id, First(u64::from_le_bytes(key.request), now.plus(KEPT_FOR_MS).0, answer));
    }
}
