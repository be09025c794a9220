//! Clocks that jump, under the built binary and under PostgreSQL.

use rushline_ledger::{Edit, Millis, Phase, Rules};
use serde_json::json;

use crate::{
    clock::Clock,
    postgres::{Postgres, succeed},
    support::{Client, Served, Site, eventually, item},
};

const DAY: i64 = 24 * 3600;
const YEAR: i64 = 365 * DAY;
const SKEW: &str = "rushline_ledger_clock_skew_seconds";

/// A site whose only phase closes tomorrow, and its key.
fn open_until_tomorrow(setting: &str) -> (Site, String) {
    let site = Site::configured(setting);
    let closes = Some(Millis::from(jiff::Timestamp::now()).plus(DAY * 1000));
    let rules = Rules { phases: vec![Phase { closes, ..Phase::default() }], ..Rules::default() };
    site.edit(&Edit { items: vec![item("x", 50).into()], ..Edit::rules(rules) });
    let key = site.key("backend");
    (site, key)
}

fn serve(site: &Site, clock: &Clock) -> Served {
    site.serve_by(clock.over(site.command(&["serve"])))
}

fn hold(client: &Client, person: &str, length: &str) {
    let body = json!({"items": ["x"], "hold": length});
    assert_eq!(client.post(&format!("/v1/people/{person}/apply"), body).answer(), "held");
}

fn a_jump_changes_nothing(site: &Site, key: &str, server: Served, clock: &Clock) {
    let client = server.client(key);
    hold(&client, "ann", "1h");

    for (person, jump) in [("bo", YEAR), ("cy", 0), ("di", -YEAR), ("ed", 0)] {
        clock.set_ahead_by(jump);
        assert_eq!(client.apply(person, "x").answer(), "granted");
        assert!((server.metric(SKEW) + jump as f64).abs() < 60.0);
    }

    assert_eq!(client.taken("x"), 5);
    assert!(server.log().contains("the clock jumped, and is not believed"), "{}", server.log());
    site.ok(&["check"]);
}

#[test]
fn a_running_server_does_not_believe_a_jump() {
    let ((site, key), clock) = (open_until_tomorrow(""), Clock::ahead_by(0));
    a_jump_changes_nothing(&site, &key, serve(&site, &clock), &clock);
}

#[test]
fn nor_one_of_the_databases_clock() {
    let (postgres, clock) = (Postgres::start(), Clock::ahead_by(0));
    succeed(clock.over(postgres.tool("pg_ctl")).args(["-D", "data", "-l", "log", "restart"]));
    let (site, key) = open_until_tomorrow(&postgres.setting());
    a_jump_changes_nothing(&site, &key, site.serve(), &clock);
}

#[test]
fn a_nodes_own_clock_decides_nothing_on_postgres() {
    let (postgres, clock) = (Postgres::start(), Clock::ahead_by(YEAR));
    let (site, key) = open_until_tomorrow(&postgres.setting());

    assert_eq!(serve(&site, &clock).client(&key).apply("ann", "x").answer(), "granted");
    site.ok(&["check"]);
}

#[test]
fn a_store_that_is_ahead_fails_check_and_has_a_way_back_under_a_running_server() {
    let (site, key) = open_until_tomorrow("");
    let (server, wrong) = (site.serve(), Clock::ahead_by(YEAR));
    let client = server.client(&key);
    succeed(&mut wrong.over(site.command(&["key", "create", "early"])));
    assert_eq!(client.apply("ann", "x").answer(), "closed");

    assert!(site.fails(&["check"]).contains("the store's time is ahead"));
    assert!(server.log().contains("the store's time is ahead"), "{}", server.log());
    site.ok(&["accept", "clock", "--dry-run"]);
    site.fails(&["check"]);
    site.ok(&["accept", "clock"]);

    assert_eq!(client.apply("ann", "x").answer(), "granted");
    assert_eq!(site.serve().client(&key).apply("bo", "x").answer(), "granted");
    site.ok(&["check"]);
    site.ok(&["audit"]);
}

#[test]
fn a_server_that_started_ahead_comes_back_too_with_its_holds_and_its_line() {
    let site = Site::configured("room.capacity = 5");
    site.edit(&Edit::items([item("x", 5)]));
    let (key, clock) = (site.key("backend"), Clock::ahead_by(YEAR));
    let server = serve(&site, &clock);
    let client = server.private_client().with_key(&key);
    hold(&client, "ann", "1h");
    Client::new(server.public).get("/");
    clock.set_ahead_by(0);

    site.ok(&["accept", "clock"]);

    hold(&client, "bo", "1h");
    for person in ["ann", "bo"] {
        let until = &client.get(&format!("/v1/people/{person}")).json["seats"][0]["until"];
        let until: jiff::Timestamp = until.as_str().unwrap().parse().unwrap();
        assert!((1..=3600).contains(&(until.as_second() - jiff::Timestamp::now().as_second())));
    }
    Client::new(server.public).get("/");
    assert!(server.stop().success());
    site.ok(&["check"]);
    site.ok(&["audit"]);
}

#[test]
fn a_server_that_started_with_the_wrong_time_follows_the_correction() {
    for wrong in [YEAR, -YEAR] {
        let ((site, key), clock) = (open_until_tomorrow(""), Clock::ahead_by(wrong));
        let server = serve(&site, &clock);

        clock.set_ahead_by(0);

        assert_eq!(server.client(&key).apply("ann", "x").answer(), "granted");
        assert_eq!(server.metric(SKEW), 0.0);
    }
}

#[test]
fn a_jump_that_was_right_is_believed_once_it_is_accepted() {
    let ((site, key), clock) = (open_until_tomorrow(""), Clock::ahead_by(0));
    let server = serve(&site, &clock);
    clock.set_ahead_by(2 * DAY);
    assert_eq!(server.client(&key).apply("ann", "x").answer(), "granted");

    succeed(&mut clock.over(site.command(&["accept", "clock"])));

    assert_eq!(server.client(&key).apply("bo", "x").answer(), "closed");
    assert_eq!(server.metric(SKEW), 0.0);
}

#[test]
fn a_step_backwards_stops_neither_the_line_nor_holds_even_across_a_restart() {
    for is_restarted in [false, true] {
        let site = Site::configured("room = { capacity = 1, idle = '2s' }");
        site.edit(&Edit::items([item("x", 5)]));
        let (key, clock) = (site.key("backend"), Clock::ahead_by(0));
        let mut server = serve(&site, &clock);
        let status = |server: &Served, pass: &str| {
            Client::new(server.public).with("Cookie", pass).get("/.rushline/status")
        };
        let [_, second] = [(); 2].map(|()| {
            let cookie = status(&server, "").headers["set-cookie"].to_str().unwrap().to_owned();
            let pass = cookie.split_once(';').unwrap().0.to_owned();
            status(&server, &pass);
            pass
        });
        hold(&server.private_client().with_key(&key), "ann", "2s");

        clock.set_ahead_by(-3600);
        if is_restarted {
            drop(server);
            server = serve(&site, &clock);
        }

        let page = Client::new(server.public).with("Cookie", &second);
        eventually("the second goes in", || page.get("/v1/openapi.json").status == 200);
        eventually("the hold lapses", || server.private_client().with_key(&key).taken("x") == 0);
    }
}
