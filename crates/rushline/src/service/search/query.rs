//! Finding items.

use jiff::civil::{Date, Weekday};
use rushline_ledger::{DayNames, Meeting};
use unicode_normalization::UnicodeNormalization;

const MOST_WORDS: usize = 12;
const LONGEST_QUERY: usize = 300;

/// What an item must match. The default matches all.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub(super) words: Vec<String>,
    pub(super) day: Option<Day>,
    pub tag: Option<String>,
    pub term: Option<String>,
    /// Whether it has a seat free.
    pub free: Option<bool>,
    /// Leaves out what is cancelled, or met for the last time before this day.
    pub not_over_on: Option<Date>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Day {
    Weekday(Weekday),
    Date(Date),
}

impl Search {
    /// Every word must be in the id, course, title, tags or kept columns, in any letter case.
    pub fn with_words(mut self, query: &str) -> Result<Self, String> {
        if query.len() > LONGEST_QUERY || query.split_whitespace().count() > MOST_WORDS {
            return Err(format!("search for at most {MOST_WORDS} words and {LONGEST_QUERY} bytes"));
        }
        self.words = folded(query).split_whitespace().map(String::from).collect();
        Ok(self)
    }

    /// Takes a date, or the start of a weekday's name.
    pub fn with_day(mut self, day: &str) -> Result<Self, String> {
        let typed = day.trim().to_lowercase();
        let is_meant =
            |name: &&str| *name == typed || (typed.len() > 1 && name.starts_with(&typed));
        let mut week = Weekday::Monday.cycle_forward().take(7);
        let parsed =
            week.find(|&day| DayNames::of(day).spellings.iter().any(is_meant)).map(Day::Weekday);
        let parsed = parsed.or_else(|| typed.parse().ok().map(Day::Date));
        self.day =
            Some(parsed.ok_or("give a weekday, such as `mon`, or a date, such as `2027-03-05`")?);
        Ok(self)
    }
}

/// One spelling for every letter case, and for each way that Unicode can compose a letter.
pub(super) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkc().flat_map(char::to_lowercase).collect()
}

impl Day {
    pub(super) fn has(self, meeting: &Meeting) -> bool {
        match (self, meeting) {
            (Self::Weekday(day), _) => meeting.starts_on(day),
            (Self::Date(date), Meeting::Dated(dated)) => dated.start.date() == date,
            (Self::Date(date), Meeting::Weekly(weekly)) => {
                weekly.days.contains(date.weekday())
                    && weekly.from.is_none_or(|from| from <= date)
                    && weekly.until.is_none_or(|until| date <= until)
            }
        }
    }
}
