//! The form that says how to read a file, to and from the importer's options.

use clap::ValueEnum;
use rushline_ledger::Code;
use rushline_sheets::{DateOrder, Field, Kind, Options, Preview};

use crate::web::{
    Fields, Problem,
    console::{form::fingerprint, show},
};

/// The meaning of a column that is shown and exported but decides nothing.
pub const KEEP: &str = "keep";

/// Which column is what.
pub struct Matching {
    /// Each required field, with the column that it comes from and one to join to that.
    pub required: Vec<(Field, [String; 2])>,
    pub columns: Vec<Column>,
    /// A fingerprint of the columns' names. Choices made for other columns do not carry over.
    pub layout: String,
}

pub struct Column {
    pub name: String,
    pub samples: Vec<String>,
    /// A field's name, [`KEEP`], or nothing.
    pub meaning: String,
}

/// The fields that can be given one value for the whole file.
pub fn fillable(kind: Kind) -> &'static [Field] {
    match kind {
        Kind::Items => &[Field::Capacity, Field::Credits, Field::Term],
        Kind::People => &[Field::Groups],
        Kind::Courses | Kind::Seats => &[],
    }
}

pub fn optional(kind: Kind) -> impl Iterator<Item = Field> {
    kind.fields().iter().copied().skip(kind.required().len())
}

/// The options that are needed to find a file's table and its columns.
pub fn table_options(fields: &Fields) -> Result<Options, Problem> {
    Ok(Options {
        encoding: fields.given("encoding").map(String::from),
        sheet: fields.given("sheet").map(String::from),
        header_row: fields.number("header_row", "The row of column names")?,
        ..Options::default()
    })
}

pub fn overrides(fields: &Fields) -> impl Iterator<Item = Code> {
    let is_ticked = |code: &Code| fields.all("override").any(|name| name == code.name());
    Code::ALL.iter().copied().filter(|code| code.is_rule()).filter(is_ticked)
}

impl Matching {
    /// What the form chose, or until it has, what the importer recognises.
    pub fn new(kind: Kind, preview: &Preview, fields: &Fields) -> Self {
        let layout = fingerprint(&preview.columns);
        let is_chosen = fields.text("layout") == layout;
        let named = preview.columns.iter().enumerate().filter(|(_, name)| !name.is_empty());
        let columns = named.enumerate().map(|(index, (at, name))| {
            let fed = preview.fields.iter().skip(kind.required().len());
            let usual = fed.filter(|it| it.1.as_ref() == Some(name)).map(|it| it.0.name()).next();
            let chosen = fields.text(&format!("column.{index}"));
            let cells = preview.samples.iter().filter_map(|row| row.get(at));
            let cells = cells.filter(|cell| !cell.is_empty()).take(3);
            Column {
                name: name.clone(),
                samples: cells.map(|cell| cell.chars().take(60).collect()).collect(),
                meaning: if is_chosen { chosen } else { usual.unwrap_or_default() }.into(),
            }
        });
        let columns: Vec<_> = columns.collect();
        let required = preview.fields.iter().take(kind.required().len()).map(|(field, usual)| {
            let chosen = [0, 1].map(|part| {
                let index = fields.text(&format!("{}.{part}", field.name())).parse::<usize>().ok();
                index.and_then(|it| columns.get(it)).map(|it| it.name.clone()).unwrap_or_default()
            });
            (
                *field,
                if is_chosen { chosen } else { [usual.clone().unwrap_or_default(), "".into()] },
            )
        });
        Self { required: required.collect(), columns, layout }
    }

    pub fn is_required(&self, column: &Column) -> bool {
        self.required.iter().any(|(_, parts)| parts.contains(&column.name))
    }

    /// What to ask for, if a required field has no column yet.
    pub fn lacking(&self) -> Option<String> {
        let (field, _) = self.required.iter().find(|it| it.1.iter().all(String::is_empty))?;
        Some(format!("Choose the column to use as “{}”.", show::field(*field).0))
    }

    pub fn options(&self, kind: Kind, fields: &Fields) -> Result<Options, Problem> {
        let meaning = |meaning: &'static str| {
            self.columns.iter().filter(move |it| it.meaning == meaning).map(|it| it.name.as_str())
        };
        let required = self.required.iter().map(|(field, parts)| {
            (*field, source(*field, parts.iter().map(String::as_str).filter(|it| !it.is_empty())))
        });
        let optional = optional(kind).map(|field| (field, source(field, meaning(field.name()))));
        let defaults = fillable(kind).iter().filter_map(|field| {
            Some((field.name().into(), fields.given(&format!("default.{}", field.name()))?.into()))
        });
        let filtered = fields.text("where").parse::<usize>().ok();
        let filter = filtered.and_then(|index| self.columns.get(index));
        let year = fields.number("year", "The year")?;
        if year.is_some_and(|year| !(1900..=9000).contains(&year)) {
            return Err(Problem::bad_request("The year must be from 1900 to 9000."));
        }
        Ok(Options {
            map: required.chain(optional).map(|(it, source)| (it.name().into(), source)).collect(),
            defaults: defaults.collect(),
            keep: meaning(KEEP).map(String::from).collect(),
            filters: Vec::from_iter(filter.map(|it| (it.name.clone(), fields.text("is").into()))),
            date_order: DateOrder::from_str(fields.text("date_order"), true).ok(),
            year,
            skip_bad_rows: fields.given("skip_bad_rows").is_some(),
            force: fields.given("force").is_some(),
            overrides: overrides(fields).collect(),
            reason: fields.given("reason").map(String::from),
            ..table_options(fields)?
        })
    }
}

/// Several columns with one meaning are joined, as a first and a last name are.
fn source<'a>(field: Field, columns: impl Iterator<Item = &'a str>) -> String {
    let joint = match field {
        Field::Id | Field::Person | Field::Item => "-",
        Field::Tags | Field::Groups | Field::OpenTo | Field::Completed | Field::Meetings => "; ",
        _ => " ",
    };
    match columns.collect::<Vec<_>>()[..] {
        [only] => only.into(),
        ref all => all.iter().map(|name| format!("{{{name}}}")).collect::<Vec<_>>().join(joint),
    }
}
