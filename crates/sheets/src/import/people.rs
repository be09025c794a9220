//! The people sheet.

use rushline_ledger::{Edit, Moment, Person};

use super::{
    Run,
    cells::{Cells, Reading},
    dry_run,
    records::{Draft, Record, has_local_times, merge, record_fields},
};
use crate::{
    Errors, Field, person_fields,
    values::{Edge, optional, read_amount, read_email, read_flag, read_list, read_moment},
};

impl Record for Person {
    record_fields!(person_fields:
        Name => name, Email => email, Groups => groups, MaxCredits => max_credits,
        Completed => completed, Opens => opens, Blocked => blocked,
    );

    fn moments(&mut self) -> impl Iterator<Item = (Field, &mut Moment)> {
        self.opens.iter_mut().map(|opens| (Field::Opens, opens))
    }
}

pub fn read(reading: &mut Reading) -> Vec<Draft<Person>> {
    merge(reading.rows(read_row), reading, |_, _| Ok(()))
}

fn read_row(cells: &mut Cells) -> Draft<Person> {
    let spelling = cells.spelling;
    let moment = |text: &str| read_moment(text, Edge::Start, spelling);
    let person = Person {
        id: cells.id(Field::Id),
        name: cells.text(Field::Name).unwrap_or_default().into(),
        email: cells.read(Field::Email, read_email),
        groups: cells.read(Field::Groups, read_list),
        max_credits: cells.read(Field::MaxCredits, |text| optional(text, read_amount)),
        completed: cells.read(Field::Completed, read_list),
        opens: cells.read(Field::Opens, |text| optional(text, moment)),
        blocked: cells.text(Field::Blocked).and_then(|text| read_flag(&text)),
        kept: cells.kept(),
    };
    let mut draft = Draft::new(cells.line(), cells.given, person);
    if cells.faults.is_empty() {
        draft.written.extend(dry_run::written(cells, &[Field::Opens, Field::Blocked]));
    }
    draft
}

pub fn apply(drafts: &[Draft<Person>], run: &mut Run) -> Result<(), Errors> {
    let (before, zone) = (run.is_dry_run.then(|| run.ledger.clone()), run.zone()?);
    let was_open = !run.ledger.admits_only_listed();
    let (mut edit, mut uses_zone) =
        (Edit { lists_people: run.import.is_whole_list, ..Edit::default() }, false);
    let mut unchanged = None;
    for draft in drafts {
        let old = run.ledger.account(&draft.record.id).record.clone();
        let Some(mut person) = draft.over(old.as_deref(), &zone, run) else { continue };
        uses_zone |= has_local_times(&mut person);
        match run.count(old.as_deref(), person) {
            Some(person) => edit.people.push(person),
            None => unchanged = old,
        }
    }
    // An edit with no people would not record that there is now a list of who may apply.
    edit.people.extend(unchanged);
    run.report.counted = "people";
    if uses_zone {
        run.note_zone(&zone);
    }
    run.edit(&edit)?;
    if was_open && run.ledger.admits_only_listed() {
        let note = "only listed people can apply now; people = \"anyone\" in rules.toml lets all";
        run.report.note(note);
    }
    if let Some(before) = before {
        dry_run::people(run, &before, drafts);
    }
    Ok(())
}
