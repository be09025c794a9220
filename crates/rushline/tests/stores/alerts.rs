use crate::support::{Site, eventually};

#[test]
fn the_alert_rules_name_only_metrics_that_exist() {
    let rules = include_str!("../../../../deploy/alerts.yaml");
    let site = Site::configured("[origin]\nurl = 'http://127.0.0.1:1'\nthreads = 10");
    let server = site.serve();
    let metrics = || server.private_client().get("/metrics").text;
    eventually("the ledger is loaded", || metrics().contains("rushline_ledger_seq"));

    let words = rules.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let names: Vec<_> = words.filter(|word| word.starts_with("rushline_")).collect();
    let metrics = metrics();
    let served: Vec<_> = metrics.lines().filter_map(|line| line.split([' ', '{']).next()).collect();

    assert!(!names.is_empty());
    assert_eq!(names.iter().find(|name| !served.contains(name)), None, "{metrics}");
}
