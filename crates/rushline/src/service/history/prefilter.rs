//! Picks entries out of the journal by their stored text, so that few of them have to be parsed.
//!
//! This is the only code that knows that text. It may let through too much, so callers decide by
//! the parsed entry.
//!
//! It halves the cost of a reading that wants few entries. On a SQLite journal of 500,000 decisions,
//! one pass took 0.16 s of CPU time with it, and `export changes`, which parses them all, 0.31 s.

use regex::Regex;
use rushline_journal::{Batch, Entry, StoreError};
use rushline_ledger::{Cause, Event};
use serde_json::{json, value::RawValue};

/// A kind of entry to let through.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// Whatever names this item.
    Naming(&'a str),
    /// Edits to the item or the person with this id.
    Record(&'a str),
    /// Edits to items that are in a pool.
    Pooled,
    Caused(Cause),
    Rules,
    PeopleListed,
    ClockSet,
}

impl Wanted<'_> {
    fn text(self) -> String {
        match self {
            Self::Naming(item) => json!(item).to_string(),
            Self::Record(id) => format!(r#""id":{}"#, json!(id)),
            Self::Pooled => r#""pool":{"#.into(),
            Self::Caused(cause) => format!(r#""action":{}"#, json!(cause)),
            Self::Rules => r#""type":"rules""#.into(),
            Self::PeopleListed => r#""type":"people_listed""#.into(),
            Self::ClockSet => r#""type":"clock_set""#.into(),
        }
    }
}

/// Lets through all of one person's decisions, and the wanted entries that are not refusals.
pub struct Prefilter {
    /// The text that each of the person's decisions has.
    theirs: Option<String>,
    /// `None`, for more texts than a pattern can hold, matches everything.
    pattern: Option<Regex>,
}

impl Prefilter {
    pub fn new<'a>(person: Option<&str>, wanted: impl IntoIterator<Item = Wanted<'a>>) -> Self {
        let theirs = person.map(|person| format!(r#""person":{}"#, json!(person)));
        let texts = wanted.into_iter().map(Wanted::text).chain(theirs.clone());
        let texts: Vec<_> = texts.map(|text| regex::escape(&text)).collect();
        Self { theirs, pattern: Regex::new(&texts.join("|")).ok() }
    }

    /// The entries of a batch that get through, oldest first.
    pub fn entries(&self, batch: &Batch) -> Result<Vec<Entry<Event>>, StoreError> {
        if !self.matches(&batch.entries) {
            return Ok(Vec::new());
        }
        let parse = |(seq, text): (_, &RawValue)| match serde_json::from_str(text.get()) {
            Ok(event) => Ok(Entry { seq, at: batch.at, event }),
            Err(error) => Err(StoreError::unreadable(seq, &error)),
        };
        let texts = (batch.first_seq..).zip(batch.events::<&RawValue>()?);
        texts.filter(|(_, text)| self.lets_through(text.get())).map(parse).collect()
    }

    fn matches(&self, text: &str) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    fn lets_through(&self, entry: &str) -> bool {
        let is_theirs = || self.theirs.as_ref().is_some_and(|theirs| entry.contains(theirs));
        self.matches(entry) && (!entry.contains(r#""refusal":{"#) || is_theirs())
    }
}
