//! Picks entries out of the journal by their text, so that few of them have to be parsed.

use regex::Regex;
use rushline_journal::{Entry, Machine, Scan, Store, StoreError};
use rushline_ledger::{Event, Ledger, Seq};
use serde_json::value::RawValue;

/// Lets through a person's decisions, and other entries that have one of some marks, apart from
/// refusals. It may let through more.
pub(super) struct Prefilter {
    theirs: String,
    /// `None`, for more marks than a pattern can hold, lets everything through.
    marks: Option<Regex>,
}

impl Prefilter {
    pub fn new(person: &str, marks: impl IntoIterator<Item = String>) -> Self {
        let theirs = field("person", person);
        let marks = marks.into_iter().chain([theirs.clone()]).map(|mark| regex::escape(&mark));
        let marks = Regex::new(&marks.collect::<Vec<_>>().join("|")).ok();
        Self { theirs, marks }
    }

    /// Reads up to the batch that ends at `end`, and gives the last entry read.
    pub fn scan(
        &self,
        store: &dyn Store,
        end: Seq,
        mut take: impl FnMut(Entry<Event>),
    ) -> Result<Seq, StoreError> {
        let mut reached = 0;
        for batch in Scan::new(store, Ledger::JOURNAL, 0) {
            let batch = batch?;
            if self.is_marked(&batch.entries) {
                for (seq, raw) in (batch.first_seq..).zip(batch.events::<&RawValue>()?) {
                    if self.lets_through(raw.get()) {
                        let event = serde_json::from_str(raw.get())
                            .map_err(|error| StoreError::unreadable(seq, &error))?;
                        take(Entry { seq, at: batch.at, event });
                    }
                }
            }
            reached = batch.last_seq;
            if reached >= end {
                break;
            }
        }
        Ok(reached)
    }

    fn is_marked(&self, text: &str) -> bool {
        self.marks.as_ref().is_none_or(|marks| marks.is_match(text))
    }

    fn lets_through(&self, entry: &str) -> bool {
        self.is_marked(entry) && (!entry.contains(r#""refusal":{"#) || entry.contains(&self.theirs))
    }
}

/// As the journal writes it.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn field(name: &str, value: &str) -> String {
    format!("{}:{}", quoted(name), quoted(value))
}
