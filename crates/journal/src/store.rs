//! What the driver needs from a database.

use rushline_ledger::{Millis, Seq};

use super::{Batch, FORMAT, Head, HeadFile, Loss};
use crate::clock::{self, Steady};

/// Holds journals by name, their snapshots, and secrets. Every call blocks, for a limited
/// time, and must not be made from async code.
pub trait Store: Send + Sync {
    /// The batches that start within `span` entries after `after`, without taking the lock.
    /// Like [`Self::lock`], it fails once the store's format number is newer than [`FORMAT`].
    fn read(
        &self,
        purpose: Purpose,
        journal: &str,
        after: Seq,
        span: u64,
    ) -> Result<Page, StoreError>;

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

    /// Checks [`Page::now`] for jumps. Without one, it is taken as it is.
    fn clock(&self) -> Option<&Steady> {
        None
    }

    fn head_file(&self) -> Option<&HeadFile> {
        None
    }

    /// Leaves the store so that it can be copied, once this process has finished with it.
    fn checkpoint(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// The write lock. Dropping it gives it up and stores nothing.
pub trait Turn {
    /// Adds batches ahead of [`Self::commit`], for more than fits in memory at once.
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError>;

    /// Sets the store's format number, as part of this turn.
    fn set_format(&mut self, format: u32) -> Result<(), StoreError>;

    /// Adds nothing, and returns once all that the turn has read is as durable as a commit.
    fn confirm(self: Box<Self>) -> Result<(), StoreError> {
        Ok(())
    }

    /// Adds these batches and makes the whole turn durable.
    fn commit(self: Box<Self>, batches: &[Batch]) -> Result<(), Failure>;
}

/// Which of a store's two connections to use, so that a long read never holds up a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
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
    /// The store's clock, unchecked.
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
        "it is damaged or was replaced, and answers already given are lost: {0}\n\
         try:   rushline restore BACKUP, with `store` set to a new place; \
         or `rushline accept loss`, to go on from what is there"
    )]
    Lost(Loss),
    #[error(
        "the snapshot of its `{0}` journal cannot be used, and the entries before it are not kept\n\
         try:   deleting the rows with journal = '{0}' from `snapshots` and `batches`, to start it afresh"
    )]
    Forgotten(&'static str),
    #[error("it is from a newer release: {0}\ntry:   an upgrade of rushline, on every node")]
    Newer(String),
}

/// Why a commit, or a whole turn, failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Nothing was stored.
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the change may or may not have been stored: {0}")]
    OutcomeUnknown(StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    Fail,
}

impl Page {
    /// Where the batches carry on from.
    pub fn start(&self) -> Head {
        self.anchor.map(|anchor| anchor.head).unwrap_or_default()
    }
}

impl StoreError {
    pub(super) fn newer(format: u32) -> Self {
        Self::Newer(format!("its format is {format}, and this release reads up to {FORMAT}"))
    }

    /// For entries that match their hash. If they are JSON at all, a newer release wrote them.
    pub fn unreadable(from: Seq, error: &serde_json::Error) -> Self {
        let what = format!("an entry from number {from} on cannot be read ({error})");
        if error.is_data() { Self::Newer(what) } else { Self::Damaged(what) }
    }

    pub(super) fn missing_after(seq: Seq) -> Self {
        Self::Damaged(format!("entries are missing after number {seq}"))
    }

    pub(super) fn lock_is_stuck() -> Self {
        Self::Unavailable(
            "another process has held its lock for seconds; see whether one is stopped".into(),
        )
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Accepts the format numbers that this release can read.
pub(super) fn check_format(number: i64) -> Result<(), StoreError> {
    match u32::try_from(number) {
        Ok(1..=FORMAT) => Ok(()),
        Ok(format @ 1..) => Err(StoreError::newer(format)),
        _ => Err(StoreError::Foreign),
    }
}

/// Databases have no unsigned integers.
pub(super) fn signed(seq: Seq) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

/// Tells apart snapshots taken at the same entry. The later one counts: it may replace a bad one.
pub(super) fn snapshot_id() -> i64 {
    clock::now().0.saturating_mul(1 << 16) | i64::from(rand::random::<u16>())
}
