//! Keeps new slots from booking a court or room twice.

use std::collections::BTreeMap;

use rushline_ledger::{Catalogue, Dated, Item, Meeting};

use super::records::Draft;
use crate::Fault;

/// What a slot books, which is its id without the date and time, and when.
fn booking(item: &Item) -> Option<(&str, Dated)> {
    let [Meeting::Dated(times)] = item.meetings[..] else { return None };
    Some((item.id.get(..item.id.len().checked_sub("-2027-03-01-0900".len())?)?, times))
}

/// Fails if a slot shares time with an earlier one that it neither repeats nor can replace.
pub fn check(slots: &[Draft<Item>], catalogue: &Catalogue) -> Result<(), Fault> {
    let bookings = slots.iter().filter_map(|slot| Some((booking(&slot.record)?, &slot.record.id)));
    let new: BTreeMap<_, _> =
        bookings.map(|((what, times), id)| ((what, times.start), (times, id))).collect();
    for stock in catalogue.iter().filter(|stock| stock.item.cancelled.is_none()) {
        let Some((what, old)) = booking(&stock.item) else { continue };
        let is_replaced = new.get(&(what, old.start)).is_some_and(|(times, id)| {
            **id == stock.item.id && (*times == old || stock.taken == 0)
        });
        let last_to_start = new.range(..(what, old.end)).next_back();
        if let Some((&(other, _), (times, id))) = last_to_start
            && !is_replaced
            && other == what
            && times.end > old.start
        {
            let problem = format!(
                "would overlap {}, which runs from {} to {}; keep its times, choose later dates, \
                 or cancel it first",
                stock.item.id,
                old.start.strftime("%H:%M"),
                old.end.strftime("%H:%M"),
            );
            return Err(Fault::new(problem).in_cell("slot", id));
        }
    }
    Ok(())
}
