//! Finding an item, and seeing who holds it and who waits.

use askama::Template;
use rushline_ledger::{Catalogue, Id, Ledger, Refusal, Role, Stock};
use rushline_sheets::{item_fields, print_meetings};

use super::{
    Page,
    frame::Section,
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
struct List {
    query: String,
    items: Paged<ItemRow>,
    may_edit: bool,
}

#[derive(Template)]
#[template(path = "web/console/html/item.html")]
struct Detail {
    item: ItemRow,
    facts: Vec<(String, String)>,
    roster: Paged<Member>,
    waitlist: Paged<Member>,
    may_seat: bool,
    may_edit: bool,
}

struct Member {
    id: Id,
    name: String,
    email: String,
    note: String,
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
    let items = Paged::new(found, address, &fields, |it| ItemRow::of(&listing.catalogue, it));
    let list = List { query: query.into(), items, may_edit: staff.may(Role::Operator) };
    staff.page(Section::Items, "Items", &list)
}

pub async fn detail(staff: Staff, fields: Fields) -> Page {
    let (may_seat, may_edit) = (staff.may(Role::Backend), staff.may(Role::Operator));
    let detail = staff.look(move |ledger, _| {
        let (id, zone) = (fields.id("id")?, show::zone(ledger));
        let (stock, address) = (stock(ledger, &id)?, link("item", "id", &id));
        let member = |id: &Id, note| {
            let account = ledger.account(id);
            let (name, email) =
                (super::people::name_of(id, account), account.person().email.clone());
            Member { id: id.clone(), name, email, note }
        };
        let (holders, waiters) = (ledger.holders(&id).into_iter(), stock.waitlist().iter());
        Ok(Detail {
            item: ItemRow::of(ledger.catalogue(), stock),
            facts: facts(item_fields(&stock.item), &stock.item.kept),
            roster: Paged::new(holders, (address.clone(), "roster"), &fields, |(id, seat)| {
                member(id, super::people::terms(seat, &zone))
            }),
            waitlist: Paged::new(waiters, (address, "waitlist"), &fields, |waiter| {
                let swap = || format!("in place of {}", waiter.drop.join(", "));
                member(&waiter.person, if waiter.drop.is_empty() { String::new() } else { swap() })
            }),
            may_seat,
            may_edit,
        })
    });
    let detail = detail.await?;
    staff.page(Section::Items, &detail.item.name, &detail)
}
