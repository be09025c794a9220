//! An item's meetings, from one cell or from columns of days, times and dates.

use rushline_ledger::Meeting;

use super::cells::Cells;
use crate::{
    Field, Message,
    values::{Doubt, Schedule, Spelling, read_date, read_meetings},
};

const SEPARATE: [Field; 6] =
    [Field::Days, Field::Date, Field::Start, Field::End, Field::From, Field::Until];

/// Days, times and dates that have columns of their own, apart from `meetings`.
struct Separate<'a> {
    days: &'a str,
    date: &'a str,
    times: [&'a str; 2],
    dates: [&'a str; 2],
}

/// The meetings, and the text that they were read from.
pub fn read(cells: &mut Cells) -> (Schedule, Option<String>) {
    let whole = cells.text(Field::Meetings);
    let texts = SEPARATE.map(|field| cells.text(field));
    let texts = texts.each_ref().map(|text| text.as_deref().unwrap_or_default());
    let filled = texts.into_iter().find(|text| !text.is_empty());
    let separate = Separate::new(texts, cells.spelling);

    let has_column =
        [Field::Meetings, Field::Start, Field::End].iter().any(|&it| cells.given.has(it));
    if !has_column && separate.times == ["", ""] {
        // Days or dates alone say too little to replace the meetings on record.
        let schedule = Schedule { meetings: Vec::new(), doubt: filled.map(|_| Doubt::NoTime) };
        return (schedule, filled.map(Into::into));
    }
    cells.given.add(Field::Meetings);

    let whole = whole.as_deref().unwrap_or_default();
    let (text, schedule) = match read_meetings(whole, cells.spelling) {
        alone if filled.is_none() => (whole.to_owned(), alone),
        Ok(alone) if !alone.meetings.is_empty() => {
            let dates = format!("{} {}", separate.date, separate.range(cells));
            (tidy(&format!("{whole} {dates}")), within(alone, &dates, cells.spelling))
        }
        _ => {
            let text = tidy(&separate.text(whole, cells));
            let schedule = read_meetings(&text, cells.spelling);
            (text, schedule.and_then(|schedule| separate.check_is_read(schedule, cells.spelling)))
        }
    };
    let schedule = schedule.unwrap_or_else(|problem| {
        cells.refuse(Field::Meetings, &text, problem);
        Schedule::default()
    });
    (schedule, Some(text).filter(|text| !text.is_empty()))
}

impl<'a> Separate<'a> {
    /// Sheets put dates under Start and End, and times under From and Until, as well as the reverse.
    fn new([days, date, start, end, from, until]: [&'a str; 6], spelling: &Spelling) -> Self {
        let is_date = |text: &str| !text.is_empty() && read_date(text, spelling).is_ok();
        let is_plain_date = |text: &str| !text.contains(':') && is_date(text);
        let is_time = |text: &str| text.contains(':') && !is_date(day(text, spelling));
        let is_swapped = (is_plain_date(start) && is_plain_date(end) && !is_date(from))
            || (start.is_empty() && is_time(from));
        let (times, dates) =
            if is_swapped { ([from, until], [start, end]) } else { ([start, end], [from, until]) };
        Self { days, date: day(date, spelling), times, dates: dates.map(|it| day(it, spelling)) }
    }

    /// The row as one cell would give it.
    fn text(&self, whole: &str, cells: &mut Cells) -> String {
        let Self { days, date, times: [start, end], dates: [from, until] } = *self;
        let dash = if start.is_empty() || end.is_empty() { "" } else { "-" };
        if days.is_empty() && date.is_empty() && !start.is_empty() && self.is_event(cells.spelling)
        {
            return format!("{from} {start} {dash} {until} {end}");
        }
        format!("{days} {date} {whole} {start} {dash} {end} {}", self.range(cells))
    }

    /// Whether the dates are those of one event, rather than of a term.
    fn is_event(&self, spelling: &Spelling) -> bool {
        match self.dates.map(|text| read_date(text, spelling)) {
            [Ok(from), Ok(until)] => from.duration_until(until).as_hours() < 7 * 24,
            [from, _] => from.is_ok() && self.dates[1].is_empty(),
        }
    }

    /// The words for the range of dates. Each must be a date, or it would pass for a room.
    fn range(&self, cells: &mut Cells) -> String {
        let mut words = String::new();
        for (field, text) in [Field::From, Field::Until].into_iter().zip(self.dates) {
            match read_date(text, cells.spelling) {
                Ok(_) => words += &format!(" {} {text}", field.name()),
                Err(_) if says_nothing(text, cells.spelling) => {}
                Err(problem) => cells.refuse(field, text, problem),
            }
        }
        words
    }

    /// Text under Days or Start that was not understood is a fault, since it cannot be a room's name.
    fn check_is_read(&self, schedule: Schedule, spelling: &Spelling) -> Result<Schedule, Message> {
        let has_text = |texts: [&str; 2]| texts.iter().any(|text| !says_nothing(text, spelling));
        match schedule.doubt {
            Some(Doubt::NoTime) if has_text(self.times) => {
                Err("has no times that can be read; write them like 09:00 or 2027-03-05 09:00"
                    .into())
            }
            Some(Doubt::NoDay) if has_text([self.days, self.date]) => {
                Err("has no day that can be read; write it like MWF or 2027-03-05".into())
            }
            _ => Ok(schedule),
        }
    }
}

/// Empty, or `TBA` and its like.
fn says_nothing(text: &str, spelling: &Spelling) -> bool {
    read_meetings(text, spelling).is_ok_and(|schedule| schedule == Schedule::default())
}

/// A date without the midnight that databases print after it.
fn day<'a>(text: &'a str, spelling: &Spelling) -> &'a str {
    let date = text.split_once([' ', 'T']).filter(|(_, time)| {
        *time == "12:00:00 AM"
            || (time.starts_with('0') && time.contains(':') && read_date(text, spelling).is_ok())
    });
    date.map_or(text, |(date, _)| date)
}

/// Gives the dates to each weekly meeting that has none.
fn within(mut schedule: Schedule, dates: &str, spelling: &Spelling) -> Result<Schedule, Message> {
    for meeting in &mut schedule.meetings {
        if let Meeting::Weekly(weekly) = meeting
            && weekly.from.or(weekly.until).is_none()
            && let [Meeting::Weekly(range)] =
                read_meetings(&format!("daily 00:00-24:00 {dates}"), spelling)?.meetings[..]
        {
            (weekly.from, weekly.until) = (range.from, range.until);
        }
    }
    Ok(schedule)
}

fn tidy(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
