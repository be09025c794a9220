//! A file of any format as rows of text.

mod archive;
mod delimited;
mod json;
mod limits;
mod row;
mod workbook;

use std::borrow::Cow;

use compact_str::CompactString;
use encoding_rs::{Encoding, UTF_8};
use unicode_normalization::UnicodeNormalization;

use self::limits::too_large;
pub use self::{
    delimited::escape_formula,
    json::text_of,
    limits::{Budget, LARGEST_FILE},
    row::Row,
};
use super::{Fault, Options, Remedy};

/// How many rows from the top may hold the header.
pub const TOP_ROWS: usize = 50;

/// Rows with at least one cell that is not empty.
#[derive(Debug)]
pub struct Table {
    pub rows: Vec<Row>,
    pub origin: Origin,
    pub budget: Budget,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Delimited,
    /// The first row holds the keys.
    Json,
    Workbook {
        sheet: String,
        others: Vec<String>,
    },
}

/// Says how well the top of a table fits what is wanted, to choose a separator or a sheet.
pub type Fit<'a> = &'a dyn Fn(&[Row]) -> (usize, usize);

impl Table {
    /// `wanted` names the sheet to prefer in a workbook.
    pub fn read(bytes: &[u8], options: &Options, wanted: &str, fit: Fit) -> Result<Self, Fault> {
        if bytes.len() > LARGEST_FILE {
            return Err(too_large(&format!("{} MB", LARGEST_FILE >> 20)));
        }
        let budget = Budget::for_file_of(bytes.len());
        if bytes.starts_with(b"PK\x03\x04") {
            return workbook::read(bytes, options.sheet.as_deref(), wanted, fit, budget);
        }
        if bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err(Fault::new(
                "this workbook is in the old .xls format, or has a password; \
                save it as .xlsx with none",
            ));
        }
        let text = decode(bytes, options.encoding.as_deref())?;
        if text.trim_start().starts_with('{') {
            json::read(&text, budget)
        } else {
            delimited::read(&text, fit, budget)
        }
    }

    pub fn of_objects(
        objects: impl IntoIterator<Item = serde_json::Map<String, serde_json::Value>>,
    ) -> Result<Self, Fault> {
        let objects = objects.into_iter().map(|object| Ok((0, object)));
        json::table(objects, Budget::for_file_of(0))
    }

    fn new(origin: Origin, budget: Budget) -> Self {
        Self { rows: Vec::new(), origin, budget }
    }

    /// Keeps what `row` holds, and leaves it empty.
    fn push(&mut self, row: &mut Row) -> Result<(), Fault> {
        let row = row.take();
        if row.filled().next().is_some() {
            self.budget.spend_row()?;
            self.rows.push(row);
        }
        Ok(())
    }
}

/// Text with `\n` for line ends. A byte-order mark counts for more than `label`.
pub fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>, Fault> {
    let encoding =
        label.map_or(Some(UTF_8), |label| Encoding::for_label(standard(label).as_bytes()));
    let encoding = encoding.ok_or_else(|| {
        let unknown = " names no known encoding; try windows-1252, euc-kr or shift_jis";
        Fault::new(Remedy::Encoding.between("", unknown))
    })?;
    let (mut text, encoding, is_malformed) = encoding.decode(bytes);
    for line_end in ["\r\n", "\r"] {
        if text.contains(line_end) {
            text = text.replace(line_end, "\n").into();
        }
    }
    if is_malformed {
        let line = text.split('\n').position(|line| line.contains('\u{FFFD}')).unwrap_or(0) + 1;
        let name = encoding.name();
        let problem =
            format!("the text is not {name}; save the file as UTF-8, or name its encoding");
        return Err(Fault::new(Remedy::ChooseEncoding.after(problem)).on_line(line));
    }
    Ok(text)
}

/// Names that Windows and Python use, and the web's list lacks.
fn standard(label: &str) -> &str {
    match label.to_ascii_lowercase().as_str() {
        "cp949" | "ms949" => "euc-kr",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "latin-1" => "latin1",
        _ => label,
    }
}

/// Removes what cannot be seen in a cell and would make two equal names differ.
pub fn clean(text: &str) -> CompactString {
    let text =
        text.trim_matches(|it: char| it.is_whitespace() || "\0\u{200B}\u{FEFF}".contains(it));
    if text.is_ascii() && !text.contains('\r') {
        return text.into();
    }
    let plain = |letter| match letter {
        '\u{A0}' | '\u{202F}' => ' ',
        '\r' => '\n',
        _ => letter,
    };
    text.replace("\r\n", "\n").chars().map(plain).nfc().collect()
}
