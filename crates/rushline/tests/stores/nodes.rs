//! Several servers on one PostgreSQL, through the built binary.

use rustix::process::Signal;
use serde_json::json;

use crate::{
    load::{Cluster, Load},
    postgres::{Postgres, url_at},
    support::{Site, all_at_once, eventually, item},
};

/// 1,500 people, each of whom looks at another node as soon as they have their answer.
pub fn rush_for_a_hundred_seats(url: &str) -> Cluster {
    let cluster = Cluster::start(url, 100);
    let granted = all_at_once(30, |thread| {
        let clients = [0, 1, 2].map(|node| cluster.client(node));
        let is_granted = |turn: &usize| {
            let (person, node) = (format!("p{thread}-{turn}"), thread + turn);
            let (reply, elsewhere) =
                (clients[node % 3].apply(&person, "x"), &clients[(node + 1) % 3]);
            if reply.answer() == "granted" {
                let seen = elsewhere.get(&format!("/v1/people/{person}"));
                assert_eq!(seen.json["seats"][0]["item"], "x");
            } else {
                assert_eq!((reply.answer(), elsewhere.taken("x")), ("full", 100));
            }
            reply.status == 200
        };
        (0..50).filter(is_granted).count()
    });
    assert_eq!(granted.iter().sum::<usize>(), 100);
    cluster.site.ok(&["audit"]);
    cluster
}

#[test]
fn three_nodes_sell_each_seat_once_on_two_connections_each() {
    let postgres = Postgres::start();

    let cluster = rush_for_a_hundred_seats(&postgres.url());

    let answers = "SELECT outcome, count(*) FROM decisions GROUP BY 1 ORDER BY 1";
    assert_eq!(postgres.sql(answers), "granted|100\nrefused|1400");
    all_at_once(12, |thread| assert_eq!(cluster.client(thread % 3).get("/v1/journal").status, 200));
    let open = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'rushline'";
    assert_eq!(postgres.sql(open), "6");
}

#[test]
fn three_nodes_sell_each_seat_once_through_pgbouncer() {
    let postgres = Postgres::start();
    let bouncer = postgres.bouncer(2);

    rush_for_a_hundred_seats(&url_at(bouncer.port));
}

#[test]
fn keys_and_repeats_count_on_every_node_at_once() {
    let postgres = Postgres::start();
    let cluster = Cluster::start(&postgres.url(), 5);
    let repeat = |node| cluster.client(node).with("Idempotency-Key", "k").apply("ann", "x");

    let replies = all_at_once(3, repeat);
    assert!(replies.iter().all(|it| it.json["changed"] == true && it.text == replies[0].text));

    cluster.site.ok(&["key", "revoke", "backend"]);
    for node in 0..3 {
        assert_eq!(cluster.client(node).get("/v1/items/x").status, 401);
        assert_eq!(cluster.client(node).apply("bo", "x").status, 401);
    }
}

#[test]
fn restarting_each_node_in_turn_under_load_loses_no_request() {
    let postgres = Postgres::start();
    let mut cluster = Cluster::start(&postgres.url(), u32::MAX);
    let (load, store) = (Load::on(&cluster), cluster.site.store());

    for node in 0..3 {
        // With the lock held here, the node is sure to have requests under way when told to stop.
        let turn = store.lock("ledger", u64::MAX).unwrap();
        let waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        eventually("every node waits", || postgres.sql(waiting) == "3");
        load.redirect(node, cluster.client((node + 1) % 3));
        let old = cluster.nodes.remove(node);
        old.signal(Signal::TERM);
        eventually("it drains", || old.log().contains("draining"));
        drop(turn);
        assert!(old.stop().success());
        cluster.nodes.insert(node, cluster.site.serve());
        load.redirect(node, cluster.client(node));
        load.wait_for_grants(0..3);
    }

    let seen = load.finish();
    assert_eq!((&seen.turned_away, &seen.unknown), (&vec![], &vec![]));
    cluster.confirm(&postgres, &seen);
}

#[test]
fn a_site_moves_from_sqlite_to_postgres_and_back_with_its_keys_and_answers() {
    let (postgres, site) = (Postgres::start(), Site::with_items([item("x", 2)]));
    let key = site.key("backend");
    let apply = |person: &str| {
        let server = site.serve();
        server.client(&key).with("Idempotency-Key", "k").apply(person, "x").json
    };
    let move_to = |setting: &str, backup| {
        site.ok(&["backup", backup]);
        site.configure(setting);
        site.ok(&["restore", backup, "--dry-run"]);
        site.ok(&["restore", backup]);
    };
    let first = apply("ann");

    move_to(&postgres.setting(), "from-sqlite");
    assert_eq!(apply("ann"), first);
    assert_eq!(apply("bo")["outcome"], json!("granted"));
    assert!(site.fails(&["restore", "from-sqlite"]).contains("not empty"));

    move_to("store = 'new.db'", "from-postgres");
    assert_eq!(apply("cy")["code"], json!("full"));
    site.ok(&["audit"]);
}
