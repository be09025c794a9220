//! The rules, as a form and as text. Both are saved by importing a rules.toml.

mod form;
mod text;

use askama::Template;
use rushline_ledger::{Role, Rules};
use rushline_sheets::{Errors, Import};

use self::form::Controls;
use super::{Page, form::fingerprint, show, staff::Staff, work};
use crate::{
    service::Change,
    web::{Fields, Problem},
};

const FILE: &str = "rules.toml";

#[derive(Template)]
#[template(path = "web/console/html/rules.html")]
struct Form {
    rules: Controls,
    zones: Vec<String>,
    /// Whether the browser's zone can be suggested without moving any time.
    is_untouched: bool,
    base: Base,
}

#[derive(Template)]
#[template(path = "web/console/html/rules_text.html")]
struct Text {
    text: String,
    base: Base,
}

struct Base {
    /// Of the rules in effect, to notice a change that someone else makes meanwhile.
    fingerprint: String,
    now: String,
    may_edit: bool,
    fault: Option<Errors>,
}

async fn current(staff: &Staff) -> Result<(Rules, Base), Problem> {
    let may_edit = staff.may(Role::Operator);
    let read = staff.look(move |ledger, now| {
        let (rules, zone) = (ledger.rules().clone(), show::zone(ledger));
        let now = format!("{} in {}", show::time(&zone, now), zone.name());
        let base = Base { fingerprint: fingerprint(&rules), now, may_edit, fault: None };
        Ok((rules, base))
    });
    read.await
}

impl Form {
    fn new(rules: Controls, is_untouched: bool, base: Base) -> Self {
        let is_place = |name: &String| name.contains('/') && !name.starts_with("Etc/");
        let names = jiff::tz::db().available().map(|name| name.to_string()).filter(is_place);
        let own = Some(rules.text("time_zone")).filter(|name| !name.is_empty());
        let mut zones: Vec<_> = names.chain(own).collect();
        zones.sort_unstable();
        zones.dedup();
        Self { rules, zones, is_untouched, base }
    }
}

pub async fn form(staff: Staff) -> Page {
    let (rules, base) = current(&staff).await?;
    let form = Form::new(Controls(text::table(&rules)), rules == Rules::default(), base);
    staff.page("Rules", &form)
}

pub async fn as_text(staff: Staff) -> Page {
    let (rules, base) = current(&staff).await?;
    let text = text::table(&rules).to_string();
    staff.page("Rules as text", &Text { text, base })
}

pub async fn save_form(staff: Staff, fields: Fields) -> Page {
    let rules = Controls::sent(&fields);
    let mut errors = match save(&staff, rules.0.to_string(), &fields).await? {
        Ok(notice) => return staff.done("/console/rules", notice),
        Err(errors) => errors,
    };
    // Someone who filled in a form has no use for the line of a file that they never saw.
    errors.0.iter_mut().for_each(|fault| fault.place = None);
    let form = Form::new(rules, false, Base { fault: Some(errors), ..current(&staff).await?.1 });
    staff.refused("Rules", &form)
}

pub async fn save_text(staff: Staff, fields: Fields) -> Page {
    let text = fields.exact("text").ok_or_else(|| Problem::bad_request("The text is missing."))?;
    match save(&staff, text.into(), &fields).await? {
        Ok(notice) => staff.done("/console/rules/text", notice),
        Err(fault) => {
            let base = Base { fault: Some(fault), ..current(&staff).await?.1 };
            staff.refused("Rules as text", &Text { text: text.into(), base })
        }
    }
}

/// Gives the notice to show, or why the rules were not saved.
async fn save(
    staff: &Staff,
    text: String,
    fields: &Fields,
) -> Result<Result<String, Errors>, Problem> {
    let permit = work::enter(&staff.console.brief).await?;
    let import = match work::run(permit, move || Import::rules(FILE, text.as_bytes())).await?.0 {
        Ok(import) => import,
        Err(errors) => return Ok(Err(errors)),
    };
    let base = fields.text("base").to_owned();
    let saved =
        staff.change(Change::rules(import, move |rules| fingerprint(rules) == base)).await?;
    Ok(saved.map(|report| {
        let notes = report.notes.iter().map(|note| format!(" Note that {note}."));
        format!("The rules are saved, and in effect.{}", notes.collect::<String>())
    }))
}
