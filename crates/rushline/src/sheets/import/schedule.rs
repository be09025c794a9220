//! An item's meetings, from one cell or from columns of days, times and dates.

use rushline_ledger::Meeting;

use super::cells::Cells;
use crate::sheets::{
    Field,
    values::{Doubt, Schedule, read_date, read_meetings},
};

const SPREAD: [Field; 6] =
    [Field::Days, Field::Date, Field::Start, Field::End, Field::From, Field::Until];

/// The meetings, and the text that they were read from.
pub fn read(cells: &mut Cells) -> (Schedule, Option<String>) {
    let whole = cells.text(Field::Meetings);
    let spread = SPREAD.map(|field| cells.text(field));
    if whole.is_none() && !cells.given.has(Field::Start) && !cells.given.has(Field::End) {
        // Days or dates alone would wipe out the times on record.
        let filled = SPREAD
            .iter()
            .zip(&spread)
            .find(|(_, text)| text.as_deref().is_some_and(|it| !it.is_empty()));
        if let Some((&field, Some(text))) = filled {
            let problem = format!(
                "has no times to go with it; give `meetings`, or `start` and `end`, \
                 or leave it out with --map {}=",
                field.name()
            );
            cells.refuse(field, text, problem);
        }
        return (Schedule::default(), None);
    }
    cells.given.add(Field::Meetings);
    let whole = whole.as_deref().unwrap_or_default();
    let [days, date, start, end, from, until] =
        spread.each_ref().map(|it| it.as_deref().unwrap_or_default());

    let alone = read_meetings(whole, cells.spelling);
    let stands_alone = alone.as_ref().is_ok_and(|alone| !alone.meetings.is_empty());
    let is_spread = [days, date, start, end, from, until].iter().any(|text| !text.is_empty());
    let (field, text, schedule) = if !is_spread {
        (Field::Meetings, whole.to_owned(), alone)
    } else if let (true, Ok(alone)) = (stands_alone, alone) {
        // Beside full meetings, `start` and `end` can only be the dates of the term.
        let is_date = |text: &str| read_date(text, cells.spelling).is_ok();
        let (from, until) =
            if is_date(start) && is_date(end) { (start, end) } else { (from, until) };
        let dates = format!("{date} {}", range(from, until, cells));
        (Field::From, format!("{whole} {dates}"), within(alone, &dates, cells))
    } else {
        // `From` and `Until` above times, or `Start Date` beside `Start Time` for an event.
        let is_event = days.is_empty() && date.is_empty() && !start.is_empty();
        let text = if whole.is_empty() && start.is_empty() && end.is_empty() {
            format!("{days} {date} {}", between(from, until))
        } else if is_event && !from.is_empty() && !until.is_empty() && is_brief(from, until, cells)
        {
            format!("{} {start} - {} {end}", day(from, cells), day(until, cells))
        } else if is_event && !from.is_empty() && until.is_empty() {
            format!("{} {}", day(from, cells), between(start, end))
        } else {
            let (date, dates) = (day(date, cells), range(from, until, cells));
            format!("{days} {date} {whole} {} {dates}", between(start, end))
        };
        let field = if whole.is_empty() { Field::Start } else { Field::Meetings };
        let schedule = read_meetings(&text, cells.spelling).and_then(|it| has_times(it, start));
        (field, text, schedule)
    };
    let text = if is_spread { text.split_whitespace().collect::<Vec<_>>().join(" ") } else { text };
    let schedule = schedule.unwrap_or_else(|problem| {
        cells.refuse(field, &text, problem);
        Schedule::default()
    });
    (schedule, Some(text).filter(|text| !text.is_empty()))
}

fn between(first: &str, last: &str) -> String {
    if first.is_empty() || last.is_empty() {
        [first, last].concat()
    } else {
        format!("{first} - {last}")
    }
}

/// A date without the midnight that databases print after it.
fn day<'a>(text: &'a str, cells: &Cells) -> &'a str {
    let date = text
        .split_once([' ', 'T'])
        .filter(|(_, time)| time.starts_with(['0', '1']) && time.contains(':'));
    let is_midnight = |time: &str| time == "12:00:00 AM" || read_date(text, cells.spelling).is_ok();
    date.filter(|(_, time)| is_midnight(time)).map_or(text, |(date, _)| date)
}

/// The words for a range of dates. Each must be a date, or it would pass for a room.
fn range(from: &str, until: &str, cells: &mut Cells) -> String {
    let mut words = String::new();
    for (field, text) in [(Field::From, from), (Field::Until, until)] {
        let text = day(text, cells);
        if text.is_empty() || ["TBA", "N/A"].contains(&text) {
            continue;
        }
        match read_date(text, cells.spelling) {
            Ok(_) => words += &format!(" {} {text}", field.name()),
            Err(problem) => cells.refuse(field, text, problem),
        }
    }
    words
}

/// Whether two dates are those of one event, rather than of a term.
fn is_brief(from: &str, until: &str, cells: &Cells) -> bool {
    let [from, until] = [from, until].map(|text| read_date(day(text, cells), cells.spelling));
    matches!((from, until), (Ok(from), Ok(until)) if from.duration_until(until).as_hours() < 7 * 24)
}

/// Gives the dates to each weekly meeting that has none.
fn within(mut schedule: Schedule, dates: &str, cells: &Cells) -> Result<Schedule, String> {
    let dated = read_meetings(&format!("daily 00:00-24:00 {dates}"), cells.spelling);
    let is_open = |meeting: &&mut Meeting| matches!(meeting, Meeting::Weekly(weekly) if weekly.from.is_none() && weekly.until.is_none());
    for meeting in schedule.meetings.iter_mut().filter(is_open) {
        if let (Meeting::Weekly(weekly), [Meeting::Weekly(range)]) =
            (meeting, &dated.as_ref().map_err(String::clone)?.meetings[..])
        {
            (weekly.from, weekly.until) = (range.from, range.until);
        }
    }
    Ok(schedule)
}

/// A start that was read as no time at all, such as a spreadsheet's serial number, is an error.
fn has_times(schedule: Schedule, start: &str) -> Result<Schedule, String> {
    if schedule.doubt == Some(Doubt::NoTime) && start.contains(|it: char| it.is_ascii_digit()) {
        return Err(
            "has no times that can be read; write them like 09:00 or 2027-03-05 09:00".into()
        );
    }
    Ok(schedule)
}
