//! Cancelling an item: first what would become of its people, and then the deed.

use askama::Template;
use rushline_ledger::{EditError, Id, Ledger, Millis, Withdrawal};

use super::{
    Page,
    form::Fields,
    frame::Section,
    items::{ItemRow, stock},
    people::name_of,
    show::link,
    staff::Staff,
};
use crate::web::Problem;

const LONGEST_REASON: usize = 1000;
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

struct Order {
    by: Id,
    item: Id,
    reason: String,
    move_to: Option<String>,
}

impl Order {
    fn new(staff: &Staff, fields: &Fields) -> Result<Self, Problem> {
        let reason = fields.text("reason").to_owned();
        if reason.len() > LONGEST_REASON {
            return Err(Problem::bad_request(format!(
                "A reason is at most {LONGEST_REASON} bytes."
            )));
        }
        let move_to = fields.given("move_to").map(String::from);
        Ok(Self { by: staff.name(), item: fields.id("id")?, reason, move_to })
    }

    fn carry_out(&self, ledger: &mut Ledger, now: Millis) -> Result<Withdrawal, EditError> {
        ledger.withdraw(&self.by, &self.item, &self.reason, self.move_to.as_deref(), now)
    }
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
    let order = Order::new(&staff, &fields)?;
    let plan = staff.look(move |ledger, now| {
        let item = ItemRow::of(ledger.catalogue(), stock(ledger, &order.item)?);
        let tried = (!order.reason.is_empty()).then(|| order.carry_out(&mut ledger.clone(), now));
        let (outcome, fault) = match tried.transpose() {
            Ok(done) => (done.map(|done| (summary(&done), fates(ledger, &done))), None),
            Err(error) => (None, Some(format!("That will not work: {error}."))),
        };
        let (reason, move_to) = (order.reason, order.move_to.unwrap_or_default());
        Ok(Plan { item, reason, move_to, outcome, fault })
    });
    staff.page(Section::Items, "Cancel an item", &plan.await?)
}

pub async fn carry_out(staff: Staff, fields: Fields) -> Page {
    let order = Order::new(&staff, &fields)?;
    if order.reason.is_empty() {
        return Err(Problem::bad_request("Cancelling an item needs a reason."));
    }
    let item = order.item.clone();
    let done = staff.change(move |ledger, now| order.carry_out(ledger, now)).await?;
    let done = done.map_err(|error| Problem::bad_request(format!("Not cancelled: {error}.")))?;
    staff.done(&link("item", "id", &item), format!("Cancelled {item}: {}.", summary(&done)))
}
