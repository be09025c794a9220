//! The one grammar for meetings. docs/sheets.md describes it for users.
//!
//! A cell becomes tokens, neighbouring tokens become parts such as a range of times, and each range
//! of times then takes the days and dates that stand beside it.

mod assemble;
mod parts;
mod tokens;

use rushline_ledger::{Dated, Days, Meeting, Weekly};

use self::parts::Part;
use super::{
    Spelling,
    atoms::plain,
    clock::{DAY, runs_past_midnight},
    days::{days_of, print_days},
};
use crate::Message;

/// Checking two items for a clash compares every pair of their meetings.
pub const MOST_MEETINGS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub meetings: Vec<Meeting>,
    pub doubt: Option<Doubt>,
}

/// A reading that follows the grammar, but that the author may want to hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    NoDay,
    NoTime,
    Afternoon,
}

impl Doubt {
    pub fn reading(self) -> &'static str {
        match self {
            Self::NoDay => "a time with no day was read as no meeting",
            Self::NoTime => "text with no time was read as no meeting",
            Self::Afternoon => "an early hour with no am or pm was read as afternoon",
        }
    }
}

impl Schedule {
    pub fn add(&mut self, meeting: Meeting) -> Result<(), Message> {
        if !self.meetings.contains(&meeting) {
            self.meetings.push(meeting);
        }
        if self.meetings.len() > MOST_MEETINGS {
            return Err(format!(
                "makes over {MOST_MEETINGS} meetings; split it into several items"
            )
            .into());
        }
        Ok(())
    }
}

pub fn read_meetings(text: &str, spelling: &Spelling) -> Result<Schedule, Message> {
    assemble::schedule(&parts_of(text, spelling)?, spelling)
}

/// Ranges of times with nothing else, as minutes after midnight.
pub fn read_hours(text: &str) -> Result<Vec<(u16, u16)>, String> {
    // After a day, bare numbers are hours.
    let ranges: Vec<_> = text.split([',', ';']).map(|range| format!("daily {range}")).collect();
    let hours = |range: &String| match parts_of(range, &Spelling::default())?[..] {
        [_, Part::Times(times)] => times.hours().map(|hours| (hours.start, hours.end)),
        _ => Err("is not hours; write them like 09:00-12:00,13:00-17:00".into()),
    };
    ranges.iter().map(hours).collect()
}

/// A list or range of days with nothing else, such as `Mon-Fri`.
pub fn read_days(text: &str) -> Result<Days, String> {
    match parts_of(text, &Spelling::default())?[..] {
        [Part::Days(bits)] => Ok(days_of(bits)),
        _ => Err("is not days; write them like Mon-Fri or MWF".into()),
    }
}

fn parts_of(text: &str, spelling: &Spelling) -> Result<Vec<Part>, String> {
    parts::parts(&tokens::tokens(&plain(text), spelling)?)
}

pub fn print_meetings(meetings: &[Meeting]) -> String {
    meetings.iter().map(print_meeting).collect::<Vec<_>>().join("; ")
}

pub fn print_meeting(meeting: &Meeting) -> String {
    match meeting {
        Meeting::Weekly(weekly) => print_weekly(weekly),
        Meeting::Dated(Dated { start, end }) => {
            let last = if start.date() == end.date() { "-%H:%M" } else { " - %F %H:%M" };
            format!("{}{}", start.strftime("%F %H:%M"), end.strftime(last))
        }
    }
}

fn print_weekly(&Weekly { days, start, end, from, until }: &Weekly) -> String {
    let time = |minutes: u16| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let last = match end.checked_sub(DAY) {
        None | Some(0) => format!("-{}", time(end)),
        Some(end) if runs_past_midnight(start, end) => format!("-{}", time(end)),
        Some(_) => format!("({})", end.saturating_sub(start)),
    };
    let from = from.map(|date| format!(" from {date}")).unwrap_or_default();
    let until = until.map(|date| format!(" until {date}")).unwrap_or_default();
    format!("{} {}{last}{from}{until}", print_days(days), time(start))
}
