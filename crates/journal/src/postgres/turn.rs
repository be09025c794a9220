//! A turn in two round trips: one to lock and read, one to append and commit.

use std::time::{Duration, Instant};

use futures_util::future::join;
use rushline_ledger::Seq;
use tokio_postgres::{Client, Error, error::SqlState, types::Type};

use super::{
    Postgres,
    link::{Fault, Link},
    page::{PageQuery, page_of},
    shared::Held,
    sql::{self, BEGIN, BEGIN_READ, LockKey},
};
use crate::{Batch, FORMAT, Failure, Page, StoreError, Turn, batch::CHUNK_BYTES, store::signed};

/// How long to go on asking for a lock whose holder is alive.
const LOCK_PATIENCE: Duration = Duration::from_secs(4);

/// The idle timeout alone misses a holder that froze while the server was sending to it. One that
/// waits for a disk or a standby is left alone: ending it would show a commit that is not yet safe.
const EVICT: &str = "SELECT pid, pg_terminate_backend(pid)
FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND classid = $1 AND objid = $2 AND objsubid = 2
  AND database = datid AND datname = current_database()
  AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '1 second'";

pub(super) struct PostgresTurn<'a> {
    held: Held<'a>,
    store: &'a Postgres,
    journal: String,
}

impl<'a> PostgresTurn<'a> {
    pub fn statement(schema: &str) -> String {
        format!(
            "INSERT INTO {schema}.batches (journal, first_seq, last_seq, id, at_ms, hash, entries)
SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)"
        )
    }

    pub fn take(
        store: &'a Postgres,
        journal: &str,
        after: Seq,
    ) -> Result<(Self, Page), StoreError> {
        let key = LockKey::new(&store.url.schema, journal);
        let lock = format!("{BEGIN}; SET LOCAL lock_timeout = '1s'; {}", key.take());
        let query = PageQuery::new(journal, after, u64::MAX);
        // The read is a statement of its own, or it would miss the last holder's batch.
        let lock_and_read = async |db: &Client| {
            let parameters = query.parameters();
            let read = db.query_typed(&store.read_page, &parameters);
            let (locked, rows) = join(db.batch_execute(&lock), read).await;
            locked.and(rows)
        };
        let started = Instant::now();
        loop {
            let held = store.turns.hold()?;
            let mut link = held.link();
            match link.start(lock_and_read) {
                Ok(rows) => {
                    link.turn_used_at = Some(Instant::now());
                    drop(link);
                    let turn = Self { held, store, journal: journal.into() };
                    return Ok((turn, page_of(rows)?));
                }
                Err(fault) if fault.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                    evict_if_frozen(&mut link, key, journal);
                    if started.elapsed() > LOCK_PATIENCE {
                        return Err(StoreError::lock_is_stuck());
                    }
                }
                Err(fault) => return Err(fault.into()),
            }
        }
    }

    /// Never on a new connection, or after a rollback: the lock would be gone.
    fn send(&self, work: impl AsyncFnOnce(&Client) -> Result<(), Error>) -> Result<(), Fault> {
        let mut link = self.held.link();
        if link.turn_used_at.is_none() {
            return Err(Fault::Lost("the lock was lost during the turn".into()));
        }
        link.run(work)?;
        link.turn_used_at = Some(Instant::now());
        Ok(())
    }

    async fn insert(&self, db: &Client, batches: &[Batch]) -> Result<(), Error> {
        fn column<'b, T>(batches: &'b [Batch], field: impl Fn(&'b Batch) -> T) -> Vec<T> {
            batches.iter().map(field).collect()
        }
        let columns: [sql::Parameter; 7] = [
            (&self.journal, Type::TEXT),
            (&column(batches, |batch| signed(batch.first_seq)), Type::INT8_ARRAY),
            (&column(batches, |batch| signed(batch.last_seq)), Type::INT8_ARRAY),
            (&column(batches, |batch| &batch.id[..]), Type::BYTEA_ARRAY),
            (&column(batches, |batch| batch.at.0), Type::INT8_ARRAY),
            (&column(batches, |batch| &batch.hash[..]), Type::BYTEA_ARRAY),
            (&column(batches, |batch| &batch.entries[..]), Type::TEXT_ARRAY),
        ];
        db.execute_typed(&self.store.insert, &columns).await.map(drop)
    }

    /// Sends all but the last chunk, each within its own time limit, and gives that one back.
    fn send_most<'b>(&self, mut batches: &'b [Batch]) -> Result<&'b [Batch], Fault> {
        loop {
            let mut bytes = 0;
            let fits = |batch: &&Batch| {
                let is_short = bytes < CHUNK_BYTES;
                bytes += batch.entries.len();
                is_short
            };
            let (chunk, rest) = batches.split_at(batches.iter().take_while(fits).count());
            if rest.is_empty() {
                return Ok(chunk);
            }
            self.send(async |db| self.insert(db, chunk).await)?;
            batches = rest;
        }
    }
}

impl Turn for PostgresTurn<'_> {
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError> {
        let last = self.send_most(batches)?;
        Ok(self.send(async |db| self.insert(db, last).await)?)
    }

    fn set_format(&mut self, format: u32) -> Result<(), StoreError> {
        // A newer release may be raising it under another journal's lock.
        let update = format!(
            "UPDATE {}.rushline_format SET version = {format} WHERE version <= {FORMAT}",
            self.store.schema
        );
        Ok(self.send(async |db| db.batch_execute(&update).await)?)
    }

    /// A server that restarts, or ends a session that waits for a standby, shows commits that no
    /// standby has. Only a later commit that wrote something waits for them too.
    fn confirm(self: Box<Self>) -> Result<(), StoreError> {
        let write = format!(
            "INSERT INTO {0}.batches VALUES ('', pg_backend_pid(), 0, '', 0, '', '');
             DELETE FROM {0}.batches WHERE journal = '' AND first_seq = pg_backend_pid(); COMMIT",
            self.store.schema
        );
        let confirmed = self.send(async |db| db.batch_execute(&write).await);
        self.held.link().turn_used_at = None;
        Ok(confirmed?)
    }

    fn commit(self: Box<Self>, batches: &[Batch]) -> Result<(), Failure> {
        let committed = self.send_most(batches).and_then(|last| {
            self.send(async |db| {
                // After a failed insert, COMMIT rolls back and reports no error.
                let (inserted, committed) =
                    join(self.insert(db, last), db.batch_execute("COMMIT")).await;
                inserted.and(committed)
            })
        });
        self.held.link().turn_used_at = None;
        committed.map_err(|fault| match fault {
            Fault::Refused(_) => Failure::Store(fault.into()),
            Fault::Lost(_) | Fault::Away(_) => Failure::OutcomeUnknown(fault.into()),
        })
    }
}

impl Drop for PostgresTurn<'_> {
    fn drop(&mut self) {
        let mut link = self.held.link();
        if link.turn_used_at.is_some() {
            link.roll_back();
        }
    }
}

fn evict_if_frozen(link: &mut Link, LockKey(key): LockKey, journal: &str) {
    let key: [sql::Parameter; 2] = [(&key[0], Type::OID), (&key[1], Type::OID)];
    match link.run(async |db| sql::alone(db, BEGIN_READ, EVICT, &key).await) {
        Ok(rows) => {
            for pid in rows.iter().filter_map(|row| row.try_get::<_, i32>(0).ok()) {
                tracing::warn!(journal, pid, "took the lock from a frozen process");
            }
        }
        Err(fault) => {
            let error = StoreError::from(fault);
            tracing::warn!(journal, %error, "could not check whether the lock's holder is frozen");
        }
    }
}
