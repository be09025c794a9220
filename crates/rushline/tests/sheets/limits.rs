//! A small file that would grow large is refused in little memory, and a large export needs none.

use std::{
    io::{Cursor, Read, Write},
    net::TcpStream,
};

use rust_xlsxwriter::{Format, Workbook, Worksheet};
use serde_json::json;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    Site, mentions,
    support::{Client, Served},
};

/// Megabytes: the program itself, and what any file may grow to.
const MODEST: u64 = 150;
const GROWS: &str = "200 times its size";
const STRINGS: &str = "xl/sharedStrings.xml";

fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["id", "title"]).unwrap();
    fill(sheet);
    book.save_to_buffer().unwrap()
}

fn with_ids(rows: u32, fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    workbook(|sheet| fill(sheet.write_column(1, 0, 1..=rows).unwrap()))
}

/// `book`, with `old` replaced by `new` in one of its parts.
fn rewritten(book: Vec<u8>, part: &str, old: &str, new: &str) -> Vec<u8> {
    let mut from = ZipArchive::new(Cursor::new(book)).unwrap();
    let mut text = String::new();
    from.by_name(part).unwrap().read_to_string(&mut text).unwrap();
    assert!(text.contains(old), "{text}");
    let mut to = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..from.len() {
        if from.index_for_name(part) != Some(index) {
            to.raw_copy_file(from.by_index_raw(index).unwrap()).unwrap();
        }
    }
    to.start_file(part, SimpleFileOptions::default()).unwrap();
    to.write_all(text.replacen(old, new, 1).as_bytes()).unwrap();
    to.finish().unwrap().into_inner()
}

/// 10,000 rows whose title is one string of 30 KB.
fn sharing(letter: &str) -> Vec<u8> {
    let book = with_ids(10_000, |sheet| _ = sheet.write_column(1, 1, vec!["?"; 10_000]).unwrap());
    let long = format!("<t xml:space=\"preserve\">{}</t>", letter.repeat(30_000));
    rewritten(book, STRINGS, "<t>?</t>", &long)
}

impl Site {
    /// What an import says, which must end with `code` and need little memory.
    #[track_caller]
    fn modestly(&self, code: i32, file: impl AsRef<[u8]>, options: &[&str]) -> String {
        self.write("input", file);
        let (ran, peak) = self.measure(&[&["import", "items", "input"], options].concat());
        let said: String = (ran.out + &ran.err).chars().take(2000).collect();
        assert!(ran.code == Some(code) && peak < MODEST, "{:?} in {peak} MB: {said}", ran.code);
        said
    }
}

fn console_cookie(served: &Served) -> String {
    let signed_in = served.private_client().get(&served.console);
    signed_in.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().max_redirects(0).proxy(None).build().into()
}

#[test]
fn a_shared_string_counts_for_each_cell_that_shows_it() {
    for letter in ["x", " "] {
        mentions(&Site::new().modestly(1, sharing(letter), &[]), &[GROWS]);
    }
}

#[test]
fn the_console_refuses_the_same_workbook_in_little_memory() {
    let site = Site::new();
    let served = site.serve();
    let (cookie, part) =
        (console_cookie(&served), "--cut\r\nContent-Disposition: form-data; name=");
    let head =
        format!("{part}\"kind\"\r\n\r\nitems\r\n{part}\"file\"; filename=\"a.xlsx\"\r\n\r\n");
    let uploaded = (agent().post(format!("http://{}/console/upload", served.private)))
        .header("Cookie", &cookie)
        .header("Content-Type", "multipart/form-data; boundary=cut")
        .send([head.as_bytes(), &sharing("x"), b"\r\n--cut--\r\n"].concat())
        .unwrap();
    let review = uploaded.headers()["location"].to_str().unwrap();

    let page = Client::new(served.private).with("Cookie", &cookie).get(review).text;

    assert!(served.peak() < MODEST, "{} MB", served.peak());
    mentions(&page, &[GROWS]);
}

#[test]
fn a_merged_cell_counts_for_each_of_its_rows() {
    let book = with_ids(10_000, |sheet| {
        sheet.merge_range(1, 1, 10_000, 1, &"x".repeat(30_000), &Format::new()).unwrap();
    });
    mentions(&Site::new().modestly(1, book, &[]), &[GROWS]);
}

#[test]
fn what_is_compressed_many_times_over_is_refused_without_unpacking_it() {
    let empty_strings = "</si>".to_owned() + &"<si/>".repeat(7 << 20);
    for (old, new) in [("title", "x".repeat(40 << 20)), ("</si>", empty_strings)] {
        let book = rewritten(workbook(|_| ()), STRINGS, old, &new);
        mentions(&Site::new().modestly(1, book, &[]), &[GROWS]);
    }
}

#[test]
fn a_row_counts_however_little_it_says() {
    let rows = "<row><c><v>1</v></c></row>".repeat(500_000) + "</sheetData>";
    let book = rewritten(workbook(|_| ()), "xl/worksheets/sheet1.xml", "</sheetData>", &rows);
    mentions(&Site::new().modestly(1, book, &[]), &[GROWS]);

    let (site, ids) = (Site::new(), (0..100_000).map(|id| format!("{id}\n")));
    mentions(
        &site.import("people", format!("id\n{}", String::from_iter(ids)), &[]),
        &["100000 added"],
    );
}

#[test]
fn of_very_many_bad_rows_each_is_listed_but_only_once() {
    let rows = "a,x,x,x,x\n".repeat(5000);
    let said =
        Site::new().refuses("items", format!("id,credits,capacity,opens,closes\n{rows}"), &[]);
    assert_eq!(["line 2,", "line 5001,"].map(|line| said.matches(line).count()), [4, 1]);
}

#[test]
fn styles_count_as_they_would_be_held() {
    let part = "xl/styles.xml";
    let styled = |styles: &str| {
        rewritten(workbook(|_| ()), part, "</cellXfs>", &format!("{styles}</cellXfs>"))
    };
    let code = "0".repeat(30_000);
    let format = format!("<numFmts><numFmt numFmtId='200' formatCode='{code}'/></numFmts><fonts");
    let sharing =
        rewritten(styled(&"<xf numFmtId='200'/>".repeat(10_000)), part, "<fonts", &format);
    for book in [sharing, styled(&"<xf/>".repeat(1 << 20))] {
        mentions(&Site::new().modestly(1, book, &[]), &["styles", "256 MB"]);
    }
    // As many as Excel allows.
    Site::new().modestly(0, styled(&"<xf numFmtId='1' fontId='0'/>".repeat(65_000)), &[]);
}

#[test]
fn empty_cells_take_no_memory_in_any_format() {
    let rows = 10_000;
    let far = with_ids(rows, |sheet| _ = sheet.write_column(1, 999, 0..rows).unwrap());
    let keys: String = (1..1000).map(|key| format!(",\"k{key}\":0")).collect();
    let json: String = (1..rows).map(|id| format!("{{\"id\":{id}}}\n")).collect();
    let padding = ",".repeat(999);
    let csv: String = (0..rows).map(|id| format!("{id}{padding}\n")).collect();
    let (json, csv) = (format!("{{\"id\":0{keys}}}\n{json}"), format!("id{padding}\n{csv}"));
    for file in [far, json.into(), csv.into()] {
        mentions(&Site::new().modestly(0, file, &[]), &["10000 added"]);
    }
}

#[test]
fn one_huge_line_or_cell_is_refused_before_it_is_parsed() {
    let lines = [
        format!("{{\"id\":1}}\n{{\"id\":2,\"tags\":[{}0]}}", "{\"a\":0},".repeat(1 << 20)),
        format!("id\n1{}", ",".repeat(40 << 20)),
        format!("id,title\n1,\"{}\"", "line\n".repeat(1 << 20)),
    ];
    for file in lines {
        mentions(&Site::new().modestly(1, file, &[]), &["line 2", "1 MB"]);
    }
    let book = workbook(|sheet| _ = sheet.write_row(1, 0, ["a", "?"]).unwrap());
    let book = rewritten(book, STRINGS, ">?<", &format!(">{}<", "x".repeat(2 << 20)));
    mentions(&Site::new().modestly(1, book, &[]), &["line 2", "1 MB"]);
}

#[test]
fn long_rows_and_many_empty_lines_are_within_the_limit() {
    let (long, gap) = ("x".repeat(1_000_000), "\n".repeat(2 << 20));
    let site = Site::new();
    site.import("items", format!("id,notes\na,{long}\nb,{long}{gap}c,{long}"), &[]);
    assert_eq!(site.column("items", "id"), json!(["a", "b", "c"]));
}

#[test]
fn what_is_added_to_every_row_counts_for_each() {
    let ids: String = (0..10_000).map(|id| format!("{id}\n")).collect();
    let long = "x".repeat(10_000);
    for option in [format!("--default=title={long}"), format!("--map=title={{id}}{long}")] {
        mentions(&Site::new().modestly(1, format!("id\n{ids}"), &[&option]), &[GROWS]);
    }
    let names: Vec<_> = (0..900).map(|name| format!("column {name}")).collect();
    let kept = with_ids(3000, |sheet| {
        sheet.write(0, 2, "kept").unwrap().write(1, 2, names.join(";")).unwrap();
        sheet.write_row(0, 3, &names).unwrap();
    });
    mentions(&Site::new().modestly(1, kept, &[]), &[GROWS]);
}

#[test]
fn workbooks_of_other_formats_are_refused_with_what_to_do() {
    for part in ["content.xml", "xl/workbook.bin"] {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(part, SimpleFileOptions::default()).unwrap();
        archive.write_all(b"<row number-rows-repeated='1000000000'/>").unwrap();
        let file = archive.finish().unwrap().into_inner();
        mentions(&Site::new().modestly(1, file, &[]), &["save it as .xlsx"]);
    }
}

#[test]
fn the_api_refuses_a_huge_field_by_its_bytes() {
    let site = Site::new();
    site.import("items", "id\na\n", &[]);
    let (key, served) = (site.key("operator"), site.serve());
    let body = json!({"title": "x".repeat(40_000)}).to_string();
    assert_eq!(served.client(&key).send("PATCH", "/v1/items/a", &body).unwrap().status, 400);

    // Only the head is sent, since the refusal would break off the writing of the body.
    let (mut stream, mut answer) = (TcpStream::connect(served.public).unwrap(), [0; 12]);
    let head = format!("PATCH /v1/items/a HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n");
    write!(stream, "{head}Content-Length: {}\r\n\r\n", 2 << 20).unwrap();
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 413");
}

#[test]
fn an_export_adds_little_to_the_ledger_in_any_format_by_command_or_download() {
    const LITTLE: u64 = 20;
    let site = Site::new();
    let title = "title ".repeat(30);
    let items: String = (0..250).map(|id| format!("i{id},{title},c{id}\n")).collect();
    site.import("items", format!("id,title,course\n{items}"), &[]);
    let seats: String = (0..60_000).map(|at| format!("p{},i{}\n", at / 5, at % 250)).collect();
    site.import("seats", format!("person,item\n{seats}"), &[]);

    let (_, ledger) = site.measure(&["export", "waitlists"]);
    for file in ["seats.csv", "seats.jsonl", "seats.xlsx"] {
        let (ran, peak) = site.measure(&["export", "seats", "--output", file]);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert!(peak < ledger + LITTLE, "{file}: from {ledger} to {peak} MB");
    }

    let served = site.serve();
    let (cookie, ledger) = (console_cookie(&served), served.peak());
    let address = format!("http://{}/console/export?what=seats&format=xlsx", served.private);
    let download = agent().get(address).header("Cookie", &cookie).call().unwrap();
    site.write("download.xlsx", download.into_body().read_to_vec().unwrap());
    assert!(served.peak() < ledger + LITTLE, "from {ledger} to {} MB", served.peak());
    mentions(&site.ok(&["import", "seats", "download.xlsx"]), &["60000 unchanged"]);
}
