//! The first answer to each idempotency key.

use serde::{Deserialize, Serialize};

use super::table::Table;
use crate::{Answer, Millis, Refusal, RequestKey};

const KEPT_FOR_MS: i64 = 24 * 60 * 60 * 1000;
/// Past this, new keys are refused: forgetting one early would let a repeat act twice.
const MOST_KEYS: usize = 30_000_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Remembered(Table<u128, First>);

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
        let keeps_all = || self.0.iter().next().is_some_and(|(_, oldest)| oldest.is_kept(now));
        match self.0.get(&u128::from_le_bytes(key.id)).filter(|first| first.is_kept(now)) {
            Some(First(request, _, answer)) if *request == u64::from_le_bytes(key.request) => {
                Ok(Some(answer))
            }
            Some(_) => Err(Refusal::KeyReused),
            None if self.0.len() >= MOST_KEYS && keeps_all() => Err(Refusal::Busy),
            None => Ok(None),
        }
    }

    /// Keys that had run out at `from` stay so, and the rest last no longer than a new one.
    pub fn set_clock(&mut self, from: Millis, now: Millis) {
        let (all, latest) = (std::mem::take(&mut self.0), now.plus(KEPT_FOR_MS).0);
        for (key, First(request, until, answer)) in all.iter().filter(|it| it.1.is_kept(from)) {
            self.0.append(*key, First(*request, latest.min(*until), answer.clone()));
        }
    }

    pub fn remember(&mut self, key: RequestKey, answer: Answer, now: Millis) {
        self.0.forget_some(|first| !first.is_kept(now));
        let first = First(u64::from_le_bytes(key.request), now.plus(KEPT_FOR_MS).0, answer);
        self.0.append(u128::from_le_bytes(key.id), first);
    }
}
