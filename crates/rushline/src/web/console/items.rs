//! Finding an item, and seeing who holds it and who waits.

use askama::Template;
use rushline_ledger::{Catalogue, Id, Ledger, Refusal, Role, Stock};
use rushline_sheets::{item_fields, print_meetings};

use super::{
    Page,
    people::terms,
    record::facts,
    show::{self, Paged, link},
    staff::Staff,
};
use crate::{
    service::search::{Listing, Search},
    web::{Fields, Problem},
};

/// An item as lists show it.
pub struct ItemRow {
    pub id: Id,
    pub name: String,
    pub meetings: String,
    pub taken: u64,
    /// The item's own, or its pool's.
    pub capacity: Option<u32>,
    pub waiting: usize,
    pub is_full: bool,
    pub is_cancelled: bool,
}

#[derive(Template)]
#[template(path = "web/console/html/items.html")]
struct List<'a> {
    staff: &'a Staff,
    query: &'a str,
    items: Paged<&'a Stock>,
    rows: Vec<ItemRow>,
}

#[derive(Template)]
#[template(path = "web/console/html/item.html")]
struct Detail<'a> {
    staff: &'a Staff,
    ledger: &'a Ledger,
    item: ItemRow,
    facts: Vec<(String, String)>,
    /// Each person, with a note on their seat.
    roster: Paged<(&'a Id, String)>,
    waitlist: Paged<(&'a Id, String)>,
}

impl ItemRow {
    pub fn of(catalogue: &Catalogue, stock: &Stock) -> Self {
        let item = &stock.item;
        Self {
            id: item.id.clone(),
            name: item.name().into(),
            meetings: print_meetings(&item.meetings),
            taken: stock.taken,
            capacity: item.capacity.or(item.pool.as_ref().map(|pool| pool.capacity)),
            waiting: stock.waitlist().len(),
            is_full: catalogue.free(stock) == Some(0),
            is_cancelled: item.cancelled.is_some(),
        }
    }
}

pub fn stock<'a>(ledger: &'a Ledger, id: &str) -> Result<&'a Stock, Refusal> {
    ledger.catalogue().get(id).ok_or_else(|| Refusal::UnknownItem { item: id.into() })
}

pub async fn find<'a>(
    listing: &'a Listing,
    query: &str,
) -> Result<impl Iterator<Item = &'a Stock> + use<'a>, Problem> {
    let search = Search::default().with_words(query);
    let search = search.map_err(|problem| Problem::bad_request(format!("Please {problem}.")))?;
    Ok(listing.matching(&search, 0).await)
}

pub async fn list(staff: Staff, fields: Fields) -> Page {
    let (query, listing) = (fields.text("q"), staff.service()?.listing(staff.caller()).await?);
    let (found, address) = (find(&listing, query).await?, (link("items", "q", query), "skip"));
    let items = Paged::new(found, address, &fields);
    let rows = items.rows.iter().map(|stock| ItemRow::of(&listing.catalogue, stock)).collect();
    staff.page("Items", &List { staff: &staff, query, items, rows })
}

pub async fn detail(staff: Staff, fields: Fields) -> Page {
    let page = staff.render(&staff.console.brief, move |staff, ledger| {
        let (id, zone) = (fields.id("id")?, show::zone(ledger));
        let (stock, address) = (stock(ledger, &id)?, link("item", "id", &id));
        let holders = ledger.holders(&id).into_iter().map(|(id, seat)| (id, terms(seat, &zone)));
        let waiters = stock.waitlist().iter().map(|waiter| match &waiter.drop[..] {
            [] => (&waiter.person, String::new()),
            drop => (&waiter.person, format!("in place of {}", drop.join(", "))),
        });
        let detail = Detail {
            staff,
            ledger,
            item: ItemRow::of(ledger.catalogue(), stock),
            facts: facts(item_fields(&stock.item), &stock.item.kept),
            roster: Paged::new(holders, (address.clone(), "roster"), &fields),
            waitlist: Paged::new(waiters, (address, "waitlist"), &fields),
        };
        staff.page(&detail.item.name, &detail)
    });
    page.await
}
