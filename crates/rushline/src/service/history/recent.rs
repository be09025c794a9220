//! An index of each person's decisions, so that a page of them reads only the batches it needs.

use std::{collections::HashMap, sync::Arc, time::Duration};

use rushline_journal::{Batch, Entry, Head, Machine, Scan, Store, StoreError, Unavailable};
use rushline_ledger::{Decision, Event, Id, Ledger, Seq};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::read;

const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub struct History {
    /// Newest first.
    pub entries: Vec<Entry<Decision>>,
    pub total: usize,
}

/// Empty until a history is asked for. One is read at a time, which leaves the cores to decisions.
#[derive(Default)]
pub struct Histories(Arc<Mutex<Index>>);

#[derive(Default)]
struct Index {
    reached: Head,
    entries: HashMap<Id, Vec<Seq>>,
}

impl Histories {
    pub async fn of(
        &self,
        store: Arc<dyn Store>,
        person: Id,
        skip: usize,
        most: usize,
    ) -> Result<History, Unavailable> {
        let lock = tokio::time::timeout(LONGEST_WAIT, self.0.clone().lock_owned());
        let mut index = lock.await.map_err(|_| Unavailable::Busy)?;
        let read = tokio::task::spawn_blocking(move || {
            index.catch_up(&*store)?;
            index.history(&*store, &person, skip, most)
        });
        read.await.map_err(|_| Unavailable::StoreDown)?.map_err(|error| {
            tracing::warn!(%error, "a person's history could not be read");
            Unavailable::StoreDown
        })
    }
}

impl Index {
    fn catch_up(&mut self, store: &dyn Store) -> Result<(), StoreError> {
        #[derive(Deserialize)]
        struct Whose {
            #[serde(rename = "type")]
            kind: Id,
            person: Option<Id>,
        }
        // A failover or a restore may have replaced the end of the journal.
        if batch_with(store, self.reached.seq)?.is_none_or(|last| last.head() != self.reached) {
            *self = Self::default();
        }
        for batch in Scan::new(store, Ledger::JOURNAL, self.reached.seq) {
            let batch = batch?;
            for (seq, Whose { kind, person }) in (batch.first_seq..).zip(batch.events()?) {
                if let Some(person) = person.filter(|_| kind == "decision") {
                    self.entries.entry(person).or_default().push(seq);
                }
            }
            self.reached = batch.head();
        }
        Ok(())
    }

    fn history(
        &self,
        store: &dyn Store,
        person: &str,
        skip: usize,
        most: usize,
    ) -> Result<History, StoreError> {
        let theirs = self.entries.get(person).map_or(&[][..], Vec::as_slice);
        let mut batches = Vec::<Batch>::new();
        let page: Vec<_> = theirs.iter().rev().skip(skip).take(most).collect();
        for &&seq in page.iter().rev() {
            if batches.last().is_none_or(|batch| seq > batch.last_seq) {
                batches.extend(batch_with(store, seq)?);
            }
        }
        let mut entries = Vec::new();
        read(batches.into_iter().map(Ok), person, [], |Entry { seq, at, event }| match event {
            Event::Decision(event) if page.contains(&&seq) => {
                entries.push(Entry { seq, at, event })
            }
            _ => {}
        })?;
        entries.reverse();
        Ok(History { entries, total: theirs.len() })
    }
}

fn batch_with(store: &dyn Store, seq: Seq) -> Result<Option<Batch>, StoreError> {
    Scan::new(store, Ledger::JOURNAL, seq.saturating_sub(1)).expecting(1).next().transpose()
}
