//! An SQLite file is whole after a clean end, and one that has lost entries says so.

use std::fs;

use crate::support::{Served, Site, item};

/// A server that has given 200 seats, and its key.
fn after_a_rush() -> (Site, Served, String) {
    let site = Site::with_items([item("x", 500)]);
    let (key, server) = (site.key("backend"), site.serve());
    let client = server.client(&key);
    (0..200).for_each(|number| assert_eq!(client.apply(&format!("p{number}"), "x").status, 200));
    (site, server, key)
}

fn copy_of_the_main_file(site: &Site) -> Site {
    let copy = Site::new();
    fs::copy(site.path("rushline.db"), copy.path("rushline.db")).unwrap();
    copy
}

fn seats(site: &Site) -> usize {
    site.ok(&["export", "seats"]).lines().count() - 1
}

#[track_caller]
fn assert_loss_is_reported(site: &Site) {
    for command in ["check", "audit", "key create k", "backup b.db", "serve"] {
        let said = site.fails(&command.split(' ').collect::<Vec<_>>());
        assert!(said.contains("had reached entry 203") && said.contains("accept loss"), "{said}");
    }
}

#[test]
fn the_main_file_is_whole_after_sigterm_even_beside_another_process() {
    for is_alone in [true, false] {
        let (site, server, _) = after_a_rush();
        let _other = (!is_alone).then(|| site.serve());

        assert!(server.stop().success());

        assert_eq!(seats(&copy_of_the_main_file(&site)), 200);
    }
}

#[test]
fn the_main_file_is_whole_after_a_command_even_beside_an_idle_server() {
    let site = Site::with_items([item("x", 5)]);
    let _server = site.serve();

    site.key("viewer");

    assert_eq!(copy_of_the_main_file(&site).ok(&["key", "list"]), "viewer\tviewer\n");
}

#[test]
fn a_flipped_bit_in_the_log_is_refused_until_the_loss_is_accepted() {
    let (site, server, key) = after_a_rush();
    drop(server);
    let mut log = fs::read(site.path("rushline.db-wal")).unwrap();
    let middle = log.len() / 2;
    log[middle] ^= 1;
    site.write("rushline.db-wal", &log);

    assert_loss_is_reported(&site);
    assert!(site.ok(&["accept", "loss", "--dry-run"]).contains("is shorter"));
    assert_loss_is_reported(&site);
    assert!(fs::read(site.path("rushline.db-wal")).unwrap() == log, "the evidence is kept");

    site.ok(&["accept", "loss"]);
    let server = site.serve();
    assert!(server.client(&key).taken("x") < 200);
    assert_eq!(server.metric("rushline_ledger_replaced_tails_total"), 0.0);
    site.ok(&["audit"]);
}

#[test]
fn a_main_file_that_is_emptied_or_gone_is_refused_and_a_restore_there_raises_no_alarm() {
    let harms: [fn(&Site); 2] = [
        |site| site.write("rushline.db", ""),
        |site| fs::remove_file(site.path("rushline.db")).unwrap(),
    ];
    for harm in harms {
        let (site, server, key) = after_a_rush();
        site.ok(&["backup", "whole.db"]);
        drop(server);

        harm(&site);

        assert_loss_is_reported(&site);
        site.ok(&["restore", "whole.db", "--dry-run"]);
        assert_loss_is_reported(&site);
        site.ok(&["restore", "whole.db"]);
        site.ok(&["check"]);
        let server = site.serve();
        assert_eq!(server.client(&key).taken("x"), 200);
        assert!(!server.log().contains("replaced"), "{}", server.log());
    }
}

#[test]
fn another_store_in_its_place_is_refused_even_if_it_is_longer() {
    let (site, server, _) = after_a_rush();
    assert!(server.stop().success());
    let other = Site::with_items((0..300).map(|number| item(&format!("i{number}"), 1)));

    fs::copy(other.path("rushline.db"), site.path("rushline.db")).unwrap();

    assert_loss_is_reported(&site);
}

#[test]
fn restoring_an_older_backup_says_what_is_lost() {
    let site = Site::with_items([item("x", 5)]);
    site.ok(&["backup", "older.db"]);
    site.key("viewer");
    site.write("rushline.db", "");

    assert!(site.ok(&["restore", "older.db"]).contains("had reached entry 3"));
    site.ok(&["audit"]);
}

#[test]
fn a_head_file_that_is_old_damaged_or_gone_is_no_alarm() {
    let site = Site::with_items([item("x", 5)]);
    let old = fs::read(site.path("rushline.db-head")).unwrap();
    site.key("viewer");
    let mut damaged = fs::read(site.path("rushline.db-head")).unwrap();
    damaged[1] ^= 1;

    for content in [&old[..], &damaged, &old[..20]] {
        site.write("rushline.db-head", content);
        site.ok(&["audit"]);
    }
    fs::remove_file(site.path("rushline.db-head")).unwrap();
    site.ok(&["audit"]);
    assert!(!site.path("rushline.db-head").exists());
}

#[test]
fn a_shorter_line_is_reported_and_stops_nothing() {
    let site = Site::configured("room.capacity = 5");
    assert!(site.serve().stop().success());
    site.ok(&["room", "pause"]);
    let db = rusqlite::Connection::open(site.path("rushline.db")).unwrap();
    db.execute_batch("DELETE FROM batches WHERE journal = 'room' AND entries LIKE '%paused%'")
        .unwrap();

    assert_eq!(site.serve().metric("rushline_room_replaced_tails_total"), 1.0);
}

#[test]
fn nothing_is_granted_into_a_file_that_has_been_taken_away() {
    let (site, server, key) = after_a_rush();
    let client = server.client(&key);
    fs::rename(site.path("rushline.db"), site.path("away.db")).unwrap();
    assert_eq!(client.apply("late", "x").answer(), "store_down");
    assert!(server.log().contains("deleted, moved or replaced"), "{}", server.log());

    fs::rename(site.path("away.db"), site.path("rushline.db")).unwrap();
    crate::support::eventually("it decides again", || client.apply("late", "x").status == 200);
    assert_eq!(seats(&site), 201);
}
