//! Each kind of fault is caught, and named with its entry.

use std::sync::Arc;

use rushline_audit::Fault;
use rushline_journal::Machine;
use rushline_ledger::*;

use crate::{
    script::{NINE, Script, apply, on_monday, site_with},
    support::item,
};

fn granted(person: &str, item: &str) -> Decision {
    let grant =
        Grant { item: item.into(), quantity: 1, credits: Credits::whole(3), reserved: None };
    Decision {
        by: "portal".into(),
        person: person.into(),
        items: [item.into()].into(),
        outcome: Outcome::Granted,
        added: [grant].into(),
        ..Decision::default()
    }
}

/// A holds the only seat in X, and B and then C wait for it.
fn with_waitlist() -> Script {
    let mut script = Script::new([item("X", 1)]);
    script.apply("A", "X").wait("B", "X").wait("C", "X");
    script
}

fn with_hold() -> Script {
    let mut script = Script::new([item("X", 1)]);
    script.ask(Ask { hold_ms: Some(1000), ..apply("A", "X") });
    script
}

#[test]
fn an_honest_journal_passes_and_is_counted() {
    let mut script = with_waitlist();
    script.ask(apply("D", "X").keyed(b"k")).cancel("A", "X");
    let site = script.site();
    site.driver().snapshot().unwrap();
    assert!(site.ok(&["audit"]).contains("No findings"));
    let json: serde_json::Value = serde_json::from_str(&site.ok(&["audit", "--json"])).unwrap();
    let counts = ["entries", "decisions", "grants", "refusals", "promotions", "keyed", "snapshot"];
    assert_eq!(counts.map(|name| json[name].as_u64().unwrap()), [7, 6, 2, 1, 1, 1, 7]);
}

#[test]
fn the_command_names_an_oversell_and_fails() {
    let site = Script::new([item("X", 1)]).apply("A", "X").forge(granted("B", "X")).site();
    let said = site.fails(&["audit"]);
    let finding = "entry 3 at 2027-03-29T16:00:00.000Z: oversold: B got 1 more of X than was free";
    assert!(said.contains(finding), "{said}");
    let ran = site.run(&["audit", "--json"]);
    let json: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, json["oversold"].as_u64()), (Some(1), Some(1)));
    assert_eq!(json["findings"][0]["fault"], "oversold");
}

#[test]
fn an_oversold_pool_is_caught() {
    let pooled = |id| Item { pool: Some(Pool { name: "p".into(), capacity: 1 }), ..item(id, 5) };
    let mut script = Script::new([pooled("X"), pooled("Y")]);
    assert_eq!(script.apply("A", "X").forge(granted("B", "Y")).faults(), [Fault::Oversold]);
}

#[test]
fn an_override_excuses_only_the_rules_that_it_names() {
    let faults = |code| {
        let overridden = Decision { overrode: vec![code], ..granted("A", "X") };
        Script::new([item("X", 0)]).forge(overridden).faults()
    };
    assert_eq!(faults(Code::Full), []);
    assert_eq!(faults(Code::Clash), [Fault::Oversold]);
}

#[test]
fn each_broken_rule_is_caught() {
    let (x, later) = (|| item("X", 5), NINE.plus(1));
    let with_item = |item| Edit::items([item]);
    let phase = |phase| Edit::rules(Rules { phases: vec![phase], ..Rules::default() });
    let limits = vec![Limit { tag: "Lab".into(), max: 1, per: Period::Term }];
    let reserved = vec![Reserve { group: "senior".into(), seats: 5, until: Some(later.into()) }];
    let cap = Some(Credits::whole(5));
    let cases = [
        ("`clash`", with_item(on_monday(x()))),
        ("`same_course`", with_item(Item { course: "BIO".into(), ..x() })),
        ("`not_open`", with_item(Item { opens: Some(later.into()), ..x() })),
        ("`closed`", with_item(Item { closes: Some(NINE.into()), ..x() })),
        ("`closed`", with_item(Item { cancelled: Some("rain".into()), ..x() })),
        ("`not_eligible`", with_item(Item { open_to: vec!["senior".into()], ..x() })),
        (
            "`prerequisite`",
            with_item(Item { requires: Some(Requirement::Course("M".into())), ..x() }),
        ),
        ("reserved for others", with_item(Item { reserved, ..x() })),
        ("`not_open`", phase(Phase { opens: Some(later), ..Phase::default() })),
        ("`closed`", phase(Phase { closes: Some(NINE), ..Phase::default() })),
        ("`credit_limit`", phase(Phase { max_credits: cap, ..Phase::default() })),
        ("`credit_limit`", Edit::rules(Rules { max_credits: cap, ..Rules::default() })),
        (
            "`limit`",
            Edit {
                items: vec![Arc::new(Item { tags: vec!["lab".into()], ..x() })],
                ..Edit::rules(Rules { limits, ..Rules::default() })
            },
        ),
        ("`blocked`", Edit::people([Person { blocked: Some("fees".into()), ..Person::new("A") }])),
        ("`unknown_person`", Edit::people([Person::new("B")])),
    ];
    for (rule, edit) in cases {
        let held = Item { course: "BIO".into(), tags: vec!["LAB".into()], ..item("W", 5) };
        let mut script = Script::new([on_monday(held), x()]);
        let report = script.apply("A", "W").edit(edit).forge(granted("A", "X")).audit();
        let [finding] = &report.findings[..] else { panic!("{rule}\n{report}") };
        assert!(finding.fault == Fault::BrokenRule && finding.detail.contains(rule), "{finding}");
    }
}

#[test]
fn a_refusal_with_a_false_reason_is_caught() {
    let x = || Id::from("X");
    let reasons = [
        Refusal::Full { item: x(), capacity: 1, free: 0, reserved: 0, pool: None },
        Refusal::Clash { item: x(), with: "Y".into() },
        Refusal::NotOpen { item: x(), rule: Opening::Item, opens: Some(NINE.plus(1)) },
        Refusal::UnknownItem { item: x() },
        Refusal::UnknownPerson { person: "A".into() },
        Refusal::Expired { item: x() },
    ];
    for reason in reasons {
        let (refusal, added) = (Some(Arc::new(reason)), Grants::new());
        let refused = Decision { refusal, added, outcome: Outcome::Refused, ..granted("A", "X") };
        assert_eq!(Script::new([item("X", 1)]).forge(refused).faults(), [Fault::UnjustRefusal]);
    }
}

#[test]
fn half_a_bundle_is_caught() {
    let half =
        Decision { items: ["X", "Y"].map(Id::from).into_iter().collect(), ..granted("A", "X") };
    let mut script = Script::new([item("X", 1), item("Y", 1)]);
    assert_eq!(script.forge(half).faults(), [Fault::WrongChange]);
}

#[test]
fn a_waitlist_served_out_of_order_is_caught() {
    let mut script = with_waitlist();
    let promotion = script.cancel("A", "X").pop();
    assert_eq!(
        script.forge(Decision { person: "C".into(), ..promotion }).faults(),
        [Fault::OutOfOrder]
    );
}

#[test]
fn a_freed_seat_left_unserved_is_caught_and_so_is_the_newcomer_who_takes_it() {
    let mut script = with_waitlist();
    script.cancel("A", "X").pop();
    assert_eq!(script.faults(), [Fault::Unserved]);
    assert_eq!(script.forge(granted("D", "X")).faults(), [Fault::Unserved, Fault::JumpedWaitlist]);
}

#[test]
fn a_waitlist_served_a_turn_late_is_caught() {
    let mut script = with_waitlist();
    let promotion = script.cancel("A", "X").pop();
    assert_eq!(script.at(1).forge(promotion).faults(), [Fault::Unserved]);
}

#[test]
fn a_hold_that_outlasts_its_time_is_caught_and_so_is_its_confirmation() {
    let (confirmed, added) = (vec!["X".into()], Grants::new());
    let confirm = Decision { action: Cause::Confirm, confirmed, added, ..granted("A", "X") };
    assert_eq!(with_hold().at(999).forge(confirm.clone()).faults(), []);
    let faults = with_hold().at(1000).forge(confirm).faults();
    assert_eq!(faults, [Fault::NeverLapsed, Fault::ConfirmedLate]);
}

#[test]
fn a_hold_that_lapses_early_is_caught() {
    let mut script = with_hold();
    let lapse = script.at(1000).turn(|_, _| ()).pop();
    assert_eq!(script.at(999).forge(lapse).faults(), [Fault::WrongChange]);
}

#[test]
fn a_key_that_acts_twice_within_a_day_is_caught() {
    let faults = |later| {
        let first = apply("A", "X").keyed(b"k");
        let again = Decision { key: first.key, ..granted("A", "X") };
        Script::new([item("X", 1)]).ask(first).cancel("A", "X").at(later).forge(again).faults()
    };
    assert_eq!(faults(86_399_999), [Fault::ActedTwice]);
    assert_eq!(faults(86_400_000), []);
}

#[test]
fn time_going_backwards_is_caught() {
    assert_eq!(Script::new([item("X", 1)]).at(-1).apply("A", "X").faults(), [Fault::TimeWentBack]);
}

#[test]
fn a_changed_or_missing_entry_is_caught() {
    let (mut changed, mut missing) = (with_waitlist().batches(), with_waitlist().batches());
    changed[1].entries = changed[1].entries.replace(r#""A""#, r#""Z""#);
    missing.remove(1);
    for batches in [changed, missing] {
        let site = site_with(&batches);
        let said = site.fails(&["audit"]);
        assert!(
            said.contains("entry 2: broken") && said.contains("rushline.db: it is damaged"),
            "{said}"
        );
        let report = rushline_audit::run(&*site.store()).unwrap();
        let found: Vec<_> = report.findings.iter().map(|it| (it.fault, it.seq)).collect();
        assert_eq!(found, [(Fault::BrokenChain, 2)]);
    }
}

#[test]
fn a_snapshot_that_differs_from_the_journal_is_caught() {
    let site = with_waitlist().site();
    site.key("viewer");
    let mut driver = site.driver();
    // Replaying changes the state in memory, and stores nothing.
    let unrecorded = Event::Decision(granted("Z", "X"));
    driver.write(|ledger, now| Machine::replay(ledger, &unrecorded, now)).unwrap();
    driver.snapshot().unwrap();
    let said = site.fails(&["audit"]);
    assert!(said.contains("the snapshot and the journal disagree about item X"), "{said}");
}
