//! `rushline check`, and `rushline item cancel`.

use rushline_ledger::{Credits, Edit, Item, Limit, Period, Reserve, Rules};
use serde_json::json;

use crate::support::{Site, item};

#[test]
fn check_prints_the_limits_and_creates_nothing() {
    let site = Site::configured("[server]\nidle_timeout = '2m'");

    let printed = site.ok(&["check"]);

    assert!(printed.contains("closed after 2m") && printed.contains("open files"), "{printed}");
    assert!(!site.path("rushline.db").exists());
}

#[test]
fn check_fails_on_data_that_does_not_fit_the_rules() {
    let reserved = vec![Reserve { group: "biology".into(), seats: 9, until: None }];
    let site = Site::with_items([
        Item::new("uncounted"),
        Item { tags: vec!["tennis".into()], ..item("undated", 1) },
        Item { reserved, ..item("overbooked", 5) },
    ]);
    let limits = vec![Limit { tag: "tennis".into(), max: 2, per: Period::Week }];
    site.edit(&Edit::rules(Rules {
        max_credits: Some(Credits::whole(18)),
        limits,
        ..Rules::default()
    }));

    let printed = site.fails(&["check"]);

    let mistakes: Vec<_> = printed.lines().filter(|line| line.starts_with("mistake: ")).collect();
    assert_eq!(mistakes.len(), 3, "{printed}");
    for (mistake, item) in mistakes.iter().zip(["uncounted", "undated", "overbooked"]) {
        assert!(mistake.contains(item), "{mistake}");
    }
    assert!(printed.contains("warning: nobody is in these groups: biology"));
}

#[test]
fn wrong_usage_exits_with_2() {
    assert_eq!(Site::new().run(&["key", "create", "a", "--role", "boss"]).code, Some(2));
}

#[test]
fn cancelling_an_item_moves_the_earliest_people_while_a_server_runs() {
    let site = Site::with_items([item("old", 2), item("new", 1)]);
    let server = site.serve();
    let client = server.client(&site.key("backend"));
    for person in ["b", "a", "c"] {
        client.post(
            &format!("/v1/people/{person}/apply"),
            json!({"items": ["old"], "waitlist": true}),
        );
    }
    let cancel = ["item", "cancel", "old", "--reason", "no room", "--move-to", "new"];

    let planned = site.ok(&[&cancel[..], &["--dry-run"]].concat());
    assert_eq!(client.taken("old"), 2);
    let done = site.ok(&cancel);

    assert_eq!(done, planned.replace("Would cancel", "Cancelled"));
    assert!(done.ends_with("1 moved, 1 freed, 1 taken off the waitlist.\n"), "{done}");
    assert_eq!(client.get("/v1/people/b").json["seats"][0]["item"], "new");
    assert_eq!((client.taken("old"), client.apply("d", "old").answer()), (0, "closed"));
    site.ok(&["audit"]);
}
