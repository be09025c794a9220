//! `rushline rehearse` and `rushline demo`.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rushline_ledger::{Edit, Item, Millis, Person, Phase, Rules};
use serde_json::{Value, json};

use crate::{
    scripted::scripted,
    support::{Served, Site, item},
};

#[test]
fn a_rehearsal_opens_a_copy_of_the_store_and_leaves_the_real_one_alone() {
    let far_off = Millis(4_000_000_000_000);
    let items = (0..20).map(|number| Item {
        title: "<b>Pottery</b>".into(),
        opens: Some(far_off.into()),
        open_to: vec!["senior".into()],
        ..item(&format!("c{number}"), 10)
    });
    let site = Site::with_items(items);
    site.edit(&Edit::people([Person { groups: vec!["senior".into()], ..Person::new("real") }]));
    let phases = vec![Phase { opens: Some(far_off), ..Phase::default() }];
    site.edit(&Edit::rules(Rules { phases, ..Rules::default() }));
    let before = site.driver().machine().seq();

    let sizes = ["--people", "300", "--requests", "1501", "--over", "500ms"];
    let printed = site.ok(&[&["rehearse", "--json", "--report", "rush.html"], &sizes[..]].concat());

    let result: Value = serde_json::from_str(&printed).unwrap();
    let counts = ["requests", "answered", "failed", "oversold"].map(|name| &result[name]);
    assert_eq!(counts, [1501, 1501, 0, 0]);
    assert!(matches!(outcomes(&result), [(1..), (1..), 0, 0, 0]), "{result}");
    assert!(result["p99_ms"].as_f64() >= result["p50_ms"].as_f64());
    for (action, answer) in
        [("apply", "granted"), ("apply", "full"), ("check", "full"), ("cancel", "cancelled")]
    {
        assert!(
            result["answers"][action][answer].as_u64() > Some(0),
            "{action} {answer}: {result}"
        );
    }
    let report = std::fs::read_to_string(site.path("rush.html")).unwrap();
    assert_eq!(report.matches("<svg").count(), 3);
    assert!(
        report.contains("Pottery") && !report.contains("<b>Pottery") && !report.contains("http")
    );
    assert_eq!(site.driver().machine().seq(), before);
    let left_behind =
        std::fs::read_dir(site.path("")).unwrap().any(|it| it.unwrap().path().is_dir());
    assert!(!left_behind);
}

/// The result of a rehearsal that must exit with `code`. `arguments` are split at spaces.
pub fn ends_with(code: i32, site: &Site, arguments: &str) -> Value {
    let arguments: Vec<_> =
        ["rehearse", "--json"].into_iter().chain(arguments.split(' ')).collect();
    let ran = site.run(&arguments);
    assert_eq!(ran.code, Some(code), "{arguments:?}\n{}{}", ran.out, ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

fn rehearse(site: &Site, arguments: &str) -> Value {
    ends_with(0, site, arguments)
}

fn outcomes(result: &Value) -> [u64; 5] {
    let names = ["served", "refused", "turned_away", "failed", "never_sent"];
    let counts = names.map(|name| result[name].as_u64().unwrap());
    assert_eq!(result["requests"], counts.iter().sum::<u64>(), "{result}");
    counts
}

pub fn count(result: &Value, pointer: &str) -> u64 {
    result.pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
}

#[test]
fn a_rehearsal_can_go_through_the_pages() {
    let site = Site::with_items((0..20).map(|number| item(&format!("c {number}&"), 10)));

    let result = rehearse(&site, "--pages --people 200 --over 500ms");

    assert_eq!(["answered", "failed", "oversold"].map(|name| &result[name]), [1000, 0, 0]);
    assert_eq!(outcomes(&result)[1], count(&result, "/answers/apply/full"), "{result}");
    let expected = [
        "apply/granted",
        "apply/full",
        "apply/waitlisted",
        "cancel/cancelled",
        "search/200",
        "item/200",
        "timetable/200",
    ];
    let counts = expected.map(|answer| count(&result, &format!("/answers/{answer}")));
    assert!(!counts.contains(&0) && counts.iter().sum::<u64>() == 1000, "{result}");
}

#[test]
fn a_rehearsal_opens_the_room_and_stands_in_its_line() {
    let site = Site::configured("[room]\ncapacity = 12\nturn = '3s'\nopens = '2099-01-01T00:00Z'");
    site.edit(&Edit::items([item("art", 10)]));

    let result = rehearse(&site, "--people 40 --requests 120 --over 1s --report rush.html");

    let room = |name: &str| count(&result, &format!("/room/{name}"));
    assert!(room("waited") > 0 && room("polls") > 0, "{result}");
    assert!(room("admitted") + room("gave_up") >= 40 && room("overtaken") == 0, "{result}");
    assert_eq!(outcomes(&result).iter().sum::<u64>(), 120, "{result}");
    assert!(count(&result, "/answers/apply/granted") >= 10, "{result}");
    assert!(std::fs::read_to_string(site.path("rush.html")).unwrap().contains("Longest wait"));
}

/// A gate with this room in front of another rushline, and the arguments that rush it.
pub fn gate(room: &str) -> (Site, [Served; 2], String) {
    let site = Site::new();
    let origin = site.serve();
    site.configure(&format!(
        "store = 'gate.db'\n[origin]\nurl = 'http://{}'\nthreads = 50\n[room]\n{room}",
        origin.private
    ));
    site.write("paths.txt", "# Two pages\n/healthz\n\n/nowhere?q=1\n");
    let gate = site.serve();
    let arguments = format!("--url http://{} --paths paths.txt --over 1s", gate.public);
    (site, [origin, gate], arguments)
}

#[test]
fn a_rehearsal_of_a_gate_asks_for_the_paths_in_a_file_and_waits_in_its_room() {
    let (site, _servers, arguments) = gate("capacity = 12\nturn = '3s'");

    let result = rehearse(&site, &format!("{arguments} --people 40 --requests 120"));

    let room = |name: &str| count(&result, &format!("/room/{name}"));
    assert!(room("waited") > 0 && result["oversold"].is_null(), "{result}");
    assert!(room("admitted") + room("gave_up") >= 40 && room("overtaken") == 0, "{result}");
    let [found, not_found] =
        ["200", "not_found"].map(|it| count(&result, &format!("/answers/get/{it}")));
    assert!(found > 0 && not_found > 0 && result["answered"] == found + not_found, "{result}");

    site.write("paths.txt", "/healthz\nhealthz\n");
    let arguments: Vec<_> = ["rehearse"].into_iter().chain(arguments.split(' ')).collect();
    assert!(site.fails(&arguments).contains("paths.txt, line 2"));
}

#[test]
fn people_give_up_on_a_line_that_does_not_move() {
    let (site, _servers, arguments) = gate("capacity = 1\nopens = '2099-01-01T00:00Z'");

    let result = ends_with(1, &site, &format!("{arguments} --people 10 --patience 1s"));

    assert_eq!([&result["room"]["gave_up"], &result["room"]["admitted"]], [10, 0], "{result}");
    assert_eq!(outcomes(&result), [0, 0, 0, 0, 50]);
    assert_eq!(result["faults"], json!(["too_few_served"]));
}

/// Twenty requests to a site whose answer depends on how many came before.
fn twenty_requests(code: i32, answer: impl Fn(usize) -> u16 + Send + Sync + 'static) -> Value {
    let url = scripted(move |nth, _| answer(nth));
    ends_with(code, &Site::new(), &format!("--url {url} --people 4 --over 100ms"))
}

#[test]
fn a_site_that_serves_no_page_does_not_pass() {
    for status in [302, 303, 400, 401, 403, 404, 429] {
        let result = twenty_requests(1, move |_| status);

        assert_eq!(outcomes(&result), [0, 0, 20, 0, 0], "{status}");
        assert_eq!(result["passed"], false);
        assert_eq!(count(&result, &format!("/answers/get/{status}")), 20);
    }
}

#[test]
fn one_request_that_is_shed_fails_a_rehearsal_and_one_missing_page_does_not() {
    let once = |status| move |nth| if nth == 7 { status } else { 200 };

    assert_eq!(twenty_requests(1, once(429))["faults"], json!(["throttled"]));
    assert_eq!(twenty_requests(1, once(503))["faults"], json!(["requests_failed"]));
    assert_eq!(outcomes(&twenty_requests(0, once(404))), [19, 0, 1, 0, 0]);
}

#[test]
fn one_open_page_does_not_make_up_for_a_site_behind_a_sign_in() {
    let result = twenty_requests(1, |nth| if nth < 3 { 200 } else { 302 });

    assert_eq!(result["faults"], json!(["too_few_served"]));
}

#[test]
fn the_text_and_the_report_say_why_a_rehearsal_did_not_pass() {
    let (site, url) = (Site::new(), scripted(|_, _| 429));

    let printed =
        site.fails(&["rehearse", "--url", &url, "--people=4", "--over=100ms", "--report=r.html"]);

    assert!(printed.contains("turned away  20") && printed.contains("got a 429"), "{printed}");
    assert!(std::fs::read_to_string(site.path("r.html")).unwrap().contains("got a 429"));
}

#[test]
fn a_rehearsal_without_items_says_what_to_do() {
    assert!(Site::new().fails(&["rehearse"]).contains("rushline import items"));
}

#[test]
fn the_lines_that_the_demo_prints_work() {
    let site = Site::new();
    let mut demo = site
        .command(&["demo"])
        .env("TMPDIR", site.path(""))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);

    let curls = printed.by_ref().filter(|line| line.trim_start().starts_with("curl ")).take(4);
    let answers: Vec<Value> = curls
        .map(|line| Command::new("sh").args(["-c", &line]).env("no_proxy", "*").output().unwrap())
        .map(|output| serde_json::from_slice(&output.stdout).unwrap_or_default())
        .collect();
    let pid = rustix::process::Pid::from_child(&demo);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();

    assert!(demo.wait().unwrap().success());
    assert_eq!(answers[0]["items"][0]["title"], "Pottery");
    assert_eq!(answers[1]["outcome"], "granted");
    assert_eq!(answers[2]["code"], "same_course");
    assert_eq!(answers[3]["seats"].as_array().unwrap().len(), 1);
    assert_eq!(std::fs::read_dir(site.path("")).unwrap().count(), 1, "only rushline.toml is left");
}
