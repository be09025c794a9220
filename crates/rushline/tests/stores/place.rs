//! An empty place for a store of either kind, with a way in by SQL.

use std::sync::Arc;

use rushline_journal::{Driver, IfAbsent, Location, Machine, Store, StoreError};
use rusqlite::types::ValueRef;
use tempfile::TempDir;

use crate::{postgres::Postgres, tally::Kept};

pub enum Place {
    Sqlite(TempDir),
    Postgres(Postgres),
}

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub fn postgres() -> Self {
        Self::Postgres(Postgres::start())
    }

    pub fn location(&self) -> Location {
        match self {
            Self::Sqlite(folder) => Location::File(folder.path().join("store.db")),
            Self::Postgres(postgres) => postgres.url().try_into().unwrap(),
        }
    }

    /// As one more process would.
    pub fn open(&self) -> Arc<dyn Store> {
        self.location().open(IfAbsent::Create).unwrap()
    }

    pub fn driver<M: Machine>(&self) -> Driver<M> {
        Driver::open(self.open()).unwrap()
    }

    /// Why a process cannot start on it.
    pub fn refusal<M: Machine>(&self) -> StoreError {
        self.location().open(IfAbsent::Create).and_then(Driver::<M>::open).err().unwrap()
    }

    /// The rows, with `|` between columns.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let folder = match self {
            Self::Sqlite(folder) => folder,
            Self::Postgres(postgres) => return postgres.sql(sql),
        };
        let db = rusqlite::Connection::open(folder.path().join("store.db")).unwrap();
        let mut statement = db.prepare(sql).unwrap();
        let columns = statement.column_count();
        let rows = statement.query_map([], |row| {
            let cells = (0..columns).map(|column| match row.get_ref_unwrap(column) {
                ValueRef::Integer(number) => number.to_string(),
                ValueRef::Real(number) => number.to_string(),
                other => other.as_str().unwrap_or_default().into(),
            });
            Ok(cells.collect::<Vec<_>>().join("|"))
        });
        rows.unwrap().map(Result::unwrap).collect::<Vec<_>>().join("\n")
    }

    /// Where the two dialects differ.
    #[track_caller]
    pub fn either(&self, sqlite: &str, postgres: &str) -> String {
        self.sql(if matches!(self, Self::Sqlite(_)) { sqlite } else { postgres })
    }
}

pub fn open(url: &str) -> Result<Arc<dyn Store>, StoreError> {
    Location::try_from(url.to_owned()).unwrap().open(IfAbsent::Create)
}

#[track_caller]
pub fn driver(url: &str) -> Driver<Kept> {
    Driver::open(open(url).unwrap()).unwrap()
}

/// Why `url` cannot be opened.
#[track_caller]
pub fn refusal(url: &str) -> String {
    open(url).err().unwrap().to_string()
}
