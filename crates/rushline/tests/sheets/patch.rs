//! What the API and the console call.

use rushline_ledger::{Ledger, Millis};
use rushline_sheets::{Errors, Field, Import, Kind, Options, preview};
use serde_json::{Value, json};

use crate::mentions;

fn patch(ledger: &mut Ledger, kind: Kind, fields: Value) -> Result<(), Errors> {
    Import::patch(kind, "a", fields.as_object().unwrap())?
        .apply(ledger, "staff", Millis(0))
        .map(drop)
}

#[test]
fn a_patch_changes_only_the_fields_that_it_names() {
    let mut ledger = Ledger::default();
    patch(&mut ledger, Kind::Items, json!({"title": "Clay", "capacity": 30, "tags": ["x, y"]}))
        .unwrap();
    patch(&mut ledger, Kind::Items, json!({"capacity": null, "meetings": ["M 9-10", "W 9-10"]}))
        .unwrap();
    let item = ledger.catalogue().get("a").unwrap().item.clone();
    assert_eq!((&*item.title, item.capacity, item.meetings.len()), ("Clay", None, 2));
    assert_eq!(item.tags, ["x, y"]);

    for (fields, phrase) in [
        (json!({"capcity": 3}), "capcity"),
        (json!({"capacity": -3}), "capacity: \"-3\""),
        (json!({"title": {"en": "Clay"}}), "object"),
        (json!({"id": "b"}), "id"),
    ] {
        mentions(&patch(&mut ledger, Kind::Items, fields).unwrap_err().to_string(), &[phrase]);
    }
    assert_eq!(ledger.seq(), 2);
}

#[test]
fn a_patch_of_a_person_does_not_shut_out_everyone_else() {
    let mut ledger = Ledger::default();
    patch(&mut ledger, Kind::People, json!({"blocked": true})).unwrap();
    assert_eq!(ledger.account("a").person().blocked.as_deref(), Some(""));
    assert!(!ledger.admits_only_listed());

    let list = Import::read(Kind::People, b"id\na\n", &Options::default()).unwrap();
    list.apply(&mut ledger, "staff", Millis(0)).unwrap();
    assert!(ledger.admits_only_listed());
}

#[test]
fn a_preview_shows_the_columns_even_when_one_is_lacking() {
    let preview =
        preview(Kind::Items, b"Spring\ncode;Seats\nA1;30\n", &Options::default()).unwrap();
    assert_eq!((preview.header_row, preview.faults.len()), (2, 1));
    assert_eq!(preview.samples, [["A1", "30"]]);
    assert!(preview.fields.contains(&(Field::Capacity, Some("Seats".into()))));
}
