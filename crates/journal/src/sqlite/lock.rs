//! The write lock, and the turnstile that makes it fair.

use std::{
    fs::File,
    thread::sleep,
    time::{Duration, Instant},
};

use parking_lot::MutexGuard;
use rusqlite::Connection;

use super::{Sqlite, StoreError};

pub(super) const LOCK_POLL: Duration = Duration::from_micros(400);
/// About three seconds.
pub(super) const LOCK_POLLS: i32 = 6000;
const TURNSTILE_PATIENCE: Duration = Duration::from_millis(100);

/// An open write transaction.
pub(super) struct Writing<'a>(pub MutexGuard<'a, Connection>);

impl Sqlite {
    pub(super) fn begin(&self) -> Result<Writing<'_>, StoreError> {
        let db = self.turns.lock();
        let _guard = TurnstileGuard::acquire(self.turnstile.as_ref(), TURNSTILE_PATIENCE);
        db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(Writing(db))
    }

    pub(super) fn write<T>(
        &self,
        change: impl FnOnce(&Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut writing = self.begin()?;
        let result = change(&writing.0)?;
        writing.commit()?;
        // Let a waiting turn in before this thread's next write.
        MutexGuard::bump(&mut writing.0);
        Ok(result)
    }
}

impl Writing<'_> {
    pub fn commit(&mut self) -> rusqlite::Result<()> {
        self.0.prepare_cached("COMMIT")?.execute([]).map(drop)
    }
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit()
            && let Err(error) = self.0.execute_batch("ROLLBACK")
        {
            tracing::error!(%error, "could not roll back");
        }
    }
}

/// A hold on the turnstile, or none if a frozen process has it.
pub(super) struct TurnstileGuard<'a>(Option<&'a File>);

impl<'a> TurnstileGuard<'a> {
    pub fn acquire(turnstile: Option<&'a File>, patience: Duration) -> Self {
        let started = Instant::now();
        while turnstile.is_some_and(|file| file.try_lock().is_err()) {
            if started.elapsed() > patience {
                return Self(None);
            }
            sleep(LOCK_POLL);
        }
        Self(turnstile)
    }
}

impl Drop for TurnstileGuard<'_> {
    fn drop(&mut self) {
        // If this fails, others wait for their time limit and then go on without it.
        self.0.map(File::unlock);
    }
}
