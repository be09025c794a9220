//! A map in many small pieces, so that neither growing it nor copying it makes a pause.

use std::{borrow::Borrow, hash::Hash, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Id;

pub(super) const SHARDS: usize = 1024;

/// Clones share each piece until one of them changes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Deserialize<'de> + Eq + Hash, V: Deserialize<'de>"))]
pub(super) struct Shards<K, V>(Vec<Arc<HashMap<K, V>>>);

/// Picks a piece. Snapshots store the pieces as they are, so this is the same in every process.
pub(super) trait ShardKey: Eq + Hash {
    fn shard(&self) -> usize;
}

impl ShardKey for str {
    fn shard(&self) -> usize {
        let mixed = self.bytes().fold(0u64, |mixed, byte| {
            (mixed.rotate_left(23) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        (mixed >> 48) as usize
    }
}

impl ShardKey for Id {
    fn shard(&self) -> usize {
        self.as_str().shard()
    }
}

impl ShardKey for u128 {
    fn shard(&self) -> usize {
        *self as usize
    }
}

impl<K, V> Default for Shards<K, V> {
    fn default() -> Self {
        Self(std::iter::repeat_n(Arc::default(), SHARDS).collect())
    }
}

impl<K: ShardKey + Clone, V: Clone> Shards<K, V> {
    pub fn get<Q: ShardKey + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.shard(key).get(key)
    }

    pub fn shard<Q: ShardKey + ?Sized>(&self, key: &Q) -> &HashMap<K, V> {
        &self.0[key.shard() % SHARDS]
    }

    pub fn shard_mut(&mut self, key: &K) -> &mut HashMap<K, V> {
        Arc::make_mut(&mut self.0[key.shard() % SHARDS])
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().flat_map(|shard| shard.iter())
    }
}
