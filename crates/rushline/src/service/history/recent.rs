//! Where each person's decisions lie in the journal, so that showing them does not read it all.

use std::{collections::HashMap, sync::Arc, time::Duration};

use rushline_journal::{Batch, Entry, Head, Machine, Scan, Store, StoreError, Unavailable};
use rushline_ledger::{Decision, Event, Id, Ledger, Seq};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Mutex;

const PATIENCE: Duration = Duration::from_secs(10);

pub struct History {
    /// Newest first.
    pub entries: Vec<Entry<Decision>>,
    pub total: usize,
}

/// Empty until a history is asked for. One is read at a time, which leaves the cores to decisions.
#[derive(Default)]
pub struct Histories(Arc<Mutex<Register>>);

#[derive(Default)]
struct Register {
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
        let turn = tokio::time::timeout(PATIENCE, self.0.clone().lock_owned());
        let mut register = turn.await.map_err(|_| Unavailable::Busy)?;
        let read = tokio::task::spawn_blocking(move || {
            register.catch_up(&*store)?;
            register.history(&*store, &person, skip, most)
        });
        read.await.map_err(|_| Unavailable::StoreDown)?.map_err(|error| {
            tracing::warn!(%error, "a person's history could not be read");
            Unavailable::StoreDown
        })
    }
}

impl Register {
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
        let (mut entries, mut last) = (Vec::new(), None::<Batch>);
        for &seq in theirs.iter().rev().skip(skip).take(most) {
            if last.as_ref().is_none_or(|batch| seq < batch.first_seq) {
                last = batch_with(store, seq)?;
            }
            let Some(batch) = &last else { continue };
            let mut texts = (batch.first_seq..).zip(batch.events::<&RawValue>()?);
            let event = texts.find(|text| text.0 == seq).map(|it| serde_json::from_str(it.1.get()));
            if let Some(Ok(Event::Decision(event))) = event
                && event.person == person
            {
                entries.push(Entry { seq, at: batch.at, event });
            }
        }
        Ok(History { entries, total: theirs.len() })
    }
}

fn batch_with(store: &dyn Store, seq: Seq) -> Result<Option<Batch>, StoreError> {
    Scan::new(store, Ledger::JOURNAL, seq.saturating_sub(1)).expecting(1).next().transpose()
}
