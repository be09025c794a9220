//! The embedded store: one SQLite file, which several processes on one machine can share.

mod close;
mod lock;
mod open;

use std::{fs::File, os::unix::fs::MetadataExt, path::PathBuf};

use parking_lot::Mutex;
use rushline_ledger::{Millis, Seq};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, ffi, params};

use self::lock::Writing;
use super::{
    Anchor, Batch, Failure, Head, HeadFile, Page, Purpose, Store, StoreError, Turn,
    store::{check_format, signed, snapshot_id},
};
use crate::clock::{self, Steady};

/// Small enough that a turn hardly notices waiting for one.
const SNAPSHOT_PART: usize = 256 * 1024;

const NEWEST_SNAPSHOT: &str = "SELECT seq, id FROM snapshots
    WHERE journal = ?1 AND part = parts - 1 ORDER BY seq DESC, id DESC LIMIT 1";

pub struct Sqlite {
    turns: Mutex<Connection>,
    side: Mutex<Connection>,
    /// SQLite's lock is not fair: a busy server would starve other processes. Whoever waits for
    /// it holds this file's lock meanwhile, which stops the server from taking it again first.
    turnstile: Option<File>,
    /// `None` for a backup.
    head_file: Option<HeadFile>,
    /// The file's path and inode, unless it is only read.
    file: Option<(PathBuf, u64)>,
}

struct SqliteTurn<'a> {
    writing: Writing<'a>,
    journal: String,
}

impl Store for Sqlite {
    fn read(
        &self,
        purpose: Purpose,
        journal: &str,
        after: Seq,
        span: u64,
    ) -> Result<Page, StoreError> {
        let db = match purpose {
            Purpose::Turns => self.turns.lock(),
            Purpose::Side => self.side.lock(),
        };
        let one_view = db.unchecked_transaction()?;
        read_page(&one_view, journal, after, span)
    }

    fn lock(&self, journal: &str, after: Seq) -> Result<(Box<dyn Turn + '_>, Page), StoreError> {
        // SQLite would go on committing to a file that is gone once the process ends.
        if let Some((path, inode)) = &self.file
            && !path.metadata().is_ok_and(|it| it.ino() == *inode)
        {
            let gone =
                "its file was deleted, moved or replaced while in use; move it back if you can";
            return Err(StoreError::Unavailable(gone.into()));
        }
        let writing = self.begin()?;
        let page = read_page(&writing.0, journal, after, u64::MAX)?;
        Ok((Box::new(SqliteTurn { writing, journal: journal.into() }), page))
    }

    fn snapshot_seq(&self, journal: &str) -> Result<Option<Seq>, StoreError> {
        Ok(self.side.lock().query_row(NEWEST_SNAPSHOT, [journal], |row| seq(row, 0)).optional()?)
    }

    fn load_snapshot(&self, journal: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let db = self.turns.lock();
        let mut query = db.prepare(&format!(
            "SELECT bytes FROM snapshots
             WHERE journal = ?1 AND (seq, id) = ({NEWEST_SNAPSHOT}) ORDER BY part"
        ))?;
        let (mut parts, mut whole) = (query.query([journal])?, Vec::new());
        while let Some(part) = parts.next()? {
            whole.extend_from_slice(part.get_ref(0)?.as_blob().unwrap_or_default());
        }
        Ok(Some(whole).filter(|whole| !whole.is_empty()))
    }

    fn save_snapshot(&self, journal: &str, seq: Seq, bytes: &[u8]) -> Result<(), StoreError> {
        let (seq, id, parts) = (signed(seq), snapshot_id(), bytes.chunks(SNAPSHOT_PART));
        let count = parts.len() as i64;
        for (part, bytes) in (0i64..).zip(parts) {
            let row = params![journal, seq, id, part, count, bytes];
            self.write(|db| {
                Ok(db.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", row)?)
            })?;
        }
        let delete_some = "DELETE FROM snapshots WHERE rowid IN (SELECT rowid FROM snapshots
            WHERE journal = ? AND (seq, id) < (?, ?) ORDER BY part DESC LIMIT 8)";
        while self.write(|db| Ok(db.execute(delete_some, params![journal, seq, id])?))? > 0 {}
        Ok(())
    }

    fn forget_before(&self, journal: &str, seq: Seq) -> Result<(), StoreError> {
        let delete_some = "DELETE FROM batches WHERE rowid IN (SELECT rowid FROM batches
            WHERE journal = ?1 AND first_seq < ?2 AND last_seq < ?2 ORDER BY first_seq LIMIT 256)";
        while self.write(|db| Ok(db.execute(delete_some, params![journal, signed(seq)])?))? > 0 {}
        Ok(())
    }

    fn secret(&self, name: &str, proposed: [u8; 32]) -> Result<[u8; 32], StoreError> {
        self.write(|db| {
            db.execute("INSERT OR IGNORE INTO secrets VALUES (?, ?)", params![name, proposed])?;
            Ok(db.query_row("SELECT value FROM secrets WHERE name = ?", [name], |row| row.get(0))?)
        })
    }

    fn secrets(&self) -> Result<Vec<(String, [u8; 32])>, StoreError> {
        let db = self.side.lock();
        let mut query = db.prepare("SELECT name, value FROM secrets ORDER BY name")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    fn clock(&self) -> Option<&Steady> {
        Some(&clock::LOCAL)
    }

    fn head_file(&self) -> Option<&HeadFile> {
        self.head_file.as_ref()
    }

    fn checkpoint(&self) -> Result<(), StoreError> {
        self.empty_log()
    }
}

impl Turn for SqliteTurn<'_> {
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError> {
        let db = &self.writing.0;
        let mut insert = db.prepare_cached("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for Batch { first_seq, last_seq, id, at, hash, entries } in batches {
            let (first, last) = (signed(*first_seq), signed(*last_seq));
            insert.execute(params![self.journal, first, last, id, at.0, hash, entries])?;
        }
        Ok(())
    }

    fn set_format(&mut self, format: u32) -> Result<(), StoreError> {
        Ok(self.writing.0.pragma_update(None, "user_version", format)?)
    }

    fn commit(mut self: Box<Self>, batches: &[Batch]) -> Result<(), Failure> {
        self.append(batches)?;
        self.writing.commit().map_err(|error| {
            // A failed write leaves no commit record. After a failed sync, one may be on the disk.
            match error.sqlite_error().map(|error| error.extended_code.get()) {
                Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) => Failure::Store(error.into()),
                _ => Failure::OutcomeUnknown(error.into()),
            }
        })
    }
}

fn read_page(db: &Connection, journal: &str, after: Seq, span: u64) -> Result<Page, StoreError> {
    check_format(db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?)?;
    let last_up_to = |limit: Seq| {
        db.prepare_cached(
            "SELECT first_seq, last_seq, hash, at_ms FROM batches
             WHERE journal = ? AND first_seq <= ? ORDER BY first_seq DESC LIMIT 1",
        )?
        .query_row(params![journal, signed(limit)], |row| {
            let head = Head { seq: seq(row, 1)?, hash: row.get(2)?, at: Millis(row.get(3)?) };
            Ok(Anchor { first_seq: seq(row, 0)?, head })
        })
        .optional()
    };
    let last = last_up_to(Seq::MAX)?;
    let (end, now) = (last.map_or(0, |last| last.head.seq), clock::unchecked());
    if last.is_none_or(|last| last.first_seq <= after) {
        return Ok(Page { anchor: last, batches: Vec::new(), end, now });
    }
    let batches = db
        .prepare_cached(
            "SELECT first_seq, last_seq, id, at_ms, hash, entries FROM batches
             WHERE journal = ? AND first_seq > ? AND first_seq <= ? ORDER BY first_seq",
        )?
        .query_map(params![journal, signed(after), signed(after.saturating_add(span))], |row| {
            Ok(Batch {
                first_seq: seq(row, 0)?,
                last_seq: seq(row, 1)?,
                id: row.get(2)?,
                at: Millis(row.get(3)?),
                hash: row.get(4)?,
                entries: row.get(5)?,
            })
        })?
        .collect::<Result<_, _>>()?;
    Ok(Page { anchor: last_up_to(after)?, batches, end, now })
}

fn seq(row: &Row, column: usize) -> rusqlite::Result<Seq> {
    let value: i64 = row.get(column)?;
    Seq::try_from(value).map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseBusy) => Self::lock_is_stuck(),
            // These are values of the wrong shape, and tables that are not there.
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}
