//! What a person asked for, what they were told, and why.

use askama::Template;
use rushline_ledger::Id;

use super::{
    Page,
    people::name_of,
    show::{self, Paged, link},
    staff::Staff,
    work::failed,
};
use crate::{
    service::history::{Explanation, Line, Question, Reader},
    web::Fields,
};

#[derive(Template)]
#[template(path = "web/console/html/history.html")]
struct History<'a> {
    person: Id,
    name: String,
    fields: Fields,
    told: &'a Explanation,
    lines: Paged<&'a Line>,
}

fn tone(code: &str) -> &'static str {
    match code {
        "granted" => "good",
        "waitlisted" | "held" | "offered" => "info",
        "cancelled" | "lapsed" => "",
        _ => "warn",
    }
}

pub async fn page(staff: Staff, fields: Fields) -> Page {
    let (person, journal) = (fields.id("person")?, staff.service()?.reader(staff.caller()).await?);
    let page = staff.render(&staff.console.long, move |staff, ledger| {
        let reader = fields.given("for_them").map_or(Reader::Staff, |_| Reader::Themselves);
        let question = Question { person: &person, item: fields.given("item"), reader };
        let told = &journal.explain(question).map_err(failed)?;
        let query = ["item", "for_them"].map(|name| show::pair(name, fields.text(name))).join("&");
        let address = format!("{}&{query}", link("history", "person", &person));
        let lines = Paged::new(told.lines.iter(), (address, "skip"), &fields);
        let name = name_of(&person, ledger.account(&person));
        staff.page("History", &History { person, name, fields, told, lines })
    });
    page.await
}
