//! What items and people have in common: rows that are merged by id, then laid over the record.

use std::{
    collections::{BTreeMap, HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use rushline_ledger::{Id, Moment};
use serde_json::Value;

use super::{Run, cells::Reading};
use crate::{
    Fault, Field,
    fault::{add_faults, shorten},
    fields::Fields,
    table::text_of,
    values::{Zone, print_moment},
};

pub trait Record: Clone + PartialEq {
    fn id(&self) -> &Id;
    fn fields(&self) -> Vec<(Field, Value)>;
    fn kept(&self) -> &BTreeMap<String, String>;
    fn kept_mut(&mut self) -> &mut BTreeMap<String, String>;
    fn moments(&mut self) -> impl Iterator<Item = (Field, &mut Moment)>;
    /// Takes from `old` every field that is not `given`.
    fn inherit(&mut self, old: &Self, given: Fields);
}

/// The methods of [`Record`] that differ only in the list of fields.
macro_rules! record_fields {
    ($print:path: $($field:ident => $member:ident),* $(,)?) => {
        fn id(&self) -> &rushline_ledger::Id {
            &self.id
        }

        fn fields(&self) -> Vec<(Field, serde_json::Value)> {
            $print(self).into()
        }

        fn kept(&self) -> &std::collections::BTreeMap<String, String> {
            &self.kept
        }

        fn kept_mut(&mut self) -> &mut std::collections::BTreeMap<String, String> {
            &mut self.kept
        }

        fn inherit(&mut self, old: &Self, given: $crate::fields::Fields) {
            $(if !given.has(Field::$field) {
                self.$member.clone_from(&old.$member);
            })*
        }
    };
}
pub(super) use record_fields;

/// A record as a sheet gives it.
#[derive(Clone, Debug)]
pub struct Draft<T> {
    pub line: usize,
    pub given: Fields,
    pub record: T,
    /// The text of the cells that needed interpreting, to show beside their values.
    pub written: Vec<(Field, String)>,
}

/// A field, its value in one record, and its value in another.
pub type Difference = (String, String, String);

impl<T: Record> Draft<T> {
    pub fn new(line: usize, given: Fields, record: T) -> Self {
        Self { line, given, record, written: Vec::new() }
    }

    pub fn text_of(&self, field: Field) -> Option<&str> {
        self.written.iter().find(|written| written.0 == field).map(|written| &*written.1)
    }

    /// The record as it will be, or `None` after noting a fault.
    pub fn over(&self, old: Option<&T>, zone: &Zone, run: &mut Run) -> Option<T> {
        let mut new = self.record.clone();
        let faults = resolve(&mut new, zone);
        if !faults.is_empty() {
            let locate = |fault: Fault| match self.line {
                0 => about(&self.record, fault),
                line => fault.on_line(line),
            };
            run.faults.extend(faults.into_iter().map(locate));
            return None;
        }
        if let Some(old) = old {
            new.inherit(old, self.given);
            for (name, value) in old.kept() {
                new.kept_mut().entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        new.kept_mut().retain(|_, value| !value.is_empty());
        Some(new)
    }
}

/// Names the record in a fault that has no line.
pub fn about(record: &impl Record, fault: Fault) -> Fault {
    Fault { column: fault.column.map(|field| format!("{field} of {}", record.id())), ..fault }
}

pub fn resolve(record: &mut impl Record, zone: &Zone) -> Vec<Fault> {
    let faults = record.moments().filter_map(|(field, moment)| {
        Some(Fault::new(zone.resolve(moment).err()?).in_cell(field.name(), &print_moment(moment)))
    });
    faults.collect()
}

pub fn has_local_times(record: &mut impl Record) -> bool {
    record.moments().any(|(_, moment)| moment.local.is_some())
}

/// Makes one draft of the rows of each id. `absorb` takes from a later row what may differ.
/// An id with one bad row is left out whole, since the others may tell half of it.
pub fn merge<T: Record>(
    rows: Vec<(Draft<T>, bool)>,
    reading: &mut Reading,
    absorb: impl Fn(&mut Draft<T>, &mut Draft<T>) -> Result<(), Fault>,
) -> Vec<Draft<T>> {
    let (mut drafts, mut places) =
        (Vec::with_capacity(rows.len()), HashMap::with_capacity(rows.len()));
    let (mut bad, mut merged) = (HashSet::new(), 0);
    for (mut draft, is_good) in rows {
        let id = draft.record.id().clone();
        if !is_good {
            bad.insert(id);
            continue;
        }
        let first: &mut Draft<T> = match places.entry(id) {
            Entry::Occupied(place) => &mut drafts[*place.get()],
            Entry::Vacant(place) => {
                place.insert(drafts.len());
                drafts.push(draft);
                continue;
            }
        };
        let mut faults: Vec<_> = absorb(first, &mut draft).err().into_iter().collect();
        faults.extend(differences(&first.record, &draft.record).into_iter().map(
            |(field, one, other)| {
                let (one, line, id) = (shorten(&one), first.line, first.record.id());
                let problem = format!(
                    "differs from \"{one}\" on line {line}, which has the same id {id}; \
                 make them agree, or give each its own id"
                );
                Fault::new(problem).in_cell(&field, &other)
            },
        ));
        if faults.is_empty() {
            merged += 1;
        } else {
            bad.insert(draft.record.id().clone());
            let located = faults.into_iter().map(|fault| fault.on_line(draft.line));
            add_faults(&mut reading.faults, located);
        }
    }
    if merged > 0 {
        reading.report.note(format!("rows merged with an earlier one of the same id: {merged}"));
    }
    drafts.retain(|draft| !bad.contains(draft.record.id()));
    drafts
}

pub fn differences<T: Record>(one: &T, other: &T) -> Vec<Difference> {
    if one == other {
        return Vec::new();
    }
    let fields = one.fields().into_iter().zip(other.fields());
    let mut all: Vec<Difference> = fields
        .map(|((field, one), (_, other))| {
            (field.name().into(), text_of(&one).into(), text_of(&other).into())
        })
        .collect();
    let only_in_other = other.kept().keys().filter(|name| !one.kept().contains_key(*name));
    for name in one.kept().keys().chain(only_in_other) {
        let value = |record: &T| record.kept().get(name).cloned().unwrap_or_default();
        all.push((name.clone(), value(one), value(other)));
    }
    all.retain(|(_, one, other)| one != other);
    all
}

impl Run<'_> {
    pub(super) fn zone(&self) -> Result<Zone, Fault> {
        Zone::of(self.ledger.rules()).map_err(Fault::new)
    }

    pub(super) fn note_zone(&mut self, zone: &Zone) {
        self.report.note(match self.ledger.rules().time_zone {
            Some(_) => format!("local times are in {}", zone.name()),
            None => {
                "local times are in UTC until rules.toml sets time_zone; then they follow it".into()
            }
        });
    }

    /// Counts a record, and gives it back if it is new or changed.
    pub(super) fn count<T: Record>(&mut self, old: Option<&T>, new: T) -> Option<Arc<T>> {
        match old {
            Some(old) if *old == new => {
                self.report.unchanged += 1;
                return None;
            }
            Some(_) => self.report.changed += 1,
            None => self.report.added += 1,
        }
        Some(Arc::new(new))
    }
}
