//! Checks what a workbook would come to, before any of it is loaded.

use std::io::{self, BufReader, Cursor, Read};

use quick_xml::{Reader, events::Event};
use zip::ZipArchive;

use super::{
    limits::{Budget, too_large},
    workbook::damaged,
};
use crate::Fault;

const LARGEST_UNPACKED: u64 = 512 << 20;
/// The parts that the workbook's reader holds in memory whole. It streams the sheets.
const TABLES: [&str; 2] = ["sharedstrings.xml", "styles.xml"];
const LARGEST_TABLE: u64 = 256 << 20;
/// About what the reader keeps for a shared string and for a style, besides their text.
const STRING_BYTES: u64 = 48;
const STYLE_BYTES: u64 = 400;

pub(super) fn check(bytes: &[u8], budget: Budget) -> Result<(), Fault> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut unpacked = 0u64;
    for index in 0..archive.len() {
        unpacked = unpacked.saturating_add(archive.by_index_raw(index).map_err(damaged)?.size());
    }
    if unpacked > LARGEST_UNPACKED {
        return Err(too_large(&format!("{} MB when unpacked", LARGEST_UNPACKED >> 20)));
    }
    budget.check_growth(unpacked as usize)?;

    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let (declared, name) = (part.size(), part.name_raw().to_ascii_lowercase());
        let mut part = part.take(declared + 1);
        if TABLES.iter().any(|table| name.ends_with(table.as_bytes())) {
            check_table(&mut part, declared)?;
        }
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        if part.limit() == 0 {
            return Err(damaged("a part is larger than it says"));
        }
    }
    Ok(())
}

/// An entry of five bytes takes many more in memory, and each style copies its format and font.
fn check_table(part: impl Read, size: u64) -> Result<(), Fault> {
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(part)), Vec::new());
    reader.config_mut().check_end_names = false;
    let (mut bytes, mut longest_copied) = (size, 0);
    while bytes <= LARGEST_TABLE {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) | Event::Empty(tag) => match tag.local_name().as_ref() {
                "si" => bytes += STRING_BYTES,
                "numFmt" | "name" => longest_copied = longest_copied.max(tag.len() as u64),
                "xf" => bytes += STYLE_BYTES + 2 * longest_copied,
                "font" | "fill" | "border" => bytes += STYLE_BYTES,
                _ => {}
            },
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
    Err(Fault::new(format!(
        "the workbook's shared text or styles are over the limit of {} MB; save it as CSV",
        LARGEST_TABLE >> 20
    )))
}
