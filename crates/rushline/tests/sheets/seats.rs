use serde_json::json;

use crate::{Site, mentions};

fn site() -> Site {
    let site = Site::new();
    site.import("rules", "max_quantity = 4\n[[phase]]\nopens = '2999-01-01 09:00'", &[]);
    site.import("items", "id,capacity,credits\na,4,1-4\nb,1,3\n", &[]);
    site.import("people", "id\np\nq\n", &[]);
    site
}

#[test]
fn seats_load_before_opening_and_the_journal_says_so() {
    let site = site();
    site.import("seats", "Student ID,CRN,quantity,credits\np,a,2,3\nq,b,,\n", &[]);
    assert_eq!(site.rows("journal", &[]).last().unwrap()["overrode"], json!(["not_open"]));

    let before = site.seq();
    site.import("seats", "person,item\np,a\nq,b\nq,b\n", &[]);
    assert_eq!(site.seq(), before);

    mentions(&site.import("seats", "person,item,quantity\np,a,4\n", &[]), &["1 changed"]);
    assert_eq!(site.column("seats", "quantity"), json!([1, 4]));
    assert_eq!(site.column("seats", "credits"), json!([3, 3]));
}

#[test]
fn seats_obey_the_rules_all_rows_or_none() {
    let site = site();
    let file = "person,item,quantity\np,b,\nq,b,\nnobody,a,\np,nothing,\nq,a,0\n";
    mentions(
        &site.refuses("seats", file, &[]),
        &["line 3", "--override full", "line 4, column person", "line 5", "line 6"],
    );

    let before = site.seq().unwrap();
    site.import("seats", file, &["--skip-bad-rows"]);
    assert_eq!(site.seq(), Some(before + 1));

    site.import("seats", "person,item\nq,b\n", &["--override", "full", "--reason", "Dean's word"]);
    let last = site.rows("journal", &[]).pop().unwrap();
    assert_eq!(
        json!([last["overrode"], last["reason"]]),
        json!([["not_open", "full"], "Dean's word"])
    );
}

#[test]
fn a_hold_stays_a_hold_and_a_lapsed_one_is_left_out() {
    let site = site();
    let file = "person,item,held_until\np,a,2998-01-01T00:00Z\nq,a,2020-01-01 09:00\n";
    mentions(&site.import("seats", file, &[]), &["1 added", "lapsed: 1"]);
    assert_eq!(site.column("seats", "status"), json!(["held"]));
}
