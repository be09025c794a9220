use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Key;

/// The keys in force, sorted by hash. Cloning is cheap.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Keys(Arc<Vec<Key>>);

impl Keys {
    pub fn with_hash(&self, hash: &[u8; 32]) -> Option<&Key> {
        self.0.binary_search_by_key(&hash, |key| &key.hash).ok().map(|index| &self.0[index])
    }

    pub fn named(&self, name: &str) -> Option<&Key> {
        self.iter().find(|key| key.name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Key> {
        self.0.iter()
    }

    pub(super) fn add(&mut self, key: Key) {
        let place = self.0.partition_point(|other| other.hash < key.hash);
        Arc::make_mut(&mut self.0).insert(place, key);
    }

    pub(super) fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).retain(|key| key.name != name);
    }
}
