//! Opening, recognising and creating the file.

use std::{
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    thread::sleep,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};

use super::{
    Sqlite,
    lock::{LOCK_POLL, LOCK_POLLS, Passing},
};
use crate::journal::{FORMAT, IfAbsent, StoreError, store::check_format};

/// "Rush" in ASCII.
const APPLICATION_ID: i32 = 0x5275_7368;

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
    pub(in crate::journal) fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        File::open(path)?;
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let is_blank = is_blank(&store.side.lock())?;
        if is_blank { Err(StoreError::Foreign) } else { Ok(store) }
    }

    /// Leaves everything in the one file, which can then be moved.
    pub(in crate::journal) fn close(self) -> Result<(), StoreError> {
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
                db.execute_batch(include_str!("schema.sql"))?;
                db.pragma_update(None, "application_id", APPLICATION_ID)?;
                db.pragma_update(None, "user_version", FORMAT)?;
            }
            Ok(())
        })
    }
}

fn open_private(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Whether the database holds nothing yet. Anything but a store that we can read is an error.
fn is_blank(db: &Connection) -> Result<bool, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match db.query_row(query, [], |row| <(i32, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, format, _) => check_format(format).map(|()| false),
        _ => Err(StoreError::Foreign),
    }
}
