//! Recognising the store's schema, and creating it once however many nodes start together.

use futures_util::future::join;
use tokio_postgres::{Client, error::SqlState, types::Type};

use super::{
    link::Link,
    sql::{self, BEGIN, BEGIN_READ, LockKey},
};
use crate::{FORMAT, IfAbsent, StoreError, store::check_format};

const SURVEY: &str = "SELECT current_setting('server_encoding') AS encoding,
    current_setting('fsync')::boolean AS syncs,
    count(pg_namespace.oid) > 0 AS has_schema,
    count(relname) > 0 AS has_tables,
    count(*) FILTER (WHERE relname = 'rushline_format') > 0 AS is_ours
FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid WHERE nspname = $1";

pub(super) fn prepare(link: &mut Link, name: &str, if_absent: IfAbsent) -> Result<(), StoreError> {
    let named: [sql::Parameter; 1] = [(&name, Type::TEXT)];
    let found = link.start(async |db| db.query_typed_one(SURVEY, &named).await)?;
    let encoding: &str = found.try_get("encoding")?;
    // In any other, one name with a letter that it lacks would fail everyone's turn.
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(StoreError::Unavailable(format!(
            "its encoding is {encoding}\ntry:   a database created with ENCODING 'UTF8'"
        )));
    }
    if !found.try_get::<_, bool>("syncs")? {
        tracing::warn!(
            "PostgreSQL runs with fsync off: a power cut can lose answers already given"
        );
    }
    match (found.try_get("has_tables")?, found.try_get("is_ours")?) {
        (_, true) => {}
        (true, false) => return Err(StoreError::Foreign),
        (false, _) if if_absent == IfAbsent::Fail => return Err(StoreError::Absent),
        (false, _) => link.start(async |db| create(db, name).await).map_err(|fault| {
            let is_forbidden = fault.is(&SqlState::INSUFFICIENT_PRIVILEGE);
            match fault.into() {
                error if is_forbidden => StoreError::Unavailable(format!(
                    "{error}\ntry:   CREATE SCHEMA {name} AUTHORIZATION this_user, as the database's owner"
                )),
                error => error,
            }
        })?,
    }
    let query = format!("SELECT version FROM \"{name}\".rushline_format");
    let rows = link.start(async |db| sql::alone(db, BEGIN_READ, &query, &[]).await)?;
    check_format(rows.first().and_then(|row| row.try_get::<_, i32>(0).ok()).unwrap_or(0).into())
}

async fn create(db: &Client, name: &str) -> Result<(), tokio_postgres::Error> {
    let lock = format!("{BEGIN}; {}", LockKey::new(name, "").take());
    let named: [sql::Parameter; 1] = [(&name, Type::TEXT)];
    let (locked, found) = join(db.batch_execute(&lock), db.query_typed_one(SURVEY, &named)).await;
    let found = locked.and(found)?;
    if found.try_get("has_tables")? {
        return db.batch_execute("COMMIT").await;
    }
    // `IF NOT EXISTS` would need the right to create schemas even when there is one.
    let has_schema = found.try_get("has_schema")?;
    let schema = if has_schema { String::new() } else { format!("CREATE SCHEMA \"{name}\";") };
    let tables = include_str!("schema.sql");
    db.batch_execute(&format!(
        "{schema} SET LOCAL search_path = \"{name}\"; {tables}
         INSERT INTO rushline_format VALUES ({FORMAT}); COMMIT"
    ))
    .await
}
