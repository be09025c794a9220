//! Backup and restore, and stores that must be refused.

use crate::support::{Site, item};

fn run_sql(site: &Site, file: &str, sql: &str) {
    rusqlite::Connection::open(site.path(file)).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_backup_taken_while_serving_restores_seats_keys_and_idempotency_keys() {
    let site = Site::with_items([item("x", 5)]);
    let (key, server) = (site.key("backend"), site.serve());
    let first = server.client(&key).with("Idempotency-Key", "k").apply("a", "x");
    site.ok(&["backup", "monday.db"]);
    server.client(&key).apply("b", "x");
    let backup = site.path("monday.db");
    let (backup, unread) = (backup.to_str().unwrap(), std::fs::read(&backup).unwrap());

    let elsewhere = Site::new();
    assert!(elsewhere.ok(&["restore", backup, "--dry-run"]).starts_with("Would restore 4 entries"));
    assert!(!elsewhere.path("rushline.db").exists());
    elsewhere.ok(&["restore", backup]);

    let server = elsewhere.serve();
    let client = server.client(&key);
    assert_eq!(client.taken("x"), 1);
    assert_eq!(client.with("Idempotency-Key", "k").apply("a", "x").json, first.json);
    assert_eq!(std::fs::read(backup).unwrap(), unread);
}

#[test]
fn neither_command_overwrites_anything() {
    let site = Site::with_items([item("x", 5)]);
    site.ok(&["backup", "copy.db"]);

    assert!(site.fails(&["backup", "copy.db"]).contains("already exists"));
    assert!(site.fails(&["restore", "copy.db"]).contains("not empty"));
    assert!(site.fails(&["restore", "copy.db", "--dry-run"]).contains("not empty"));
}

#[test]
fn a_damaged_backup_restores_nothing() {
    let site = Site::with_items([item("x", 5)]);
    site.ok(&["backup", "copy.db"]);
    run_sql(&site, "copy.db", "UPDATE batches SET entries = replace(entries, ':5', ':6')");
    site.configure("store = 'new.db'");

    let error = site.fails(&["restore", "copy.db"]);

    assert!(error.contains("copy.db: it is damaged"), "{error}");
    assert!(!site.path("new.db").exists());
}

#[test]
fn a_store_that_cannot_be_trusted_is_refused_by_name_and_left_as_it_is() {
    type Harm = fn(&Site);
    let table: [(&str, Harm); 6] = [
        ("newer release", |site| run_sql(site, "rushline.db", "PRAGMA user_version = 99")),
        ("not a rushline store", |site| site.write("rushline.db", "id,capacity\n".repeat(100))),
        ("damaged", |site| run_sql(site, "rushline.db", "DELETE FROM batches WHERE first_seq = 1")),
        ("damaged", |site| {
            let whole = std::fs::read(site.path("rushline.db")).unwrap();
            site.write("rushline.db", &whole[..whole.len() / 2]);
        }),
        ("damaged", |site| {
            site.driver().snapshot().unwrap();
            run_sql(
                site,
                "rushline.db",
                "UPDATE batches SET entries = replace(entries, ':5', ':6')",
            );
        }),
        ("damaged", |site| {
            site.driver().snapshot().unwrap();
            run_sql(site, "rushline.db", "DELETE FROM batches WHERE first_seq = 3");
        }),
    ];
    for (why, harm) in table {
        let site = Site::with_items([item("x", 5)]);
        site.key("backend");
        // As any store has them that was ever served.
        rushline::service::Signer::of(&*site.store()).unwrap();
        harm(&site);
        let before = std::fs::read(site.path("rushline.db")).unwrap();

        for command in ["serve", "check"] {
            let error = site.fails(&[command]);
            assert!(error.contains("rushline.db") && error.contains(why), "{command}: {error}");
        }
        site.fails(&["audit"]);
        assert!(
            std::fs::read(site.path("rushline.db")).unwrap() == before,
            "{why}: it was changed"
        );
    }
}

#[test]
fn a_backup_does_not_take_the_name_of_a_side_file() {
    let site = Site::new();
    site.key("viewer");
    assert!(site.fails(&["backup", "rushline.db-journal"]).contains("part of the store"));
}
