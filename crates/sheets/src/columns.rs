//! Finds the header, and which column feeds which field.

use std::borrow::Cow;

use super::{
    Errors, Fault, Field, Kind, Options, Remedy,
    fault::{shorten, some_of},
    fields::{KEPT, squeeze},
    table::{Budget, Origin, Row, TOP_ROWS, Table, clean},
    values::read_list,
};

/// A table whose header is known.
pub struct Sheet {
    pub header: Row,
    pub rows: Vec<Row>,
    pub origin: Origin,
    pub budget: Budget,
}

/// Where a field's text comes from.
#[derive(Clone, Debug)]
pub struct Source {
    /// The column's name, or the template.
    pub name: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Column(usize),
    Text(String),
}

#[derive(Default)]
pub struct Columns {
    /// By field.
    pub sources: [Option<Source>; Field::COUNT],
    pub defaults: [Option<String>; Field::COUNT],
    pub kept: Vec<(String, usize)>,
    pub filters: Vec<(usize, String)>,
    /// What stops an import, though not a preview.
    pub faults: Vec<Fault>,
}

/// How a file would be read, for someone to check and correct.
#[derive(Clone, Debug, Default)]
pub struct Preview {
    /// The sheets of a workbook, starting with the one that was read.
    pub sheets: Vec<String>,
    pub header_row: usize,
    pub columns: Vec<String>,
    /// Every field, with the column or template that feeds it.
    pub fields: Vec<(Field, Option<String>)>,
    pub rows: usize,
    /// The first few rows, with a cell for each column.
    pub samples: Vec<Vec<String>>,
    pub faults: Vec<Fault>,
}

pub fn preview(kind: Kind, bytes: &[u8], options: &Options) -> Result<Preview, Errors> {
    let sheet = Sheet::read(kind, bytes, options)?;
    let columns = Columns::new(kind, &sheet, options);
    let cells = |row: &Row| {
        (0..sheet.header.width).map(|at| row.cell(at).unwrap_or_default().into()).collect()
    };
    let feed = |&field| (field, columns.source(field).map(|source| source.name.clone()));
    Ok(Preview {
        sheets: match &sheet.origin {
            Origin::Workbook { sheet, others } => {
                [sheet].into_iter().chain(others).cloned().collect()
            }
            _ => Vec::new(),
        },
        header_row: sheet.header.line,
        columns: cells(&sheet.header),
        fields: kind.fields().iter().map(feed).collect(),
        rows: sheet.rows.len(),
        samples: sheet.rows.iter().take(5).map(cells).collect(),
        faults: columns.faults,
    })
}

impl Sheet {
    pub fn read(kind: Kind, bytes: &[u8], options: &Options) -> Result<Self, Fault> {
        let fit = |rows: &[Row]| find_header(kind, rows, options).map_or((0, 0), |(_, fit)| fit);
        let table = Table::read(bytes, options, kind.name(), &fit)?;
        let header = match table.origin {
            Origin::Json => Some(0),
            _ => find_header(kind, &table.rows, options).map(|(index, _)| index),
        };
        match (header, options.header_row) {
            (Some(header), _) => Ok(Self::under(header, table)),
            (None, Some(line)) => {
                Err(Fault::new(Remedy::HeaderRow.between("", format!(" {line} is an empty row"))))
            }
            (None, None) => Err(Fault::new("the file is empty; it needs a row of column names")),
        }
    }

    pub fn under(header: usize, Table { mut rows, origin, budget }: Table) -> Self {
        let header = rows.drain(..=header).next_back().unwrap_or_default();
        Self { header, rows, origin, budget }
    }

    pub fn names(&self) -> impl Iterator<Item = (usize, &str)> {
        self.header.by_column()
    }

    /// The column of this name: as written if there is one, or else in any case and spacing.
    fn column(&self, name: &str) -> Result<usize, Fault> {
        let (name, loose) = (clean(name), squeeze(&clean(name)));
        let mut found: Vec<_> = self.names().filter(|(_, it)| *it == name).collect();
        if found.is_empty() {
            found.extend(self.names().filter(|(_, it)| squeeze(it) == loose && !loose.is_empty()));
        }
        let name = shorten(&name);
        match found[..] {
            [(column, _)] => Ok(column),
            [] => Err(Fault::new(format!("there is no column {name}; {}", self.listing()))),
            _ => Err(Fault::new(format!("several columns are named {name}; rename all but one"))),
        }
    }

    fn listing(&self) -> String {
        let names: Vec<_> = self.names().map(|(_, name)| name).collect();
        format!("the columns are {}", some_of(&names, 60))
    }
}

/// The row that names the most known columns, or else the widest; of equals, the first.
fn find_header(kind: Kind, rows: &[Row], options: &Options) -> Option<(usize, (usize, usize))> {
    let mapped = options.map.iter().flat_map(|(_, source)| source.split(['{', '}']));
    let mapped: Vec<_> = mapped.map(squeeze).filter(|name| !name.is_empty()).collect();
    let weight = |name: &str| match kind.field(name).or_else(|| kind.usual_field(name)) {
        _ if mapped.contains(&squeeze(name)) => 2,
        Some(field) if kind.required().contains(&field) => 2,
        known => usize::from(known.is_some()),
    };
    let fit = |index: usize| {
        let mut names: Vec<_> = rows[index].filled().collect();
        let width = names.len();
        // A header cell that is merged, or a group's name above it, repeats one word.
        names.dedup();
        (index, (names.into_iter().map(weight).sum(), width))
    };
    match options.header_row {
        Some(line) => rows.iter().position(|row| row.line == line).map(fit),
        None => (0..rows.len().min(TOP_ROWS)).rev().map(fit).max_by_key(|&(_, fit)| fit),
    }
}

impl Columns {
    pub fn new(kind: Kind, sheet: &Sheet, options: &Options) -> Self {
        let mut columns = Self::default();
        match columns.follow(kind, sheet, options) {
            Ok(settled) => columns.recognise(kind, sheet, &settled),
            Err(fault) => columns.faults.push(fault),
        }
        columns.faults.extend(columns.check_size(sheet).err());
        columns
    }

    pub fn source(&self, field: Field) -> Option<&Source> {
        self.sources[field as usize].as_ref()
    }

    /// What to call a field's column in a message.
    pub fn name_of(&self, field: Field) -> &str {
        self.source(field).map_or(field.name(), |source| &source.name)
    }

    /// Checks that the sheet stays within its limits once the options have added to every row.
    fn check_size(&self, sheet: &Sheet) -> Result<(), Fault> {
        let pieces = self.sources.iter().flatten().flat_map(|source| &source.pieces);
        let templates = pieces.filter_map(|piece| match piece {
            Piece::Text(text) => Some(text),
            Piece::Column(_) => None,
        });
        let kept_names = self.kept.iter().map(|kept| &kept.0);
        let mut added = self.defaults.iter().flatten().chain(templates).chain(kept_names);
        let (mut budget, rows) = (sheet.budget, sheet.rows.len());
        added.try_for_each(|text| budget.spend(rows, rows * text.len()))
    }

    /// Follows the options, and says which fields they settle.
    fn follow(
        &mut self,
        kind: Kind,
        sheet: &Sheet,
        options: &Options,
    ) -> Result<Vec<Field>, Fault> {
        let mut settled = Vec::new();
        for (name, source) in &options.map {
            let field = known_field(kind, name)?;
            if settled.contains(&field) {
                return Err(Fault::new(format!(
                    "--map gives {} twice; give it once",
                    field.name()
                )));
            }
            settled.push(field);
            self.sources[field as usize] = Source::parse(source, sheet)?;
        }
        for (name, value) in &options.defaults {
            self.defaults[known_field(kind, name)? as usize] = Some(clean(value).into());
        }
        for (name, value) in &options.filters {
            self.filters.push((sheet.column(name)?, clean(value).into()));
        }
        for name in &options.keep {
            if !matches!(kind, Kind::Items | Kind::People) {
                return Err(Fault::new("--keep is for items and people; leave it out"));
            }
            self.keep(kind, sheet, name)?;
        }
        Ok(settled)
    }

    fn keep(&mut self, kind: Kind, sheet: &Sheet, name: &str) -> Result<usize, Fault> {
        let column = sheet.column(name)?;
        let name = sheet.header.cell(column).unwrap_or_default();
        if kind.field(name).is_some()
            || squeeze(name) == KEPT
            || read_list(&format!("{name};")).ok().is_none_or(|list| list != [name])
        {
            return Err(Fault::new(format!(
                "{} cannot be kept under that name; rename the column to one line \
                 that is not a field's name and has no semicolon",
                shorten(name)
            )));
        }
        self.kept.push((name.into(), column));
        Ok(column)
    }

    /// Matches the other fields: by their own names first, then by usual ones.
    fn recognise(&mut self, kind: Kind, sheet: &Sheet, settled: &[Field]) {
        let mut used: Vec<_> = self.sources.iter().flatten().flat_map(Source::columns).collect();
        if let (Kind::Items | Kind::People, Ok(listing)) = (kind, sheet.column(KEPT)) {
            let names =
                sheet.rows.iter().find_map(|row| row.cell(listing).filter(|it| !it.is_empty()));
            // A kept column that was since deleted is absent like any other.
            for name in read_list(names.unwrap_or_default()).unwrap_or_default() {
                used.extend(self.keep(kind, sheet, &name));
            }
        }
        let known = |(at, name)| (at, name, kind.field(name), kind.usual_field(name));
        let known: Vec<_> = sheet.names().map(known).collect();
        for &field in kind.fields().iter().filter(|field| !settled.contains(field)) {
            let mut found: Vec<_> = known.iter().filter(|it| it.2 == Some(field)).collect();
            if found.is_empty() {
                found
                    .extend(known.iter().filter(|it| it.3 == Some(field) && !used.contains(&it.0)));
            }
            match found[..] {
                [] => {}
                [&(at, name, ..)] => self.sources[field as usize] = Some(Source::column(at, name)),
                [&(_, one, ..), &(_, other, ..), ..] => {
                    let (field, one, other) = (field.name(), shorten(one), shorten(other));
                    self.faults.push(Fault::new(format!(
                        "the columns {one} and {other} could both be `{field}`; \
                         rename one, or choose with --map '{field}={one}'"
                    )));
                }
            }
        }
        let is_lacking = |field: &&Field| {
            self.source(**field).is_none() && self.defaults[**field as usize].is_none()
        };
        if let Some(field) =
            kind.required().iter().find(is_lacking).filter(|_| self.faults.is_empty())
        {
            let (field, listing) = (field.name(), sheet.listing());
            self.faults.push(Fault::new(format!(
                "there is no column for `{field}`; {listing}. Name it with --map {field}=COLUMN, \
                 or the row of column names with --header-row"
            )));
        }
    }
}

pub fn known_field(kind: Kind, name: &str) -> Result<Field, Fault> {
    kind.field(name).ok_or_else(|| {
        let fields: Vec<_> = kind.fields().iter().map(|field| field.name()).collect();
        let (name, kind, fields) = (shorten(name), kind.name(), fields.join(", "));
        Fault::new(format!("`{name}` is not a field of {kind}; the fields are {fields}"))
    })
}

impl Source {
    fn column(at: usize, name: &str) -> Self {
        Self { name: name.into(), pieces: vec![Piece::Column(at)] }
    }

    /// A column's name or a template. Nothing at all leaves the field out.
    fn parse(text: &str, sheet: &Sheet) -> Result<Option<Self>, Fault> {
        if text.is_empty() {
            return Ok(None);
        }
        if !text.contains('{') || sheet.names().any(|(_, name)| name == text) {
            let at = sheet.column(text)?;
            return Ok(Some(Self::column(at, sheet.header.cell(at).unwrap_or(text))));
        }
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some((before, opened)) = rest.split_once('{') {
            let unclosed = || Fault::new(format!("--map has a {{ with no }} in {}", shorten(text)));
            let (name, after) = opened.split_once('}').ok_or_else(unclosed)?;
            pieces.extend([Piece::Text(before.into()), Piece::Column(sheet.column(name)?)]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Some(Self { name: text.into(), pieces }))
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Column(at) => Some(*at),
            Piece::Text(_) => None,
        })
    }

    /// `None` if the row has none of the cells. A template of empty cells is empty.
    pub fn text<'a>(&self, row: &'a Row) -> Option<Cow<'a, str>> {
        if let [Piece::Column(at)] = self.pieces[..] {
            return row.cell(at).map(Cow::Borrowed);
        }
        if self.columns().filter_map(|at| row.cell(at)).max()?.is_empty() {
            return Some("".into());
        }
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Column(at) => row.cell(*at).unwrap_or_default(),
            Piece::Text(text) => text,
        });
        Some(clean(&pieces.collect::<String>()).into_string().into())
    }
}
