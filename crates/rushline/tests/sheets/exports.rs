use calamine::{Data, Reader, Xlsx, open_workbook};
use rushline_ledger::{Action, Ask};
use serde_json::json;

use crate::{Site, mentions};

#[test]
fn text_that_looks_like_a_formula_is_exported_as_text() {
    let site = Site::new();
    let names = ["=1+1", "+1", "-1", "@x"];
    site.import("people", "id,name\n1,=1+1\n2,+1\n3,-1\n4,@x\n", &[]);
    let csv = site.ok(&["export", "people"]);
    mentions(&csv, &["1,'=1+1,", "2,'+1,", "3,'-1,", "4,'@x,"]);
    mentions(&site.import("people", csv, &[]), &["4 unchanged"]);
    assert_eq!(site.column("people", "name"), json!(names));

    site.ok(&["export", "people", "--output", "people.xlsx"]);
    let mut book: Xlsx<_> = open_workbook(site.path("people.xlsx")).unwrap();
    assert!(book.worksheet_formula("people").unwrap().is_empty());
    let sheet = book.worksheet_range("people").unwrap();
    let cells: Vec<_> = sheet.rows().skip(1).map(|row| row[1].clone()).collect();
    assert_eq!(cells, names.map(|name| Data::String(name.into())));
}

#[test]
fn changes_waitlists_and_the_journal_follow_term_and_after() {
    let site = Site::new();
    site.import("items", "id,term,capacity\na,fall,1\nb,spring,1\n", &[]);
    let ask = |ask: Ask| site.driver().write(|ledger, now| ledger.ask(&ask, now)).unwrap().seq;
    ask(Ask::apply("portal", "p", ["a", "b"]));
    ask(Ask { waitlist: true, ..Ask::apply("portal", "q", ["a"]) });
    let last = ask(Ask { waitlist: true, ..Ask::apply("portal", "r", ["a"]) }).to_string();
    assert_eq!(site.column("waitlists", "person"), json!(["q", "r"]));
    assert_eq!(site.column("waitlists", "position"), json!([1, 2]));
    ask(Ask::new(Action::Cancel, "portal", "p", ["a"]));

    let changes = |options: &[&str]| {
        let rows = site.rows("changes", options);
        json!(rows.iter().map(|it| [&it["change"], &it["person"], &it["item"]]).collect::<Vec<_>>())
    };
    assert_eq!(changes(&["--after", &last]), json!([["dropped", "p", "a"], ["added", "q", "a"]]));
    assert_eq!(changes(&["--term", "spring"]), json!([["added", "p", "b"]]));
    assert_eq!(site.column("journal", "seq"), json!([1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(site.rows("journal", &["--term", "spring"]).len(), 2);
    assert_eq!(site.rows("seats", &["--term", "fall"]).len(), 1);
    assert_eq!(site.ok(&["export", "journal"]).lines().count(), 9);
}

#[test]
fn a_failed_export_destroys_nothing() {
    let site = Site::new();
    site.import("items", "id\na\n", &[]);
    site.write("old.csv", "old");
    mentions(&site.fails(&["export", "items", "--term", "fall", "--output", "old.csv"]), &["fall"]);
    assert_eq!(std::fs::read(site.path("old.csv")).unwrap(), b"old");
    site.fails(&["export", "items", "--output", "rushline.db"]);
    assert_eq!(site.column("items", "id"), json!(["a"]));
}

#[test]
fn an_export_of_nothing_reads_back() {
    let site = Site::new();
    site.import("items", "id\na\n", &[]);
    for file in ["none.csv", "none.xlsx", "none.jsonl"] {
        site.ok(&["export", "seats", "--output", file]);
        mentions(&site.ok(&["import", "seats", file]), &["seats: 0"]);
    }
}
