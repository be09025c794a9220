//! Chooses the year of meetings whose dates were written without one.

use std::collections::{BTreeSet, HashMap};

use jiff::{ToSpan, civil::Date};
use rushline_ledger::{Catalogue, Id, Item, Meeting};

use super::records::Draft;
use crate::{Message, Remedy, values::has_no_year};

/// A date keeps the year that its item already has for it. Otherwise it goes nearest to the other
/// dates of its term or, in a term with none, to two months from today.
pub struct Years {
    anchors: HashMap<Id, Date>,
    soon: Date,
    chosen: BTreeSet<i16>,
}

impl Years {
    pub fn new(catalogue: &Catalogue, drafts: &[Draft<Item>], today: Date) -> Self {
        let drafted = || drafts.iter().map(|draft| &draft.record);
        let mut anchors = HashMap::new();
        if drafted().flat_map(first_dates).any(has_no_year) {
            // Of several, the last counts: the file's own, or else the newest item's.
            for item in catalogue.iter().map(|stock| &*stock.item).chain(drafted()) {
                let date = first_dates(item).find(|&date| !has_no_year(date));
                anchors.extend(date.map(|date| (item.term.clone(), date)));
            }
        }
        Self { anchors, soon: today.saturating_add(2.months()), chosen: BTreeSet::new() }
    }

    pub fn fill_in(&mut self, item: &mut Item, old: Option<&Item>) {
        for meeting in &mut item.meetings {
            let Some(date) = first_date(meeting).filter(|&date| has_no_year(date)) else {
                continue;
            };
            let is_same_day = |old: &Date| (old.month(), old.day()) == (date.month(), date.day());
            let kept = old.into_iter().flat_map(first_dates).find(is_same_day);
            let anchor = kept.or(self.anchors.get(&item.term).copied()).unwrap_or(self.soon);
            let shifts = (-1..=1).map(|near| (anchor.year() + near - date.year()).years());
            let distance =
                |shift: &jiff::Span| anchor.duration_until(date.saturating_add(*shift)).abs();
            let shift = shifts.min_by_key(distance).unwrap_or_default();
            match meeting {
                Meeting::Weekly(weekly) => {
                    for date in [&mut weekly.from, &mut weekly.until].into_iter().flatten() {
                        *date = date.saturating_add(shift);
                    }
                }
                Meeting::Dated(dated) => {
                    let length = dated.start.duration_until(dated.end);
                    dated.start = dated.start.saturating_add(shift);
                    dated.end = dated.start.saturating_add(length);
                }
            }
            let date = date.saturating_add(shift);
            self.anchors.entry(item.term.clone()).or_insert(date);
            self.chosen.insert(date.year());
        }
    }

    pub fn note(&self) -> Option<Message> {
        let years: Vec<_> = self.chosen.iter().map(i16::to_string).collect();
        let start = format!("dates with no year start in {}; ", years.join(" and "));
        (!years.is_empty()).then(|| Remedy::Year.between(start, " chooses another"))
    }
}

fn first_dates(item: &Item) -> impl Iterator<Item = Date> {
    item.meetings.iter().filter_map(first_date)
}

fn first_date(meeting: &Meeting) -> Option<Date> {
    match meeting {
        Meeting::Weekly(weekly) => weekly.from.or(weekly.until),
        Meeting::Dated(dated) => Some(dated.start.date()),
    }
}
