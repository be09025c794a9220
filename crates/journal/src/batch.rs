//! The journal's unit of storage, and the hash chain that links each one to the last.

use rushline_ledger::{Millis, Seq};
use serde::{Deserialize, Serialize};

use super::StoreError;

/// A turn with more entries appends several batches, so that no row is slow to read.
const MOST_ENTRIES: usize = 1000;

/// About how many bytes go to a store at once.
pub(super) const CHUNK_BYTES: usize = 2 << 20;

pub type Hash = [u8; 32];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub first_seq: Seq,
    pub last_seq: Seq,
    /// Random, so that a writer can tell whether a doubtful commit was its own.
    pub id: [u8; 16],
    pub at: Millis,
    pub hash: Hash,
    /// A JSON array of events.
    pub entries: String,
}

/// How far a reader has got. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: Seq,
    pub hash: Hash,
    pub at: Millis,
}

impl Batch {
    /// The batches that put `events` after `head`.
    pub fn seal<E: Serialize>(
        mut head: Head,
        at: Millis,
        events: impl Iterator<Item = E>,
    ) -> Result<Vec<Self>, StoreError> {
        let unwritable = |error: &dyn std::fmt::Display| StoreError::Unavailable(error.to_string());
        let (mut events, mut batches) = (events.peekable(), Vec::new());
        while events.peek().is_some() {
            let mut json = Vec::with_capacity(events.size_hint().0.min(MOST_ENTRIES) * 256);
            let mut last_seq = head.seq;
            for event in events.by_ref().take(MOST_ENTRIES) {
                json.push(if last_seq == head.seq { b'[' } else { b',' });
                serde_json::to_writer(&mut json, &event).map_err(|error| unwritable(&error))?;
                last_seq += 1;
            }
            json.push(b']');
            let entries = String::from_utf8(json).map_err(|error| unwritable(&error))?;
            let (first_seq, id) = (head.seq + 1, rand::random());
            let mut batch = Self { first_seq, last_seq, id, at, hash: Hash::default(), entries };
            batch.hash = batch.hash_after(&head.hash);
            head = batch.head();
            batches.push(batch);
        }
        Ok(batches)
    }

    pub fn head(&self) -> Head {
        Head { seq: self.last_seq, hash: self.hash, at: self.at }
    }

    /// Checks that this batch is whole and comes straight after `head`.
    pub fn verify_after(&self, head: &Head) -> Result<(), StoreError> {
        if self.first_seq != head.seq + 1 {
            return Err(StoreError::missing_after(head.seq));
        }
        if self.last_seq < self.first_seq || self.hash != self.hash_after(&head.hash) {
            return Err(self.damaged("do not match their hash"));
        }
        Ok(())
    }

    pub fn events<'a, E: Deserialize<'a>>(&'a self) -> Result<Vec<E>, StoreError> {
        let events: Vec<E> = serde_json::from_str(&self.entries)
            .map_err(|error| StoreError::unreadable(self.first_seq, &error))?;
        if events.len() as u64 != (self.last_seq + 1).saturating_sub(self.first_seq) {
            return Err(self.damaged("are miscounted"));
        }
        Ok(events)
    }

    fn hash_after(&self, previous: &Hash) -> Hash {
        let mut hasher = blake3::Hasher::new();
        // The entries go first, since BLAKE3 is fastest on input that starts at a chunk boundary.
        hasher.update(self.entries.as_bytes()).update(previous).update(&self.id);
        hasher.update(&self.first_seq.to_le_bytes()).update(&self.last_seq.to_le_bytes());
        hasher.update(&self.at.0.to_le_bytes()).finalize().into()
    }

    fn damaged(&self, how: &str) -> StoreError {
        StoreError::Damaged(format!("entries {} to {} {how}", self.first_seq, self.last_seq))
    }
}
