//! An answer that was sent is never lost.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use rustix::process::Signal;

use crate::support::{Client, Served, Site, all_at_once, eventually, item};

/// Applies from eight threads until the server goes, which `end` brings about once `enough` are
/// granted. Gives the people who were told that they have a seat.
fn granted_until(
    client: &Client,
    round: usize,
    enough: usize,
    end: impl Fn() + Sync,
) -> Vec<String> {
    let answered = AtomicUsize::new(0);
    let granted = all_at_once(8, |thread| {
        let mut granted = Vec::new();
        for person in (0..20_000).map(|number| format!("p{round}-{thread}-{number}")) {
            let Ok(reply) = client.try_apply(&person, "x") else { break };
            assert_eq!(reply.answer(), "granted");
            granted.push(person);
            if answered.fetch_add(1, Ordering::Relaxed) == enough {
                end();
            }
        }
        granted
    });
    granted.concat()
}

fn holders(site: &Site) -> HashSet<String> {
    site.driver().machine().holders("x").iter().map(|(person, _)| person.to_string()).collect()
}

#[test]
fn every_answered_grant_survives_repeated_sigkill_under_load() {
    let site = Site::with_items([item("x", 1_000_000)]);
    let key = site.key("backend");
    let mut answered = Vec::new();

    for round in 0..12 {
        let server = site.serve();
        let client = server.client(&key);
        assert!(client.taken("x") >= answered.len() as u64);
        answered.extend(granted_until(&client, round, 100 + 37 * round, || {
            server.signal(Signal::KILL)
        }));
        if round % 4 == 1 {
            site.driver().snapshot().unwrap();
        }
    }

    let holders = holders(&site);
    assert!(answered.len() > 3000);
    assert!(answered.iter().all(|person| holders.contains(person)));
    site.ok(&["audit"]);
}

#[test]
fn sigterm_answers_everything_that_it_stores() {
    let site = Site::with_items([item("x", 1_000_000)]);
    let (key, server) = (site.key("backend"), site.serve());

    let answered = granted_until(&server.client(&key), 0, 200, || server.signal(Signal::TERM));

    assert!(server.stop().success());
    assert_eq!(holders(&site), answered.into_iter().collect());
}

/// A limit on the size of files fails writes as a full disk does, and needs no privileges.
#[cfg(target_os = "linux")]
fn limit_file_size(server: &Served, bytes: Option<u64>) {
    use rustix::process::{Resource, Rlimit, prlimit};
    prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gets_store_down_and_service_resumes_when_space_returns() {
    let site = Site::with_items([item("x", 100)]);
    let (key, server) = (site.key("backend"), site.serve());
    let client = server.client(&key);
    assert_eq!(client.apply("before", "x").status, 200);

    limit_file_size(&server, Some(site.path("rushline.db-wal").metadata().unwrap().len()));
    for attempt in 0..8 {
        let reply = client.apply(&format!("during{attempt}"), "x");
        assert_eq!((reply.status, reply.answer()), (503, "store_down"));
        assert!(reply.headers.contains_key("retry-after"));
        assert_eq!(client.taken("x"), 1);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!(server.private_client().get("/readyz").status, 200);

    limit_file_size(&server, None);
    eventually("service resumes", || client.apply("after", "x").status == 200);
    assert_eq!(holders(&site), ["before", "after"].map(String::from).into());
    site.ok(&["audit"]);
}
