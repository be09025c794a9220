//! Reads the rows of a sheet field by field, and collects what is wrong with them.

use std::{borrow::Cow, collections::BTreeMap};

use rushline_ledger::{Id, same_name};

use crate::{
    Errors, Fault, Field, Kind, Message, Options, Remedy, Report,
    columns::{Columns, Sheet, Source},
    fault::{add_faults, shorten, some_of},
    fields::{Fields, KEPT, squeeze},
    table::{Origin, Row},
    values::{Spelling, read_id},
};

/// What a workbook's cell can hold, so that any record can be exported.
const LONGEST_CELL: usize = 32_000;
const TOTALS: &[&str] = &["total", "totals", "grandtotal", "subtotal", "합계", "총계"];
const FAILED_FORMULAS: &[&str] =
    &["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"];

pub struct Reading<'a> {
    sheet: &'a Sheet,
    pub columns: Columns,
    rows: Vec<&'a Row>,
    spelling: Spelling,
    pub report: Report,
    pub faults: Vec<Fault>,
}

/// One row.
pub struct Cells<'a> {
    sheet: &'a Sheet,
    columns: &'a Columns,
    row: &'a Row,
    pub spelling: &'a Spelling,
    pub given: Fields,
    pub faults: Vec<Fault>,
}

impl<'a> Reading<'a> {
    pub fn new(
        kind: Kind,
        sheet: &'a Sheet,
        options: &Options,
        is_file: bool,
    ) -> Result<Self, Errors> {
        let columns = Columns::new(kind, sheet, options);
        if !columns.faults.is_empty() {
            return Err(Errors(columns.faults));
        }
        let spelling = Spelling::new(options.date_order, options.year);
        let (rows, report, faults) = (sheet.rows.iter().collect(), Report::default(), Vec::new());
        let mut reading = Self { sheet, columns, rows, spelling, report, faults };
        if is_file {
            reading.describe(kind);
            reading.choose_rows()?;
            reading.check_ids(kind)?;
        }
        Ok(reading)
    }

    /// Reads each row, and says whether it was good.
    pub fn rows<T>(&mut self, read: impl Fn(&mut Cells) -> T) -> Vec<(T, bool)> {
        let pass = |spelling: &Spelling| {
            let mut faults = Vec::new();
            let read = |&row: &&Row| {
                let (sheet, columns, given) = (self.sheet, &self.columns, Fields::default());
                let mut cells = Cells { sheet, columns, row, spelling, given, faults: Vec::new() };
                let value = read(&mut cells);
                if let Some(misshapen) = self.check_shape(row) {
                    cells.faults = vec![misshapen];
                }
                let is_good = cells.faults.is_empty();
                add_faults(&mut faults, cells.faults);
                (value, is_good)
            };
            (self.rows.iter().map(read).collect(), faults)
        };
        let first = pass(&self.spelling);
        let (rows, faults) = self.spelling.learned().map_or(first, |learned| pass(&learned));
        self.faults.extend(faults);
        rows
    }

    fn describe(&mut self, kind: Kind) {
        if let Origin::Workbook { sheet, others } = &self.sheet.origin
            && !others.is_empty()
        {
            let (sheet, others) = (shorten(sheet), some_of(others, 10));
            let read = format!("read the sheet {sheet}, not {others}; ");
            self.report.note(Remedy::Sheet.between(read, " chooses another"));
        }
        let renamed = kind.fields().iter().filter_map(|&field| {
            let source =
                self.columns.source(field).filter(|it| kind.field(&it.name) != Some(field))?;
            Some(format!("{} from {}", field.name(), source.name))
        });
        let used = self.used_columns();
        let is_ignored = |&(at, name): &(usize, &str)| {
            !used.contains(&at) && name != KEPT && self.columns.filters.iter().all(|it| it.0 != at)
        };
        let ignored = self.sheet.names().filter(is_ignored).map(|(_, name)| name.to_owned());
        for (verb, names) in
            [("took", renamed.collect::<Vec<_>>()), ("ignored the columns", ignored.collect())]
        {
            if !names.is_empty() {
                self.report.note(format!("{verb} {}", some_of(&names, 30)));
            }
        }
    }

    fn used_columns(&self) -> Vec<usize> {
        let fed = self.columns.sources.iter().flatten().flat_map(Source::columns);
        fed.chain(self.columns.kept.iter().map(|kept| kept.1)).collect()
    }

    /// Leaves out a header that repeats on each page, a row of totals, and what `--where` rules out.
    fn choose_rows(&mut self) -> Result<(), Fault> {
        if self.sheet.origin != Origin::Json {
            self.rows.retain(|row| !row.filled().eq(self.sheet.header.filled()));
            if let Some(totals) = self.rows.pop_if(|row| is_totals(row)) {
                self.report.note(format!("left out line {}, a row of totals", totals.line));
            }
        }
        let (filters, before) = (&self.columns.filters, self.rows.len());
        let is_wanted = |row: &Row, column: usize| {
            let cell = row.cell(column).unwrap_or_default();
            filters.iter().any(|(at, value)| *at == column && same_name(cell, value))
        };
        self.rows.retain(|row| filters.iter().all(|&(column, _)| is_wanted(row, column)));
        match (before - self.rows.len(), self.rows.len()) {
            (0, _) => {}
            (_, 0) => {
                return Err(Fault::new(
                    Remedy::Filter.between("no row matches ", "; check its value"),
                ));
            }
            (left_out, _) => self
                .report
                .note(Remedy::Filter.between("", format!(" left out {left_out} of {before} rows"))),
        }
        Ok(())
    }

    /// Ids that all end in `.0` went through a program that took them for numbers.
    fn check_ids(&self, kind: Kind) -> Result<(), Fault> {
        let is_number =
            |id: &str| id.strip_suffix(".0").is_some_and(|it| it.parse::<u64>().is_ok());
        for source in kind.required().iter().filter_map(|&field| self.columns.source(field)) {
            let mut ids = self.rows.iter().filter_map(|row| Some((row.line, source.text(row)?)));
            if let Some((line, id)) = ids.next().filter(|_| self.rows.len() > 1)
                && is_number(&id)
                && ids.all(|(_, id)| is_number(&id))
            {
                let problem = "and every id below it end in .0, as if they were numbers; \
                    export the column as text";
                let problem = format!("{id} in the column {} {problem}", shorten(&source.name));
                return Err(Fault::new(problem).on_line(line));
            }
        }
        Ok(())
    }

    /// In text, a stray separator or a cut-off line would put values under the wrong columns.
    fn check_shape(&self, row: &Row) -> Option<Fault> {
        let (count, expected) = (row.width, self.sheet.header.width);
        if self.sheet.origin != Origin::Delimited || count == expected {
            return None;
        }
        let advice = if row.by_column().any(|(at, _)| at >= expected) {
            "put quotes around a value that holds the separator"
        } else if self.used_columns().iter().any(|&at| at >= count) {
            "add the missing ones, even if empty, or remove the row"
        } else {
            return None;
        };
        let problem = format!("the header has {expected} cells and this row has {count}; {advice}");
        Some(Fault::new(problem).on_line(row.line))
    }
}

fn is_totals(row: &Row) -> bool {
    let mut cells = row.filled();
    cells.next().is_some_and(|first| TOTALS.contains(&squeeze(first).as_str()))
        && cells.all(|cell| !cell.contains(char::is_alphabetic))
}

impl<'a> Cells<'a> {
    pub fn line(&self) -> usize {
        self.row.line
    }

    /// `None` if the row says nothing about the field, or the cell is unusable.
    pub fn text(&mut self, field: Field) -> Option<Cow<'a, str>> {
        let source = self.columns.source(field);
        let text = source.and_then(|source| self.or_blank(source.text(self.row)));
        let default = self.columns.defaults[field as usize].as_deref().map(Cow::Borrowed);
        let text = if text.as_deref().is_none_or(str::is_empty) { default.or(text) } else { text }?;
        let cells = source.into_iter().flat_map(Source::columns).filter_map(|at| self.row.cell(at));
        if let Some(problem) = cells.chain([&*text]).find_map(unusable) {
            self.refuse(field, &text, problem);
            return None;
        }
        self.given.add(field);
        Some(text)
    }

    /// The field's value, or the type's default if it is absent or bad.
    pub fn read<T: Default, E: Into<Message>>(
        &mut self,
        field: Field,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> T {
        let Some(text) = self.text(field) else { return T::default() };
        read(&text).unwrap_or_else(|problem| {
            self.refuse(field, &text, problem);
            T::default()
        })
    }

    /// A required field, which even a row of JSON cannot leave out.
    pub fn id(&mut self, field: Field) -> Id {
        let faults = self.faults.len();
        let id = self.read(field, read_id);
        if id.is_empty() && self.faults.len() == faults {
            self.refuse(field, "", "is missing; add it");
        }
        id
    }

    /// An empty value here removes the one on record.
    pub fn kept(&mut self) -> BTreeMap<String, String> {
        let mut kept = BTreeMap::new();
        for (name, at) in &self.columns.kept {
            let Some(text) = self.or_blank(self.row.cell(*at)) else { continue };
            if let Some(problem) = unusable(text) {
                self.faults.push(Fault::new(problem).on_line(self.line()).in_cell(name, text));
            }
            kept.insert(name.clone(), text.into());
        }
        kept
    }

    pub fn refuse(&mut self, field: Field, text: &str, problem: impl Into<Message>) {
        let column = self.columns.name_of(field);
        self.faults.push(Fault::new(problem).on_line(self.line()).in_cell(column, text));
    }

    /// Only JSON can leave a cell out: elsewhere, a missing cell is an empty one.
    fn or_blank<T: Default>(&self, cell: Option<T>) -> Option<T> {
        cell.or_else(|| (self.sheet.origin != Origin::Json).then(T::default))
    }
}

fn unusable(text: &str) -> Option<String> {
    if text.len() > LONGEST_CELL {
        Some(format!("is longer than {LONGEST_CELL} bytes; shorten it"))
    } else if text.starts_with('#') && (FAILED_FORMULAS.contains(&text) || text.starts_with("####"))
    {
        Some("is a spreadsheet's error; correct the cell and save again".into())
    } else {
        None
    }
}
