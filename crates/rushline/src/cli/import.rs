use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, anyhow};
use clap::{Args, Subcommand};
use rushline_journal::clock;
use rushline_ledger::{Ledger, Rules};
use rushline_sheets::{Errors, Import, Kind, LARGEST_FILE, Options};

use super::{
    Context,
    context::{BY, say},
};
use crate::service::Change;

#[derive(Subcommand)]
pub enum Command {
    /// Add and update sections, slots or events
    Items(Sheet),
    /// Fill in titles, credits, prerequisites and tags on the items of each course
    Courses(Sheet),
    /// Add and update people
    People(Sheet),
    /// Give people seats, checked against the rules
    Seats(Sheet),
    /// Replace the rules with those of a rules.toml
    Rules(Input),
}

#[derive(Args)]
pub struct Sheet {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Input {
    /// The file, or - for standard input
    file: PathBuf,
    /// Only show what would change, and how the cells were understood
    #[arg(long)]
    dry_run: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (input, sheet) = match self {
            Self::Items(sheet) => (sheet.input, Some((Kind::Items, sheet.options))),
            Self::Courses(sheet) => (sheet.input, Some((Kind::Courses, sheet.options))),
            Self::People(sheet) => (sheet.input, Some((Kind::People, sheet.options))),
            Self::Seats(sheet) => (sheet.input, Some((Kind::Seats, sheet.options))),
            Self::Rules(input) => (input, None),
        };
        let name = input.file.display().to_string();
        let bytes = read(&input.file).with_context(|| format!("cannot read {name}"))?;
        let import = match sheet {
            // JSON lines have no header, so an export of nothing is an empty file.
            Some((kind, _)) if bytes.is_empty() && name.ends_with(".jsonl") => {
                return Ok(say!("{}: 0", kind.name())?);
            }
            Some((kind, options)) => match Import::read(kind, &bytes, &options) {
                Err(errors) if is_by_row(&errors) => Err(Import::bad_rows(
                    kind,
                    &bytes,
                    &options,
                    &context.ledger_copy()?,
                    clock::now(),
                )),
                read => read,
            },
            // What a failed download leaves must not open everything.
            None if bytes.trim_ascii().is_empty()
                && *context.ledger_copy()?.rules() != Rules::default() =>
            {
                anyhow::bail!("{name} is empty; to remove every rule, import only a # comment")
            }
            None => Import::rules(&name, &bytes),
        };
        drop(bytes);
        carry_out(import, &format!("cannot import {name}"), input.dry_run, context)
    }
}

/// Stops one byte past the limit, which is enough for the file to be refused.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Applies an import and prints its report. `failure` heads the list of what was wrong.
pub(super) fn carry_out(
    import: Result<Import, Errors>,
    failure: &str,
    dry_run: bool,
    context: &Context,
) -> anyhow::Result<()> {
    let failed = |errors: Errors| {
        let hint = if is_by_row(&errors) {
            "\nCorrect these rows, or leave them out with --skip-bad-rows."
        } else {
            ""
        };
        anyhow!("{failure}; nothing was changed\n{errors}{hint}")
    };
    let import = import.map_err(failed)?;
    if dry_run {
        let report = import.dry_run(&context.ledger_copy()?, BY, clock::now()).map_err(failed)?;
        return Ok(say!("{report}\nThis was a dry run: nothing was changed.")?);
    }
    // A failed import leaves no new store behind.
    if context.store_if_any()?.is_none() {
        import.apply(&mut Ledger::default(), BY, clock::now()).map_err(failed)?;
    }
    let report = context.change(false, &Change::import(import))?;
    Ok(say!("{}", report.map_err(failed)?)?)
}

fn is_by_row(errors: &Errors) -> bool {
    errors.0.iter().any(|fault| fault.line.is_some() && fault.value.is_some())
}
