//! Text files as people, Windows and spreadsheets save them.

use serde_json::json;

use crate::{Site, mentions};

#[test]
fn a_file_saved_another_way_gives_the_same_items() {
    let site = Site::new();
    let clean = "id,title,credits,tags\n007,\"Café, art\",2.5,a; b\n8,Clay,3,\n";
    site.import("items", clean, &[]);
    assert_eq!(site.column("items", "id"), json!(["007", "8"]));
    let utf16: Vec<u8> =
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        &clean.replace('\n', "\r\n"),
        &clean.replace('\n', "\r"),
        &clean.replace("é", "e\u{301}").replace(" art", "\u{A0}art"),
        &format!("\u{FEFF}{clean},,,\n  \n"),
        &format!("Spring catalogue\nTerm,Spring\n\n{clean}Total,,5.5,\n"),
        "sep=;\nID;Title;Credits;Tags\n007;Café, art;2,5;\"a; b\"\n\n8;Clay;3,0;\n",
        "Tags\tUnits\tCourse Title\tCRN\tRoom\na, b\t2.5\tCafé, art\t007\t4\n\t3\tClay\t8\t5",
        "id|title|credits|tags|\n007|Café, art|2.5|a; b|\nid|title|credits|tags|\n8|Clay|3||\n",
        "id, title, credits, tags\n007, \"Café, art\", 2.5, a; b\n8, Clay, 3, \n",
        "{\"id\":\"007\",\"credits\":2.5,\"tags\":[\"a\",\"b\"]}\n{\"id\":8,\"title\":\"Clay\"}\n",
    ];
    for file in texts.iter().map(|text| text.as_bytes()).chain([&utf16[..]]) {
        mentions(&site.import("items", file, &[]), &["items: 2 (0 added, 0 changed"]);
    }
}

#[test]
fn a_legacy_encoding_names_the_line_and_the_option() {
    let site = Site::new();
    let roster = b"id,name\n1,Ren\xE9e\n2,Kim\n";
    mentions(&site.refuses("people", roster, &[]), &["line 2", "--encoding"]);
    site.import("people", roster, &["--encoding", "windows-1252"]);
    for start in ["", "\u{FEFF}"] {
        let report = site.import("people", format!("{start}id,name\n1,Renée\n2,Kim\n"), &[]);
        mentions(&report, &["2 unchanged"]);
    }
    site.import("people", b"id,name\n2,\xB1\xE8\n", &["--encoding", "cp949"]);
    assert_eq!(site.column("people", "name"), json!(["Renée", "김"]));
}

#[test]
fn a_damaged_file_is_refused_by_its_cause_and_leaves_no_store() {
    let site = Site::new();
    let wide = format!("id{}\n", ",x".repeat(1000));
    let cases: [(&[u8], &[&str]); 13] = [
        (b"", &["empty"]),
        (b"code,title\n1,Clay\n", &["`id`", "code, title", "--map id="]),
        (b"id,cap,seats\n1,2,3\n", &["cap and seats", "--map"]),
        (b"id,title,capacity\n\n\n1,Clay, wet,30\n", &["line 4", "has 4"]),
        (b"id,title,capacity\n1,Clay,30\n2,Cl", &["line 3", "has 2"]),
        (b"id,title\n1,\"Clay\n2,Glass\n", &["line 2", "quote"]),
        (b"id,title\n1,#REF!\n", &["line 2", "#REF!"]),
        (b"id\n1.23457E+11\n", &["line 2", "as text"]),
        (b"id\n101.0\n102.0\n", &["101.0", "as text"]),
        (b"{\"id\":1}\n{\"id\":\n", &["line 2", "JSON"]),
        (b"PK\x03\x04 and no more", &["workbook"]),
        (b"\xD0\xCF\x11\xE0", &[".xls"]),
        (wide.as_bytes(), &["1000 columns"]),
    ];
    for (file, phrases) in cases {
        mentions(&site.refuses("items", file, &[]), phrases);
    }
    assert_eq!(site.seq(), None);
}

#[test]
fn an_oversized_file_is_refused_under_a_stated_limit() {
    let site = Site::new();
    std::fs::File::create(site.path("huge.csv")).unwrap().set_len(1 << 33).unwrap();
    mentions(&site.fails(&["import", "items", "huge.csv"]), &["128 MB"]);
}

#[test]
fn the_order_of_dates_comes_from_the_sheet_or_the_option_and_is_never_guessed() {
    let site = Site::new();
    let open = "id,opens\na,03/04/2027 09:00\n";
    mentions(&site.refuses("people", open, &[]), &["line 2", "--date-order"]);
    site.import("people", open, &["--date-order", "mdy"]);
    assert_eq!(site.column("people", "opens"), json!(["2027-03-04 09:00"]));
    site.import("people", format!("{open}b,29/03/2027\n"), &[]);
    assert_eq!(site.column("people", "opens"), json!(["2027-04-03 09:00", "2027-03-29 00:00"]));
    site.refuses("people", format!("{open}b,29/03/2027\nc,03/29/2027\n"), &[]);
}
