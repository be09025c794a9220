//! Bundles, swaps, repeats, credits and limits.

use jiff::civil::date;

use crate::office::*;

#[test]
fn a_bundle_is_granted_whole_or_not_at_all() {
    let mut office = Office::new([item("X", 1), item("Y", 0), item("Z", 1)]);
    assert_eq!(office.apply("A", "X Y"), "full");
    assert_eq!(office.apply("A", "X nothing"), "unknown_item");
    assert_eq!(office.free("X"), 1);
    assert_eq!(office.apply("A", "X Z X"), "granted");
    assert_eq!(office.seats("A"), "X Z");
}

#[test]
fn the_items_of_a_bundle_are_judged_against_each_other() {
    let mut office = Office::new(["X", "Y"].map(|id| on_monday(1000, 1100, item(id, 1))));
    assert_eq!(office.apply("A", "X Y"), "clash");
}

#[test]
fn a_swap_does_not_clash_with_the_section_given_up_and_keeps_it_if_it_fails() {
    let section = |id| Item { course: "BIO".into(), ..item(id, 1) };
    let sections = [on_monday(1000, 1100, section("1")), on_monday(1030, 1130, section("2"))];
    let mut office = Office::with_rules(sections, |it| it.max_credits = Some(Credits::whole(3)));
    office.seat("A", "1");
    office.seat("B", "2");
    assert_eq!(office.ask(swap("A", "1", "2")), "full");
    assert_eq!(office.seats("A"), "1");
    office.cancel("B", "2");
    assert_eq!(office.apply("A", "2"), "same_course");
    assert_eq!(office.ask(swap("A", "1", "2")), "granted");
    assert_eq!(office.seats("A"), "2");
}

#[test]
fn asking_for_what_is_already_so_succeeds_and_changes_nothing() {
    let mut office = Office::new([item("X", 1)]);
    office.seat("A", "X");
    let again = office.answer(&apply("A", "X"));
    assert_eq!((again.result, again.changed), (Ok(Outcome::Granted), false));
    let idle = office.answer(&Ask::new(Action::Cancel, "portal", "B", ["X"]));
    assert_eq!((idle.result, idle.changed), (Ok(Outcome::Cancelled), false));
    assert_eq!(office.holders("X"), "A");
}

#[test]
fn check_predicts_the_answer_and_records_nothing() {
    let mut office = Office::new([item("X", 1)]);
    let seq = office.ledger.seq();
    assert_eq!(office.ledger.check(&apply("A", "X"), office.now).result, Ok(Outcome::Granted));
    assert_eq!((office.ledger.seq(), office.free("X")), (seq, 1));
    office.seat("A", "X");
    assert_eq!(office.ledger.check(&apply("B", "X"), office.now).code(), Some(Code::Full));
}

#[test]
fn a_repeated_key_gets_the_first_answer_for_a_day_even_after_a_restart() {
    let (mut office, ask) = (Office::new([item("X", 1)]), apply("A", "X").keyed(b"k"));
    let first = office.answer(&ask);
    office.cancel("A", "X");
    let mut restarted = Ledger::default();
    for event in office.ledger.take_events() {
        let stored = serde_json::to_string(&event).unwrap();
        restarted.replay(&serde_json::from_str(&stored).unwrap(), Millis(0));
    }
    office.ledger = restarted;
    assert_eq!(office.at(DAY - 1).answer(&ask), first);
    assert_eq!(office.holders("X"), "");
    assert_ne!(office.at(DAY).answer(&ask), first);
    assert_eq!(office.holders("X"), "A");
}

#[test]
fn a_key_belongs_to_one_caller_one_person_and_one_request() {
    let mut office = Office::new([item("X", 5), item("Y", 5)]);
    assert_eq!(office.ask(apply("A", "X").keyed(b"k")), "granted");
    assert_eq!(office.ask(apply("A", "Y").keyed(b"k")), "key_reused");
    assert_eq!(office.ask(apply("B", "Y").keyed(b"k")), "granted");
    assert_eq!(office.ask(Ask::apply("app", "A", ["Y"]).keyed(b"k")), "granted");
    assert_eq!(office.holders("Y"), "B A");
}

#[test]
fn rules_count_only_within_a_term() {
    let section = |id, term: &str| Item {
        term: term.into(),
        course: "BIO".into(),
        tags: ids("lab"),
        ..on_monday(1000, 1100, item(id, 1))
    };
    let mut office = Office::with_rules([section("X", "fall"), section("Y", "spring")], |rules| {
        rules.max_credits = Some(Credits::whole(3));
        rules.limits = vec![Limit { tag: "lab".into(), max: 1, per: Period::Term }];
    });
    assert_eq!(office.apply("A", "X Y"), "granted");
}

#[test]
fn credits_are_exact_and_a_refusal_names_the_cap() {
    let amount = |number: f64| Credits::try_from(number).unwrap();
    let worth =
        |id, number| Item { credits: Some(CreditChoice::Fixed(amount(number))), ..item(id, 1) };
    let items = [worth("X", 0.1), worth("Y", 0.2), worth("Z", 0.01)];
    let mut office = Office::with_rules(items, |rules| rules.max_credits = Some(amount(0.3)));
    office.seat("A", "X Y");
    let (max_credits, would_have) = (amount(0.3), amount(0.31));
    let refusal = Refusal::CreditLimit { item: "Z".into(), max_credits, would_have };
    assert_eq!(office.answer(&apply("A", "Z")).result, Err(refusal.into()));
}

#[test]
fn a_seat_counts_for_its_chosen_credits_while_the_item_offers_them() {
    let from_one_to = |most| {
        let choice = CreditChoice::Between(Credits::whole(1), Credits::whole(most));
        Item { credits: Some(choice), ..item("X", 5) }
    };
    let items = [from_one_to(4), item("Y", 5)];
    let mut office = Office::with_rules(items, |it| it.max_credits = Some(Credits::whole(4)));
    let at = |credits| Ask { credits: Some(Credits::whole(credits)), ..apply("A", "X") };
    assert_eq!(office.apply("B", "X Y"), "granted");
    assert_eq!(office.ask(at(5)), "invalid_credits");
    assert_eq!(office.ask(at(4)), "granted");
    assert_eq!(office.apply("A", "Y"), "credit_limit");
    office.edit(Edit::items([from_one_to(3)]));
    assert_eq!(office.apply("A", "Y"), "granted");
}

#[test]
fn a_limit_counts_seats_by_day_or_from_monday_to_sunday() {
    let court = |day: i8| {
        let [start, end] = [9, 10].map(|hour| date(2027, 3, day).at(hour, 0, 0, 0));
        let meetings = vec![Meeting::Dated(Dated { start, end })];
        Item { meetings, tags: ids("Tennis"), ..item(&day.to_string(), 9) }
    };
    let office = |per| {
        Office::with_rules([1, 7, 8].map(court), |rules| {
            rules.max_quantity = 3;
            rules.limits = vec![Limit { tag: "tennis".into(), max: 2, per }];
        })
    };
    for (per, on_monday, next_week) in [
        (Period::Day, "granted", "granted"),
        (Period::Week, "limit", "granted"),
        (Period::Term, "limit", "limit"),
    ] {
        let mut office = office(per);
        assert_eq!(office.ask(several(3, apply("A", "7"))), "limit");
        assert_eq!(office.ask(several(2, apply("A", "7"))), "granted");
        assert_eq!([office.apply("A", "1"), office.apply("A", "8")], [on_monday, next_week]);
    }
}

#[test]
fn a_quantity_is_bounded_granted_whole_and_can_be_changed() {
    let mut office = Office::with_rules([item("X", 4)], |rules| rules.max_quantity = 3);
    assert_eq!(office.ask(several(4, apply("A", "X"))), "limit");
    assert_eq!(office.ask(several(3, apply("A", "X"))), "granted");
    assert_eq!(office.ask(several(2, apply("B", "X"))), "full");
    assert_eq!(office.ask(several(2, swap("A", "X", "X"))), "granted");
    assert_eq!(office.ask(several(2, apply("B", "X"))), "granted");
    assert_eq!(office.free("X"), 0);
}

#[test]
fn a_persons_own_allowance_runs_out_and_comes_back() {
    let (mut ledger, year) = (Ledger::default(), 365 * 86_400_000);
    let ask =
        |ledger: &mut Ledger, by, now| drop(ledger.ask(&Ask::apply(by, "s1", ["a"]), Millis(now)));
    (0..2000).for_each(|_| ask(&mut ledger, "portal", year));
    (0..999).for_each(|_| ask(&mut ledger, BY_SELF, year));
    assert_eq!(ledger.allowance_spent_until("s1", Millis(year)), None);

    ask(&mut ledger, BY_SELF, year);
    let back = Millis(year + 30_000);
    assert_eq!(ledger.allowance_spent_until("s1", Millis(year)), Some(back));
    assert_eq!(ledger.allowance_spent_until("s1", back), None);
    assert_eq!(ledger.allowance_spent_until("s2", Millis(year)), None);
    assert_eq!(ledger.allowance_spent_until("s1", Millis(0)), None, "the clock was set back");
}

#[test]
#[cfg(debug_assertions)]
#[should_panic = "a dropped seat is held"]
fn a_debug_build_stops_at_an_entry_that_does_not_fit_the_state() {
    let seat = Grant { item: "a".into(), quantity: 1, credits: Credits::whole(0), reserved: None };
    let decision = Decision { dropped: [seat].into(), ..Decision::default() };
    Ledger::default().replay(&Event::Decision(decision), Millis(0));
}
