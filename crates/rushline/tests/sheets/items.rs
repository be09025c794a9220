use serde_json::json;

use crate::{Site, mentions};

#[test]
fn a_failed_import_lists_every_bad_row_and_skipping_imports_the_rest() {
    let site = Site::new();
    site.import("rules", "time_zone = 'America/Los_Angeles'", &[]);
    let file = "id,Units,capacity,meetings,opens\n\
        a,3,many,,\nb,4-4-4,10,,\nc,3,10,MWF 10:00,\nd,3,10,,2027-03-14 02:30\n,3,10,,\n\
        good,3,10,,\ne,3,10,M 09:00-10:00,\ne,3,12,W 09:00-10:00,\n";
    mentions(
        &site.refuses("items", file, &[]),
        &[
            "line 2, column capacity: \"many\"",
            "line 3, column Units: \"4-4-4\"",
            "line 4, column meetings",
            "line 5, column opens: \"2027-03-14 02:30\" is skipped",
            "line 6, column id",
            "line 9, column capacity",
            "on line 8",
            "--skip-bad-rows",
        ],
    );
    assert_eq!(site.import("items", file, &["--skip-bad-rows"]).matches("skipped line").count(), 6);
    assert_eq!(site.column("items", "id"), json!(["good"]));
}

#[test]
fn an_absent_column_changes_nothing_and_an_empty_cell_clears() {
    let site = Site::new();
    site.import("items", "id,title,capacity,tags,room\na,Clay,30,art,4\n", &["--keep", "room"]);
    site.import("items", "id,tags\na,\n", &[]);
    let item = &site.rows("items", &[])[0];
    assert_eq!(
        json!([item["title"], item["capacity"], item["tags"], item["room"]]),
        json!(["Clay", 30, [], "4"])
    );
}

#[test]
fn blanking_a_capacity_needs_force() {
    let site = Site::new();
    site.import("items", "id,capacity\na,30\nb,30\n", &[]);
    mentions(&site.refuses("items", "id,capacity\na,\n", &[]), &["line 2", "--force"]);
    site.import("items", "id,capacity\na,\n", &["--force"]);
    site.import("items", "id,capacity\nb,unlimited\n", &[]);
    assert_eq!(site.column("items", "capacity"), json!([null, null]));
}

#[test]
fn options_choose_the_header_the_rows_and_the_columns() {
    let site = Site::new();
    let file = "id,title,credits\nCode,Section,Status,Cr,Seats\nART,1,open,,9\nART,2,shut,3,9\nBIO,1,New,2,9\n";
    site.import(
        "items",
        file,
        &[
            "--header-row",
            "2",
            "--map",
            "id={code}-{section}",
            "--map",
            "credits=cr",
            "--map",
            "capacity=",
            "--default",
            "credits=4",
            "--default",
            "term=fall",
            "--where",
            "status=open",
            "--where",
            "status=new",
        ],
    );
    let items = site.rows("items", &[]);
    let items: Vec<_> = items
        .iter()
        .map(|it| json!([it["id"], it["credits"], it["term"], it["capacity"]]))
        .collect();
    assert_eq!(items, [json!(["ART-1", 4, "fall", null]), json!(["BIO-1", 2, "fall", null])]);

    let file = "id,status\na,open\n";
    mentions(&site.refuses("items", file, &["--map", "colour=status"]), &["colour", "capacity"]);
    mentions(&site.refuses("items", file, &["--map", "title={name}"]), &["no column name"]);
    mentions(&site.refuses("items", file, &["--where", "status=opne"]), &["--where"]);
}

#[test]
fn meetings_can_be_spread_over_columns() {
    let site = Site::new();
    let term = "MW 10:00-10:50 from 2027-01-11 until 2027-04-30";
    for (columns, cells, expected) in [
        ("days,start,end", "TR,1400,1515", "TuTh 14:00-15:15"),
        ("days,start,end", "TBA,TBA,TBA", ""),
        ("days,start,end", ",10:00,11:00", ""),
        ("days,start,end,from,until", ",,,2027-01-11,2027-04-30", ""),
        ("days,start,end,from,until", "MW,10:00,10:50,2027-01-11 00:00:00,2027-04-30", term),
        ("Days,Time,Start Date,End Date", "MW,10-10:50am,1/11/2027,4/30/2027", term),
        ("days,time,start,end", "MW,10:00-10:50,2027-01-11,2027-04-30", term),
        ("meetings,from,until", "MW 10:00-10:50,2027-01-11,2027-04-30", term),
        ("start,end", "2027-03-05 22:00,2027-03-06 01:00", "2027-03-05 22:00 - 2027-03-06 01:00"),
        ("start,end", "2027-03-05 09:00,10:00", "2027-03-05 09:00-10:00"),
        ("Day,Date,Start,End", "Fri,2027-03-05,9am,10am", "2027-03-05 09:00-10:00"),
        ("Date,From,Until", "2027-03-05,09:00,10:00", "2027-03-05 09:00-10:00"),
        (
            "Start Date,Start Time,End Date,End Time",
            "2027-03-05,18:00,2027-03-07,12:00",
            "2027-03-05 18:00 - 2027-03-07 12:00",
        ),
    ] {
        site.import("items", format!("id,{columns}\na,{cells}\n"), &[]);
        assert_eq!(site.column("items", "meetings")[0].as_str().unwrap_or(""), expected, "{cells}");
    }
    for (columns, cells) in [
        ("days,start,end", "Xyz,10:00,11:00"),
        ("days,start,end", "MW,10:00,"),
        ("days,start,end", "MW,ten,eleven"),
        ("days,start,end", "MW,0.375,0.5"),
        ("start,end", "46451.375,46451.5"),
        ("date,start,end", "46451,09:00,10:00"),
        ("days,start,end,from", "MW,10:00,11:00,46451"),
        ("days", "MW"),
    ] {
        mentions(&site.refuses("items", format!("id,{columns}\na,{cells}\n"), &[]), &["line 2"]);
    }
}

#[test]
fn an_early_hour_is_refused_only_in_a_sheet_that_leaves_out_pm() {
    let site = Site::new();
    let file = "id,meetings\na,M 6:30-9:20\n";
    mentions(
        &site.refuses("items", format!("{file}b,M 2:00-3:15\n"), &[]),
        &["line 2", "am or pm"],
    );
    site.import("items", format!("{file}b,M 14:00-15:15\n"), &[]);
    assert_eq!(site.column("items", "meetings")[0], "M 06:30-09:20");
}

#[test]
fn dates_with_no_times_are_reported() {
    mentions(
        &Site::new().import("items", "id,date\ngala,2027-03-05\n", &[]),
        &["1 added", "no time"],
    );
}

#[test]
fn su_is_the_weekend_in_a_sheet_that_writes_days_as_single_letters() {
    let site = Site::new();
    site.import("items", "id,meetings\na,SU 1000-1100\nb,TR 1000-1100\n", &[]);
    assert_eq!(site.column("items", "meetings")[0], "SaSu 10:00-11:00");
}

#[test]
fn dates_without_a_year_follow_their_term_and_then_stay() {
    let site = Site::new();
    site.import("items", "id,meetings\nexam,2040-01-20 09:00-10:00\n", &[]);
    let file = "id,meetings\na,M 09:00-10:00 Nov 20 - Feb 29\n";
    let expected = "M 09:00-10:00 from 2039-11-20 until 2040-02-29";
    mentions(&site.import("items", file, &["--dry-run"]), &[expected, "--year"]);
    site.import("items", file, &[]);
    site.import("items", "id,meetings\nlater,2045-01-20 09:00-10:00\n", &[]);
    mentions(&site.import("items", file, &[]), &["1 unchanged"]);
    assert_eq!(site.column("items", "meetings")[1], expected);
}

#[test]
fn a_dry_run_lists_changes_readings_new_clashes_and_missing_ids() {
    let site = Site::new();
    site.import("items", "id,meetings\na,M 09:00-10:00\nb,M 10:00-11:00\nc,\n", &[]);
    site.import("seats", "person,item\np,a\np,b\n", &[]);
    let before = site.seq();
    mentions(
        &site.import(
            "items",
            "id,meetings\na,Mon 9:30-10:30am\nb,M 10:00-11:00\nd,TBA\n",
            &["--dry-run"],
        ),
        &[
            "meetings \"Mon 9:30-10:30am\" -> M 09:30-10:30",
            "meetings \"TBA\" -> none",
            "change a: meetings \"M 09:00-10:00\" -> \"M 09:30-10:30\"",
            "add d",
            "p holds a and b",
            "as they are (1):\n  c",
        ],
    );
    assert_eq!(site.seq(), before);
}

#[test]
fn a_pool_has_one_capacity_and_a_held_item_is_not_cancelled_by_a_sheet() {
    let site = Site::new();
    mentions(&site.refuses("items", "id,pool\na,ml=40\nb,ml=30\n", &[]), &["line 3", "line 2"]);
    site.import("items", "id,pool\na,ml=40\nb,ml=40\n", &[]);
    site.import("items", "{\"id\":\"a\",\"pool\":\"ml=50\"}\n{\"id\":\"b\",\"title\":\"B\"}", &[]);
    assert_eq!(site.column("items", "pool"), json!(["ml=50", "ml=50"]));
    site.import("seats", "person,item\np,a\n", &[]);
    mentions(&site.refuses("items", "id,cancelled\na,yes\n", &[]), &["item cancel"]);
}

#[test]
fn a_running_server_sees_an_import_at_once() {
    let site = Site::new();
    let (key, served) = (site.key("backend"), site.serve());
    site.import("items", "id,capacity\na,1\n", &[]);
    assert_eq!(served.client(&key).apply("p", "a").answer(), "granted");
}

#[test]
fn items_left_without_a_capacity_are_counted() {
    let site = Site::new();

    let report = site.import("items", "id,Max Enrol\na,5\nb,\nc,unlimited\n", &[]);

    assert!(report.contains("so no limit: 1"), "{report}");
    assert!(site.ok(&["check"]).contains("items with no limit on seats: b, c"));
}
