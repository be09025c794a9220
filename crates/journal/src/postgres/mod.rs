//! The shared store: one schema in PostgreSQL, reached over at most two connections.

mod link;
mod page;
mod schema;
mod shared;
mod sql;
mod tls;
mod turn;
mod url;

use std::sync::Arc;

use rushline_ledger::Seq;
use tokio_postgres::{Row, types::Type};

pub use self::url::PostgresUrl;
use self::{
    page::{PageQuery, bytes, page_of, seq},
    sql::{BEGIN, BEGIN_READ, Parameter},
    turn::PostgresTurn,
};
use super::{
    HeadFile, IfAbsent, Page, Purpose, Store, StoreError, Turn,
    batch::CHUNK_BYTES,
    store::{signed, snapshot_id},
};
use crate::clock::Steady;
pub use tls::cryptography;

pub struct Postgres {
    url: Arc<PostgresUrl>,
    /// Quoted.
    schema: String,
    turns: shared::Shared,
    side: shared::Shared,
    read_page: String,
    insert: String,
    clock: Steady,
    head_file: Option<HeadFile>,
}

/// The sequence number, id and number of parts of a stored snapshot.
type Stored = [i64; 3];

impl Postgres {
    pub fn open(url: &PostgresUrl, if_absent: IfAbsent) -> Result<Self, StoreError> {
        let (schema, url) = (format!("\"{}\"", url.schema), Arc::new(url.clone()));
        let (turns, side) = (shared::Shared::new(url.clone())?, shared::Shared::new(url.clone())?);
        schema::prepare(&mut turns.hold()?.link(), &url.schema, if_absent)?;
        turns.start_heartbeats()?;
        let (read_page, insert) = (PageQuery::statement(&schema), PostgresTurn::statement(&schema));
        let (clock, head_file) = (Steady::new("the database"), url.head_file());
        Ok(Self { url, schema, turns, side, read_page, insert, clock, head_file })
    }

    /// Runs a statement that is safe to run twice.
    fn run(
        &self,
        purpose: Purpose,
        begin: &str,
        statement: &str,
        parameters: &[Parameter],
    ) -> Result<Vec<Row>, StoreError> {
        let held = if purpose == Purpose::Turns { self.turns.hold() } else { self.side.hold() }?;
        Ok(held.link().start(async |db| sql::alone(db, begin, statement, parameters).await)?)
    }

    fn look_up(&self, query: &str, parameters: &[Parameter]) -> Result<Vec<Row>, StoreError> {
        self.run(Purpose::Side, BEGIN_READ, query, parameters)
    }

    /// Deletes a few rows at a time, so that no statement meets its time limit.
    fn delete(&self, table: &str, which: &str, parameters: &[Parameter]) -> Result<(), StoreError> {
        let table = format!("{}.{table}", self.schema);
        let some = format!(
            "DELETE FROM {table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table} WHERE {which}))
             RETURNING true"
        );
        while !self.run(Purpose::Side, BEGIN, &some, parameters)?.is_empty() {}
        Ok(())
    }

    fn newest_snapshot(&self, journal: &str) -> Result<Option<Row>, StoreError> {
        let query = format!(
            "SELECT seq, id, parts FROM {}.snapshots
             WHERE journal = $1 AND part = parts - 1 ORDER BY seq DESC, id DESC LIMIT 1",
            self.schema
        );
        Ok(self.look_up(&query, &[(&journal, Type::TEXT)])?.pop())
    }

    /// The snapshot's parts up to the first that is missing, and whether that is all of them.
    fn read_snapshot(&self, journal: &str, stored: Stored) -> Result<(Vec<u8>, bool), StoreError> {
        let ([seq, id, parts], mut whole) = (stored, Vec::new());
        let query = format!(
            "SELECT bytes FROM {}.snapshots WHERE (journal, seq, id, part) = ($1, $2, $3, $4)",
            self.schema
        );
        for part in 0..parts {
            let key = [(&journal as _, Type::TEXT), int(&seq), int(&id), int(&part)];
            let Some(row) = self.look_up(&query, &key)?.pop() else { return Ok((whole, false)) };
            whole.extend_from_slice(row.try_get(0)?);
        }
        Ok((whole, true))
    }
}

impl Store for Postgres {
    fn read(
        &self,
        purpose: Purpose,
        journal: &str,
        after: Seq,
        span: u64,
    ) -> Result<Page, StoreError> {
        let query = PageQuery::new(journal, after, span);
        page_of(self.run(purpose, BEGIN_READ, &self.read_page, &query.parameters())?)
    }

    fn lock(&self, journal: &str, after: Seq) -> Result<(Box<dyn Turn + '_>, Page), StoreError> {
        let (turn, page) = PostgresTurn::take(self, journal, after)?;
        Ok((Box::new(turn), page))
    }

    fn snapshot_seq(&self, journal: &str) -> Result<Option<Seq>, StoreError> {
        self.newest_snapshot(journal)?.map_or(Ok(None), |row| seq(&row, 0))
    }

    fn load_snapshot(&self, journal: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let (mut tried, mut found) = (None, None);
        // A newer snapshot can replace the one being read.
        while let Some(row) = self.newest_snapshot(journal)? {
            let stored = [row.try_get(0)?, row.try_get(1)?, row.try_get(2)?];
            if tried.replace(stored) == Some(stored) {
                break;
            }
            let (bytes, is_whole) = self.read_snapshot(journal, stored)?;
            found = Some(bytes);
            if is_whole {
                break;
            }
        }
        Ok(found)
    }

    fn save_snapshot(&self, journal: &str, seq: Seq, bytes: &[u8]) -> Result<(), StoreError> {
        let (seq, id, parts) = (signed(seq), snapshot_id(), bytes.chunks(CHUNK_BYTES));
        let count = signed(parts.len() as u64);
        let key = [(&journal as _, Type::TEXT), int(&seq), int(&id)];
        // After a failover, the entries that it was taken at may be gone.
        let insert = format!(
            "INSERT INTO {0}.snapshots SELECT $1, $2, $3, $4, $5, $6
             WHERE $2 <= (SELECT last_seq FROM {0}.batches
                          WHERE journal = $1 ORDER BY first_seq DESC LIMIT 1)
             ON CONFLICT DO NOTHING",
            self.schema
        );
        for (part, bytes) in (0..).zip(parts) {
            let row = [&key[..], &[int(&part), int(&count), (&bytes, Type::BYTEA)]].concat();
            self.run(Purpose::Side, BEGIN, &insert, &row)?;
        }
        if self.snapshot_seq(journal)?.is_none_or(|newest| signed(newest) < seq) {
            return Err(StoreError::Unavailable("the journal ends before the snapshot".into()));
        }
        let older = "journal = $1 AND (seq, id) < ($2, $3) ORDER BY part DESC LIMIT 8";
        self.delete("snapshots", older, &key)
    }

    fn forget_before(&self, journal: &str, seq: Seq) -> Result<(), StoreError> {
        let old = "journal = $1 AND first_seq < $2 AND last_seq < $2 ORDER BY first_seq LIMIT 1024";
        self.delete("batches", old, &[(&journal, Type::TEXT), int(&signed(seq))])
    }

    fn secret(&self, name: &str, proposed: [u8; 32]) -> Result<[u8; 32], StoreError> {
        let keep_the_first = format!(
            "INSERT INTO {}.secrets VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value",
            self.schema
        );
        let row: [Parameter; 2] = [(&name, Type::TEXT), (&&proposed[..], Type::BYTEA)];
        let kept = self.run(Purpose::Side, BEGIN, &keep_the_first, &row)?.pop();
        bytes(&kept.ok_or_else(|| StoreError::Damaged("it keeps no secrets".into()))?, 0)
    }

    fn secrets(&self) -> Result<Vec<(String, [u8; 32])>, StoreError> {
        let query = format!("SELECT name, value FROM {}.secrets ORDER BY name", self.schema);
        self.look_up(&query, &[])?.iter().map(|row| Ok((row.try_get(0)?, bytes(row, 1)?))).collect()
    }

    fn clock(&self) -> Option<&Steady> {
        Some(&self.clock)
    }

    fn head_file(&self) -> Option<&HeadFile> {
        self.head_file.as_ref()
    }
}

fn int(value: &i64) -> Parameter<'_> {
    (value, Type::INT8)
}
