use std::io::{Cursor, Write};

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::json;

use crate::{Site, mentions};

#[test]
fn cells_are_read_as_their_author_saw_them() {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Read me").unwrap().write(0, 0, "Ask the office").unwrap();
    let sheet = book.add_worksheet().set_name("Spring").unwrap();
    let format = |code: &str| Format::new().set_num_format(code);
    let time = |text| ExcelDateTime::parse_from_str(text).unwrap();
    sheet.merge_range(0, 1, 0, 5, "Spring sections", &Format::new()).unwrap();
    sheet
        .write_row(2, 1, ["ID", "Capacity", "Credits", "Days", "Start", "End", "Opens", "Closes"])
        .unwrap();
    for column in [1, 2, 3, 7, 8] {
        sheet.merge_range(3, column, 4, column, "", &Format::new()).unwrap();
    }
    sheet.write_with_format(3, 1, 123, &format("00000")).unwrap();
    sheet.write(3, 2, Formula::new("=2*15").set_result("30")).unwrap();
    sheet.write(3, 3, 1.1 + 2.2).unwrap();
    sheet.write_with_format(3, 7, time("2027-03-29T09:00"), &format("m/d/yy h:mm")).unwrap();
    sheet
        .write_with_format(3, 8, time("2027-04-02"), &Format::new().set_num_format_index(14))
        .unwrap();
    for (row, days, start, end) in [(3, "MW", "09:30", "10:50"), (4, "F", "14:00", "15:00")] {
        sheet.write(row, 4, days).unwrap();
        sheet.write_with_format(row, 5, time(start), &format("h:mm AM/PM")).unwrap();
        sheet.write_with_format(row, 6, time(end), &format("[h]:mm")).unwrap();
    }
    sheet.write(6, 1, 123_456_789_012_i64).unwrap();
    sheet
        .write_with_format(6, 8, time("2027-04-02"), &Format::new().set_num_format_index(22))
        .unwrap();
    let bytes = book.save_to_buffer().unwrap();

    let site = Site::new();
    mentions(&site.import("items", &bytes, &[]), &["sheet Spring"]);
    assert_eq!(site.column("items", "id"), json!(["00123", "123456789012"]));
    assert_eq!(site.column("items", "closes"), json!(["2027-04-03 00:00", "2027-04-02 00:00"]));
    let item = &site.rows("items", &[])[0];
    assert_eq!(
        json!([item["capacity"], item["credits"], item["meetings"], item["opens"]]),
        json!([30, 3.3, "MW 09:30-10:50; F 14:00-15:00", "2027-03-29 09:00"]),
    );
    site.import("items", &bytes, &["--sheet", "2"]);
    mentions(&site.refuses("items", &bytes, &["--sheet", "Fall"]), &["Read me, Spring"]);
}

#[test]
fn a_workbook_that_unpacks_too_large_is_refused_before_it_is_loaded() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(b"<sst/>").unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();
    let directory = bytes.windows(4).position(|start| start == b"PK\x01\x02").unwrap();
    bytes[directory + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    mentions(&Site::new().refuses("items", bytes, &[]), &["512 MB"]);
}

#[test]
fn a_cell_far_from_the_rest_costs_no_memory() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_column(0, 0, ["id", "a"]).unwrap().write(1_048_575, 0, "b").unwrap();
    mentions(&Site::new().import("items", book.save_to_buffer().unwrap(), &[]), &["2 added"]);
    book.worksheet_from_index(0).unwrap().write(1_048_575, 16_383, "c").unwrap();
    mentions(&Site::new().refuses("items", book.save_to_buffer().unwrap(), &[]), &["1000 columns"]);
}
