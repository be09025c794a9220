//! A map of millions of rows that neither growing nor cloning makes pause.
//!
//! Rows lie in small chunks, in the order that they were added, and the index is cut into shards.
//! Clones share each piece until one of them changes it.

use std::{
    borrow::Borrow,
    collections::VecDeque,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const CHUNK: usize = 64;
const SHARDS: usize = 256;

type Chunks<K, V> = VecDeque<Arc<Vec<(K, V)>>>;

#[derive(Clone, Debug)]
pub(super) struct Table<K, V> {
    /// All but the last are full.
    chunks: Chunks<K, V>,
    /// The number of the first row. Numbers wrap around.
    first: u32,
    index: Vec<Arc<HashTable<Pointer>>>,
    hasher: RandomState,
}

/// Carries part of its key's hash, so that a shard can grow without reading any row.
#[derive(Clone, Copy, Debug)]
struct Pointer {
    tag: u32,
    row: u32,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        let index = std::iter::repeat_n(Arc::default(), SHARDS).collect();
        Self { chunks: Chunks::new(), first: 0, index, hasher: RandomState::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Table<K, V> {
    pub fn len(&self) -> usize {
        self.chunks.back().map_or(0, |last| (self.chunks.len() - 1) * CHUNK + last.len())
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.find(key).map(|row| &self.row(row).1)
    }

    pub fn get_or_add(&mut self, key: &K) -> &mut V
    where
        V: Default,
    {
        let row = self.find(key).unwrap_or_else(|| self.append(key.clone(), V::default()));
        let offset = row.wrapping_sub(self.first) as usize;
        &mut Arc::make_mut(&mut self.chunks[offset / CHUNK])[offset % CHUNK].1
    }

    /// Adds a last row, which hides any older one with the same key.
    pub fn append(&mut self, key: K, value: V) -> u32 {
        let row = self.first.wrapping_add(self.len() as u32);
        self.point(&key, row);
        if self.len().is_multiple_of(CHUNK) {
            self.chunks.push_back(Arc::new(Vec::with_capacity(CHUNK)));
        }
        if let Some(last) = self.chunks.back_mut() {
            Arc::make_mut(last).push((key, value));
        }
        row
    }

    /// Removes the oldest chunk of rows, if the newest row in it is stale.
    pub fn forget_some(&mut self, is_stale: impl Fn(&V) -> bool) {
        let is_stale =
            |chunk: &mut Arc<Vec<(K, V)>>| chunk.last().is_some_and(|row| is_stale(&row.1));
        let Some(chunk) = self.chunks.pop_front_if(is_stale) else { return };
        for (key, _) in chunk.iter() {
            let ((shard, tag), row) = (self.locate(key), self.first);
            let shard = Arc::make_mut(&mut self.index[shard]);
            if let Ok(pointer) = shard.find_entry(spread(tag), |pointer| pointer.row == row) {
                pointer.remove();
            }
            self.first = row.wrapping_add(1);
        }
    }

    /// Oldest first, hidden rows included.
    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }

    fn row(&self, row: u32) -> &(K, V) {
        let offset = row.wrapping_sub(self.first) as usize;
        &self.chunks[offset / CHUNK][offset % CHUNK]
    }

    fn locate<Q: Hash + ?Sized>(&self, key: &Q) -> (usize, u32) {
        let hash = self.hasher.hash_one(key);
        ((hash >> 32) as usize % SHARDS, hash as u32)
    }

    fn find<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<u32>
    where
        K: Borrow<Q>,
    {
        let (shard, tag) = self.locate(key);
        let is_it = |it: &Pointer| it.tag == tag && self.row(it.row).0.borrow() == key;
        self.index[shard].find(spread(tag), is_it).map(|pointer| pointer.row)
    }

    fn point(&mut self, key: &K, row: u32) {
        let ((shard, tag), hidden) = (self.locate(key), self.find(key));
        let shard = Arc::make_mut(&mut self.index[shard]);
        let entry = shard.entry(spread(tag), |it| Some(it.row) == hidden, |it| spread(it.tag));
        entry.insert(Pointer { tag, row });
    }
}

/// A hash table looks at both ends of a 64-bit hash.
fn spread(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(tag)
}

impl<K: Serialize, V: Serialize> Serialize for Table<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.chunks.serialize(to)
    }
}

impl<'de, K, V> Deserialize<'de> for Table<K, V>
where
    K: Clone + Eq + Hash + Deserialize<'de>,
    V: Clone + Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let chunks = Chunks::<K, V>::deserialize(from)?;
        if chunks.iter().rev().skip(1).any(|chunk| chunk.len() != CHUNK)
            || chunks.back().is_some_and(|last| !(1..=CHUNK).contains(&last.len()))
        {
            return Err(serde::de::Error::custom("a table's chunks have another size"));
        }
        let mut table = Self { chunks: chunks.clone(), ..Self::default() };
        for (row, (key, _)) in (0..).zip(chunks.iter().flat_map(|chunk| chunk.iter())) {
            table.point(key, row);
        }
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map_as_rows_are_hidden_and_forgotten_and_numbers_wrap() {
        let mut table = Table { first: u32::MAX - 1000, ..Table::default() };
        let mut newest = HashMap::new();
        for time in 0..20_000u32 {
            let key = time.wrapping_mul(2_654_435_761) % 700;
            table.forget_some(|&added| added + 500 < time);
            table.append(key, time);
            newest.insert(key, time);
        }
        let reloaded: Table<u32, u32> =
            serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap();

        let oldest = table.iter().next().unwrap().1;
        assert!((19_400..=19_499).contains(&oldest));
        for (key, time) in newest {
            let expected = Some(&time).filter(|&&time| time >= oldest);
            assert_eq!((table.get(&key), reloaded.get(&key)), (expected, expected));
        }
    }

    #[test]
    fn a_clone_does_not_see_later_changes() {
        let mut table = Table::<u32, u32>::default();
        (0..1000).for_each(|key| *table.get_or_add(&key) = 1);
        let clone = table.clone();

        (500..1500).for_each(|key| *table.get_or_add(&key) += 1);

        assert_eq!([499, 500, 1000].map(|key| clone.get(&key).copied()), [Some(1), Some(1), None]);
        assert_eq!(
            [499, 500, 1000].map(|key| table.get(&key).copied()),
            [Some(1), Some(2), Some(1)]
        );
    }
}
