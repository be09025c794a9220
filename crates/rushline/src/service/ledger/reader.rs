//! Reading the ledger's whole journal. Every call blocks, and none holds up a turn.

use std::sync::Arc;

use rushline_journal::{Machine, Scan, Store, StoreError};
use rushline_ledger::{Event, Ledger, Millis, Seq};
use serde_json::value::RawValue;

use crate::service::history::{self, Explanation, Question};

pub struct JournalReader(pub(super) Arc<dyn Store>);

impl JournalReader {
    /// Up to `limit` entries as they are stored, with the last one's number.
    pub fn json_after(&self, after: Seq, limit: usize) -> Result<(Vec<String>, Seq), StoreError> {
        let scan = Scan::new(&*self.0, Ledger::JOURNAL, after).expecting(limit as u64);
        let (mut entries, mut last) = (Vec::new(), after);
        for entry in scan.entries::<Box<RawValue>>().take(limit) {
            let entry = entry?;
            entries.push(entry.to_json());
            last = entry.seq;
        }
        Ok((entries, last))
    }

    pub fn events(&self) -> impl Iterator<Item = anyhow::Result<(Seq, Millis, Event)>> {
        let entries = Scan::new(&*self.0, Ledger::JOURNAL, 0).entries();
        entries.map(|entry| Ok(entry.map(|it| (it.seq, it.at, it.event))?))
    }

    pub fn explain(&self, question: Question) -> Result<Explanation, StoreError> {
        history::run(&*self.0, question)
    }
}
