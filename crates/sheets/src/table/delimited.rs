//! CSV, TSV and their like.

use std::{borrow::Cow, io::Read};

use super::{
    Budget, Fault, Fit, Origin, Row, TOP_ROWS, Table,
    limits::{LONGEST_ROW, MOST_COLUMNS, too_long},
};

const SEPARATORS: [u8; 4] = *b",\t;|";
const TOP_BYTES: usize = 256 << 10;

/// The separator is the one under which the header fits best: lists within cells use the others.
pub fn read(text: &str, fit: Fit, budget: Budget) -> Result<Table, Fault> {
    let top = &text[..text.floor_char_boundary(TOP_BYTES)];
    let fit_of = |&separator: &u8| {
        let (top, _) = trim_before_quotes(top, separator);
        split(&top, separator, TOP_ROWS, budget)
            .map(|top| fit(&top.rows))
            .unwrap_or((0, usize::MAX))
    };
    let separator = SEPARATORS.into_iter().rev().max_by_key(fit_of).unwrap_or(b',');
    match trim_before_quotes(text, separator) {
        (text, None) => split(&text, separator, usize::MAX, budget),
        (_, Some(line)) => {
            Err(Fault::new("a quote opens and never closes; close it, or remove it").on_line(line))
        }
    }
}

fn split(text: &str, separator: u8, most: usize, budget: Budget) -> Result<Table, Fault> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(text.as_bytes().take(0));
    let (mut record, mut row) = (csv::StringRecord::new(), Row::default());
    let mut table = Table::new(Origin::Delimited, budget);
    while table.rows.len() < most {
        let start = reader.position().clone();
        let blank_lines = text.bytes().skip(start.byte() as usize).take_while(|&it| it == b'\n');
        let blank_lines = blank_lines.count();
        row.line = start.line() as usize + blank_lines;
        // The reader has no limit of its own, so it is given just too much for one row.
        let longest = (blank_lines + LONGEST_ROW) as u64;
        reader.get_mut().set_limit(longest + 1);
        let has_read = reader.read_record(&mut record);
        if reader.position().byte() - start.byte() > longest {
            return Err(too_long(row.line));
        } else if !has_read.map_err(|error| Fault::new(error.to_string()))? {
            break;
        }
        for (column, cell) in record.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            row.put(column, unescape_formula(cell), &mut table.budget)?;
        }
        // A spreadsheet can pad every row with thousands of empty cells.
        row.width = record.len().min(MOST_COLUMNS);
        table.push(&mut row)?;
    }
    Ok(table)
}

/// Drops the spaces in `a, "b, c"`, where the csv crate would take the quote as text. Also gives
/// the line of a quote that never closes, which would swallow the rows after it.
fn trim_before_quotes(text: &str, separator: u8) -> (Cow<'_, str>, Option<usize>) {
    let (mut trimmed, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(quote) = text[from..].find('"').map(|at| from + at) {
        let before = text[..quote].trim_end_matches(' ');
        from = quote + 1;
        if before.bytes().next_back().is_some_and(|last| last != separator && last != b'\n') {
            continue;
        }
        if before.len() < quote {
            trimmed.push_str(&text[copied..before.len()]);
            copied = quote;
        }
        loop {
            let Some(next) = text[from..].find('"') else {
                return (Cow::Borrowed(text), Some(before.matches('\n').count() + 1));
            };
            from += next + 1;
            if !text[from..].starts_with('"') {
                break;
            }
            from += 1;
        }
    }
    (if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(trimmed + &text[copied..]) }, None)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text) { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) }
}

fn unescape_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(text)
}

/// Text that is already escaped counts too, so that its own apostrophe survives.
fn looks_like_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\'', ' ']);
    text.starts_with(['=', '+', '-', '@', '\t', '\r', '\n', '＝', '＋', '－', '＠'])
}
