//! Reaching PostgreSQL: passwords, rights, several hosts, and what is said when it fails.

use std::net::TcpListener;

use crate::{
    place::{driver, open, refusal},
    postgres::{PASSWORD, Postgres},
    support::Site,
    tally::{heard, say},
};

#[test]
fn the_password_can_come_from_the_environment_and_is_never_shown() {
    let postgres = Postgres::start();
    let site = Site::configured(&postgres.setting().replace(&format!(":{PASSWORD}"), ""));
    let create_key = |password: &str| {
        let mut command = site.command(&["key", "create", "shop"]);
        let ran = command.env("PGPASSWORD", password).env("RUST_LOG", "trace").output().unwrap();
        let said = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert!(!said.contains(password), "{said}");
        (ran.status.success(), said)
    };

    let (is_done, said) = create_key("wrong-h0rse");
    assert!(!is_done && said.contains("password authentication failed"), "{said}");
    assert!(create_key(PASSWORD).0);

    site.configure(&postgres.setting());
    let ran = site.run(&["check"]);
    assert!(!format!("{ran:?}").contains(PASSWORD), "{ran:?}");
    postgres.crash();
    let said = site.fails(&["key", "list"]);
    assert!(said.contains("postgres://app@127.0.0.1") && !said.contains(PASSWORD), "{said}");
}

#[test]
fn a_user_with_nothing_but_a_schema_has_enough() {
    let postgres = Postgres::start();
    postgres.sql("ALTER DATABASE app OWNER TO postgres");
    let said = refusal(&postgres.url());
    assert!(said.contains("CREATE SCHEMA rushline AUTHORIZATION"), "{said}");

    postgres.sql("CREATE SCHEMA rushline AUTHORIZATION app");
    say(&mut driver(&postgres.url()), "a");

    let elsewhere = "SELECT count(*) FROM pg_class
        WHERE relowner = 'app'::regrole AND relnamespace::regnamespace::text !~ 'rushline|pg_toast'";
    assert_eq!(postgres.sql(elsewhere), "0");
}

#[test]
fn stores_in_two_schemas_share_neither_entries_nor_locks() {
    let postgres = Postgres::start();
    let [mut spring, mut user] =
        ["spring", "user"].map(|name| driver(&format!("{}?schema={name}", postgres.url())));

    let within_a_turn = spring.write(|tally, _| (tally.add("a"), say(&mut user, "b")));

    within_a_turn.unwrap();
    assert_eq!([heard(&mut spring), heard(&mut user)], ["a", "b"]);
}

#[test]
fn a_database_that_cannot_hold_every_name_is_refused() {
    let postgres = Postgres::start();
    postgres.sql("CREATE DATABASE latin OWNER app ENCODING 'LATIN1' TEMPLATE template0");

    assert!(refusal(&format!("{}?dbname=latin", postgres.url())).contains("LATIN1"));
}

#[test]
fn a_unix_socket_works() {
    let postgres = Postgres::start();
    let (folder, port) = (postgres.path(""), postgres.port);

    open(&format!("postgresql:///app?host={}&port={port}&user=app", folder.display())).unwrap();
}

#[test]
fn of_several_hosts_the_primary_is_used_before_and_after_a_failover() {
    let primary = Postgres::start();
    let standby = primary.standby();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let ports = [silent.local_addr().unwrap().port(), standby.port, primary.port];
    let hosts = ports.map(|port| format!("127.0.0.1:{port}")).join(",");
    let mut driver = driver(&format!("postgres://app:{PASSWORD}@{hosts}/app?connect_timeout=3"));
    drop(silent);
    say(&mut driver, "a");

    // A clean stop sends the standby everything.
    primary.control(&["stop", "-m", "fast"]);
    let said = driver.catch_up().unwrap_err().to_string();
    assert!(said.contains("does not allow writes") && said.contains("refused"), "{said}");
    standby.control(&["promote"]);

    say(&mut driver, "b");
    assert_eq!((heard(&mut driver).as_str(), driver.replaced_tails()), ("a b", 0));
}
