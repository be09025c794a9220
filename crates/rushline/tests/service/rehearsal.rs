//! `rushline rehearse` and `rushline demo`.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rushline_ledger::{Edit, Item, Millis, Person, Phase, Rules};
use serde_json::Value;

use crate::support::{Site, item};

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
