//! The journal as sheets. CSV and JSON lines are written as the entries arrive.

use rushline_ledger::{Decision, Event, Grant, Id, Ledger, Millis, Seq};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Format, Out, term_filter, write_rows, writer::json_lines};
use crate::print::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    /// One row for each seat added or dropped.
    Changes,
    Journal,
}

const CHANGES: [&str; 11] = [
    "seq", "at", "change", "person", "item", "quantity", "credits", "action", "outcome", "by",
    "reason",
];
const JOURNAL: [&str; 10] =
    ["seq", "at", "type", "by", "person", "action", "items", "outcome", "refusal", "event"];

#[derive(Serialize)]
struct Entry {
    seq: Seq,
    at: Millis,
    #[serde(flatten)]
    event: Event,
}

/// With a term, writes only what concerns the items that have it in the given ledger.
pub fn export_history(
    history: History,
    entries: impl Iterator<Item = anyhow::Result<(Seq, Millis, Event)>>,
    term: Option<(&Ledger, &str)>,
    format: Format,
    out: Out,
) -> anyhow::Result<()> {
    let filter = term
        .map(|(ledger, term)| anyhow::Ok((ledger, term_filter(ledger, Some(term))?)))
        .transpose()?;
    let in_term = |id: &Id| {
        filter.as_ref().is_none_or(|(ledger, is_wanted)| {
            ledger.catalogue().get(id).is_some_and(|stock| is_wanted(&stock.item))
        })
    };
    let entries = entries.map(|entry| entry.map(|(seq, at, event)| Entry { seq, at, event }));
    if history == History::Changes {
        let mut rows = entries.flat_map(|entry| match entry {
            Ok(entry) => changes(&entry, in_term).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        return write_rows("changes", &CHANGES, &mut rows, format, out);
    }
    let entries = entries.filter(|entry| match entry.as_ref().map(|entry| &entry.event) {
        Ok(_) if term.is_none() => true,
        Ok(Event::Decision(decision)) => decision.items.iter().chain(&decision.drop).any(in_term),
        Ok(Event::Item(edited)) => in_term(&edited.record.id),
        Ok(Event::Released { item }) => in_term(item),
        other => other.is_err(),
    });
    match format {
        Format::Jsonl => json_lines(entries, out),
        _ => write_rows("journal", &JOURNAL, &mut entries.map(|it| row(&it?)), format, out),
    }
}

fn changes(entry: &Entry, in_term: impl Fn(&Id) -> bool) -> Vec<Vec<Value>> {
    let Event::Decision(decision) = &entry.event else { return Vec::new() };
    let Decision { person, action, outcome, by, reason, dropped, added, .. } = decision;
    let row = |(change, grant): (&str, &Grant)| {
        let what = [
            change.into(),
            text(person),
            text(&grant.item),
            grant.quantity.into(),
            json!(grant.credits),
        ];
        let why = [json!(action), json!(outcome), text(by), json!(reason)];
        [entry.seq.into(), json!(entry.at)].into_iter().chain(what).chain(why).collect()
    };
    let grants =
        dropped.iter().map(|it| ("dropped", it)).chain(added.iter().map(|it| ("added", it)));
    grants.filter(|(_, grant)| in_term(&grant.item)).map(row).collect()
}

/// The usual questions get a column each, and the last column holds the whole event.
fn row(entry: &Entry) -> anyhow::Result<Vec<Value>> {
    let event = serde_json::to_value(&entry.event)?;
    let (person, items) = match &entry.event {
        Event::Person(_) => (&event["record"]["id"], &Value::Null),
        Event::Item(_) => (&Value::Null, &event["record"]["id"]),
        Event::Released { .. } => (&Value::Null, &event["item"]),
        _ => (&event["person"], &event["items"]),
    };
    let (action, outcome, refusal) =
        (&event["action"], &event["outcome"], &event["refusal"]["code"]);
    let picked = [&event["type"], &event["by"], person, action, items, outcome, refusal];
    let start = [entry.seq.into(), json!(entry.at)].into_iter();
    Ok(start.chain(picked.map(Value::clone)).chain([event.to_string().into()]).collect())
}
