//! Waitlists that enrol by themselves.

use crate::office::*;

/// A holds the only seat in X, and B and then C wait for it. Y meets at the same time.
fn full_class() -> Office {
    let mut office = Office::new(["X", "Y"].map(|id| on_monday(1000, 1100, item(id, 1))));
    office.seat("A", "X");
    office.line_up("B C", "X");
    office
}

#[test]
fn only_those_who_ask_to_wait_do() {
    let mut office = full_class();
    assert_eq!(office.apply("D", "X"), "full");
    assert_eq!(office.answer(&waiting(apply("E", "X"))).position, Some(3));
    office.change_rules(|rules| rules.waitlist = WaitlistMode::Off);
    assert_eq!(office.ask(waiting(apply("F", "X"))), "full");
    assert_eq!(office.waiters("X"), "B C E");
}

#[test]
fn a_seat_freed_by_staff_goes_to_the_waitlist_not_to_a_newcomer() {
    let mut office = Office::new([item("X", 1)]);
    office.seat("A", "X");
    office.line_up("B", "X");
    office.ask(Ask::new(Action::Cancel, "registrar", "A", ["X"]));
    assert_eq!(office.answer(&waiting(apply("C", "X"))).position, Some(1));
    assert_eq!(office.holders("X"), "B");
}

#[test]
fn a_place_on_a_waitlist_does_not_count_against_a_limit() {
    let items = ["X", "Y"].map(|id| Item { tags: ids("any"), ..item(id, 1) });
    let mut office = Office::with_rules(items, |rules| {
        rules.limits = vec![Limit { tag: "any".into(), max: 1, per: Period::Term }];
        rules.max_credits = Some(Credits::whole(3));
    });
    office.seat("A", "X");
    office.seat("C", "Y");
    office.line_up("B", "X");
    office.line_up("B", "Y");
    office.cancel("A", "X");
    assert_eq!(office.holders("X"), "B");
}

#[test]
fn someone_ineligible_is_passed_over_and_keeps_their_place() {
    let mut office = full_class();
    office.seat("B", "Y");
    office.line_up("D", "X");
    office.cancel("A", "X");
    assert_eq!([office.holders("X"), office.waiters("X")], ["C", "B D"]);
    office.cancel("B", "Y");
    office.cancel("C", "X");
    assert_eq!(office.holders("X"), "B");
}

#[test]
fn a_waiter_gets_an_empty_seat_as_soon_as_they_become_eligible() {
    let ways: [fn(&mut Office); 3] = [
        |office| _ = office.cancel("B", "Y"),
        |office| office.edit(Edit::items([item("Y", 1)])),
        |office| office.change_rules(|rules| rules.clashes = Clashes::Off),
    ];
    for end_the_clash in ways {
        let mut office = full_class();
        office.seat("B", "Y");
        office.cancel("C", "X");
        office.cancel("A", "X");
        assert_eq!(office.holders("X"), "");
        end_the_clash(&mut office);
        assert_eq!(office.holders("X"), "B");
    }
}

#[test]
fn a_phase_with_a_higher_cap_moves_the_waitlist_when_it_opens() {
    let mut office = Office::with_rules([item("X", 1), item("Y", 1)], |rules| {
        let first = Phase { max_credits: Some(Credits::whole(3)), ..Phase::default() };
        rules.phases = vec![first, Phase { opens: Some(Millis(100)), ..Phase::default() }];
    });
    office.seat("A", "X");
    office.line_up("B", "X");
    office.seat("B", "Y");
    office.cancel("A", "X");
    assert_eq!(office.at(99).holders("X"), "");
    assert_eq!(office.at(100).holders("X"), "B");
}

#[test]
fn asking_twice_keeps_a_place_but_joining_again_goes_to_the_back() {
    let mut office = full_class();
    let again = office.answer(&waiting(apply("B", "X")));
    assert_eq!((again.position, again.changed), (Some(1), false));
    office.cancel("B", "X");
    office.line_up("B", "X");
    assert_eq!(office.waiters("X"), "C B");
}

#[test]
fn one_cancellation_moves_a_whole_chain_of_swaps() {
    let mut office = Office::new(["X", "Y", "Z"].map(|id| item(id, 1)));
    [("A", "X"), ("B", "Y"), ("C", "Z")].into_iter().for_each(|(who, it)| office.seat(who, it));
    office.ask(waiting(swap("B", "Y", "X")));
    office.ask(waiting(swap("C", "Z", "Y")));
    office.line_up("D", "Z");
    office.cancel("A", "X");
    assert_eq!(["X", "Y", "Z"].map(|item| office.holders(item)), ["B", "C", "D"]);
}

#[test]
fn every_freed_seat_is_given_out() {
    let mut office = Office::with_rules([item("X", 2)], |rules| rules.max_quantity = 2);
    office.ask(several(2, apply("A", "X")));
    office.line_up("B C D E", "X");
    office.cancel("A", "X");
    assert_eq!(office.holders("X"), "B C");
    office.edit(Edit::items([item("X", 3)]));
    assert_eq!([office.holders("X"), office.waiters("X")], ["B C D", "E"]);
}

#[test]
fn after_waitlist_until_nobody_joins_or_moves_up() {
    let mut office = full_class();
    office.change_rules(|rules| rules.waitlist_until = Some(Millis(100)));
    assert_eq!(office.at(100).ask(waiting(apply("D", "X"))), "closed");
    office.cancel("A", "X");
    assert_eq!(office.apply("D", "X"), "granted");
}
