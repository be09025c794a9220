//! What a person asked for, what they were told, and why.

use askama::Template;
use rushline_ledger::Id;

use super::{
    Page,
    frame::Section,
    people::name_of,
    show::{self, Paged, link},
    staff::Staff,
    work::failed,
};
use crate::{
    service::history::{Line, Question, Reader},
    web::Fields,
};

#[derive(Template)]
#[template(path = "web/console/html/history.html")]
struct History {
    person: Id,
    name: String,
    item: String,
    for_them: bool,
    time_zone: String,
    lines: Paged<Line>,
    standing: Vec<String>,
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
    let history = staff.look_in(&staff.console.long, move |ledger, _| {
        let (item, for_them) = (fields.given("item"), fields.given("for_them").is_some());
        let reader = if for_them { Reader::Themselves } else { Reader::Staff };
        let told = journal.explain(Question { person: &person, item, reader });
        let (told, item) = (told.map_err(failed)?, item.unwrap_or_default());
        let query = ["item", "for_them"].map(|name| show::pair(name, fields.text(name))).join("&");
        let address = format!("{}&{query}", link("history", "person", &person));
        Ok(History {
            name: name_of(&person, ledger.account(&person)),
            item: item.into(),
            time_zone: told.time_zone,
            lines: Paged::new(told.lines.into_iter(), (address, "skip"), &fields, |line| line),
            standing: told.standing,
            for_them,
            person,
        })
    });
    staff.page(Section::People, "History", &history.await?)
}
