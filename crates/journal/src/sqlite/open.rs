//! Opening, recognising and creating the file.

use std::{
    fs::{File, OpenOptions},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    thread::sleep,
};

use parking_lot::Mutex;
use rushline_ledger::Ledger;
use rusqlite::{Connection, OpenFlags, config::DbConfig};

use super::{
    Sqlite,
    lock::{LOCK_POLL, LOCK_POLLS, TurnstileGuard},
};
use crate::{
    FORMAT, Head, HeadFile, IfAbsent, Loss, Machine, Purpose, StoreError, store::check_format,
};

/// "Rush" in ASCII.
const APPLICATION_ID: i32 = 0x5275_7368;

impl Sqlite {
    pub fn open(path: &Path, if_absent: IfAbsent) -> Result<Self, StoreError> {
        let head_file = Self::head_file_of(path);
        let (known, exists) = (head_file.read(Ledger::JOURNAL), path.try_exists()?);
        // SQLite deletes the log of an empty file as it opens it.
        if let Some(loss) = Loss::of_everything(known)
            && (!exists || path.metadata()?.len() == 0)
        {
            return Err(StoreError::Lost(loss));
        }
        if !exists {
            if if_absent == IfAbsent::Fail {
                return Err(StoreError::Absent);
            }
            // SQLite gives its own side files the permissions of this one.
            open_private(path)?;
        }
        let mut store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let is_new = is_blank(&store.turns.lock())?;
        store.refuse_if_shorter(known, is_new)?;
        if is_new && if_absent == IfAbsent::Fail {
            return Err(StoreError::Foreign);
        }
        let turnstile = open_private(&beside(path, "-turn"))?;
        // Changing the journal mode does not wait for SQLite's lock, so starters go one by one.
        let guard =
            TurnstileGuard::acquire(Some(&turnstile), LOCK_POLL * LOCK_POLLS.unsigned_abs());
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
        drop(guard);
        (store.turnstile, store.head_file) = (Some(turnstile), Some(head_file));
        store.file = Some((std::path::absolute(path)?, path.metadata()?.ino()));
        Ok(store)
    }

    /// Opens a store or a backup without changing it.
    pub(crate) fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        File::open(path)?;
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let is_blank = is_blank(&store.side.lock())?;
        if is_blank { Err(StoreError::Foreign) } else { Ok(store) }
    }

    pub(crate) fn head_file_of(path: &Path) -> HeadFile {
        HeadFile::at(beside(path, "-head"))
    }

    fn refuse_if_shorter(&self, known: Head, is_blank: bool) -> Result<(), StoreError> {
        let loss = match is_blank {
            true => Loss::of_everything(known),
            false => Loss::find::<Ledger>(self, Purpose::Side, known)?,
        };
        let Some(loss) = loss else { return Ok(()) };
        // Closing would delete the log, from which the rest might still be recovered.
        for db in [&self.turns, &self.side] {
            db.lock().set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        Err(StoreError::Lost(loss))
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
        Ok(Self {
            turns: connect()?,
            side: connect()?,
            turnstile: None,
            head_file: None,
            file: None,
        })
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

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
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
