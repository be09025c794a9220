//! `rushline rehearse --find-capacity`. A loaded machine can fail any step, so these check bounds;
//! how close the search comes is tested without a clock, beside its code.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread::{park, sleep},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    rehearsal::{count, ends_with, gate},
    scripted::scripted,
    support::Site,
};

fn search(code: i32, url: &str, options: &str) -> Value {
    ends_with(code, &Site::new(), &format!("--find-capacity --url {url} {options}"))
}

fn steps(result: &Value, field: &str) -> Vec<u64> {
    result["steps"].as_array().unwrap().iter().map(|step| count(step, field)).collect()
}

/// Serves at most 25 requests a second.
fn one_worker() -> String {
    let worker = Mutex::new(());
    scripted(move |_, _| {
        let _busy = worker.lock();
        sleep(Duration::from_millis(40));
        200
    })
}

#[test]
fn the_search_stops_at_a_site_s_limit_and_says_how_long_a_line_takes() {
    let result = search(0, &one_worker(), "--over 2s --people 100 --requests 3000");

    let capacity = result["capacity"].as_f64().unwrap();
    assert!(capacity < 40.0 && result["ended"] == "done", "{result}");
    assert!(result["limit"].is_string(), "{result}");
    assert_eq!(result["line_seconds"], (3000.0 / capacity).ceil());
}

#[test]
fn the_search_measures_a_site_through_a_gate() {
    let site = Site::configured(&format!("origin.url = '{}'", one_worker()));
    let gate = site.serve();

    let result = search(0, &format!("http://{}", gate.public), "--over 2s");

    assert!(result["capacity"].as_f64() < Some(40.0) && result["ended"] == "done", "{result}");
}

#[test]
fn a_site_that_serves_the_highest_step_gets_a_lower_bound_in_text_and_in_a_report() {
    let (site, url) = (Site::new(), scripted(|_, _| 200));
    let options = ["--max-rate=15", "--over=300ms", "--within=30s", "--report=steps.html"];

    let printed =
        site.ok(&[&["rehearse", "--find-capacity", "--url", &url], &options[..]].concat());

    assert!(printed.contains("serves at least") && printed.contains("--max-rate"), "{printed}");
    assert_eq!(
        printed.lines().filter(|line| line.ends_with(['#', '.']) && line.contains("##")).count(),
        2
    );
    let report = std::fs::read_to_string(site.path("steps.html")).unwrap();
    assert!(report.matches("<svg").count() == 2 && report.contains("serves at least"));
}

#[test]
fn too_few_connections_are_not_blamed_on_the_site() {
    let url = scripted(|_, _| {
        sleep(Duration::from_millis(500));
        200
    });

    let result = search(0, &url, "--connections 2 --over 3s --within 1500ms");

    assert_eq!(result["steps"][0]["limit"], "connections", "{result}");
}

#[test]
fn pages_that_do_not_open_end_the_search_at_its_first_step() {
    let (site, url) = (Site::new(), scripted(|_, path| if path == "/" { 200 } else { 302 }));
    site.write("paths.txt", "/\n/account\n");

    let printed = site.fails(&["rehearse", "--find-capacity", "--url", &url, "--paths=paths.txt"]);

    assert!(printed.contains("302, starting with /account"), "{printed}");
    assert_eq!(printed.lines().filter(|line| line.contains("..")).count(), 1, "{printed}");
}

#[test]
fn a_site_that_only_sheds_has_no_capacity_and_is_not_pressed() {
    for status in [429, 503] {
        let received = Arc::new(AtomicU64::new(0));
        let counter = received.clone();
        let url = scripted(move |_, _| (counter.fetch_add(1, Relaxed), status).1);

        let result = search(1, &url, "--over 500ms --within 30s");

        assert_eq!([&result["capacity"], &result["limit"]], [&json!(null), &json!("site")]);
        assert_eq!(steps(&result, "/rate"), [10, 4, 2, 1]);
        assert_eq!(steps(&result, "/sent").iter().sum::<u64>(), received.load(Relaxed));
    }
}

#[test]
fn a_site_that_hangs_is_sent_no_further_step_and_the_search_ends_in_time() {
    let url = scripted(|_, _| {
        loop {
            park();
        }
    });

    let result = search(1, &url, "--over 300ms --within 200ms --max-time 2s");

    assert_eq!((steps(&result, "/rate"), &result["ended"]), (vec![10], &json!("max_time")));
}

#[test]
fn a_room_that_holds_people_is_named_as_the_limit() {
    let (site, _servers, arguments) = gate("capacity = 1\nopens = '2099-01-01T00:00Z'");

    let result = ends_with(1, &site, &format!("{arguments} --find-capacity --within 30s"));

    assert_eq!(result["limit"], "room", "{result}");
}

#[test]
fn bounds_that_allow_no_step_are_refused() {
    let (site, url) = (Site::new(), scripted(|_, _| 200));
    let fails = |option| site.fails(&["rehearse", "--find-capacity", "--url", &url, option]);

    assert!(fails("--max-time=5s").contains("a step can take 8s"));
    assert!(fails("--within=0s").contains("longer than 0s"));
    assert_eq!(site.run(&["rehearse", "--find-capacity"]).code, Some(2));
}
