//! Reading a journal's history, checked against its hash chain on the way.

use std::vec;

use rushline_ledger::{Millis, Seq};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Batch, Head, Mark, Purpose, Store, StoreError};

/// A few megabytes of entries.
pub(super) const PAGE_SPAN: u64 = 16_384;

/// The batches that hold the entries after some point, up to the end of a turn.
pub struct Scan<'a> {
    store: &'a dyn Store,
    journal: &'a str,
    after: Seq,
    span: u64,
    /// `None` until the first page is read.
    head: Option<Head>,
    /// Where the journal ended at the first page, so that a scan of a busy one ends too.
    end: Seq,
    page: vec::IntoIter<Batch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<E> {
    pub seq: Seq,
    pub at: Millis,
    pub event: E,
}

impl<'a> Scan<'a> {
    pub fn new(store: &'a dyn Store, journal: &'a str, after: Seq) -> Self {
        let page = vec::IntoIter::default();
        Self { store, journal, after, span: PAGE_SPAN, head: None, end: Seq::MAX, page }
    }

    /// Reads no further ahead than a caller who wants only `entries` of them needs.
    pub fn expecting(self, entries: u64) -> Self {
        Self { span: entries.clamp(1, PAGE_SPAN), ..self }
    }

    /// Single entries. With `Box<RawValue>` for `E`, they stay as the JSON that was stored.
    pub fn entries<E: DeserializeOwned>(
        self,
    ) -> impl Iterator<Item = Result<Entry<E>, StoreError>> {
        let after = self.after;
        let entries_of = move |batch: Batch| {
            let numbered =
                (batch.first_seq..).zip(batch.events()?).filter(move |(seq, _)| *seq > after);
            Ok(numbered.map(move |(seq, event)| Entry { seq, at: batch.at, event }))
        };
        self.flat_map(move |batch| {
            let (entries, error) = match batch.and_then(entries_of) {
                Ok(entries) => (Some(entries), None),
                Err(error) => (None, Some(Err(error))),
            };
            entries.into_iter().flatten().map(Ok).chain(error)
        })
    }

    fn advance(&mut self) -> Result<Option<Batch>, StoreError> {
        let read = |after| self.store.read(Purpose::Side, self.journal, after, self.span);
        let head = match self.head {
            Some(head) if head.seq >= self.end => return Ok(None),
            Some(head) if self.page.len() > 0 => head,
            Some(head) => {
                self.page = read(head.seq)?.batches.into_iter();
                head
            }
            None => {
                let mut page = read(self.after)?;
                if page.end <= self.after {
                    return Ok(None);
                }
                if let Some(within) = page.anchor.filter(|anchor| anchor.head.seq > self.after) {
                    page = read(within.first_seq.saturating_sub(1))?;
                }
                let start = page.start();
                (self.end, self.page) = (page.end, page.batches.into_iter());
                start
            }
        };
        let batch = self.page.next().ok_or_else(|| StoreError::missing_after(head.seq))?;
        batch.verify_after(&head)?;
        Mark::of(&batch)?;
        self.head = Some(batch.head());
        Ok(Some(batch))
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<Batch, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.advance().transpose();
        if !matches!(next, Some(Ok(_))) {
            (self.head, self.end) = (Some(Head::default()), 0);
        }
        next
    }
}

impl Entry<Box<RawValue>> {
    /// The event's object with `seq` and `at` put first, as the feed and exports show it.
    pub fn to_json(&self) -> String {
        let fields = self.event.get().strip_prefix('{').unwrap_or("}");
        format!(r#"{{"seq":{},"at":"{}",{fields}"#, self.seq, self.at)
    }
}

/// Checks a whole journal against its hash chain, and gives its number of entries.
pub fn verify(store: &dyn Store, journal: &str) -> Result<Seq, StoreError> {
    Scan::new(store, journal, 0).try_fold(0, |_, batch| Ok(batch?.last_seq))
}
