//! Rows in each format. Text stays text: no cell can become a formula.

use std::io::{self, BufWriter, Write};

use rust_xlsxwriter::{Workbook, XlsxError};
use serde::{Serialize, Serializer};
use serde_json::Value;
use zip::result::ZipError;

use super::{Format, Out};
use crate::{
    Remedy,
    table::{escape_formula, text_of},
};

const BUFFER: usize = 64 << 10;

type Rows<'a> = &'a mut dyn Iterator<Item = anyhow::Result<Vec<Value>>>;

pub fn write_rows(
    name: &str,
    columns: &[&str],
    rows: Rows,
    format: Format,
    out: Out,
) -> anyhow::Result<()> {
    match format {
        Format::Csv => csv(columns, rows, out),
        Format::Xlsx => xlsx(name, columns, rows, out),
        Format::Jsonl => {
            json_lines(rows.map(|row| row.map(|cells| Object { columns, cells })), out)
        }
    }
}

fn csv(columns: &[&str], rows: Rows, out: Out) -> anyhow::Result<()> {
    // Keeps the kind of error, so that a closed pipe is known for one.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::WriterBuilder::new().buffer_capacity(BUFFER).from_writer(out);
    let header = columns.iter().map(|&name| name.into()).collect();
    for row in [Ok(header)].into_iter().chain(rows) {
        for cell in &row? {
            writer.write_field(&*escape_formula(&text_of(cell))).map_err(plain)?;
        }
        writer.write_record(None::<&str>).map_err(plain)?;
    }
    Ok(writer.flush()?)
}

/// Rows wait in a temporary file, since the widths of the columns go before them.
fn xlsx(name: &str, columns: &[&str], rows: Rows, out: Out) -> anyhow::Result<()> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet_with_constant_memory()?;
    sheet.set_name(name)?.set_freeze_panes(1, 0)?;
    let bold = rust_xlsxwriter::Format::new().set_bold();
    let mut widths: Vec<_> = columns.iter().map(|name| name.len()).collect();
    for (column, &name) in (0..).zip(columns) {
        sheet.write_string_with_format(0, column, name, &bold)?;
    }
    for (row, cells) in (1..).zip(rows) {
        for ((column, cell), width) in (0..).zip(&cells?).zip(&mut widths) {
            let text = text_of(cell);
            *width = text.len().max(*width);
            match cell.as_f64() {
                Some(number) => sheet.write_number(row, column, number),
                None => sheet.write_string(row, column, text),
            }
            .map_err(|error| match error {
                XlsxError::IoError(error) => {
                    anyhow::Error::new(error).context("cannot write a temporary file")
                }
                other => anyhow::Error::msg(Remedy::ExportAsCsv.between(
                    format!("row {} does not fit in a workbook; ", row + 1),
                    format!(": {other}"),
                )),
            })?;
        }
    }
    for (column, width) in (0..).zip(widths) {
        sheet.set_column_width(column, width.min(50) as f64 + 2.0)?;
    }
    let mut out = BufWriter::with_capacity(BUFFER, out);
    workbook.save_to_writer(&mut out).map_err(|error| match error {
        // So that a closed pipe is known for one.
        XlsxError::IoError(error) | XlsxError::ZipError(ZipError::Io(error)) => error,
        other => io::Error::other(other),
    })?;
    Ok(out.flush()?)
}

pub fn json_lines(
    objects: impl Iterator<Item = anyhow::Result<impl Serialize>>,
    out: Out,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, out);
    for object in objects {
        serde_json::to_writer(&mut out, &object?).map_err(io::Error::from)?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}

/// A row whose keys keep the order of the columns.
struct Object<'a> {
    columns: &'a [&'a str],
    cells: Vec<Value>,
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.columns.iter().zip(&self.cells))
    }
}
