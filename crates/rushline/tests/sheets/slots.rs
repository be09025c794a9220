use serde_json::json;

use crate::{Site, mentions};

#[test]
fn slots_open_days_ahead_and_close_when_they_start() {
    let site = Site::new();
    site.import("rules", "time_zone = 'America/Los_Angeles'", &[]);
    let add = [
        "slots",
        "add",
        "Court 1",
        "Court 2",
        "--from",
        "2027-03-13",
        "--until",
        "2027-03-16",
        "--days",
        "Mon-Fri",
        "--hours",
        "9-11,14:00-14:45",
        "--length",
        "45m",
        "--opens-before",
        "7d",
        "--tags",
        "tennis",
    ];
    mentions(&site.ok(&add), &["12 added"]);
    let slot = &site.rows("items", &[])[2];
    assert_eq!(
        json!([
            slot["id"],
            slot["title"],
            slot["capacity"],
            slot["meetings"],
            slot["opens"],
            slot["closes"],
            slot["tags"]
        ]),
        json!([
            "court-1-2027-03-15-0945",
            "Court 1",
            1,
            "2027-03-15 09:45-10:30",
            "2027-03-08 09:45",
            "2027-03-15 09:45",
            ["tennis"]
        ]),
    );
    mentions(&site.ok(&add), &["12 unchanged"]);
}

#[test]
fn a_pattern_that_cannot_be_met_adds_nothing() {
    let site = Site::new();
    site.import("rules", "time_zone = 'America/Los_Angeles'", &[]);
    for (until, hours, length, phrase) in [
        ("2027-03-14", "01:00-04:00", "1h", "skipped"),
        ("2027-03-14", "09:00-09:30", "1h", "no slot fits"),
        ("2027-03-14", "mornings", "1h", "--hours"),
        ("2027-03-14", "09:00-10:00", "0m", "--length"),
        ("9999-12-31", "00:00-24:00", "1m", "over 200000"),
    ] {
        let add = [
            "slots",
            "add",
            "Desk",
            "--from",
            "2027-03-14",
            "--until",
            until,
            "--hours",
            hours,
            "--length",
            length,
        ];
        mentions(&site.fails(&add), &[phrase]);
    }
    assert!(site.rows("items", &[]).is_empty());
}

#[test]
fn another_length_cannot_book_a_court_twice_or_move_a_booking() {
    let site = Site::new();
    let add = |name, hours, length| {
        ["slots", "add", name, "--from", "2099-03-02", "--hours", hours, "--length", length]
    };
    site.ok(&add("Court", "09:00-11:00", "1h"));
    site.import("seats", "person,item\na,court-2099-03-02-0900\n", &[]);

    for (hours, length) in [("09:00-09:45", "45m"), ("10:30-11:30", "1h"), ("08:30-09:30", "1h")] {
        mentions(&site.fails(&add("Court", hours, length)), &["would overlap court-2099-03-02"]);
    }
    mentions(&site.fails(&add("Desk", "09:00-10:00,09:30-10:30", "1h")), &["overlap"]);

    site.ok(&add("Court", "08:00-12:00", "1h"));
    site.ok(&add("Court", "11:00-11:30", "30m"));
    site.ok(&add("Court 2", "09:30-10:30", "1h"));
    assert_eq!(site.rows("items", &[]).len(), 5);
}
