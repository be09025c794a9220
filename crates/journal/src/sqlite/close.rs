//! Moving commits from the write-ahead log into the main file, so that a copy of that is whole.
//!
//! SQLite does this by itself only when the last connection of the last process is closed.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use rusqlite::Connection;

use super::{Sqlite, StoreError};

const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(20);

impl Sqlite {
    pub(super) fn empty_log(&self) -> Result<(), StoreError> {
        let started = Instant::now();
        // This way waits for a long reader without holding up other processes' turns.
        while !checkpoint(&self.turns.lock(), "PASSIVE")? {
            if started.elapsed() > PATIENCE {
                return Err(StoreError::Unavailable("another process is reading it".into()));
            }
            sleep(PAUSE);
        }
        // A log that is left would be applied to whatever file is later put in this one's place.
        checkpoint(&self.turns.lock(), "TRUNCATE")?;
        Ok(())
    }

    /// Leaves one file, which needs no log and can be moved.
    pub(crate) fn close(mut self) -> Result<(), StoreError> {
        // Only a file's sole connection can change its mode.
        *self.side.get_mut() = Connection::open_in_memory()?;
        Ok(self.turns.get_mut().execute_batch("PRAGMA journal_mode = DELETE")?)
    }
}

/// For a command that ends while another process has the file open.
impl Drop for Sqlite {
    fn drop(&mut self) {
        let db = self.turns.get_mut();
        if db.total_changes() > 0
            && let Err(error) = checkpoint(db, "PASSIVE")
        {
            tracing::warn!(%error, "the last changes are only in the store's -wal file");
        }
    }
}

/// Whether the main file now has all that the log has.
fn checkpoint(db: &Connection, mode: &str) -> rusqlite::Result<bool> {
    let (is_busy, logged, moved): (bool, i64, i64) =
        db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.try_into())?;
    Ok(!is_busy && logged == moved)
}
