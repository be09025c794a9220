//! The embedded store: one SQLite file, which several processes on one machine can share.

use std::{
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use rushline_ledger::{Millis, Seq};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, ffi, params};

use super::{
    Anchor, Batch, CommitError, FORMAT, Head, IfAbsent, Lane, Page, Store, StoreError, Turn,
};
use crate::clock;

/// "Rush" in ASCII.
const APPLICATION_ID: i32 = 0x5275_7368;
const LOCK_POLL: Duration = Duration::from_micros(400);
/// About three seconds.
const LOCK_POLLS: i32 = 6000;
const TURNSTILE_PATIENCE: Duration = Duration::from_millis(100);
/// Small enough that a turn hardly notices waiting for one.
const SNAPSHOT_PART: usize = 256 * 1024;

const NEWEST_SNAPSHOT: &str = "SELECT seq, id FROM snapshots WHERE journal = ?1 AND part = parts - 1 ORDER BY seq DESC LIMIT 1";

pub struct Sqlite {
    turns: Mutex<Connection>,
    side: Mutex<Connection>,
    /// SQLite's lock is not fair: a busy server would starve other processes. Whoever waits for
    /// it holds this file's lock meanwhile, which stops the server from taking it again first.
    turnstile: Option<File>,
}

/// An open write transaction.
struct Writing<'a>(MutexGuard<'a, Connection>);

struct SqliteTurn<'a> {
    writing: Writing<'a>,
    journal: String,
}

impl Sqlite {
    pub fn open(path: &Path, if_absent: IfAbsent) -> Result<Self, StoreError> {
        if !path.try_exists()? {
            if if_absent == IfAbsent::Fail {
                return Err(StoreError::Absent);
            }
            // SQLite gives its own side files the permissions of this one.
            open_private(path)?;
        }
        let mut store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let is_new = is_blank(&store.turns.lock())?;
        if is_new && if_absent == IfAbsent::Fail {
            return Err(StoreError::Foreign);
        }
        let mut turnstile = path.as_os_str().to_owned();
        turnstile.push("-turn");
        let turnstile = open_private(turnstile.as_ref())?;
        // Changing the journal mode does not wait for SQLite's lock, so starters go one by one.
        let passing = Passing::through(Some(&turnstile), LOCK_POLL * LOCK_POLLS.unsigned_abs());
        store.turns.lock().execute_batch(
            "PRAGMA page_size = 8192;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 33554432;",
        )?;
        if is_new {
            store.create_tables()?;
        }
        drop(passing);
        store.turnstile = Some(turnstile);
        Ok(store)
    }

    /// Opens a store or a backup without changing it.
    pub(super) fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        File::open(path)?;
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let is_blank = is_blank(&store.side.lock())?;
        if is_blank { Err(StoreError::Foreign) } else { Ok(store) }
    }

    /// Leaves everything in the one file, which can then be moved.
    pub(super) fn close(self) -> Result<(), StoreError> {
        drop(self.side);
        Ok(self.turns.into_inner().execute_batch("PRAGMA journal_mode = DELETE")?)
    }

    fn connect(path: &Path, access: OpenFlags) -> Result<Self, StoreError> {
        // An absolute path cannot be taken for `:memory:` or a URI.
        let path = std::path::absolute(path)?;
        let connect = || -> Result<_, StoreError> {
            let mut db =
                Connection::open_with_flags(&path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            db.busy_handler(Some(|polls| {
                sleep(LOCK_POLL);
                polls < LOCK_POLLS
            }))?;
            Ok(Mutex::new(db))
        };
        Ok(Self { turns: connect()?, side: connect()?, turnstile: None })
    }

    fn create_tables(&self) -> Result<(), StoreError> {
        self.write(|db| {
            if is_blank(db)? {
                db.execute_batch(include_str!("sqlite.sql"))?;
                db.pragma_update(None, "application_id", APPLICATION_ID)?;
                db.pragma_update(None, "user_version", FORMAT)?;
            }
            Ok(())
        })
    }

    fn begin(&self) -> Result<Writing<'_>, StoreError> {
        let db = self.turns.lock();
        let _passing = Passing::through(self.turnstile.as_ref(), TURNSTILE_PATIENCE);
        db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(Writing(db))
    }

    fn write<T>(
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

impl Store for Sqlite {
    fn read(&self, lane: Lane, journal: &str, after: Seq, span: u64) -> Result<Page, StoreError> {
        let db = match lane {
            Lane::Turns => self.turns.lock(),
            Lane::Side => self.side.lock(),
        };
        let one_view = db.unchecked_transaction()?;
        Ok(read_page(&one_view, journal, after, span)?)
    }

    fn lock(&self, journal: &str, after: Seq) -> Result<(Box<dyn Turn + '_>, Page), StoreError> {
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
        let (seq, id, parts) = (int(seq), rand::random::<i64>(), bytes.chunks(SNAPSHOT_PART));
        let count = parts.len() as i64;
        for (part, bytes) in (0i64..).zip(parts) {
            let row = params![journal, seq, id, part, count, bytes];
            self.write(|db| {
                Ok(db.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", row)?)
            })?;
        }
        let delete_some = "DELETE FROM snapshots WHERE rowid IN
            (SELECT rowid FROM snapshots WHERE journal = ? AND seq < ? ORDER BY part DESC LIMIT 8)";
        while self.write(|db| Ok(db.execute(delete_some, params![journal, seq])?))? > 0 {}
        Ok(())
    }

    fn forget_before(&self, journal: &str, seq: Seq) -> Result<(), StoreError> {
        let delete_some = "DELETE FROM batches WHERE rowid IN (SELECT rowid FROM batches
            WHERE journal = ?1 AND first_seq < ?2 AND last_seq < ?2 ORDER BY first_seq LIMIT 256)";
        while self.write(|db| Ok(db.execute(delete_some, params![journal, int(seq)])?))? > 0 {}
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
}

impl Turn for SqliteTurn<'_> {
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError> {
        let db = &self.writing.0;
        let mut insert = db.prepare_cached("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for Batch { first_seq, last_seq, id, at, hash, entries } in batches {
            let (first, last) = (int(*first_seq), int(*last_seq));
            insert.execute(params![self.journal, first, last, id, at.0, hash, entries])?;
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>, batches: &[Batch]) -> Result<(), CommitError> {
        self.append(batches).map_err(CommitError::Failed)?;
        self.writing.commit().map_err(|error| {
            // A failed write leaves no commit record. After a failed sync, one may be on the disk.
            match error.sqlite_error().map(|error| error.extended_code.get()) {
                Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) => {
                    CommitError::Failed(error.into())
                }
                _ => CommitError::Doubtful(error.into()),
            }
        })
    }
}

impl Writing<'_> {
    fn commit(&mut self) -> rusqlite::Result<()> {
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
struct Passing<'a>(Option<&'a File>);

impl<'a> Passing<'a> {
    fn through(turnstile: Option<&'a File>, patience: Duration) -> Self {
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

impl Drop for Passing<'_> {
    fn drop(&mut self) {
        // Should this fail, others lose only their patience.
        self.0.map(File::unlock);
    }
}

fn open_private(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Whether the database holds nothing yet. Anything but a store that we can read is an error.
fn is_blank(db: &Connection) -> Result<bool, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match db.query_row(query, [], |row| <(i32, u32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, FORMAT, _) => Ok(false),
        (APPLICATION_ID, format, _) if format > FORMAT => Err(StoreError::Newer(format)),
        _ => Err(StoreError::Foreign),
    }
}

fn read_page(db: &Connection, journal: &str, after: Seq, span: u64) -> rusqlite::Result<Page> {
    let last_up_to = |limit: Seq| {
        db.prepare_cached(
            "SELECT first_seq, last_seq, hash, at_ms FROM batches
             WHERE journal = ? AND first_seq <= ? ORDER BY first_seq DESC LIMIT 1",
        )?
        .query_row(params![journal, int(limit)], |row| {
            let head = Head { seq: seq(row, 1)?, hash: row.get(2)?, at: Millis(row.get(3)?) };
            Ok(Anchor { first_seq: seq(row, 0)?, head })
        })
        .optional()
    };
    let last = last_up_to(Seq::MAX)?;
    let (end, now) = (last.map_or(0, |last| last.head.seq), clock::now());
    if last.is_none_or(|last| last.first_seq <= after) {
        return Ok(Page { anchor: last, batches: Vec::new(), end, now });
    }
    let batches = db
        .prepare_cached(
            "SELECT first_seq, last_seq, id, at_ms, hash, entries FROM batches
             WHERE journal = ? AND first_seq > ? AND first_seq <= ? ORDER BY first_seq",
        )?
        .query_map(params![journal, int(after), int(after.saturating_add(span))], |row| {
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

fn int(seq: Seq) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

fn seq(row: &Row, column: usize) -> rusqlite::Result<Seq> {
    let value: i64 = row.get(column)?;
    Seq::try_from(value).map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseBusy) => Self::Unavailable(
                "another process has held its lock for seconds; see whether one is stopped".into(),
            ),
            // These are values of the wrong shape, and tables that are not there.
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}
