//! Uploaded files, kept in memory while their columns are being matched.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use rushline_ledger::Id;
use rushline_sheets::{Kind, LARGEST_FILE};

const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
const MOST_FILES: usize = 16;
const MOST_BYTES: usize = 2 * LARGEST_FILE;

/// When it is full, the oldest file is evicted.
#[derive(Default)]
pub struct UploadCache(Mutex<VecDeque<Arc<Upload>>>);

pub struct Upload {
    pub id: String,
    pub owner: Id,
    pub kind: Kind,
    pub name: String,
    pub bytes: Bytes,
    pub arrived: Instant,
}

impl UploadCache {
    pub fn put(&self, upload: Upload) {
        let mut files = self.0.lock();
        files.push_back(Arc::new(upload));
        while files.len() > MOST_FILES
            || files.iter().map(|file| file.bytes.len()).sum::<usize>() > MOST_BYTES
        {
            files.pop_front();
        }
    }

    pub fn get(&self, id: &str, owner: &str) -> Option<Arc<Upload>> {
        self.0.lock().iter().find(|file| file.id == id && file.owner == owner).cloned()
    }

    pub fn clear_old(&self, now: Instant) {
        self.0.lock().retain(|file| now.saturating_duration_since(file.arrived) < KEPT_FOR);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_in_files_bytes_and_time() {
        let (cache, arrived) = (UploadCache::default(), Instant::now());
        let put = |id: usize, bytes: &Bytes| {
            let (id, owner, name) = (id.to_string(), "me".into(), String::new());
            cache.put(Upload { id, owner, kind: Kind::Items, name, bytes: bytes.clone(), arrived });
        };
        (0..=MOST_FILES).for_each(|id| put(id, &Bytes::new()));
        assert!(cache.get("0", "me").is_none() && cache.get("1", "me").is_some());
        assert!(cache.get("1", "another").is_none());

        let largest = Bytes::from(vec![0; LARGEST_FILE]);
        (100..103).for_each(|id| put(id, &largest));
        assert_eq!(cache.0.lock().len(), 2);
        cache.clear_old(arrived + KEPT_FOR);
        assert!(cache.0.lock().is_empty());
    }
}
