//! What a newer release wrote says "upgrade", and is never skipped or called damage.

use rushline_gate::room;
use rushline_journal::{Batch, Driver, Machine, Purpose, Scan, Store, StoreError};
use rushline_ledger::{Event, Millis};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{
    place::Place,
    postgres::Postgres,
    released,
    support::{Site, eventually, item},
    tally::{Brief, say},
};

const NEWER_ENTRIES: [&str; 6] = [
    r#"{"type":"basket","person":"ann"}"#,
    r#"{"type":"people_listed","term":"spring"}"#,
    r#"{"type":"item","by":"a","record":{"id":"x","pool":{"name":"p","capacity":1,"overbook":2}}}"#,
    r#"{"type":"rules","by":"a","record":{"waitlist":"auction"}}"#,
    r#"{"type":"decision","person":"ann","items":["x"],"outcome":"granted","draw":7}"#,
    r#"{"type":"format","format":3}"#,
];

fn append(store: &dyn Store, journal: &str, entry: &str) {
    let (turn, page) = store.lock(journal, u64::MAX).unwrap();
    let entry = RawValue::from_string(entry.into()).unwrap();
    turn.commit(&Batch::seal(page.start(), page.start().at, [entry].iter()).unwrap()).unwrap();
}

#[track_caller]
fn assert_says_upgrade(said: &str) {
    assert!(said.contains("upgrade") && !said.contains("damaged"), "{said}");
}

#[test]
fn every_command_that_meets_a_newer_entry_says_upgrade() {
    for entry in NEWER_ENTRIES {
        let site = released::site();
        append(&*site.store(), "ledger", entry);

        for command in ["check", "audit", "export journal", "explain ann", "key create k", "serve"]
        {
            assert_says_upgrade(&site.fails(&command.split(' ').collect::<Vec<_>>()));
        }
    }
}

#[test]
fn a_running_node_stops_deciding_at_a_newer_entry_or_number() {
    let postgres = Postgres::start();
    type Harm<'a> = &'a dyn Fn(&Site);
    let harms: [(String, Harm); 4] = [
        (String::new(), &|site| append(&*site.store(), "ledger", NEWER_ENTRIES[1])),
        (String::new(), &|site| append(&*site.store(), "ledger", NEWER_ENTRIES[5])),
        (String::new(), &|site| {
            let db = rusqlite::Connection::open(site.path("rushline.db")).unwrap();
            db.execute_batch("PRAGMA user_version = 3").unwrap();
        }),
        (postgres.setting(), &|_| drop(postgres.sql("UPDATE rushline_format SET version = 3"))),
    ];
    for (setting, harm) in harms {
        let site = Site::configured(&setting);
        site.edit(&rushline_ledger::Edit::items([item("x", 5)]));
        let (key, server) = (site.key("backend"), site.serve());
        assert_eq!(server.client(&key).apply("ann", "x").answer(), "granted");

        harm(&site);

        let reply = server.client(&key).apply("bo", "x");
        assert_eq!(reply.answer(), "store_down");
        assert_says_upgrade(&reply.text);
        assert_says_upgrade(&server.log());
        eventually("it is not ready", || server.private_client().get("/readyz").status == 503);
    }
}

#[test]
fn a_newer_field_in_the_rooms_or_the_outboxs_journal_says_upgrade() {
    let site = released::site();
    let round = r#"{"channel":"c","node":1,"cursor":1,"found":[],"finished":[],"failed":[],
        "is_last":false,"paused":true}"#;
    append(&*site.store(), "outbox", round);
    let server = site.serve();
    eventually("the outbox stops", || server.log().contains("upgrade"));
    drop(server);

    append(&*site.store(), "room", r#"{"type":"tick","headroom":3}"#);
    assert_says_upgrade(&site.fails(&["room", "status"]));
}

/// Adds a field to each object in turn. The keys of `kept` are the user's own.
fn assert_no_field_is_skipped<E: DeserializeOwned>(store: &dyn Store, journal: &str) -> usize {
    let batches = store.read(Purpose::Side, journal, 0, u64::MAX).unwrap().batches;
    let with_a_field = |batch: &Batch| {
        assert!(batch.events::<E>().is_ok());
        let ends = batch.entries.match_indices('}').map(|(end, _)| batch.entries.split_at(end));
        let is_kept = |start: &str| start.rsplit_once('{').unwrap().0.ends_with(r#""kept":"#);
        let ends = ends.filter(|(start, _)| start.ends_with('}') || !is_kept(start));
        let changed = ends.map(|(start, end)| format!(r#"{start},"newer":1{end}"#));
        changed.map(|entries| Batch { entries, ..batch.clone() }).collect::<Vec<_>>()
    };
    let changed: Vec<_> = batches.iter().flat_map(with_a_field).collect();
    for batch in &changed {
        assert!(batch.events::<E>().is_err(), "{}", batch.entries);
    }
    changed.len()
}

#[test]
fn no_field_is_skipped_at_any_depth() {
    let site = released::site();
    assert!(assert_no_field_is_skipped::<Event>(&*site.store(), "ledger") > 70);
    assert!(assert_no_field_is_skipped::<room::Event>(&*site.store(), "room") > 10);
}

#[test]
fn audit_wants_the_caller_of_a_key_only_from_format_2() {
    let (site, nameless) = (released::site(), r#"{"type":"key_revoked","name":"gone"}"#);
    append(&*site.store(), "ledger", nameless);
    site.ok(&["audit"]);

    site.key("viewer");
    append(&*site.store(), "ledger", nameless);

    assert!(site.fails(&["audit"]).contains("no caller"));
}

#[test]
fn creating_and_revoking_a_key_record_who_did_it() {
    let site = released::site();
    site.ok(&["key", "create", "portal"]);
    site.ok(&["key", "revoke", "portal"]);

    let store = site.store();
    let entries = Scan::new(&*store, "ledger", released::ENTRIES).entries::<Value>();
    let callers: Vec<_> = entries.filter_map(|it| it.unwrap().event.get("by").cloned()).collect();
    assert_eq!(callers, ["command line"; 2]);
}

/// [`Brief`], as a later release might have it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Later {
    words: Vec<String>,
    added_since: u32,
}

impl Machine for Later {
    type Event = String;

    const JOURNAL: &'static str = Brief::JOURNAL;
    const SNAPSHOT_LAYOUT: u32 = Brief::SNAPSHOT_LAYOUT + 1;
    const KEEPS_HISTORY: bool = false;

    fn replay(&mut self, word: &String, _: Millis) {
        self.words.push(word.clone());
    }

    fn settle(&mut self, _: Millis) {}

    fn wake_at(&self) -> Option<Millis> {
        None
    }

    fn take_events(&mut self) -> impl Iterator<Item = String> {
        std::iter::empty()
    }
}

#[test]
fn a_journal_that_is_cut_survives_a_later_layout_which_the_earlier_release_refuses() {
    let place = Place::sqlite();
    let mut earlier = place.driver::<Brief>();
    for words in ["a b", "c d"] {
        say(&mut earlier, words);
        earlier.snapshot().unwrap();
    }
    say(&mut earlier, "e");

    let mut later: Driver<Later> = place.driver();
    assert_eq!(later.machine().words.concat(), "abcde");

    later.snapshot().unwrap();
    assert!(matches!(place.refusal::<Brief>(), StoreError::Newer(_)));
}
