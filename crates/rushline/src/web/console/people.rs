//! Finding a person, and seeing what they hold.

use askama::Template;
use rushline_ledger::{Account, Credits, Id, Item, Ledger, Role, Seat};
use rushline_sheets::{person_fields, print_meetings, values::Zone};

use super::{
    Page,
    record::facts,
    show::{self, Paged, link},
    staff::Staff,
};
use crate::web::Fields;

const MOST_WORDS: usize = 12;

#[derive(Template)]
#[template(path = "web/console/html/people.html")]
struct List<'a> {
    staff: &'a Staff,
    ledger: &'a Ledger,
    query: &'a str,
    people: Paged<(&'a Id, &'a Account)>,
}

#[derive(Template)]
#[template(path = "web/console/html/person.html")]
struct Detail<'a> {
    staff: &'a Staff,
    id: Id,
    name: String,
    facts: Vec<(String, String)>,
    credits: Credits,
    /// Each item, a note on it, and whether it is still to be confirmed.
    seats: Vec<(&'a Item, String, bool)>,
    waits: Vec<(&'a Item, String, bool)>,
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
    let page = staff.render(&staff.console.brief, move |staff, ledger| {
        let query = fields.text("q");
        let people = Paged::new(find(ledger, query), (link("people", "q", query), "skip"), &fields);
        staff.page("People", &List { staff, ledger, query, people })
    });
    page.await
}

pub async fn detail(staff: Staff, fields: Fields) -> Page {
    let page = staff.render(&staff.console.brief, move |staff, ledger| {
        let (id, zone) = (fields.id("id")?, show::zone(ledger));
        let account = ledger.known_account(&id)?;
        let seats = ledger
            .seats_of(account)
            .map(|(item, seat, _)| (item, terms(seat, &zone), seat.pending().is_some()));
        let waits =
            ledger.waits_of(account).map(|(item, at)| (item, format!("number {at}"), false));
        let detail = Detail {
            staff,
            name: name_of(&id, account),
            facts: facts(person_fields(account.person()), &account.person().kept),
            credits: ledger.seats_of(account).map(|(.., credits)| credits).sum(),
            seats: seats.collect(),
            waits: waits.collect(),
            id,
        };
        staff.page(&detail.name, &detail)
    });
    page.await
}
