//! What every store promises. Each test runs once on SQLite and once on PostgreSQL.

use std::time::Duration;

use rushline_journal::{
    Batch, Driver, Failure, Head, IfAbsent, Journal, Machine, Purpose, Scan, StoreError,
};
use rushline_ledger::{Action, Ask, Edit, Item, Ledger, Millis};

use crate::{
    place::Place,
    support::{all_at_once, eventually, item},
    tally::{Brief, Kept, heard, say},
};

macro_rules! on_both {
    ($($test:ident,)*) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&super::Place::sqlite()) })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&super::Place::postgres()) })*
        }
    };
}

on_both! {
    processes_that_start_together_share_one_order_and_one_secret,
    journals_share_a_store_from_separate_threads,
    a_turn_is_stored_whole_or_not_at_all,
    a_slow_turn_keeps_its_lock,
    a_scan_starts_anywhere_even_within_a_large_turn,
    a_snapshot_spares_replaying_and_replaces_older_ones,
    a_damaged_snapshot_is_passed_over_and_replaced,
    a_brief_journal_is_cut_behind_its_snapshot_and_laggards_reload,
    a_brief_journal_without_its_snapshot_says_how_to_start_afresh,
    a_replaced_tail_is_noticed_even_at_the_same_length,
    a_damaged_store_is_refused,
    an_absent_foreign_or_newer_store_is_refused,
    the_views_show_decisions_and_seats,
    a_backup_holds_the_journal_and_the_secrets,
}

fn processes_that_start_together_share_one_order_and_one_secret(place: &Place) {
    let results = all_at_once(6, |process| {
        let mut driver = place.driver::<Kept>();
        let secret = driver.store().secret("cookie", [process as u8; 32]).unwrap();
        let turn = |_| driver.write(|tally, now| (tally.add("x"), now)).unwrap();
        (secret, (0..20).map(turn).collect::<Vec<_>>())
    });

    assert!(results.iter().all(|(secret, _)| *secret == results[0].0));
    let mut turns: Vec<_> = results.into_iter().flat_map(|(_, turns)| turns).collect();
    turns.sort();
    assert!(turns.iter().map(|turn| turn.0).eq(1..=120));
    assert!(turns.is_sorted_by_key(|turn| turn.1));
}

fn journals_share_a_store_from_separate_threads(place: &Place) {
    let store = place.open();
    tokio::runtime::Runtime::new().unwrap().block_on(async move {
        let kept = Journal::<Kept>::start(store.clone()).unwrap();
        let brief = Journal::<Brief>::start(store.clone()).unwrap();
        for round in 1..=50 {
            let both = tokio::join!(
                kept.write(1, |tally, _| tally.add("k")),
                brief.write(1, |tally, _| tally.add("b")),
            );
            assert_eq!(both, (Ok(round), Ok(round)));
        }
        tokio::join!(kept.close(), brief.close());
        drop((kept, brief));
        // The store's last owner lets go inside a runtime.
        eventually("the workers end", || std::sync::Arc::strong_count(&store) == 1);
    });
    assert_eq!(heard(&mut place.driver::<Brief>()), ["b"; 50].join(" "));
}

fn a_turn_is_stored_whole_or_not_at_all(place: &Place) {
    let store = place.open();
    let batches = Batch::seal(Head::default(), Millis(1), ["a"].into_iter()).unwrap();
    let end = || store.read(Purpose::Side, "kept", 0, 10).unwrap().end;

    let (mut turn, _) = store.lock("kept", 0).unwrap();
    turn.append(&batches).unwrap();
    assert_eq!(end(), 0);
    drop(turn);
    let (mut turn, _) = store.lock("kept", 0).unwrap();
    turn.append(&batches).unwrap();
    assert!(matches!(turn.commit(&batches), Err(Failure::Store(_))));
    assert_eq!(end(), 0);

    store.lock("kept", 0).unwrap().0.commit(&batches).unwrap();
    assert_eq!(store.read(Purpose::Turns, "kept", 0, 10).unwrap().batches, batches);
}

fn a_slow_turn_keeps_its_lock(place: &Place) {
    let (mut slow, mut other, mut runs) = (place.driver::<Kept>(), place.driver::<Kept>(), 0);
    std::thread::scope(|scope| {
        let mut waiter = Some(|| {
            eventually("a turn", || other.write(|tally, _| tally.add("other")).is_ok());
        });
        let think = |tally: &mut Kept, _| {
            waiter.take().map(|waiter| scope.spawn(waiter));
            std::thread::sleep(Duration::from_millis(2600));
            runs += 1;
            tally.add("slow")
        };
        slow.write(think).unwrap();
    });
    assert_eq!((runs, heard(&mut slow).as_str()), (1, "slow other"));
}

fn a_scan_starts_anywhere_even_within_a_large_turn(place: &Place) {
    let word = |number: u64| format!("{number:0>200} 수강\0\\u0000");
    let mut driver = place.driver::<Kept>();
    driver.write(|tally, _| (1..=25_000).map(|number| tally.add(&word(number))).count()).unwrap();

    // The format entry is number 1.
    for after in [1, 1001, 1500, 25_000, 25_001, u64::MAX] {
        let entries = Scan::new(&**driver.store(), "kept", after).entries::<String>();
        let found = entries.map(Result::unwrap).map(|entry| (entry.seq, entry.event));
        assert!(
            found.eq((after.saturating_add(1)..=25_001).map(|seq| (seq, word(seq - 1)))),
            "{after}"
        );
    }
}

fn a_snapshot_spares_replaying_and_replaces_older_ones(place: &Place) {
    let mut driver = place.driver::<Kept>();
    say(&mut driver, "a");
    driver.snapshot().unwrap();
    // Enough for several parts.
    say(&mut driver, &"b".repeat(5 << 20));
    driver.snapshot().unwrap();
    say(&mut driver, "c");

    let fresh = place.driver::<Kept>();
    assert!(fresh.machine().words == driver.machine().words);
    assert_eq!(fresh.machine().replayed, 1);
    assert_eq!(place.sql("SELECT DISTINCT seq FROM snapshots"), "3");
    place.sql("DELETE FROM snapshots WHERE part = 1");
    assert_eq!(place.driver::<Kept>().machine().replayed, 3);
}

fn a_damaged_snapshot_is_passed_over_and_replaced(place: &Place) {
    let mut driver = place.driver::<Kept>();
    say(&mut driver, &format!("a {}", "b".repeat(9 << 20)));
    driver.snapshot().unwrap();
    place.sql("UPDATE snapshots SET bytes = substr(bytes, 2) WHERE part = 0");

    let fresh = place.driver::<Kept>();
    assert!(fresh.machine().words == driver.machine().words);
    assert_eq!(fresh.machine().replayed, 2);

    let _server = Journal::<Kept>::start(place.open()).unwrap();
    eventually("a sound snapshot", || place.driver::<Kept>().machine().replayed == 0);
}

fn cut_twice(place: &Place) -> Driver<Brief> {
    let mut driver = place.driver::<Brief>();
    for words in ["b c", "d e"] {
        say(&mut driver, words);
        driver.snapshot().unwrap();
    }
    driver
}

fn a_brief_journal_is_cut_behind_its_snapshot_and_laggards_reload(place: &Place) {
    let (mut unstarted, mut laggard) = (place.driver::<Brief>(), place.driver::<Brief>());
    say(&mut laggard, "a");
    say(&mut place.driver::<Kept>(), "k");
    cut_twice(place);

    assert_eq!(place.sql("SELECT min(first_seq) FROM batches WHERE journal = 'brief'"), "4");
    say(&mut laggard, "f");
    for driver in [&mut laggard, &mut unstarted, &mut place.driver()] {
        assert_eq!((heard(driver).as_str(), driver.replaced_tails()), ("a b c d e f", 0));
    }
    assert_eq!(heard(&mut place.driver::<Kept>()), "k");
}

fn a_brief_journal_without_its_snapshot_says_how_to_start_afresh(place: &Place) {
    let mut running = cut_twice(place);
    place.sql("UPDATE snapshots SET bytes = substr(bytes, 2)");

    let refusal = place.refusal::<Brief>().to_string();
    assert!(refusal.contains("deleting the rows with journal = 'brief'"), "{refusal}");
    place.sql("DELETE FROM snapshots WHERE journal = 'brief'");
    place.sql("DELETE FROM batches WHERE journal = 'brief'");
    say(&mut place.driver::<Brief>(), "z");
    assert_eq!(heard(&mut running), "z");
}

fn a_replaced_tail_is_noticed_even_at_the_same_length(place: &Place) {
    let mut driver = place.driver::<Kept>();
    say(&mut driver, "a b c");
    place.sql("DELETE FROM batches WHERE first_seq > 2");
    say(&mut place.driver::<Kept>(), "x y");

    say(&mut driver, "d");

    assert_eq!((heard(&mut driver).as_str(), driver.replaced_tails()), ("a x y d", 1));
}

fn a_damaged_store_is_refused(place: &Place) {
    let mut driver = place.driver::<Kept>();
    say(&mut driver, "a b c d");
    let is_refused = |damage: &str, why: &str| {
        place.sql(damage);
        let refusal = place.refusal::<Kept>();
        assert!(matches!(&refusal, StoreError::Damaged(how) if how.contains(why)), "{refusal}");
    };

    is_refused("UPDATE batches SET entries = '[\"x\"]' WHERE first_seq = 4", "4 to 4 do not match");
    is_refused("DELETE FROM batches WHERE first_seq = 2", "missing after number 1");
    is_refused("UPDATE batches SET hash = substr(hash, 2)", "32");
    driver.store().save_snapshot(Kept::JOURNAL, 4, b"any").unwrap();
    is_refused("ALTER TABLE batches RENAME TO gone", "batches");
}

fn an_absent_foreign_or_newer_store_is_refused(place: &Place) {
    assert!(matches!(place.location().open(IfAbsent::Fail), Err(StoreError::Absent)));

    place.either(
        "CREATE TABLE theirs (a int)",
        "CREATE SCHEMA rushline AUTHORIZATION app CREATE TABLE theirs (a int)",
    );
    assert!(matches!(place.refusal::<Kept>(), StoreError::Foreign));
    place.sql("DROP TABLE theirs");

    place.open();
    place.either("PRAGMA user_version = 3", "UPDATE rushline_format SET version = 3");
    assert!(matches!(place.refusal::<Kept>(), StoreError::Newer(_)));
}

fn short_history(place: &Place) -> Driver<Ledger> {
    let mut driver = place.driver::<Ledger>();
    let odd = Item { title: "nul \0, slash \\u0000".into(), ..item("y", 5) };
    let ask = |person: &str, action, item: &str| Ask {
        by: "shop".into(),
        person: person.into(),
        action,
        items: [item.into()].into_iter().collect(),
        ..Ask::default()
    };
    let swap = Ask { drop: ["x".into()].into_iter().collect(), ..ask("ann", Action::Apply, "y") };
    let asks = [
        ask("ann", Action::Apply, "x"),
        ask("bo", Action::Apply, "x"),
        swap,
        ask("ann", Action::Cancel, "y"),
    ];
    let items = Edit::items([item("x", 1), odd]);
    driver.write(|ledger, now| ledger.edit("test", &items, now)).unwrap().unwrap();
    driver.write(|ledger, now| asks.each_ref().map(|ask| ledger.ask(ask, now))).unwrap();
    driver
}

fn the_views_show_decisions_and_seats(place: &Place) {
    let driver = short_history(place);

    assert_eq!(
        place.sql("SELECT seq, type FROM entries WHERE seq < 5"),
        "1|format\n2|item\n3|item\n4|decision"
    );
    assert_eq!(
        place.sql(
            "SELECT seq, caller, person, action, items, outcome, refusal, overrode, reason
             FROM decisions WHERE seq < 6 ORDER BY seq"
        ),
        "4|shop|ann|apply|[\"x\"]|granted|||\n5|shop|bo|apply|[\"x\"]|refused|full||"
    );
    assert_eq!(
        place.sql(
            "SELECT seq, caller, person, action, outcome, change, item, quantity, credits
             FROM changes ORDER BY seq, change DESC"
        ),
        "4|shop|ann|apply|granted|added|x|1|3\n6|shop|ann|apply|granted|dropped|x|1|3\n\
         6|shop|ann|apply|granted|added|y|1|3\n7|shop|ann|cancel|cancelled|dropped|y|1|3"
    );
    let at = place.sql("SELECT max(at) FROM changes");
    assert_eq!(Millis::from(at.parse::<jiff::Timestamp>().unwrap()), driver.now());
    let title = place.sql("SELECT entry -> 'record' ->> 'title' FROM entries WHERE seq = 3");
    assert!(title.ends_with(", slash \\u0000"), "{title}");
}

fn a_backup_holds_the_journal_and_the_secrets(place: &Place) {
    let (other, folder) = (Place::sqlite(), tempfile::tempdir().unwrap());
    let original = short_history(&other).store().clone();
    original.secret("cookie", [7; 32]).unwrap();

    assert_eq!(rushline_journal::copy(&*original, &*place.open()).unwrap(), 7);
    rushline_journal::back_up(&*place.open(), &folder.path().join("backup")).unwrap();

    let (backup, _) = rushline_journal::open_backup(&folder.path().join("backup")).unwrap();
    let batches = |store| Scan::new(store, "ledger", 0).map(Result::unwrap).collect::<Vec<_>>();
    assert_eq!(batches(&backup), batches(&*original));
    assert_eq!(rushline_journal::Store::secrets(&backup).unwrap(), [("cookie".into(), [7; 32])]);
    assert!(
        rushline_journal::copy(&backup, &*place.open())
            .unwrap_err()
            .to_string()
            .contains("not empty")
    );
}
