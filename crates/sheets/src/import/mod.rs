//! A file that has been read and checked, and can be applied to a ledger.

mod cells;
mod courses;
mod dry_run;
mod items;
mod overlaps;
mod people;
mod records;
mod rules;
mod schedule;
mod seats;
mod years;

use std::{mem::take, sync::Arc};

use rushline_ledger::{Edit, EditError, Item, Ledger, Millis, Person, Rules};
use serde_json::{Map, Value};

use self::{cells::Reading, courses::Course, records::Draft, seats::Wanted};
use super::{
    Errors, Fault, Field, Kind, Options, Remedy, Report,
    columns::{Sheet, known_field},
    fields::Fields,
    table::Table,
};

#[derive(Clone, Debug)]
pub struct Import {
    content: Content,
    /// What reading found, for applying to add to.
    report: Report,
    options: Options,
    /// Whether it lists every record, as a file does and a patch does not.
    is_whole_list: bool,
}

#[derive(Clone, Debug)]
enum Content {
    Items(Vec<Draft<Item>>),
    Slots(Vec<Draft<Item>>),
    Courses(Vec<Course>),
    People(Vec<Draft<Person>>),
    Seats(Vec<(usize, Wanted)>),
    Rules(Arc<Rules>),
}

/// One attempt to apply an import.
struct Run<'a> {
    ledger: &'a mut Ledger,
    by: &'a str,
    now: Millis,
    report: Report,
    faults: Vec<Fault>,
    import: &'a Import,
    /// Whether the report lists every change.
    is_dry_run: bool,
}

impl Import {
    /// Reads CSV, TSV, xlsx or JSON lines, and checks all that needs no ledger.
    pub fn read(kind: Kind, bytes: &[u8], options: &Options) -> Result<Self, Errors> {
        Self::of_sheet(kind, &Sheet::read(kind, bytes, options)?, options, true)
    }

    /// For a file that [`Self::read`] refused: its bad rows, with those that only the ledger shows.
    pub fn bad_rows(
        kind: Kind,
        bytes: &[u8],
        options: &Options,
        ledger: &Ledger,
        now: Millis,
    ) -> Errors {
        let import = Self::read(kind, bytes, &Options { skip_bad_rows: true, ..options.clone() });
        let report = import.and_then(|import| import.apply(&mut ledger.clone(), "", now));
        report.map_or_else(|errors| errors, |report| Errors(report.skipped))
    }

    /// Reads a rules.toml. `name` is the file's, for messages.
    pub fn rules(name: &str, bytes: &[u8]) -> Result<Self, Errors> {
        Ok(Self::of(Content::Rules(Arc::new(rules::read(name, bytes)?))))
    }

    /// A change to some fields of one item or person, who is added if there is none.
    pub fn patch(kind: Kind, id: &str, fields: &Map<String, Value>) -> Result<Self, Errors> {
        let mut object = Map::from_iter([("id".to_owned(), id.into())]);
        for (name, value) in fields {
            let field = known_field(kind, name)?;
            if field == Field::Id && super::table::text_of(value) != id {
                return Err(Fault::new("an id cannot be changed; leave it out").into());
            }
            object.insert(field.name().into(), value.clone());
        }
        // Unlike an empty cell, `null` is no accident.
        let force = object.get(Field::Capacity.name()) == Some(&Value::Null);
        let sheet = Sheet::under(0, Table::of_objects([object])?);
        Self::of_sheet(kind, &sheet, &Options { force, ..Options::default() }, false)
    }

    /// Slots, of which only the `given` fields count.
    pub(super) fn slots(items: Vec<Item>, given: Fields) -> Self {
        let drafts = items.into_iter().map(|item| Draft::new(0, given, item)).collect();
        Self::of(Content::Slots(drafts))
    }

    /// Merges this into the ledger, which is left as it was on failure.
    pub fn apply(&self, ledger: &mut Ledger, by: &str, now: Millis) -> Result<Report, Errors> {
        self.run(ledger, by, now, false)
    }

    /// What [`Self::apply`] would report, with every change and reading listed.
    pub fn dry_run(&self, ledger: &Ledger, by: &str, now: Millis) -> Result<Report, Errors> {
        self.run(&mut ledger.clone(), by, now, true)
    }

    fn of(content: Content) -> Self {
        Self {
            content,
            report: Report::default(),
            options: Options::default(),
            is_whole_list: false,
        }
    }

    fn of_sheet(
        kind: Kind,
        sheet: &Sheet,
        options: &Options,
        is_whole_list: bool,
    ) -> Result<Self, Errors> {
        if kind != Kind::Seats && (!options.overrides.is_empty() || options.reason.is_some()) {
            return Err(Fault::new("--override and --reason are for seats; leave them out").into());
        }
        let mut reading = Reading::new(kind, sheet, options, is_whole_list)?;
        let content = match kind {
            Kind::Items => Content::Items(items::read(&mut reading)),
            Kind::Courses => Content::Courses(courses::read(&mut reading)),
            Kind::People => Content::People(people::read(&mut reading)),
            Kind::Seats => Content::Seats(seats::read(&mut reading)),
        };
        let Reading { mut report, faults, .. } = reading;
        report.fail_or_skip(faults, options)?;
        Ok(Self { content, report, options: options.clone(), is_whole_list })
    }

    fn run(
        &self,
        ledger: &mut Ledger,
        by: &str,
        now: Millis,
        is_dry_run: bool,
    ) -> Result<Report, Errors> {
        let (report, faults) = (self.report.clone(), Vec::new());
        let mut run = Run { import: self, ledger, by, now, report, faults, is_dry_run };
        match &self.content {
            Content::Items(drafts) => items::apply(drafts, &mut run),
            Content::Slots(drafts) => {
                overlaps::check(drafts, run.ledger.catalogue())?;
                items::apply(drafts, &mut run)
            }
            Content::Courses(courses) => courses::apply(courses, &mut run),
            Content::People(drafts) => people::apply(drafts, &mut run),
            Content::Seats(rows) => seats::apply(rows, &mut run),
            Content::Rules(rules) => rules::apply(rules, &mut run),
        }?;
        Ok(run.report)
    }
}

impl Run<'_> {
    fn edit(&mut self, edit: &Edit) -> Result<(), Errors> {
        self.report.fail_or_skip(take(&mut self.faults), &self.import.options)?;
        let problem = match self.ledger.edit(self.by, edit, self.now) {
            Ok(_) => return Ok(()),
            Err(error @ EditError::InUse(_)) => {
                Remedy::CancelItem.between(format!("{error}; "), " to free or move them")
            }
            Err(error) => error.to_string().into(),
        };
        Err(Fault::new(problem).into())
    }
}
