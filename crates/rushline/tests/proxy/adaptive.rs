//! The limit that the gate finds, and ordinary use that must not wait for it.

use serde_json::json;

use crate::{mock::Mock, rig::Rig, support::eventually};

const SESSION: &str = "Cookie: sid=1\r\n";

#[test]
fn one_visitors_polls_and_parallel_calls_hold_up_none_of_their_pages() {
    let rig = Rig::new("");
    for page in 1..=10 {
        assert_eq!(rig.ask("GET /page", SESSION).subject(), "200");
        let _left = rig.send(&format!("GET /socket.io/?hold={page}"), SESSION);
        rig.origin.until_holding(page);
    }
    let _calls: Vec<_> =
        (0..40).map(|call| rig.send(&format!("GET /api/hold?{call}"), SESSION)).collect();
    rig.origin.until_holding(50);
    assert_eq!(rig.ask("GET /page", SESSION).subject(), "200");
    assert_eq!(rig.count("default", "waited_total"), 0);
}

#[test]
fn the_limit_grows_past_a_crowd_of_long_polls() {
    let rig = Rig::new("");
    assert_eq!(rig.ask("GET /page", "").subject(), "200");
    let _polls: Vec<_> = (0..200).map(|poll| rig.send(&format!("GET /hold?{poll}"), "")).collect();
    rig.origin.until_holding(200);
    assert_eq!(rig.ask("GET /page", "").subject(), "200");
    assert_eq!(rig.count("default", "refused_total"), 0);
}

#[test]
fn a_ceiling_counts_long_polls_unless_their_route_holds_no_slot() {
    let settings = "origin.threads = 2\norigin.queue = 0\norigin.streams = 3\n\
                    [[route]]\nname = 'poll'\npath = '/poll/*'\nhold_slot = false";
    let rig = Rig::new(settings);
    let _polls = [1, 2, 3].map(|poll| rig.send(&format!("GET /poll/hold?{poll}"), ""));
    rig.origin.until_holding(3);
    assert_eq!(rig.ask("GET /poll/hold?4", "").summary(), "503 busy");
    assert_eq!(rig.ask("GET /page", "").subject(), "200");
    let _others = [1, 2].map(|poll| rig.send(&format!("GET /hold?{poll}"), ""));
    rig.origin.until_holding(5);
    assert_eq!(rig.ask("GET /page", "").summary(), "503 busy");
    assert_eq!(rig.count("poll", "streams"), 3);
}

#[test]
fn a_queue_that_stands_is_cut_short_unless_its_timeout_was_set() {
    let rig = Rig::new(
        "[[route]]\nname = 'kept'\npath = '/kept/*'\nlimit = 1\nqueue_timeout = '5m'\n\
         [[route]]\nname = 'cut'\npath = '/cut/*'\nlimit = 1",
    );
    let crowd = |route| -> Vec<_> {
        (0..60).map(|at| rig.send(&format!("GET /{route}/hold?{at}"), "")).collect()
    };
    let _waiting = ["kept", "cut"].map(crowd);
    rig.until("cut", "refused_total", 59);
    assert_eq!([rig.count("kept", "queued"), rig.count("kept", "refused_total")], [59, 0]);
}

#[test]
fn failures_lower_the_limit_which_is_reported_and_outlasts_a_reload() {
    let origin = Mock::with(|visit| {
        if visit.request.subject() != "/down" {
            return visit.answer();
        }
        visit.wire.write("HTTP/1.1 503 Down\r\nContent-Length: 0\r\n\r\n");
        true
    });
    let rig = Rig::before(origin, "");
    let viewer = rig.served.private_client().with_key(&rig.site.key("viewer"));
    let found = || viewer.get("/v1/gate").json["adaptive"].clone();
    assert_eq!(
        found(),
        json!({"limit": 64, "base_latency_ms": null, "reason": "start", "full": false})
    );
    eventually("a base is known", || {
        rig.ask("GET /", "");
        found()["base_latency_ms"].as_f64() > Some(0.0)
    });
    eventually("the limit falls", || {
        rig.ask("GET /down", "");
        rig.count("default", "limit") < 64
    });

    rig.reload("origin.timeout = '30s'");
    assert_eq!(found()["reason"], "failures");
    assert_eq!(rig.served.metric("rushline_gate_adaptive_reason{reason=\"failures\"}"), 1.0);
    assert!(rig.served.metric("rushline_gate_adaptive_limit") < 64.0);
    assert!(rig.served.metric("rushline_gate_base_latency_seconds") > 0.0);

    rig.reload("origin.adaptive = false");
    let report = viewer.get("/v1/gate").json;
    assert_eq!([&report["adaptive"], &report["routes"][0]["limit"]], [&json!(null); 2]);
}
