//! Reading a page of a journal in one statement, and so from one view of the database.

use rushline_ledger::{Millis, Seq};
use tokio_postgres::{Row, types::Type};

use super::{StoreError, sql::Parameter};
use crate::{
    Anchor, Batch, Head, Page,
    store::{check_format, signed},
};

pub(super) struct PageQuery<'a> {
    journal: &'a str,
    after: i64,
    up_to: i64,
}

impl<'a> PageQuery<'a> {
    /// Gives one row with the end, the clock and the format; the batches; and the anchor, without
    /// entries.
    ///
    /// `now()` is the start of the transaction, which is before the wait for the lock. The tables
    /// are named in the order that `pg_restore --clean` locks them, or the two could deadlock.
    pub fn statement(schema: &str) -> String {
        format!(
            "SELECT NULL::bigint,
 (SELECT last_seq FROM {schema}.batches WHERE journal = $1 ORDER BY first_seq DESC LIMIT 1),
 NULL::bytea, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint, NULL::bytea, NULL, version
 FROM {schema}.rushline_format
UNION ALL SELECT first_seq, last_seq, id, at_ms, hash, entries, NULL FROM {schema}.batches
 WHERE journal = $1 AND first_seq > $2 AND first_seq <= $3
UNION ALL (SELECT first_seq, last_seq, id, at_ms, hash, NULL, NULL FROM {schema}.batches
 WHERE journal = $1 AND first_seq <= $2 ORDER BY first_seq DESC LIMIT 1)"
        )
    }

    pub fn new(journal: &'a str, after: Seq, span: u64) -> Self {
        Self { journal, after: signed(after), up_to: signed(after.saturating_add(span)) }
    }

    pub fn parameters(&self) -> [Parameter<'_>; 3] {
        [(&self.journal, Type::TEXT), (&self.after, Type::INT8), (&self.up_to, Type::INT8)]
    }
}

pub(super) fn page_of(rows: Vec<Row>) -> Result<Page, StoreError> {
    let mut page = Page { anchor: None, batches: Vec::new(), end: 0, now: Millis::default() };
    let mut format = 0;
    for row in rows {
        let (last_seq, at) = (seq(&row, 1)?.unwrap_or(0), Millis(row.try_get(3)?));
        let Some(first_seq) = seq(&row, 0)? else {
            (page.end, page.now, format) = (last_seq, at, row.try_get::<_, i32>(6)?);
            continue;
        };
        let (id, hash) = (bytes(&row, 2)?, bytes(&row, 4)?);
        match row.try_get(5)? {
            Some(entries) => {
                page.batches.push(Batch { first_seq, last_seq, id, at, hash, entries })
            }
            None => {
                page.anchor = Some(Anchor { first_seq, head: Head { seq: last_seq, hash, at } })
            }
        }
    }
    check_format(format.into())?;
    page.batches.sort_unstable_by_key(|batch| batch.first_seq);
    Ok(page)
}

pub(super) fn seq(row: &Row, column: usize) -> Result<Option<Seq>, StoreError> {
    let value = row.try_get::<_, Option<i64>>(column)?.map(Seq::try_from).transpose();
    value.map_err(|_| StoreError::Damaged("an entry has a negative number".into()))
}

pub(super) fn bytes<const N: usize>(row: &Row, column: usize) -> Result<[u8; N], StoreError> {
    let value: &[u8] = row.try_get(column)?;
    value.try_into().map_err(|_| StoreError::Damaged(format!("a value is not {N} bytes long")))
}
