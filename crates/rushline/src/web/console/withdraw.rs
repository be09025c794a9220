//! Cancelling an item: first what would become of its people, and then doing it.

use askama::Template;
use rushline_ledger::{EditError, Ledger, Withdrawal};

use super::{
    Page,
    items::{ItemRow, stock},
    people::name_of,
    show::link,
    staff::Staff,
};
use crate::{
    service::Change,
    web::{Fields, Problem},
};

const MOST_SHOWN: usize = 200;

#[derive(Template)]
#[template(path = "web/console/html/withdraw.html")]
struct Plan {
    item: ItemRow,
    reason: String,
    move_to: String,
    /// A summary, and what becomes of each person. `None` until there is a reason.
    outcome: Option<(String, Vec<(String, String)>)>,
    fault: Option<String>,
}

fn change(fields: &Fields) -> Result<Change<Result<Withdrawal, EditError>>, Problem> {
    Change::cancel_item(&fields.id("id")?, fields.text("reason"), fields.given("move_to"))
        .map_err(Problem::bad_request)
}

fn summary(done: &Withdrawal) -> String {
    let (moved, freed, waited) = (done.moved.len(), done.freed.len(), done.no_longer_waiting.len());
    format!("{moved} moved, {freed} left without the seat, {waited} taken off the waitlist")
}

fn fates(ledger: &Ledger, done: &Withdrawal) -> Vec<(String, String)> {
    let freed = done.freed.iter().map(|(person, why)| match why {
        Some(refusal) => (person, format!("Cannot be moved: {refusal}")),
        None => (person, "Loses the seat".into()),
    });
    let moved = done.moved.iter().map(|person| (person, "Is moved".into()));
    let waited = done.no_longer_waiting.iter().map(|it| (it, "Leaves the waitlist".into()));
    let all = freed.chain(moved).chain(waited).take(MOST_SHOWN);
    all.map(|(person, fate)| (name_of(person, ledger.account(person)), fate)).collect()
}

pub async fn preview(staff: Staff, fields: Fields) -> Page {
    let (id, by) = (fields.id("id")?, staff.name());
    let change = fields.given("reason").map(|_| change(&fields)).transpose()?;
    let plan = staff.look(move |ledger, now| {
        let item = ItemRow::of(ledger.catalogue(), stock(ledger, &id)?);
        let tried = change.map(|change| change.apply(&mut ledger.clone(), &by, now));
        let (outcome, fault) = match tried.transpose() {
            Ok(done) => (done.map(|done| (summary(&done), fates(ledger, &done))), None),
            Err(error) => (None, Some(format!("That will not work: {error}."))),
        };
        let (reason, move_to) = (fields.text("reason").into(), fields.text("move_to").into());
        Ok(Plan { item, reason, move_to, outcome, fault })
    });
    staff.page("Cancel an item", &plan.await?)
}

pub async fn carry_out(staff: Staff, fields: Fields) -> Page {
    let (item, done) = (fields.id("id")?, staff.change(change(&fields)?).await?);
    let done = done.map_err(|error| Problem::bad_request(format!("Not cancelled: {error}.")))?;
    staff.done(&link("item", "id", &item), format!("Cancelled {item}: {}.", summary(&done)))
}
