//! The lists that a dry run shows: changes, readings, new clashes, and ids missing from the file.

use std::collections::HashSet;

use rushline_ledger::{Catalogue, Id, Item, Ledger, Person};

use super::{
    Run,
    cells::Cells,
    records::{Draft, Record, differences},
};
use crate::{Field, fault::shorten, table::text_of};

pub const MISSING: &str = "not in the file, and left as they are";

/// The text of those fields that is more than a plain number.
pub fn written(cells: &mut Cells, fields: &[Field]) -> Vec<(Field, String)> {
    let texts = fields.iter().filter_map(|&field| Some((field, cells.text(field)?)));
    let telling = texts.filter(|(_, text)| !text.bytes().all(|it| it.is_ascii_digit()));
    telling.map(|(field, text)| (field, text.into_owned())).collect()
}

pub fn items(run: &mut Run, before: &Catalogue, drafts: &[Draft<Item>]) {
    let after = run.ledger.catalogue().clone();
    run.report.detail("cells as understood", readings(drafts, |id| Some(&*after.get(id)?.item)));
    item_changes(run, before);
    if run.import.is_whole_list {
        run.report.detail(MISSING, missing(before.iter().map(|stock| &stock.item.id), drafts));
    }
}

pub fn item_changes(run: &mut Run, before: &Catalogue) {
    let after = run.ledger.catalogue();
    let old = |id: &Id| before.get(id).map(|stock| &*stock.item);
    let changes = after.iter().filter_map(|stock| change(old(&stock.item.id), &*stock.item));
    run.report.detail("changes", changes.collect());
    let overfull = after.iter().filter_map(|stock| {
        let capacity = stock.item.capacity.filter(|&capacity| u64::from(capacity) < stock.taken)?;
        let line = format!("{}: {} taken of {capacity}", stock.item.id, stock.taken);
        (old(&stock.item.id)?.capacity != Some(capacity)).then_some(line)
    });
    run.report.detail("over capacity, with nobody removed", overfull.collect());
    let counted = run.ledger.rules().clashes;
    new_clashes(run, |one, other| {
        old(&one.id)
            .zip(old(&other.id))
            .is_some_and(|(one, other)| one.clashes_with(other, counted))
    });
}

pub fn new_clashes(run: &mut Run, clashed_before: impl Fn(&Item, &Item) -> bool) {
    let (ledger, mut lines) = (&*run.ledger, Vec::new());
    for (person, account) in ledger.accounts() {
        for (index, (one, ..)) in ledger.seats_of(account).enumerate() {
            for (other, ..) in ledger.seats_of(account).skip(index + 1) {
                if one.clashes_with(other, ledger.rules().clashes) && !clashed_before(one, other) {
                    lines.push(format!("{person} holds {} and {}", one.id, other.id));
                }
            }
        }
    }
    lines.sort_unstable();
    run.report.detail("new clashes, with nobody removed", lines);
}

pub fn people(run: &mut Run, before: &Ledger, drafts: &[Draft<Person>]) {
    let after = run.ledger.clone();
    let new = |id: &Id| after.account(id).record.as_deref();
    run.report.detail("cells as understood", readings(drafts, new));
    let changes = drafts.iter().map(|draft| &draft.record.id);
    let changes = changes.filter_map(|id| change(before.account(id).record.as_deref(), new(id)?));
    run.report.detail("changes", changes.collect());
    let listed = before.accounts().filter(|(_, account)| account.record.is_some());
    run.report.detail(MISSING, missing(listed.map(|(id, _)| id), drafts));
}

fn change<T: Record>(old: Option<&T>, new: &T) -> Option<String> {
    let Some(old) = old else { return Some(format!("add {}", new.id())) };
    let describe = |(field, old, new): (String, String, String)| {
        format!("{} \"{}\" -> \"{}\"", shorten(&field), shorten(&old), shorten(&new))
    };
    let fields: Vec<_> = differences(old, new).into_iter().map(describe).collect();
    (!fields.is_empty()).then(|| format!("change {}: {}", new.id(), fields.join(", ")))
}

/// Each way of writing a value, once, beside what it came to.
fn readings<'a, T: Record + 'a>(
    drafts: &[Draft<T>],
    record: impl Fn(&Id) -> Option<&'a T>,
) -> Vec<String> {
    let (mut seen, mut lines) = (HashSet::new(), Vec::new());
    for draft in drafts.iter().filter(|draft| !draft.written.is_empty()) {
        for (field, value) in record(draft.record.id()).map(T::fields).unwrap_or_default() {
            let texts = draft.written.iter().filter(|written| written.0 == field);
            let text = texts.map(|written| shorten(&written.1)).collect::<Vec<_>>().join("\" + \"");
            let value = match text_of(&value) {
                value if value.is_empty() => "none".into(),
                value if field == Field::Meetings => value.into_owned(),
                value => shorten(&value),
            };
            let line = format!("{} \"{text}\" -> {value}", field.name());
            if !text.is_empty() && seen.insert(line.clone()) {
                lines.push(line);
            }
        }
    }
    lines
}

fn missing<'a, T: Record>(ids: impl Iterator<Item = &'a Id>, drafts: &[Draft<T>]) -> Vec<String> {
    let listed: HashSet<_> = drafts.iter().map(|draft| draft.record.id()).collect();
    let mut missing: Vec<_> = ids.filter(|id| !listed.contains(id)).map(Id::to_string).collect();
    missing.sort_unstable();
    missing
}
