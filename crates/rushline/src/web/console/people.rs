//! Finding a person, and seeing what they hold.

use askama::Template;
use rushline_ledger::{Account, Credits, Id, Item, Ledger, Role, Seat};
use rushline_sheets::{person_fields, print_meetings, values::Zone};

use super::{
    Page,
    frame::Section,
    record::facts,
    show::{self, Paged, link},
    staff::Staff,
};
use crate::web::Fields;

const MOST_WORDS: usize = 12;

#[derive(Template)]
#[template(path = "web/console/html/people.html")]
struct List {
    query: String,
    people: Paged<PersonRow>,
    may_edit: bool,
}

struct PersonRow {
    id: Id,
    name: String,
    email: String,
    groups: String,
    seats: usize,
    waits: usize,
    is_blocked: bool,
}

#[derive(Template)]
#[template(path = "web/console/html/person.html")]
struct Detail {
    id: Id,
    name: String,
    facts: Vec<(String, String)>,
    credits: Credits,
    seats: Vec<Holding>,
    waits: Vec<Holding>,
    has_link: bool,
    may_seat: bool,
    may_edit: bool,
}

struct Holding {
    item: Id,
    title: String,
    meetings: String,
    note: String,
    is_pending: bool,
}

/// What sets a seat apart from a plain one.
pub fn terms(seat: &Seat, zone: &Zone) -> String {
    let quantity = (seat.quantity > 1).then(|| format!("{} seats", seat.quantity));
    let pending = seat
        .pending()
        .map(|it| format!("{} until {}", seat.state().name(), show::time(zone, it.until)));
    let reserved = seat.reserved().map(|group| format!("reserved for {group}"));
    [quantity, pending, reserved].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub fn name_of(id: &str, account: &Account) -> String {
    Some(account.person().name.as_str()).filter(|name| !name.is_empty()).unwrap_or(id).into()
}

/// Those with every word in their id, name, email or groups, in any letter case.
pub fn find<'a>(
    ledger: &'a Ledger,
    query: &str,
) -> impl Iterator<Item = (&'a Id, &'a Account)> + use<'a> {
    let words: Vec<_> = query.split_whitespace().take(MOST_WORDS).map(str::to_lowercase).collect();
    ledger.accounts().filter(move |(id, account)| {
        let person = account.person();
        let groups = person.groups.iter().map(Id::as_str);
        let texts = [id.as_str(), &person.name, &person.email].into_iter().chain(groups);
        words.iter().all(|word| texts.clone().any(|text| text.to_lowercase().contains(word)))
    })
}

pub async fn list(staff: Staff, fields: Fields) -> Page {
    let (query, may_edit) = (fields.text("q").to_owned(), staff.may(Role::Operator));
    let list = staff.look(move |ledger, _| {
        let address = (link("people", "q", &query), "skip");
        let people =
            Paged::new(find(ledger, &query), address, &fields, |(id, account)| PersonRow {
                id: id.clone(),
                name: name_of(id, account),
                email: account.person().email.clone(),
                groups: account.person().groups.join(", "),
                seats: ledger.seats_of(account).count(),
                waits: ledger.waits_of(account).count(),
                is_blocked: account.person().blocked.is_some(),
            });
        Ok(List { query, people, may_edit })
    });
    staff.page(Section::People, "People", &list.await?)
}

pub async fn detail(staff: Staff, fields: Fields) -> Page {
    let (may_seat, may_edit) = (staff.may(Role::Backend), staff.may(Role::Operator));
    let has_link = staff.console.site().is_some();
    let detail = staff.look(move |ledger, _| {
        let (id, zone) = (fields.id("id")?, show::zone(ledger));
        let account = ledger.known_account(&id)?;
        let holding = |item: &Item, note, is_pending| Holding {
            item: item.id.clone(),
            title: item.name().into(),
            meetings: print_meetings(&item.meetings),
            note,
            is_pending,
        };
        let seats = ledger
            .seats_of(account)
            .map(|(item, seat, _)| holding(item, terms(seat, &zone), seat.pending().is_some()));
        let waits = ledger
            .waits_of(account)
            .map(|(item, position)| holding(item, format!("number {position}"), false));
        Ok(Detail {
            name: name_of(&id, account),
            facts: facts(person_fields(account.person()), &account.person().kept),
            credits: ledger.seats_of(account).map(|(.., credits)| credits).sum(),
            seats: seats.collect(),
            waits: waits.collect(),
            id,
            has_link,
            may_seat,
            may_edit,
        })
    });
    let detail = detail.await?;
    staff.page(Section::People, &detail.name, &detail)
}
