//! Adding or editing one item or person, with the fields and checks of a row of a sheet.

use std::collections::BTreeMap;

use askama::Template;
use axum::Extension;
use rushline_ledger::{Item, Ledger, Person};
use rushline_sheets::{Errors, Field, Import, Kind, item_fields, person_fields, text_of};
use serde_json::{Map, Value};

use super::{
    Page,
    items::stock,
    show::{self, link},
    staff::Staff,
};
use crate::{
    service::{Change, RecordError},
    web::{Fields, Problem},
};

/// Which kind of record a route is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Item,
    Person,
}

#[derive(Template)]
#[template(path = "web/console/html/record.html")]
struct Editor {
    noun: &'static str,
    title: String,
    /// `None` when adding.
    id: Option<String>,
    inputs: Vec<Input>,
    faults: Vec<String>,
}

struct Input {
    field: Field,
    value: String,
    /// Only what differs from this is saved, so that two people can edit different fields.
    was: String,
    is_wrong: bool,
}

/// The fields that are set, for a record's own page, whose heading has the rest.
pub fn facts(
    fields: impl IntoIterator<Item = (Field, Value)>,
    kept: &BTreeMap<String, String>,
) -> Vec<(String, String)> {
    let is_below_heading = |field| !matches!(field, Field::Id | Field::Title | Field::Name);
    let own = fields.into_iter().filter(|it| is_below_heading(it.0));
    let own = own.map(|(field, value)| (show::field(field).0.into(), text_of(&value).into()));
    own.chain(kept.clone()).filter(|fact| !fact.1.is_empty()).collect()
}

impl Record {
    fn parts(self) -> (&'static str, Kind) {
        match self {
            Self::Item => ("item", Kind::Items),
            Self::Person => ("person", Kind::People),
        }
    }

    fn blank(self) -> Vec<(Field, Value)> {
        match self {
            Self::Item => item_fields(&Item::default()).into(),
            Self::Person => person_fields(&Person::default()).into(),
        }
    }

    fn stored(self, ledger: &Ledger, id: &str) -> Result<Vec<(Field, Value)>, Problem> {
        Ok(match self {
            Self::Item => item_fields(&stock(ledger, id)?.item).into(),
            Self::Person => person_fields(ledger.known_account(id)?.person()).into(),
        })
    }

    fn editor(self, id: Option<&str>, inputs: impl Iterator<Item = Input>) -> Editor {
        // An item is cancelled on its own page, which deals with its people.
        let is_shown = |input: &Input| match input.field {
            Field::Id => id.is_none(),
            Field::Cancelled => !input.was.is_empty(),
            _ => true,
        };
        let title = match (id, self) {
            (Some(id), _) => format!("Edit {id}"),
            (None, Self::Item) => "Add an item".into(),
            (None, Self::Person) => "Add a person".into(),
        };
        let (noun, inputs) = (self.parts().0, inputs.filter(is_shown).collect());
        Editor { noun, title, id: id.map(String::from), inputs, faults: Vec::new() }
    }
}

impl Input {
    fn new(field: Field, value: &str, was: &str) -> Self {
        Self { field, value: value.into(), was: was.into(), is_wrong: false }
    }
}

pub async fn form(staff: Staff, Extension(record): Extension<Record>, fields: Fields) -> Page {
    let id = fields.given("id");
    let values = match id.map(String::from) {
        Some(id) => staff.look(move |ledger, _| record.stored(ledger, &id)).await?,
        None => record.blank(),
    };
    let inputs = values.iter().map(|(field, value)| {
        // A browser's text box drops line breaks, which must not count as an edit.
        let text = text_of(value).replace(['\r', '\n'], " ");
        Input::new(*field, &text, &text)
    });
    let editor = record.editor(id, inputs);
    staff.page(&editor.title, &editor)
}

pub async fn save(staff: Staff, Extension(record): Extension<Record>, fields: Fields) -> Page {
    let ((noun, kind), editing) = (record.parts(), fields.given("editing"));
    let inputs = record.blank().into_iter().map(|(field, _)| {
        let was = fields.text(&format!("was.{}", field.name()));
        Input::new(field, fields.exact(field.name()).map_or(was, str::trim), was)
    });
    let mut editor = record.editor(editing, inputs);
    let changed = editor.inputs.iter().filter(|input| input.value != input.was);
    let value = |input: &Input| Some(&*input.value).filter(|it| !it.is_empty()).into();
    let changes: Map<_, _> =
        changed.map(|input| (input.field.name().into(), value(input))).collect();
    let id = editing.unwrap_or(fields.text("id"));

    let saved = match Import::patch(kind, id, &changes) {
        Ok(patch) => {
            staff.change(Change::record(kind, id.into(), patch, editing.is_none())).await?
        }
        Err(errors) => Err(RecordError::Faults(errors)),
    };
    let faults = match saved {
        Ok(_) => return staff.done(&link(noun, "id", id), format!("Saved {id}.")),
        Err(RecordError::Unknown(refusal)) => return Err(refusal.into()),
        Err(RecordError::Faults(Errors(faults))) => faults,
    };
    for mut fault in faults {
        let is_about = |input: &&mut Input| fault.column.as_deref() == Some(input.field.name());
        if let Some(input) = editor.inputs.iter_mut().find(is_about) {
            (input.is_wrong, fault.column) = (true, Some(show::field(input.field).0.into()));
        }
        editor.faults.push(fault.to_string());
    }
    staff.refused(&editor.title, &editor)
}
