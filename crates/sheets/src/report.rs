//! What an import did, or would do.

use std::fmt;

use super::{Errors, Fault, Message, Options};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// What the counts are of: items, people, seats or rules.
    pub counted: &'static str,
    pub added: usize,
    pub changed: usize,
    pub unchanged: usize,
    /// How the file was read, and whatever its author should know.
    pub notes: Vec<Message>,
    /// The bad rows that were left out on request.
    pub skipped: Vec<Fault>,
    /// Titled lists, such as those of a dry run.
    pub details: Vec<(&'static str, Vec<String>)>,
}

impl Report {
    pub(super) fn note(&mut self, note: impl Into<Message>) {
        self.notes.push(note.into());
    }

    /// Fails with these faults, unless bad rows are to be skipped.
    pub(super) fn fail_or_skip(
        &mut self,
        mut faults: Vec<Fault>,
        options: &Options,
    ) -> Result<(), Errors> {
        if !faults.is_empty() && !options.skip_bad_rows {
            faults.sort_by_key(|fault| fault.line);
            return Err(Errors(faults));
        }
        self.skipped.append(&mut faults);
        self.skipped.sort_by_key(|fault| fault.line);
        Ok(())
    }

    pub(super) fn detail(&mut self, title: &'static str, lines: Vec<String>) {
        if !lines.is_empty() {
            self.details.push((title, lines));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { counted, added, changed, unchanged, .. } = *self;
        for (title, lines) in &self.details {
            writeln!(out, "{title} ({}):", lines.len())?;
            lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        self.skipped.iter().try_for_each(|fault| writeln!(out, "skipped {fault}"))?;
        match counted {
            "rules" if unchanged > 0 => out.write_str("rules: unchanged")?,
            "rules" => out.write_str("rules: replaced")?,
            _ => {
                let total = added + changed + unchanged;
                write!(
                    out,
                    "{counted}: {total} ({added} added, {changed} changed, {unchanged} unchanged)"
                )?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  {note}"))
    }
}
