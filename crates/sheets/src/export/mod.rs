//! The ledger as sheets, in a stable order and in constant memory.

mod history;
mod sorted;
mod writer;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
};

use anyhow::ensure;
use rushline_ledger::{Item, Ledger, Person};
use serde_json::{Value, json};

use self::sorted::sorted;
pub use self::{
    history::{History, export_history},
    writer::write_rows,
};
use super::{
    Field, Remedy,
    fault::shorten,
    fields::KEPT,
    item_fields, person_fields,
    print::{list, text},
};

/// Where an export goes.
pub type Out<'a> = &'a mut (dyn Write + Send);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Csv,
    Xlsx,
    Jsonl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// In the order that they were added.
    Items,
    /// By id. With a term, those who hold or wait for an item of it.
    People,
    /// In the order that they were given.
    Seats,
    /// By item, and then from the front.
    Waitlists,
}

pub fn export(
    listing: Listing,
    ledger: &Ledger,
    term: Option<&str>,
    format: Format,
    out: Out,
) -> anyhow::Result<()> {
    let is_wanted = term_filter(ledger, term)?;
    let stocks = || ledger.catalogue().iter().filter(|stock| is_wanted(&stock.item));
    match listing {
        Listing::Items => {
            let items = || stocks().map(|stock| &*stock.item);
            records("items", items, item_fields, |item| &item.kept, format, out)
        }
        Listing::People => {
            let accounts = || {
                ledger.accounts().map(|(_, account)| account).filter(|account| {
                    let held = ledger.seats_of(account).map(|(item, ..)| item);
                    term.is_none()
                        || held.chain(ledger.waits_of(account).map(|it| it.0)).any(&is_wanted)
                })
            };
            let listed = || accounts().filter_map(|account| account.record.as_deref());
            let people = || sorted(listed, |&person| &person.id);
            records("people", people, person_fields, |person| &person.kept, format, out)
        }
        Listing::Seats => {
            let seats = || {
                let all = ledger.accounts().flat_map(|(id, account)| {
                    ledger.seats_of(account).map(move |seat| (id, account.person(), seat))
                });
                all.filter(|(.., seat)| is_wanted(seat.0))
            };
            let seats = sorted(seats, |&(id, _, (item, seat, _))| (seat.seq, &item.id, id));
            let mut rows = seats.map(|(id, person, (item, seat, credits))| {
                let until = json!(seat.pending().map(|pending| pending.until));
                let terms =
                    [seat.quantity.into(), json!(credits), seat.state().name().into(), until];
                Ok([text(id), text(&item.id)]
                    .into_iter()
                    .chain(terms)
                    .chain(labels(person, item))
                    .collect())
            });
            let own = ["person", "item", "quantity", "credits", "status", Field::HeldUntil.name()];
            write_rows("seats", &[&own[..], &LABELS].concat(), &mut rows, format, out)
        }
        Listing::Waitlists => {
            let waiters = stocks()
                .flat_map(|stock| (1u64..).zip(stock.waitlist()).map(move |it| (stock, it)));
            let mut rows = waiters.map(|(stock, (position, waiter))| {
                let (item, wants) = (&stock.item, waiter.wants);
                let own = [text(&item.id), position.into(), text(&waiter.person)];
                let terms = [wants.quantity.into(), json!(wants.credits), list(&waiter.drop)];
                let labels = labels(ledger.account(&waiter.person).person(), item);
                Ok(own.into_iter().chain(terms).chain(labels).collect())
            });
            let own = ["item", "position", "person", "quantity", "credits", "drop"];
            write_rows("waitlists", &[&own[..], &LABELS].concat(), &mut rows, format, out)
        }
    }
}

/// Columns that make a list of ids readable. Import passes over them.
const LABELS: [&str; 5] = ["name", "email", "title", "course", "term"];

fn labels(person: &Person, item: &Item) -> [Value; 5] {
    [&*person.name, &person.email, &item.title, &item.course, &item.term].map(text)
}

/// A term that no item has is more likely a typing mistake than a request for an empty file.
fn term_filter<'a>(
    ledger: &Ledger,
    term: Option<&'a str>,
) -> anyhow::Result<impl Fn(&Item) -> bool + use<'a>> {
    let is_wanted = move |item: &Item| term.is_none_or(|term| item.term == term);
    ensure!(
        term.is_none() || ledger.catalogue().iter().any(|stock| is_wanted(&stock.item)),
        Remedy::ListTerms
            .after(format!("no item has the term {}", shorten(term.unwrap_or_default())))
    );
    Ok(is_wanted)
}

/// Kept columns follow the fields, and a last column names them, so that import keeps them too.
fn records<'a, T: Default + 'a, I: Iterator<Item = &'a T>, const FIELDS: usize>(
    name: &str,
    records: impl Fn() -> I,
    fields: fn(&T) -> [(Field, Value); FIELDS],
    kept: fn(&T) -> &BTreeMap<String, String>,
    format: Format,
    out: Out,
) -> anyhow::Result<()> {
    let kept_names: BTreeSet<&str> =
        records().flat_map(|record| kept(record).keys()).map(String::as_str).collect();
    let listing = (!kept_names.is_empty()).then(|| json!(kept_names));
    let mut columns = fields(&T::default()).map(|(field, _)| field.name()).to_vec();
    columns.extend(kept_names.iter().chain(listing.as_ref().map(|_| &KEPT)));
    let mut rows = records().map(|record| {
        let values = kept_names.iter().map(|&name| kept(record).get(name).cloned().into());
        Ok(fields(record).into_iter().map(|it| it.1).chain(values).chain(listing.clone()).collect())
    });
    write_rows(name, &columns, &mut rows, format, out)
}
