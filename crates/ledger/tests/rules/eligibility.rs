//! Who may apply, and when.

use crate::office::*;

fn phase(groups: &str, opens: i64, closes: i64, cap: Option<u16>) -> Phase {
    let (opens, closes) = (Some(Millis(opens)), Some(Millis(closes)));
    Phase { groups: ids(groups), opens, closes, max_credits: cap.map(Credits::whole) }
}

#[test]
fn those_who_apply_from_the_instant_of_opening_get_seats() {
    let mut office =
        Office::new([Item { opens: moment(9000), closes: moment(9900), ..item("X", 5) }]);
    assert_eq!(office.at(8999).ask(waiting(apply("A", "X"))), "not_open");
    assert_eq!(office.at(9000).ask(waiting(apply("B", "X"))), "granted");
    assert_eq!(office.at(9500).ask(waiting(apply("C", "X"))), "granted");
    assert_eq!(office.at(9900).apply("D", "X"), "closed");
}

#[test]
fn with_phases_nobody_applies_outside_their_own() {
    let phases = vec![phase("Senior", 100, 200, None)];
    let mut office = Office::with_rules([item("X", 5), item("Y", 5)], |it| it.phases = phases);
    office.describe(member("A", "senior"));
    office.describe(Person { opens: moment(150), ..member("B", "senior") });
    assert_eq!(office.at(99).apply("A", "X"), "not_open");
    assert_eq!(office.at(100).apply("A", "X"), "granted");
    assert_eq!([office.apply("B", "X"), office.apply("C", "X")], ["not_open"; 2]);
    assert_eq!(office.at(150).apply("B", "X"), "granted");
    assert_eq!(office.at(200).apply("A", "Y"), "closed");
}

#[test]
fn a_persons_own_cap_replaces_the_usual_one_but_not_a_phases() {
    let mut office = Office::with_rules(["X", "Y", "Z"].map(|id| item(id, 5)), |rules| {
        rules.max_credits = Some(Credits::whole(6));
        rules.phases = vec![phase("all", 0, 100, Some(3)), phase("all", 100, 200, None)];
    });
    office.describe(member("A", "all"));
    office.describe(Person { max_credits: Some(Credits::whole(9)), ..member("B", "all") });
    assert_eq!(office.apply("B", "X Y"), "credit_limit");
    assert_eq!(office.at(100).apply("A", "X Y Z"), "credit_limit");
    assert_eq!(office.apply("B", "X Y Z"), "granted");
}

#[test]
fn once_people_are_listed_others_are_refused_but_can_still_cancel() {
    let mut office = Office::new([item("X", 5), item("Y", 5)]);
    office.seat("early", "X");
    office.edit(Edit::people([Person::new("007")]));
    assert_eq!([office.apply("007", "X"), office.apply("7", "X")], ["granted", "unknown_person"]);
    assert_eq!(office.apply("early", "Y"), "unknown_person");
    assert_eq!(office.cancel("early", "X"), "cancelled");
    office.change_rules(|rules| rules.people = Some(People::Anyone));
    assert_eq!(office.apply("7", "X"), "granted");
}

#[test]
fn groups_prerequisites_and_blocks_are_enforced() {
    let course = |name: &str| Requirement::Course(name.into());
    let maths = Requirement::Any(vec![course("MATH 18"), course("MATH 31")]);
    let requires = Some(Requirement::All(vec![maths, course("CSE 12")]));
    let mut office = Office::new([Item { requires, open_to: ids("Bio Chem"), ..item("X", 5) }]);
    let ready = Person { completed: ids("math31 cse12"), ..member("A", "chem") };
    for (person, answer) in [
        (Person { groups: ids("art"), ..ready.clone() }, "not_eligible"),
        (Person { completed: ids("math18 math31"), ..ready.clone() }, "prerequisite"),
        (Person { blocked: Some(String::new()), ..ready.clone() }, "blocked"),
        (ready, "granted"),
    ] {
        office.describe(person);
        assert_eq!(office.apply("A", "X"), answer);
    }
}

#[test]
fn after_cancel_until_a_seat_is_neither_cancelled_nor_swapped_but_a_hold_is() {
    let items = [item("X", 5), item("Y", 5)];
    let mut office = Office::with_rules(items, |rules| rules.cancel_until = Some(Millis(100)));
    office.seat("A B", "X");
    assert_eq!(office.at(99).cancel("A", "X"), "cancelled");
    assert_eq!(office.at(100).cancel("B", "X"), "closed");
    assert_eq!(office.ask(swap("B", "X", "Y")), "closed");
    assert_eq!(office.ask(holding(apply("B", "Y"))), "held");
    assert_eq!(office.cancel("B", "Y"), "cancelled");
}
