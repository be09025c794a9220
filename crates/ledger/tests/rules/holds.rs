//! Holds and offers: seats that lapse unless they are confirmed.

use crate::office::*;

/// B has just been offered the only seat in X, and C waits behind them.
fn with_an_offer() -> Office {
    let mut office = Office::with_rules([item("X", 1)], |it| it.waitlist = WaitlistMode::Offer);
    office.seat("A", "X");
    office.line_up("B C", "X");
    office.cancel("A", "X");
    assert_eq!(state_of_x(&office), ("B", Outcome::Offered));
    office
}

fn state_of_x(office: &Office) -> (&str, Outcome) {
    let [(person, seat)] = office.ledger.holders("X")[..] else { panic!("X has not one holder") };
    (person, seat.state())
}

#[test]
fn a_hold_keeps_its_seat_and_lasts_once_confirmed() {
    let mut office = Office::new([item("X", 1)]);
    assert_eq!(office.ask(holding(apply("A", "X"))), "held");
    assert_eq!(office.at(5 * MINUTE - 1).apply("B", "X"), "full");
    assert_eq!(office.confirm("A", "X"), "granted");
    assert_eq!(state_of_x(office.at(DAY)), ("A", Outcome::Granted));
}

#[test]
fn a_lapsed_hold_cannot_be_confirmed_after_its_seat_has_gone() {
    let mut office = Office::new([item("X", 1)]);
    office.ask(holding(apply("A", "X")));
    assert_eq!(office.at(6 * MINUTE).apply("B", "X"), "granted");
    assert_eq!(office.at(20 * MINUTE).confirm("A", "X"), "expired");
    assert_eq!((office.holders("X"), office.free("X")), ("B".into(), 0));
}

#[test]
fn a_hold_ends_at_its_instant_and_asking_again_does_not_extend_it() {
    let mut office = Office::new([item("X", 1)]);
    office.ask(holding(apply("A", "X")));
    assert_eq!(office.at(MINUTE).ask(holding(apply("A", "X"))), "held");
    office.now = Millis(5 * MINUTE);
    assert_eq!(office.confirm("A", "X"), "expired");
}

#[test]
fn a_used_offer_does_not_revive_when_its_seat_is_cancelled() {
    let mut office = with_an_offer();
    assert_eq!(office.confirm("B", "X"), "granted");
    office.at(5 * MINUTE).cancel("B", "X");
    assert_eq!(state_of_x(&office), ("C", Outcome::Offered));
    assert_eq!(office.confirm("B", "X"), "expired");
}

#[test]
fn an_offer_that_lapses_goes_to_the_next_in_line() {
    let mut office = with_an_offer();
    assert_eq!(office.at(DAY - 1).apply("D", "X"), "full");
    assert_eq!(state_of_x(office.at(DAY)), ("C", Outcome::Offered));
    assert_eq!(office.waiters("X"), "");
}

#[test]
fn what_a_hold_replaces_goes_only_on_confirming() {
    let mut office = Office::new(["X", "Y"].map(|id| on_monday(1000, 1100, item(id, 1))));
    office.seat("A", "X");
    office.line_up("B", "X");
    office.ask(holding(swap("A", "X", "Y")));
    assert_eq!(office.at(5 * MINUTE).seats("A"), "X");
    office.ask(holding(swap("A", "X", "Y")));
    office.confirm("A", "Y");
    assert_eq!([office.seats("A"), office.seats("B")], ["Y", "X"]);
}

#[test]
fn confirming_never_drops_a_seat_that_the_same_request_asked_for() {
    let mut office = Office::new([item("X", 1), item("Y", 1)]);
    office.seat("A", "X");
    office.ask(holding(swap("A", "X", "X Y")));
    assert_eq!(office.confirm("A", "X Y"), "granted");
    assert_eq!(office.seats("A"), "X Y");
}

#[test]
fn of_two_holds_that_replace_each_other_the_newer_stays() {
    let mut office = Office::new([item("X", 1), item("Y", 1)]);
    office.ask(holding(swap("A", "Y", "X")));
    office.ask(holding(swap("A", "X", "Y")));
    assert_eq!(office.confirm("A", "X Y"), "granted");
    assert_eq!(office.seats("A"), "Y");
}
