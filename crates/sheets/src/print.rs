//! A record's fields as a sheet holds them. Reading them back gives the same record.

use rushline_ledger::{CreditChoice, Id, Item, Person};
use serde_json::{Value, json};

use super::{
    Field,
    values::{print_flag, print_meetings, print_moment, print_pool, print_reserved},
};

/// What is not set is `null`, or an empty list.
pub fn item_fields(item: &Item) -> [(Field, Value); 15] {
    let credits = match &item.credits {
        Some(CreditChoice::Fixed(amount)) => json!(amount),
        choice => choice.as_ref().map(ToString::to_string).into(),
    };
    [
        (Field::Id, text(&item.id)),
        (Field::Title, text(&item.title)),
        (Field::Course, text(&item.course)),
        (Field::Term, text(&item.term)),
        (Field::Credits, credits),
        (Field::Capacity, item.capacity.into()),
        (Field::Meetings, text(&print_meetings(&item.meetings))),
        (Field::Tags, list(&item.tags)),
        (Field::Opens, item.opens.as_ref().map(print_moment).into()),
        (Field::Closes, item.closes.as_ref().map(print_moment).into()),
        (Field::OpenTo, list(&item.open_to)),
        (Field::Requires, item.requires.as_ref().map(ToString::to_string).into()),
        (Field::Reserved, text(&print_reserved(&item.reserved))),
        (Field::Pool, item.pool.as_ref().map(print_pool).into()),
        (Field::Cancelled, item.cancelled.as_deref().map(print_flag).into()),
    ]
}

pub fn person_fields(person: &Person) -> [(Field, Value); 8] {
    [
        (Field::Id, text(&person.id)),
        (Field::Name, text(&person.name)),
        (Field::Email, text(&person.email)),
        (Field::Groups, list(&person.groups)),
        (Field::MaxCredits, json!(person.max_credits)),
        (Field::Completed, list(&person.completed)),
        (Field::Opens, person.opens.as_ref().map(print_moment).into()),
        (Field::Blocked, person.blocked.as_deref().map(print_flag).into()),
    ]
}

pub(super) fn text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

pub(super) fn list(names: &[Id]) -> Value {
    names.iter().map(Id::as_str).collect()
}
