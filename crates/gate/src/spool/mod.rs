//! Temporary storage on disk for responses whose clients read slowly.

mod backlog;
#[cfg_attr(not(unix), path = "no_file.rs")]
mod file;

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::{env, fmt, io};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

pub(crate) use self::backlog::Backlog;
use self::file::{Block, BlockFile};

/// The unit in which the disk is written, read and given back.
pub(crate) const BLOCK: usize = 128 << 10;
/// How many of Tokio's blocking threads may wait for a slow disk.
const THREADS: usize = 4;

type OnError = Arc<dyn Fn(&io::Error) + Send + Sync>;

/// Disk space into which a [`Bulkhead`](crate::Bulkhead) reads a response ahead of a slow client,
/// so that the service can finish and its slot is free.
///
/// Clones share their limits and one unlinked file, which is open only while it is in use. It
/// leaves its disk 512 MiB free, or as much as it holds if that is more, and holds at most 256 MiB
/// on a tmpfs. A response that cannot be stored goes at its client's pace, in its slot. So does one
/// with `X-Accel-Buffering: no`, and every one on a system that is not Unix.
///
/// ```
/// use axum::{Router, routing::get};
/// use rushline_gate::{Bulkhead, Spool};
///
/// let bulkhead = Bulkhead::new(8).spool(Spool::new().limit(2 << 30));
/// let app: Router = Router::new().route("/export", get(async || "rows").layer(bulkhead));
/// ```
#[derive(Clone)]
pub struct Spool(Arc<Shared>);

struct Shared {
    /// The first in which a file can be made is used.
    directories: Vec<PathBuf>,
    quota: Mutex<Quota>,
    /// Its blocks keep it open. Only blocking threads take this lock.
    file: Mutex<Weak<BlockFile>>,
    transfers: Semaphore,
    /// Apart from `transfers`, so that freeing a large response holds up no other.
    cleanups: Semaphore,
    on_error: Mutex<Option<OnError>>,
}

/// In blocks.
#[derive(Debug)]
struct Quota {
    limit: u64,
    per_response: u64,
    claimed: u64,
}

impl Spool {
    /// The default of [`limit`](Self::limit).
    pub const LIMIT: u64 = 8 << 30;
    /// The default of [`per_response`](Self::per_response).
    pub const PER_RESPONSE: u64 = 1 << 30;

    /// A spool in `TMPDIR` if that is set, and otherwise in `/var/tmp` or, failing that, `/tmp`.
    pub fn new() -> Self {
        // Many systems keep `/tmp` in memory.
        let on_disk = env::var_os("TMPDIR").is_none().then(|| "/var/tmp".into());
        Self::in_first_of(on_disk.into_iter().chain([env::temp_dir()]).collect())
    }

    /// A spool in a directory of your choice.
    pub fn in_directory(directory: impl Into<PathBuf>) -> Self {
        Self::in_first_of(vec![directory.into()])
    }

    fn in_first_of(directories: Vec<PathBuf>) -> Self {
        let (limit, per_response) = (blocks(Self::LIMIT), blocks(Self::PER_RESPONSE));
        Self(Arc::new(Shared {
            directories,
            quota: Mutex::new(Quota { limit, per_response, claimed: 0 }),
            file: Mutex::default(),
            transfers: Semaphore::new(THREADS),
            cleanups: Semaphore::new(1),
            on_error: Mutex::default(),
        }))
    }

    /// Sets the bytes that all responses together may have on disk, for every clone. Responses of
    /// unknown length, which may never end, are stored only while half of it is free.
    #[must_use]
    pub fn limit(self, bytes: u64) -> Self {
        self.0.quota.lock().limit = blocks(bytes);
        self
    }

    /// Sets the bytes of one response that may pass through the disk, for every clone. Of a longer
    /// response, that is the end if its length is known, and otherwise the start.
    #[must_use]
    pub fn per_response(self, bytes: u64) -> Self {
        self.0.quota.lock().per_response = blocks(bytes);
        self
    }

    /// Calls `report` each time the file cannot be made, written or read, for every clone.
    #[must_use]
    pub fn on_error(self, report: impl Fn(&io::Error) + Send + Sync + 'static) -> Self {
        *self.0.on_error.lock() = Some(Arc::new(report));
        self
    }

    /// The bytes that are on disk now, or set aside for responses that are arriving.
    pub fn used(&self) -> u64 {
        self.0.quota.lock().claimed * BLOCK as u64
    }

    /// Space for a response that has stored `so_far` blocks and has `to_come` bytes left. It gets
    /// all of that or nothing, since storing a part would not free its slot.
    fn claim(&self, so_far: u64, to_come: Option<u64>) -> Option<Claim> {
        let mut quota = self.0.quota.lock();
        let (wanted, limit) = match to_come {
            Some(bytes) => (bytes.div_ceil(BLOCK as u64).max(1), quota.limit),
            None => (1, quota.limit / 2),
        };
        (so_far + wanted <= quota.per_response && quota.claimed + wanted <= limit).then(|| {
            quota.claimed += wanted;
            Claim { spool: self.clone(), blocks: wanted }
        })
    }

    /// Runs `work` on a blocking thread, and reports its failure.
    async fn transfer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        let (_turn, shared) = (self.0.transfers.acquire().await, Arc::clone(&self.0));
        let result = spawn_blocking(move || work(&shared)).await.ok()?;
        let report = |error: &io::Error| {
            let report = self.0.on_error.lock().clone();
            report.inspect(|report| report(error));
        };
        result.inspect_err(report).ok()
    }
}

impl Shared {
    fn write(&self, data: &[u8]) -> io::Result<Block> {
        let mut open = self.file.lock();
        let file = match open.upgrade() {
            Some(file) => file,
            None => Arc::new(self.create()?),
        };
        *open = Arc::downgrade(&file);
        drop(open);
        file.write(data)
    }

    fn create(&self) -> io::Result<BlockFile> {
        let none = Err(io::ErrorKind::NotFound.into());
        self.directories.iter().fold(none, |file, next| file.or_else(|_| BlockFile::create(next)))
    }
}

impl Default for Spool {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Spool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shared { directories, quota, .. } = &*self.0;
        f.debug_struct("Spool").field("directories", directories).field("quota", quota).finish()
    }
}

/// A part of the quota, which is given back when this is dropped.
struct Claim {
    spool: Spool,
    blocks: u64,
}

impl Claim {
    /// One of its blocks, and the rest if there are any.
    fn split(mut self) -> (Self, Option<Self>) {
        let rest = std::mem::replace(&mut self.blocks, 1) - 1;
        let rest = (rest > 0).then(|| Self { spool: self.spool.clone(), blocks: rest });
        (self, rest)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.spool.0.quota.lock().claimed -= self.blocks;
    }
}

/// The whole blocks in `bytes`.
fn blocks(bytes: u64) -> u64 {
    bytes / BLOCK as u64
}
