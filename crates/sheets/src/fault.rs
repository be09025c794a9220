//! What is wrong with a file, said so that its author can fix it.

use std::fmt;

use crate::{Message, diagnostic::Place};

const LONGEST_SHOWN: usize = 120;
const MANY_FAULTS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// The line of a text file or the row of a workbook, counted from 1.
    pub line: Option<usize>,
    pub column: Option<String>,
    pub value: Option<String>,
    /// Continues a sentence that begins with the value, and ends with what to do.
    pub problem: Message,
    /// Where it is in a TOML file, which has no cells.
    pub place: Option<Box<Place>>,
}

/// Every fault found. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errors(pub Vec<Fault>);

impl Fault {
    pub fn new(problem: impl Into<Message>) -> Self {
        Self { problem: problem.into(), ..Self::default() }
    }

    /// Line 0 is for records that come from no file.
    pub(super) fn on_line(self, line: usize) -> Self {
        Self { line: (line > 0).then_some(line), ..self }
    }

    pub(super) fn in_cell(self, column: &str, value: &str) -> Self {
        Self { column: Some(shorten(column)), value: Some(shorten(value)), ..self }
    }
}

/// Users' text for a message: bounded, on one line, and with nothing that a terminal would act on.
pub(super) fn shorten(text: &str) -> String {
    let mut shown = String::new();
    for (index, letter) in text.chars().enumerate() {
        match letter {
            _ if index == LONGEST_SHOWN => return shown + "…",
            _ if letter.is_control() => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

/// Once there are many, only a row's first fault is kept: all of them would outweigh the rows.
pub(super) fn add_faults(all: &mut Vec<Fault>, of_a_row: impl IntoIterator<Item = Fault>) {
    let most = if all.len() < MANY_FAULTS { usize::MAX } else { 1 };
    all.extend(of_a_row.into_iter().take(most));
}

/// A list for a message, cut short after `most`.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(|name| shorten(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl From<Fault> for Errors {
    fn from(fault: Fault) -> Self {
        Self(vec![fault])
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            return out.write_str(&place.around(&self.problem));
        }
        match (self.line, self.column.as_deref().map(shorten)) {
            (Some(line), Some(column)) => write!(out, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(out, "line {line}: ")?,
            (None, Some(field)) => write!(out, "{field}: ")?,
            (None, None) => {}
        }
        match self.value.as_deref() {
            None => self.problem.fmt(out),
            Some("") => write!(out, "the value {}", self.problem),
            Some(value) => write!(out, "\"{value}\" {}", self.problem),
        }
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Errors {}
