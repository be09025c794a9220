//! Giving, taking away or confirming a seat for someone, and overriding what stands in the way.

use askama::Template;
use rushline_ledger::{
    Action, Answer, Ask, Code, Holding, Id, Ledger, Millis, Outcome, Refusal, Role,
};

use super::{
    Page,
    items::{self, ItemRow, stock},
    people::{self, name_of},
    show::{self, link},
    staff::Staff,
};
use crate::{
    service::{Command, ServiceError},
    web::{Fields, Problem},
};

const MOST_CHOICES: usize = 20;

#[derive(Template)]
#[template(path = "web/console/html/seat.html")]
struct Proposal {
    action: &'static str,
    verb: &'static str,
    person: Id,
    name: String,
    item: ItemRow,
    quantity: u32,
    may_choose_quantity: bool,
    /// Every rule that would have to be waived.
    obstacles: Vec<(Code, String)>,
    /// Why no override can help.
    dead_end: Option<String>,
    may_wait: bool,
    may_override: bool,
    reason: String,
    holding: Option<Holding>,
    fault: Option<String>,
}

#[derive(Template)]
#[template(path = "web/console/html/choose.html")]
struct Choices {
    noun: &'static str,
    typed: Id,
    /// Where a choice leads, once its id is added.
    address: String,
    choices: Vec<(Id, String)>,
}

fn ask(staff: &Staff, fields: &Fields) -> Result<Ask, Problem> {
    let action = match fields.text("action") {
        "" | "apply" => Action::Apply,
        "cancel" => Action::Cancel,
        "confirm" => Action::Confirm,
        _ => return Err(Problem::bad_request("The action is apply, cancel or confirm.")),
    };
    let quantity = fields.number("quantity", "The number of seats")?.filter(|&it| it != 1);
    Ok(Ask {
        quantity,
        ..Ask::new(action, &staff.name(), &fields.id("person")?, [fields.id("item")?])
    })
}

/// The ledger names one rule at a time, so each is waived in turn to find the next.
fn obstacles(ledger: &Ledger, ask: &Ask, now: Millis) -> (Vec<Refusal>, Option<Refusal>) {
    let (mut ask, mut met) = (ask.clone(), Vec::new());
    while let Err(refusal) = ledger.check(&ask, now).result {
        if !refusal.code().is_rule() || ask.overrides.contains(&refusal.code()) {
            return (met, Some(Refusal::clone(&refusal)));
        }
        ask.overrides.push(refusal.code());
        met.push(Refusal::clone(&refusal));
    }
    (met, None)
}

async fn propose(staff: &Staff, fields: &Fields) -> Result<Proposal, Problem> {
    let (ask, item) = (ask(staff, fields)?, fields.id("item")?);
    let (may_override, reason) = (staff.may(Role::Operator), fields.text("reason").into());
    let (action, verb) = match ask.action {
        Action::Apply => ("apply", "Give the seat"),
        Action::Cancel => ("cancel", "Remove them"),
        Action::Confirm => ("confirm", "Confirm the seat"),
    };
    let proposal = staff.look(move |ledger, now| {
        let (met, dead_end) = obstacles(ledger, &ask, now);
        let waiting = ledger.check(&Ask { waitlist: true, ..ask.clone() }, now);
        Ok(Proposal {
            action,
            verb,
            name: name_of(&ask.person, ledger.known_account(&ask.person)?),
            item: ItemRow::of(ledger.catalogue(), stock(ledger, &item)?),
            quantity: ask.quantity.unwrap_or(1),
            may_choose_quantity: ask.action == Action::Apply && ledger.rules().max_quantity > 1,
            obstacles: met.iter().map(|it| (it.code(), show::refusal(ledger, it))).collect(),
            dead_end: dead_end.map(|refusal| show::refusal(ledger, &refusal)),
            may_wait: waiting.result == Ok(Outcome::Waitlisted),
            holding: ledger.holding(&ask.person, &item),
            person: ask.person,
            may_override,
            reason,
            fault: None,
        })
    });
    proposal.await
}

/// What may be meant, if the item was not given by its id.
async fn items_meant(staff: &Staff, fields: &Fields) -> Result<Option<Choices>, Problem> {
    let (person, typed) = (fields.id("person")?, fields.id("item")?);
    let listing = staff.service()?.listing(staff.caller()).await?;
    if listing.catalogue.get(&typed).is_some() {
        return Ok(None);
    }
    let found = items::find(&listing, &typed).await?.take(MOST_CHOICES);
    let choices = found.map(|it| (it.item.id.clone(), it.item.name().into())).collect();
    Ok(Some(Choices { noun: "item", typed, address: link("seat", "person", &person), choices }))
}

/// Who may be meant, if the person was not given by their id.
fn people_meant(ledger: &Ledger, fields: &Fields) -> Result<Option<Choices>, Problem> {
    let (person, item) = (fields.id("person")?, fields.id("item")?);
    if fields.given("new").is_some() || ledger.accounts().any(|(id, _)| *id == person) {
        return Ok(None);
    }
    let found = people::find(ledger, &person).take(MOST_CHOICES);
    let mut choices: Vec<_> = found.map(|(id, it)| (id.clone(), name_of(id, it))).collect();
    if !ledger.admits_only_listed() {
        choices.push((person.clone(), "Someone new".into()));
    }
    let address = link("seat", "item", &item) + "&new=yes";
    Ok(Some(Choices { noun: "person", typed: person, address, choices }))
}

pub async fn form(staff: Staff, fields: Fields) -> Page {
    let typed = fields.clone();
    let choices = match items_meant(&staff, &fields).await? {
        None => staff.look(move |ledger, _| people_meant(ledger, &typed)).await?,
        items => items,
    };
    if let Some(choices) = choices {
        return staff.page("Give a seat", &choices);
    }
    let proposal = propose(&staff, &fields).await?;
    staff.page(proposal.verb, &proposal)
}

pub async fn decide(staff: Staff, fields: Fields) -> Page {
    let waitlist = fields.given("waitlist").is_some();
    let is_waived = |code: &Code| !waitlist && fields.all("override").any(|it| it == code.name());
    let ask = Ask {
        waitlist,
        overrides: Code::ALL.iter().copied().filter(is_waived).collect(),
        reason: fields.given("reason").map(String::from),
        ..ask(&staff, &fields)?
    };
    let (back, item) = (link("person", "id", &ask.person), fields.text("item"));
    let shown =
        fields.parsed("shown").map_err(|()| Problem::bad_request("Open the page again."))?;
    let command = Command::decide(staff.caller(), ask, fields.given("key").map(str::as_bytes))?;
    let fault = match staff.service()?.run(staff.caller(), command.if_still(shown)).await {
        Ok(Answer { result: Ok(outcome), changed, .. }) => {
            let notice = match outcome {
                _ if !changed => "It was so already. Nothing was changed.".into(),
                Outcome::Waitlisted => format!("Put on the waitlist of {item}."),
                Outcome::Cancelled => format!("Removed from {item}."),
                _ => format!("Given a seat in {item}."),
            };
            return staff.done(&back, notice);
        }
        Ok(Answer { result: Err(refusal), .. }) => format!("This was refused: {refusal}"),
        Err(changed @ ServiceError::Changed { .. }) => Problem::from(changed).detail.into(),
        Err(other) => return Err(other.into()),
    };
    let proposal = Proposal { fault: Some(fault), ..propose(&staff, &fields).await? };
    staff.refused(proposal.verb, &proposal)
}
