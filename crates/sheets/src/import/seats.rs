//! The seats sheet: grants that are checked against the rules like any other.

use std::collections::{HashMap, HashSet};

use rushline_ledger::{Ask, Code, Credits, Id, Ledger, Millis, Moment, Refusal};

use super::{
    Run,
    cells::{Cells, Reading},
    dry_run::MISSING,
};
use crate::{
    Errors, Fault, Field, Options, Remedy,
    values::{Edge, optional, print_moment, read_amount, read_count, read_moment},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    person: Id,
    item: Id,
    /// `None` leaves a seat's own.
    quantity: Option<u32>,
    credits: Option<Credits>,
    held_until: Option<Moment>,
}

/// Each seat once, with its line.
pub fn read(reading: &mut Reading) -> Vec<(usize, Wanted)> {
    let (mut rows, mut places) = (Vec::<(usize, Wanted)>::new(), HashMap::new());
    for ((line, wanted), _) in reading.rows(read_row).into_iter().filter(|row| row.1) {
        let place =
            *places.entry((wanted.person.clone(), wanted.item.clone())).or_insert(rows.len());
        match rows.get(place) {
            None => rows.push((line, wanted)),
            Some((_, first)) if *first == wanted => {}
            Some((first, _)) => {
                let problem =
                    format!("line {first} gives this person this item on other terms; keep one");
                reading.faults.push(Fault::new(problem).on_line(line));
            }
        }
    }
    rows
}

pub fn apply(rows: &[(usize, Wanted)], run: &mut Run) -> Result<(), Errors> {
    let (mut trial, zone) = (run.ledger.clone(), run.zone()?);
    trial.settle(run.now);
    let (mut changes, mut lapsed) = (Vec::new(), 0);
    for (line, wanted) in rows {
        let mut until = wanted.held_until;
        if let Some(until) = &mut until
            && let Err(problem) = zone.resolve(until)
        {
            let fault = Fault::new(problem).in_cell(Field::HeldUntil.name(), &print_moment(until));
            run.faults.push(fault.on_line(*line));
            continue;
        }
        let Some(ask) = ask(wanted, until.map(|until| until.at), &trial, run) else {
            run.report.unchanged += 1;
            continue;
        };
        if ask.hold_ms.is_some_and(|hold| hold <= 0) {
            lapsed += 1;
            continue;
        }
        // A refusal would be recorded, and a skipped row must leave no trace.
        let foreseen = run.import.options.skip_bad_rows.then(|| trial.check(&ask, run.now));
        let refused = foreseen.filter(|answer| answer.result.is_err());
        if let Err(refusal) = refused.unwrap_or_else(|| trial.ask(&ask, run.now)).result {
            run.faults.push(wanted.fault(&refusal).on_line(*line));
            continue;
        }
        let is_new = ask.drop.is_empty();
        *if is_new { &mut run.report.added } else { &mut run.report.changed } += 1;
        if run.is_dry_run {
            let (verb, quantity) =
                (if is_new { "add" } else { "change" }, ask.quantity.unwrap_or(1));
            let credits = ask.credits.map(|it| format!(", credits {it}")).unwrap_or_default();
            changes.push(format!(
                "{verb} {} in {}: quantity {quantity}{credits}",
                wanted.person, wanted.item
            ));
        }
    }
    run.report.fail_or_skip(std::mem::take(&mut run.faults), &run.import.options)?;
    *run.ledger = trial;
    run.report.counted = "seats";
    if lapsed > 0 {
        run.report.note(format!("holds left out, having lapsed: {lapsed}"));
    }
    if run.is_dry_run {
        run.report.detail("changes", changes);
        run.report.detail(MISSING, missing(rows, run.ledger));
    }
    Ok(())
}

/// `None` if the person already has the seat on these terms.
fn ask(wanted: &Wanted, until: Option<Millis>, ledger: &Ledger, run: &Run) -> Option<Ask> {
    let mut ask = Ask::apply(run.by, &wanted.person, [wanted.item.clone()]);
    (ask.quantity, ask.credits) = (wanted.quantity, wanted.credits);
    let mut seats = ledger.seats_of(ledger.account(&wanted.person));
    match seats.find(|(item, ..)| item.id == wanted.item) {
        None => ask.hold_ms = until.map(|until| until.0.saturating_sub(run.now.0)),
        Some((_, seat, credits)) => {
            let terms =
                (*ask.quantity.get_or_insert(seat.quantity), *ask.credits.get_or_insert(credits));
            if terms == (seat.quantity, credits) {
                return None;
            }
            ask.drop = ask.items.clone();
        }
    }
    let Options { overrides, reason, .. } = &run.import.options;
    // Seats are loaded before registration opens, and corrected after it closes.
    ask.overrides = [&[Code::NotOpen, Code::Closed], &overrides[..]].concat();
    ask.reason = Some(reason.as_deref().unwrap_or("imported").into());
    Some(ask)
}

fn missing(rows: &[(usize, Wanted)], ledger: &Ledger) -> Vec<String> {
    let listed: HashSet<_> = rows.iter().map(|(_, it)| (&it.person, &it.item)).collect();
    let seats = ledger.accounts().flat_map(|(person, account)| {
        ledger.seats_of(account).map(move |(item, ..)| (person, &item.id))
    });
    let missing = seats.filter(|seat| !listed.contains(seat));
    let mut lines: Vec<_> = missing.map(|(person, item)| format!("{person} in {item}")).collect();
    lines.sort_unstable();
    lines
}

fn read_row(cells: &mut Cells) -> (usize, Wanted) {
    let spelling = cells.spelling;
    let quantity = |text: &str| match read_count(text)? {
        0 => Err("is no seat; give 1 or more, or remove the row".to_owned()),
        quantity => Ok(quantity),
    };
    let moment = |text: &str| read_moment(text, Edge::End, spelling);
    let wanted = Wanted {
        person: cells.id(Field::Person),
        item: cells.id(Field::Item),
        quantity: cells.read(Field::Quantity, |text| optional(text, quantity)),
        credits: cells.read(Field::Credits, |text| optional(text, read_amount)),
        held_until: cells.read(Field::HeldUntil, |text| optional(text, moment)),
    };
    (cells.line(), wanted)
}

impl Wanted {
    fn fault(&self, refusal: &Refusal) -> Fault {
        let code = refusal.code();
        if code == Code::UnknownPerson {
            let problem = "is not on the list of people; check the id, or import them first";
            return Fault::new(problem).in_cell(Field::Person.name(), &self.person);
        }
        let refused = format!("is refused for {} ({}): {refusal}", self.person, code.name());
        let problem = if code.is_rule() && code != Code::Closed {
            Remedy::Override(code).between(refused + " To seat them anyway, ", ".")
        } else {
            refused.into()
        };
        Fault::new(problem).in_cell(Field::Item.name(), &self.item)
    }
}
