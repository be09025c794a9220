//! xlsx, with each cell as the text that its author saw.

use std::{borrow::Cow, io::Cursor};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use compact_str::{CompactString, ToCompactString, format_compact};

use super::{Budget, Fault, Fit, Origin, Row, TOP_ROWS, Table, archive};
use crate::{
    Remedy,
    fault::{shorten, some_of},
};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(
    bytes: &[u8],
    chosen: Option<&str>,
    wanted: &str,
    fit: Fit,
    budget: Budget,
) -> Result<Table, Fault> {
    archive::check(bytes, budget)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let is_listed = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet
            && (chosen.is_some() || sheet.visible == SheetVisible::Visible)
    };
    let mut names: Vec<_> =
        book.sheets_metadata().iter().filter(is_listed).map(|it| it.name.clone()).collect();

    let named = names.iter().position(|name| name.eq_ignore_ascii_case(chosen.unwrap_or(wanted)));
    let index = match (named, chosen) {
        (Some(index), _) => Some(index),
        (None, Some(number)) => number.parse::<usize>().ok().and_then(|it| it.checked_sub(1)),
        (None, None) if names.len() == 1 => Some(0),
        (None, None) => (0..names.len()).rev().max_by_key(|&index| {
            rows(&mut book, &names[index], TOP_ROWS, budget).map(|top| fit(&top.rows).0).ok()
        }),
    };
    let Some(index) = index.filter(|&index| index < names.len()) else {
        let (chosen, names) = (shorten(chosen.unwrap_or(wanted)), some_of(&names, 30));
        let (problem, names) =
            (format!("there is no sheet {chosen}; "), format!(" one of {names}"));
        return Err(Fault::new(Remedy::ChooseSheet.between(problem, names)));
    };
    let sheet = names.remove(index);
    let mut table = rows(&mut book, &sheet, usize::MAX, budget)?;
    fill_merged(&mut book, &sheet, &mut table)?;
    table.origin = Origin::Workbook { sheet, others: names };
    Ok(table)
}

fn rows(book: &mut Workbook, sheet: &str, most: usize, budget: Budget) -> Result<Table, Fault> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let formats: Vec<_> = (reader.styles().iter())
        .map(|style| style.number_format.as_ref().map(|it| it.format_code.to_ascii_lowercase()))
        .collect();
    let origin = Origin::Workbook { sheet: sheet.into(), others: Vec::new() };
    let (mut table, mut row) = (Table::new(origin, budget), Row::default());
    while table.rows.len() < most
        && let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)?
    {
        let format = formats.get(style).and_then(Option::as_deref).unwrap_or_default();
        let text = text_of(cell.get_value(), format);
        if text.is_empty() {
            continue;
        }
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        if line != row.line {
            table.push(&mut row)?;
            row.line = line;
        }
        row.put(column, &text, &mut table.budget)?;
    }
    table.push(&mut row)?;
    Ok(table)
}

/// A cell that is merged down several rows holds for each of them.
fn fill_merged(book: &mut Workbook, sheet: &str, table: &mut Table) -> Result<(), Fault> {
    for merged in book.merge_cells_by_sheet_name(sheet).map_err(damaged)? {
        let ((first, column), (last, _)) = (merged.start, merged.end);
        let start = table.rows.partition_point(|row| row.line <= first as usize);
        let mut rows =
            table.rows[start..].iter_mut().take_while(|row| row.line <= last as usize + 1);
        let top = rows.next().filter(|top| top.line == first as usize + 1);
        let Some(text) = top.and_then(|top| top.cell(column as usize)) else { continue };
        rows.try_for_each(|row| row.put(column as usize, text, &mut table.budget))?;
    }
    Ok(())
}

fn text_of<'a>(value: &'a DataRef, format: &str) -> Cow<'a, str> {
    let printed = match value {
        DataRef::Empty => return "".into(),
        DataRef::SharedString(text) => return Cow::Borrowed(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            return text.into();
        }
        DataRef::Int(number) => number_of(*number as f64, format),
        DataRef::Float(number) => number_of(*number, format),
        DataRef::Bool(flag) => flag.to_compact_string(),
        DataRef::DateTime(time) => time_of(time, format),
        DataRef::Error(error) => error.to_compact_string(),
    };
    printed.into_string().into()
}

fn number_of(number: f64, format: &str) -> CompactString {
    if number.fract() != 0.0 {
        // Excel shows 15 digits, which hides the noise of its sums.
        return format!("{number:.14e}").parse().unwrap_or(number).to_compact_string();
    }
    if number.abs() >= 1e15 {
        // Its last digits are lost, so it must not pass for an id.
        return format_compact!("{number:E}").replace('E', "E+").into();
    }
    // A format of zeros alone shows an id with its leading zeros.
    let width = if format.bytes().all(|it| it == b'0') { format.len().min(64) } else { 0 };
    format_compact!("{:0width$}", number as i64)
}

fn time_of(time: &ExcelDateTime, format: &str) -> CompactString {
    let seconds = (time.as_f64() * 86_400.0).round();
    let (days, second) = ((seconds / 86_400.0).floor(), seconds.rem_euclid(86_400.0) as u32);
    let clock = |second: u32| match (second / 3600, second / 60 % 60, second % 60) {
        (hour, minute, 0) => format_compact!("{hour:02}:{minute:02}"),
        (hour, minute, second) => format_compact!("{hour:02}:{minute:02}:{second:02}"),
    };
    if (0.0..=86_400.0).contains(&seconds) {
        return clock(seconds as u32);
    }
    if !(1.0..2_900_000.0).contains(&days) {
        return "#NUM!".into();
    }
    // A sum can leave a time just short of midnight, which `seconds` has rounded up.
    let (year, month, day, hour, ..) = time.to_ymd_hms_milli();
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8);
    match date.and_then(|date| if second == 0 && hour > 0 { date.tomorrow() } else { Ok(date) }) {
        Ok(date) if second == 0 && !format.contains('h') => date.to_compact_string(),
        Ok(date) => format_compact!("{date} {}", clock(second)),
        Err(_) => "#NUM!".into(),
    }
}

pub(super) fn damaged(error: impl std::fmt::Display) -> Fault {
    let error = shorten(&error.to_string());
    Fault::new(format!(
        "this is not a workbook that can be read ({error}); save it as .xlsx or CSV"
    ))
}
