//! Reserved seats and pools.

use crate::office::*;

fn reserving(capacity: u32, reserves: &[(&str, u32)]) -> Item {
    let reserve =
        |&(group, seats): &(&str, u32)| Reserve { group: group.into(), seats, until: moment(100) };
    Item { reserved: reserves.iter().map(reserve).collect(), ..item("X", capacity) }
}

#[test]
fn members_take_their_own_seats_first_and_nobody_else_takes_them() {
    let mut office = Office::new([reserving(3, &[("Bio", 2)])]);
    ["A", "B"].into_iter().for_each(|id| office.describe(member(id, "bio")));
    office.seat("A C", "X");
    assert_eq!([office.apply("D", "X"), office.apply("B", "X")], ["full", "granted"]);
    office.cancel("A", "X");
    assert_eq!(office.apply("D", "X"), "full");
}

#[test]
fn released_seats_go_to_the_waitlist_before_any_newcomer() {
    let mut office = Office::new([reserving(1, &[("bio", 1)])]);
    office.line_up("A", "X");
    assert_eq!(office.ledger.wake_at(), Some(Millis(100)));
    assert_eq!(office.at(99).holders("X"), "");
    office.now = Millis(100);
    assert_eq!(office.apply("B", "X"), "full");
    assert_eq!(office.holders("X"), "A");
}

#[test]
fn a_member_of_two_groups_uses_the_reserve_that_has_room() {
    let items = [reserving(3, &[("bio", 1), ("senior", 2)])];
    let mut office = Office::with_rules(items, |rules| rules.max_quantity = 2);
    office.describe(member("A", "bio senior"));
    office.describe(member("B", "bio"));
    assert_eq!(office.ask(several(2, apply("A", "X"))), "granted");
    assert_eq!(office.apply("B", "X"), "granted");
}

#[test]
fn a_pool_bounds_its_items_together_and_allows_a_swap_when_full() {
    let mut office = Office::new(["X", "Y"].map(|id| pooled(2, item(id, 5))));
    office.seat("A", "X");
    assert_eq!(office.apply("B", "X Y"), "full");
    office.seat("B", "Y");
    assert_eq!(office.apply("C", "X"), "full");
    assert_eq!(office.ask(swap("A", "X", "Y")), "granted");
    assert_eq!(office.free("X"), 0);
}

#[test]
fn a_pools_freed_seat_goes_to_whoever_waited_longest_for_any_of_its_items() {
    let mut office = Office::new(["X", "Y"].map(|id| pooled(1, item(id, 5))));
    office.seat("A", "X");
    office.line_up("B", "Y");
    office.line_up("C", "X");
    office.cancel("A", "X");
    assert_eq!([office.holders("Y"), office.waiters("X")], ["B", "C"]);
}

#[test]
fn a_seat_from_one_waitlist_can_be_swapped_at_once_for_another_in_its_pool() {
    let mut office = Office::new(["X", "Y"].map(|id| pooled(1, item(id, 5))));
    office.seat("A", "X");
    office.line_up("B", "X");
    assert_eq!(office.ask(waiting(swap("B", "X", "Y"))), "waitlisted");
    office.cancel("A", "X");
    assert_eq!(office.seats("B"), "Y");
}

#[test]
fn nobody_waits_for_a_swap_that_their_pool_allows() {
    let mut office = Office::new(["X", "Y"].map(|id| pooled(1, item(id, 5))));
    office.seat("A", "X");
    office.ask(waiting(holding(swap("A", "X", "Y"))));
    assert_eq!(office.seats("A"), "Y");
}

#[test]
fn a_pool_has_one_capacity() {
    let mut office = Office::new(["X", "Y"].map(|id| pooled(1, item(id, 5))));
    let two = Edit::items([pooled(2, item("X", 5)), pooled(3, item("Y", 5))]);
    let refused = office.ledger.edit("registrar", &two, office.now);
    assert!(matches!(refused, Err(EditError::PoolDisagrees { .. })));
    office.edit(Edit::items([pooled(2, item("X", 5))]));
    assert_eq!(office.free("Y"), 2);
}
