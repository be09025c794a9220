//! Edits, overrides and cancelled items.

use crate::office::*;

fn overriding(overrides: &[Code], ask: Ask) -> Ask {
    Ask { by: "dean".into(), overrides: overrides.into(), reason: Some("final year".into()), ..ask }
}

#[test]
fn lowering_a_capacity_evicts_nobody_and_holds_the_waitlist_back() {
    let mut office = Office::new([item("X", 3)]);
    office.seat("A B C", "X");
    office.line_up("D", "X");
    office.edit(Edit::items([item("X", 1)]));
    assert_eq!((office.holders("X"), office.free("X")), ("A B C".into(), 0));
    for (leaver, left) in [("A", "B C"), ("B", "C"), ("C", "D")] {
        office.cancel(leaver, "X");
        assert_eq!(office.holders("X"), left);
    }
}

#[test]
fn tightening_a_rule_evicts_nobody() {
    let mut office = Office::new([item("X", 1), item("Y", 1)]);
    office.seat("A", "X Y");
    office.change_rules(|rules| rules.max_credits = Some(Credits::whole(1)));
    office.edit(Edit::items(["X", "Y"].map(|id| on_monday(1000, 1100, item(id, 1)))));
    office.describe(Person { blocked: Some("fees".into()), ..Person::new("A") });
    assert_eq!(office.seats("A"), "X Y");
}

#[test]
fn an_edit_that_changes_nothing_records_nothing() {
    let mut office = Office::new([item("X", 1)]);
    assert_eq!(office.ledger.edit("registrar", &Edit::items([item("X", 1)]), office.now), Ok(0));
    assert_eq!(office.ledger.seq(), 1);
}

#[test]
fn an_override_waives_only_the_rules_named_and_records_who_which_and_why() {
    let mut office = Office::new([Item { open_to: ids("bio"), ..item("X", 0) }]);
    assert_eq!(office.ask(overriding(&[Code::NotEligible], apply("A", "X"))), "full");
    let named = [Code::Clash, Code::Full, Code::NotEligible];
    assert_eq!(office.ask(overriding(&named, apply("A", "X"))), "granted");
    let Some(Event::Decision(it)) = office.ledger.take_events().last() else { panic!("no entry") };
    assert_eq!((&*it.by, it.reason.as_deref()), ("dean", Some("final year")));
    assert_eq!(it.overrode, [Code::NotEligible, Code::Full]);
}

#[test]
fn a_cancelled_items_people_move_in_order_as_far_as_there_is_room() {
    let mut office = Office::new([item("X", 3), item("Y", 1)]);
    office.ask(holding(apply("A", "X")));
    office.seat("B C", "X");
    office.line_up("D", "X");
    let done = office.ledger.withdraw("dean", "X", "flood", Some("Y"), office.now).unwrap();
    let why = |(_, refusal): &(Id, Option<Refusal>)| refusal.as_ref().map(Refusal::code);
    assert_eq!(done.freed.iter().map(why).collect::<Vec<_>>(), [None, Some(Code::Full)]);
    assert_eq!([office.holders("X"), office.waiters("X"), office.holders("Y")], ["", "", "B"]);
    assert_eq!(office.ask(overriding(&[Code::Closed], apply("E", "X"))), "closed");
}

#[test]
fn an_edit_cannot_cancel_an_item_that_people_hold() {
    let mut office = Office::new([item("X", 1)]);
    office.seat("A", "X");
    let edit = Edit::items([Item { cancelled: Some("flood".into()), ..item("X", 1) }]);
    assert_eq!(office.ledger.edit("dean", &edit, office.now), Err(EditError::InUse("X".into())));
}
