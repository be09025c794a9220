//! Transactions that take one round trip, and work through a pooler such as PgBouncer: statements
//! are unnamed, and no setting or lock outlives its transaction.

use futures_util::future::join3;
use tokio_postgres::{
    Client, Error, Row,
    types::{ToSql, Type},
};

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// Whatever the database's defaults: each statement sees all that was committed before it, a
/// commit is durable, and a client that has gone leaves nothing waiting or locked for long.
pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = '5s';
SET LOCAL idle_in_transaction_session_timeout = '2s';
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off'";

/// The part of [`BEGIN`] that a read needs.
pub(super) const BEGIN_READ: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '5s'";

/// Runs one statement in a transaction of its own.
pub(super) async fn alone(
    db: &Client,
    begin: &str,
    statement: &str,
    parameters: &[Parameter<'_>],
) -> Result<Vec<Row>, Error> {
    let run = db.query_typed(statement, parameters);
    let (begun, rows, committed) =
        join3(db.batch_execute(begin), run, db.batch_execute("COMMIT")).await;
    begun.and(rows).and_then(|rows| committed.map(|()| rows))
}

/// An advisory lock's two keys.
#[derive(Clone, Copy)]
pub(super) struct LockKey(pub [u32; 2]);

impl LockKey {
    pub fn new(schema: &str, name: &str) -> Self {
        Self([schema, name].map(|word| {
            let [a, b, c, d, ..] = blake3::derive_key("rushline advisory lock", word.as_bytes());
            // Positive, so that `pg_locks` shows the same number.
            u32::from_le_bytes([a, b, c, d]) >> 1
        }))
    }

    pub fn take(self) -> String {
        let Self([schema, name]) = self;
        format!("SELECT pg_advisory_xact_lock({schema}, {name})")
    }
}
