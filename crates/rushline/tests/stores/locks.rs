//! Turns on PostgreSQL when the network, a process or a standby fails at the worst moment.

use rushline_journal::{Driver, Failure, Purpose};

use crate::{
    place::{driver, open},
    postgres::Postgres,
    relay::{Mishap, Relay},
    support::{all_at_once, eventually},
    tally::{Brief, heard, say},
};

fn is_waiting_for(postgres: &Postgres, event: &str) -> bool {
    postgres.sql(&format!("SELECT count(*) FROM pg_stat_activity WHERE wait_event = '{event}'"))
        == "1"
}

#[test]
fn a_turn_costs_two_round_trips_even_beside_another_process() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let (mut counted, mut other) = (driver(&relay.url()), driver(&postgres.url()));

    let trips = (0..20).map(|_| {
        say(&mut other, "a");
        say(&mut counted, "b");
        relay.round_trips()
    });

    // One that follows a pause catches up first.
    assert_eq!(trips.min(), Some(2));
}

#[test]
fn a_commit_in_doubt_acts_once_whether_or_not_it_arrived() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let mut driver = driver(&relay.url());

    for (mishap, runs_needed, place) in
        [(Mishap::AnswerLost, 1, 1), (Mishap::RequestLost, 2, 2), (Mishap::Silence, 1, 3)]
    {
        relay.arrange("INSERT INTO", mishap);
        let mut runs = 0;
        let answer = driver.write(|tally, _| {
            runs += 1;
            tally.add("a")
        });
        assert_eq!((answer.unwrap(), runs), (place, runs_needed));
    }
    assert_eq!(postgres.sql("SELECT count(*) FROM batches"), "4");
}

#[test]
fn a_commit_whose_evidence_is_no_longer_kept_is_not_decided_again() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let brief = |url: &str| Driver::<Brief>::open(open(url).unwrap()).unwrap();
    let (mut cut_off, mut other) = (brief(&relay.url()), brief(&postgres.url()));

    relay.arrange("INSERT INTO", Mishap::Silence);
    let answer = std::thread::scope(|scope| {
        let turn = scope.spawn(|| cut_off.write(|tally, _| tally.add("a")));
        eventually("the commit", || heard(&mut other) == "a");
        for word in ["b", "c"] {
            say(&mut other, word);
            other.snapshot().unwrap();
        }
        turn.join().unwrap()
    });

    assert!(matches!(answer, Err(Failure::OutcomeUnknown(_))), "{answer:?}");
    assert_eq!(heard(&mut cut_off), "a b c");
}

#[test]
fn a_holder_that_froze_while_being_sent_its_backlog_is_evicted() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let (frozen, mut other) = (open(&relay.url()).unwrap(), driver(&postgres.url()));
    // More than the sockets' buffers hold.
    say(&mut other, &"a".repeat(16 << 20));

    relay.arrange("pg_advisory_xact_lock", Mishap::Silence);
    std::thread::spawn(move || frozen.lock("kept", 0).map(drop));
    eventually("the server is stuck sending", || is_waiting_for(&postgres, "ClientWrite"));

    say(&mut other, "b");
    let log = std::fs::read_to_string(postgres.path("log")).unwrap();
    assert!(log.contains("due to administrator command"), "{log}");
}

#[test]
fn a_holder_that_waits_for_a_standby_is_left_alone() {
    let postgres = Postgres::start();
    let (mut waiting, mut other) = (driver(&postgres.url()), driver(&postgres.url()));
    let require_standby = |name: &str| {
        postgres.sql(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'"));
        postgres.sql("SELECT pg_reload_conf()");
    };
    // Only a commit made with `synchronous_commit` on waits at all.
    postgres.sql("ALTER DATABASE app SET synchronous_commit = off");
    require_standby("absent");
    postgres.restart_immediately();

    std::thread::scope(|scope| {
        scope.spawn(|| say(&mut waiting, "a"));
        eventually("the commit waits", || is_waiting_for(&postgres, "SyncRep"));
        assert!(matches!(other.write(|tally, _| tally.add("b")), Err(Failure::Store(_))));
        assert_eq!(other.store().read(Purpose::Side, "kept", 0, 0).unwrap().end, 0);
        require_standby("");
    });

    assert_eq!(heard(&mut other), "a");
}

#[test]
fn a_stricter_default_isolation_changes_nothing() {
    let postgres = Postgres::start();
    postgres.sql("ALTER DATABASE app SET default_transaction_isolation = serializable");

    all_at_once(4, |_| say(&mut driver(&postgres.url()), &["a"; 25].join(" ")));

    assert_eq!(postgres.sql("SELECT max(last_seq) FROM batches"), "101");
}
