//! Counters, health, reloading and stopping.

use rustix::process::Signal;
use serde_json::json;

use crate::{
    mock::Mock,
    rig::{Rig, config},
    support::{Client, Site, all_at_once, eventually},
    wire::Wire,
};

fn slow(limit: u32) -> String {
    format!("[[route]]\nname = 'slow'\npath = '/hold'\nlimit = {limit}\nqueue = 1\n")
}

#[test]
fn a_full_gate_stays_healthy_and_reports_each_route() {
    let rig = Rig::new(&slow(1));
    let private = rig.served.private_client();
    assert_eq!(private.get("/readyz?strict").status, 200);
    let mut clients = [(); 2].map(|()| rig.send("GET /hold", ""));
    rig.until("slow", "queued", 1);
    rig.origin.until_holding(1);
    assert!((3..=12).contains(&rig.ask("GET /hold", "").header("retry-after").parse().unwrap()));
    let statuses =
        ["/healthz", "/readyz", "/readyz?strict", "/v1/gate"].map(|at| private.get(at).status);
    assert_eq!(statuses, [200, 200, 503, 401]);

    let viewer = private.with_key(&rig.site.key("viewer"));
    let routes = &viewer.get("/v1/gate").json["routes"];
    let fields = [
        "name", "limit", "running", "queued", "peak", "calls", "errors", "timeouts", "refused",
        "repeats",
    ];
    assert_eq!(
        json!(fields.map(|field| &routes[0][field])),
        json!(["slow", 1, 1, 1, 1, 1, 0, 0, 1, 0])
    );
    assert_eq!((&routes[1]["name"], &routes[1]["limit"]), (&json!("default"), &json!(64)));

    rig.origin.release();
    clients.iter_mut().for_each(|client| drop(client.read()));
    assert_eq!(private.get("/readyz?strict").status, 200);
    let all = "rushline_gate_latency_seconds_bucket{le=\"+Inf\",route=\"slow\"}";
    assert_eq!(rig.served.metric(all), 2.0);
    rig.site.ok(&["key", "revoke", "viewer"]);
    assert_eq!(viewer.get("/v1/gate").status, 401);
}

#[test]
fn a_reload_forgets_no_slot_place_or_request_in_flight() {
    let rig = Rig::new(&slow(1));
    let first = rig.send("GET /hold", "Cookie: sid=1\r\nAccept: text/html\r\n");
    rig.origin.until_holding(1);
    let queued = rig.send("GET /hold", "");
    rig.until("slow", "queued", 1);

    rig.reload(&format!("[[route]]\nname = 'new'\npath = '/new'\n{}", slow(1)));
    assert_eq!(rig.ask("GET /hold", "").summary(), "503 busy");
    let repeat = rig.send("GET /hold", "Cookie: sid=1\r\nAccept: text/html\r\n");
    rig.until("slow", "repeats_total", 1);
    rig.reload(&slow(2));
    rig.origin.until_holding(2);

    rig.reload("origin.threads = 2\norigin.queue = 0");
    assert_eq!(rig.ask("GET /", "").summary(), "503 busy", "a removed route's slots still count");
    rig.origin.release();
    assert_eq!(
        [first, repeat, queued].map(|mut wire| wire.read().text()),
        ["run 1", "run 1", "run 2"]
    );
}

#[test]
fn a_bad_file_leaves_the_old_configuration_running() {
    let rig = Rig::new(&slow(1));
    let taken = format!(
        "[[outbound]]\nname = 'x'\nlisten = '{}'\nurl = 'http://127.0.0.1:1'",
        rig.origin.address
    );
    for bad in ["not toml", "[[route]]\nname = 'slow'\nlimit = '5%'", &(slow(9) + &taken)] {
        rig.reload(bad);
        assert_eq!((rig.count("slow", "limit"), rig.ask("GET /", "").subject()), (1, "200"));
    }
    assert_eq!(rig.served.log().matches("keeping the old").count(), 3);
}

#[test]
fn reloading_under_load_drops_no_request() {
    let rig = Rig::new("");
    all_at_once(4, |thread| {
        let mut wire = rig.connect();
        for round in 1..=if thread == 0 { 10 } else { 500 } {
            if thread == 0 {
                rig.reload(&format!("[[route]]\nname = 'r{}'\nlimit = {round}", round / 2));
            }
            assert_eq!(wire.request("POST /", "").read().subject(), "200");
        }
    });
    assert_eq!(rig.origin.runs(), 1_510);
}

#[test]
fn a_reload_starts_and_stops_outbound_listeners() {
    let (rig, service) = (Rig::new(""), Mock::new());
    let url = format!("http://{}", service.address);
    rig.reload(&format!("[[outbound]]\nname = 'pay'\nlisten = '127.0.0.1:0'\nurl = '{url}'"));
    let mut call = Wire::to(rig.outbound());
    call.request("GET /hold", "");
    service.until_holding(1);
    rig.reload("");
    service.release();
    assert_eq!(call.read().summary(), "200 run 1");
    assert!(call.try_read().is_none());
}

#[test]
fn stopping_finishes_running_and_queued_requests_which_can_still_call_out() {
    let service = Mock::new();
    let outbound = format!(
        "[[outbound]]\nname = 'pay'\nlisten = '127.0.0.1:0'\nurl = 'http://{}'",
        service.address
    );
    let rig = Rig::new(&(slow(1) + &outbound));
    let clients = [(); 2].map(|()| rig.send("GET /hold", ""));
    rig.until("slow", "queued", 1);
    rig.served.signal(Signal::TERM);
    eventually("it drains", || rig.served.log().contains("draining"));
    assert_eq!(Client::new(rig.outbound()).get("/").status, 200);
    rig.origin.release();
    assert_eq!(clients.map(|mut client| client.read().subject().to_owned()), ["200"; 2]);
    assert!(rig.served.stop().success());
}

#[test]
fn a_gate_serves_without_its_store_and_takes_it_up_later() {
    let rig = Rig::new("store = 'later/rushline.db'");
    let private = rig.served.private_client();
    assert_eq!((rig.ask("GET /", "").subject(), private.get("/readyz").status), ("200", 200));
    assert_eq!(private.get("/v1/gate").answer(), "store_down");
    std::fs::create_dir(rig.site.path("later")).unwrap();
    let viewer = private.with_key(&rig.site.key("viewer"));
    eventually("the store is in use", || viewer.get("/v1/gate").status == 200);
}

#[test]
fn check_shows_each_limit_and_fails_on_one_that_isolates_nothing() {
    let origin = Mock::new().address;
    let site = Site::configured(&config(origin, &format!("origin.threads = 500\n{}", slow(25))));
    assert!(site.ok(&["check"]).contains("25 at once"));
    site.configure(&config(origin, &format!("origin.threads = 25\n{}", slow(25))));
    assert!(site.fails(&["check"]).contains("`slow` isolates nothing"));
}
