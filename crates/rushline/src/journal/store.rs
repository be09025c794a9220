//! What the driver needs from a database.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rushline_ledger::{Millis, Seq};
use serde::Deserialize;

use super::{Batch, FORMAT, Head, Sqlite};

/// Holds journals by name, their snapshots, and secrets. Every call blocks.
pub trait Store: Send + Sync {
    /// The batches that start within `span` entries after `after`, without taking the lock.
    fn read(&self, lane: Lane, journal: &str, after: Seq, span: u64) -> Result<Page, StoreError>;

    /// Takes the write lock, and then reads the clock and everything after `after`.
    fn lock(&self, journal: &str, after: Seq) -> Result<(Box<dyn Turn + '_>, Page), StoreError>;

    /// The entry that the newest whole snapshot was taken at.
    fn snapshot_seq(&self, journal: &str) -> Result<Option<Seq>, StoreError>;

    fn load_snapshot(&self, journal: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Adds a snapshot without holding up turns for long, and then deletes older ones.
    fn save_snapshot(&self, journal: &str, seq: Seq, bytes: &[u8]) -> Result<(), StoreError>;

    /// Deletes the batches that end before `seq`.
    fn forget_before(&self, journal: &str, seq: Seq) -> Result<(), StoreError>;

    /// The secret of this name that all processes share, which is `proposed` if there was none.
    fn secret(&self, name: &str, proposed: [u8; 32]) -> Result<[u8; 32], StoreError>;

    fn secrets(&self) -> Result<Vec<(String, [u8; 32])>, StoreError>;
}

/// The write lock. Dropping it gives it up and stores nothing.
pub trait Turn {
    /// Adds batches ahead of [`Self::commit`], for more than fits in memory at once.
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError>;

    /// Adds these batches and makes the whole turn durable.
    fn commit(self: Box<Self>, batches: &[Batch]) -> Result<(), CommitError>;
}

/// Which of a store's two connections to use, so that a long read never holds up a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Turns,
    Side,
}

/// One consistent view of part of a journal.
#[derive(Debug)]
pub struct Page {
    /// The last batch that starts at or before `after`.
    pub anchor: Option<Anchor>,
    pub batches: Vec<Batch>,
    /// The journal's last entry.
    pub end: Seq,
    /// The store's clock.
    pub now: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub first_seq: Seq,
    pub head: Head,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Unavailable(String),
    #[error("it does not exist\ntry:   rushline import items FILE")]
    Absent,
    #[error("it is not a rushline store, or it is damaged beyond recognition")]
    Foreign,
    #[error("it is damaged: {0}\ntry:   rushline restore BACKUP, with `store` set to a new place")]
    Damaged(String),
    #[error(
        "it is from a newer release: its format is {0}, and this release reads up to {FORMAT}\n\
         try:   upgrading rushline"
    )]
    Newer(u32),
}

#[derive(Debug)]
pub enum CommitError {
    /// Nothing was stored.
    Failed(StoreError),
    /// The batches may or may not have been stored.
    Doubtful(StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    Fail,
}

/// Where a store is.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    File(PathBuf),
}

impl Page {
    /// Where the batches carry on from.
    pub fn start(&self) -> Head {
        self.anchor.map(|anchor| anchor.head).unwrap_or_default()
    }
}

impl StoreError {
    pub(super) fn missing_after(seq: Seq) -> Self {
        Self::Damaged(format!("entries are missing after number {seq}"))
    }
}

impl Location {
    pub fn open(&self, if_absent: IfAbsent) -> Result<Arc<dyn Store>, StoreError> {
        match self {
            Self::File(path) => Ok(Arc::new(Sqlite::open(path, if_absent)?)),
        }
    }

    pub fn relative_to(self, folder: &Path) -> Self {
        match self {
            Self::File(path) => Self::File(folder.join(path)),
        }
    }

    /// The words that go before a [`StoreError`].
    pub fn unusable(&self) -> String {
        format!("cannot use the store {self}")
    }
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.contains("://") {
            return Err("the store is the path of a file".into());
        }
        Ok(Self::File(text.into()))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
        }
    }
}
