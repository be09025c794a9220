//! `explain` settles an appeal.

use rushline::service::history::{self, Question, Reader, recent::Histories};
use rushline_ledger::*;

use crate::{
    script::{NINE, Script, apply, on_monday},
    support::item,
};

fn in_los_angeles(items: impl IntoIterator<Item = Item>, rules: Rules) -> Script {
    let mut script = Script::new(items);
    script.edit(Edit::rules(Rules { time_zone: Some("America/Los_Angeles".into()), ..rules }));
    script
}

#[track_caller]
fn assert_says(script: &Script, person: &str, phrases: &[&str]) {
    let said = script.site().ok(&["explain", person]);
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "{phrase}\n{said}"));
}

fn missed_by_14_ms() -> Script {
    let mut script = in_los_angeles([item("X", 1), item("Y", 1)], Rules::default());
    script.at(398).apply("s1", "X").at(400).wait("s2", "X").wait("s3", "X");
    script.at(412).wait("s4", "X").apply("s4", "Y").at(900).cancel("s2", "X");
    script
}

#[test]
fn it_says_when_they_asked_when_the_last_seat_went_and_who_was_ahead() {
    let expected = "\
Times are in America/Los_Angeles. Entries were decided in the order of their numbers.

2027-03-29 09:00:00.412  entry 7  asked for X, or to wait (by portal)
    No room: 3rd on the waitlist.
    The last seat went to s1 at 2027-03-29 09:00:00.398 (entry 4).
    Ahead: s2, s3.

Now:
    2nd on the waitlist of X. Ahead: s3.
";
    assert_eq!(missed_by_14_ms().site().ok(&["explain", "s4", "X"]), expected);
}

#[test]
fn a_person_is_not_shown_other_people_or_staff_notes() {
    let mut script = missed_by_14_ms();
    let reason = Some("promised along with s1".into());
    script.ask(Ask { overrides: vec![Code::Full], reason, ..apply("s4", "X") });
    assert_says(&script, "s4", &["Staff overrode full. Reason: promised along with s1"]);
    let question = Question { person: "s4", item: None, reader: Reader::Themselves };
    let told = serde_json::to_string(&history::run(&*script.site().store(), question).unwrap());
    let told = told.unwrap();
    assert!(told.contains("The last seat went at 2027-03-29 09:00:00.398"), "{told}");
    assert!(["s1", "s2", "s3", "portal"].iter().all(|id| !told.contains(id)), "{told}");
}

#[test]
fn it_says_why_someone_was_passed_over() {
    let items = [on_monday(item("X", 2)), on_monday(item("Y", 1))];
    let mut script = in_los_angeles(items, Rules::default());
    script.apply("a", "X").apply("b", "X").wait("me", "X").wait("c", "X").wait("d", "X");
    script.at(5).apply("me", "Y").at(7).cancel("a", "X").at(9).cancel("b", "X");
    assert_says(
        &script,
        "me",
        &[
            "09:00:00.007  entry 11  a seat in X went to c from further back",
            "Passed over, keeping their place: X meets at the same time as Y.",
            "They had held Y since 2027-03-29 09:00:00.005 (entry 9).",
            "This happened 2 times, the last at 2027-03-29 09:00:00.009 (entry 13).",
            "1st on the waitlist of X.",
        ],
    );
}

#[test]
fn it_names_the_item_that_filled_a_pool_and_a_change_of_capacity() {
    let pooled = |id| Item { pool: Some(Pool { name: "p".into(), capacity: 1 }), ..item(id, 5) };
    let mut script = in_los_angeles([pooled("X"), pooled("Y"), item("Z", 1)], Rules::default());
    script.at(3).apply("a", "Y").apply("me", "X").at(8).edit(Edit::items([item("Z", 0)]));
    assert_says(
        script.apply("me", "Z"),
        "me",
        &[
            "The last seat went to a, in Y, at 2027-03-29 09:00:00.003",
            "Staff changed the seats of Z at 2027-03-29 09:00:00.008",
        ],
    );
}

#[test]
fn it_gives_the_facts_behind_each_rule() {
    let items = [
        Item { opens: Some(NINE.plus(1).into()), ..item("early", 5) },
        Item { closes: Some(NINE.plus(-2000).into()), ..item("late", 5) },
        Item { open_to: vec!["senior".into()], ..item("seniors", 5) },
        Item { requires: Some(Requirement::Course("M 2".into())), ..item("hard", 5) },
        item("first", 5),
        item("second", 5),
    ];
    let rules = Rules { max_credits: Some(Credits::whole(4)), ..Rules::default() };
    let mut script = in_los_angeles(items.clone(), rules);
    let (groups, completed) = (vec!["junior".into()], vec!["M 1".into()]);
    script.edit(Edit::people([Person { groups, completed, ..Person::new("me") }]));
    items.iter().for_each(|item| _ = script.apply("me", &item.id));
    assert_says(
        &script,
        "me",
        &[
            "early opens at 2027-03-29 09:00:00.001.\n    That was 1ms too early.",
            "That was 2s after it closed.",
            "put them in junior.",
            "gave M 1 as completed.",
            "They held first (3 credits).",
        ],
    );
}

#[test]
fn it_follows_a_hold_an_offer_and_a_cancelled_item() {
    let rules = Rules { waitlist: WaitlistMode::Offer, offer_for_ms: 1000, ..Rules::default() };
    let mut script = in_los_angeles([item("X", 1), item("Y", 1)], rules);
    script.ask(Ask { hold_ms: Some(500), ..apply("a", "X") }).wait("b", "X");
    script.at(500).ask(Ask::new(Action::Confirm, "portal", "b", ["X"]));
    script.turn(|ledger, now| drop(ledger.withdraw("dean", "X", "flood", Some("Y"), now)));
    assert_says(&script, "a", &["Held X until 2027-03-29 09:00:00.500.", "ran out\n    Lost X."]);
    let story =
        ["Offered X until", "Confirmed X.", "Moved to Y. Lost X.", "Reason: flood", "Has Y."];
    assert_says(&script, "b", &story);
}

#[test]
fn an_id_is_matched_whole_whatever_it_holds() {
    let mut script = Script::new([item("X", 9)]);
    let people = ["s1", "s10", "X", r#"a"b\.*"#, "김"];
    people.iter().for_each(|person| _ = script.apply(person, "X"));
    let site = script.site();
    let (runtime, histories) = (tokio::runtime::Runtime::new().unwrap(), Histories::default());
    for (seq, person) in (2..).zip(people) {
        let history = histories.of(site.store(), person.into(), 0, usize::MAX);
        let found = runtime.block_on(history).unwrap().entries;
        assert_eq!(found.iter().map(|entry| entry.seq).collect::<Vec<_>>(), [seq]);
    }
    assert!(site.fails(&["explain", "s"]).contains("no request from s"));
}
