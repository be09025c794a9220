//! A store that release 0.1.0 wrote, in format 1, must open whole.
//!
//! It holds every type of entry, a line of three and two undelivered notices. The room's and the
//! outbox's journals are cut behind their snapshots. The sheets beside it are that release's exports.

use std::collections::BTreeSet;

use rushline_journal::{IfAbsent, Location, Purpose, Store};

use crate::{
    clock::Clock,
    postgres::Postgres,
    support::{Client, Site, eventually},
};

pub const KEY: &str = "rl_55d128914798296034c858431baf8cafc5d5a08d6b7fb8aa";
pub const ENTRIES: u64 = 35;
pub const JOURNALS: [&str; 3] = ["ledger", "room", "outbox"];
/// In seconds since 1970.
const WRITTEN_AT: i64 = 1_767_603_611;

const SETTINGS: &str = "room.capacity = 1
webhook = [{ name = 'office', url = 'http://127.0.0.1:1/', secret = 'whsec_c2VjcmV0' }]";

/// One inside, and then the line in order.
const PASSES: [&str; 4] = [
    "rushline=FpnYNRYk3J0AAAM3GsT5VMO_gj4CPtWL24vSJar3VBc",
    "rushline=MaSQeYzystoAAAM3GsT5Xh6Fm16uxs7sCupA1RGQWh0",
    "rushline=HYM4VM78g48AAAM3GsUJHBG7g8Qc0mnkPg1iVWt6Ugg",
    "rushline=UMOyvV3j0i0AAAM3GsUZFDEjNchO15j8BklzrprPEy8",
];

const SHEETS: [(&str, &str); 4] = [
    ("items", include_str!("format-1/items.csv")),
    ("people", include_str!("format-1/people.csv")),
    ("seats", include_str!("format-1/seats.csv")),
    ("waitlists", include_str!("format-1/waitlists.csv")),
];

pub fn site() -> Site {
    let site = Site::configured(SETTINGS);
    site.write("rushline.db", include_bytes!("format-1/store.sqlite"));
    site
}

/// Nothing in the store has fallen due by then.
fn a_minute_later() -> Clock {
    Clock::ahead_by(WRITTEN_AT + 60 - jiff::Timestamp::now().as_second())
}

fn format_of(site: &Site, file: &str) -> u32 {
    let db = rusqlite::Connection::open(site.path(file)).unwrap();
    db.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

fn entries_after(site: &Site, seq: u64) -> Vec<serde_json::Value> {
    let lines = site.ok(&["export", "journal", "--format", "jsonl", "--after", &seq.to_string()]);
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_ledger_is_whole(site: &Site) {
    for (sheet, exported) in SHEETS {
        assert_eq!(site.ok(&["export", sheet]), exported);
    }
    assert_eq!(site.ok(&["key", "list"]), "office\toperator\n");
    assert!(site.ok(&["explain", "bo"]).contains("Offered pottery"));
    assert!(site.ok(&["audit"]).contains(&format!("{ENTRIES} entries")));
}

fn assert_line_is_whole(site: &Site) {
    let room: serde_json::Value =
        serde_json::from_str(&site.ok(&["room", "status", "--json"])).unwrap();
    assert_eq!((&room["inside"], &room["waiting"]), (&1.into(), &3.into()));
    assert_eq!(room["message"], "Back soon");
}

/// The next change puts a format entry first, and both are audited.
fn assert_format_is_raised_by_a_change(site: &Site) {
    site.ok(&["key", "revoke", "office"]);
    let [format, .., revoked] = &entries_after(site, ENTRIES)[..] else { panic!() };
    assert_eq!((&format["type"], &format["format"]), (&"format".into(), &2.into()));
    assert_eq!(revoked["by"], "command line");
    site.ok(&["audit"]);
}

#[test]
fn it_opens_whole_and_only_a_change_raises_its_format() {
    let site = site();
    let before = std::fs::read(site.path("rushline.db")).unwrap();

    assert_ledger_is_whole(&site);
    assert_line_is_whole(&site);
    let types = entries_after(&site, 0).into_iter().map(|entry| entry["type"].to_string());
    assert_eq!(types.collect::<BTreeSet<_>>().len(), 10);
    site.ok(&["check"]);
    site.ok(&["backup", "backup.db"]);
    site.ok(&["key", "revoke", "office", "--dry-run"]);
    let clock = a_minute_later();
    let mut refused = clock.over(site.command(&["key", "revoke", "nobody"]));
    assert!(!refused.output().unwrap().status.success());
    assert!(std::fs::read(site.path("rushline.db")).unwrap() == before);
    assert_eq!(format_of(&site, "backup.db"), 1);

    assert_format_is_raised_by_a_change(&site);
    assert_eq!(format_of(&site, "rushline.db"), 2);
}

#[test]
fn a_server_carries_on_with_its_line_its_outbox_and_its_answers() {
    let (site, clock) = (site(), a_minute_later());

    // The second start reads both formats.
    for _ in 0..2 {
        let server = site.serve_by(clock.over(site.command(&["serve"])));
        let ahead = PASSES.map(|pass| {
            let status = Client::new(server.public).with("Cookie", pass).get("/v1/openapi.json");
            (status.status, status.json["ahead"].as_u64())
        });
        assert_eq!(ahead, [(200, None), (429, Some(0)), (429, Some(1)), (429, Some(2))]);
        let waiting = r#"rushline_notices_waiting{channel="webhook-office"}"#;
        eventually("both notices wait", || server.metric(waiting) == 2.0);
        let repeat = server.private_client().with_key(KEY).with("Idempotency-Key", "first");
        assert_eq!(repeat.apply("ann", "pottery").json["seq"], 15);
        assert!(server.stop().success());
    }
}

#[test]
fn it_can_be_restored_to_postgres() {
    let (postgres, old) = (Postgres::start(), site());
    let site = Site::configured(&postgres.setting());

    site.ok(&["restore", old.path("rushline.db").to_str().unwrap()]);

    assert_ledger_is_whole(&site);
    assert_eq!(postgres.sql("SELECT version FROM rushline_format"), "1");
    assert_format_is_raised_by_a_change(&site);
    assert_eq!(postgres.sql("SELECT version FROM rushline_format"), "2");
}

#[test]
fn the_same_rows_open_whole_on_postgres() {
    let (postgres, old) = (Postgres::start(), site());
    let site = Site::configured(&(postgres.setting() + SETTINGS));
    let from = Location::File(old.path("rushline.db")).open(IfAbsent::Fail).unwrap();
    JOURNALS.iter().for_each(|journal| copy_rows(&*from, &*site.store(), journal));
    postgres.sql("UPDATE rushline_format SET version = 1");

    assert_ledger_is_whole(&site);
    assert_line_is_whole(&site);

    // By the database's clock both notices are too old to send, which shows that they were there.
    let server = site.serve();
    let given_up = r#"rushline_notices_total{channel="webhook-office",result="given_up"}"#;
    eventually("both notices are found", || server.metric(given_up) >= 2.0);
}

fn copy_rows(from: &dyn Store, to: &dyn Store, journal: &str) {
    let batches = from.read(Purpose::Side, journal, 0, u64::MAX).unwrap().batches;
    to.lock(journal, 0).unwrap().0.commit(&batches).unwrap();
    let (seq, bytes) = (from.snapshot_seq(journal).unwrap(), from.load_snapshot(journal).unwrap());
    to.save_snapshot(journal, seq.unwrap(), &bytes.unwrap()).unwrap();
}
