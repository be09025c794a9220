//! When an item meets, and whether two meetings clash. All times are wall-clock times.

use jiff::civil::{Date, DateTime, Weekday};
use serde::{Deserialize, Serialize};

const DAY: i64 = 24 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meeting {
    Weekly(Weekly),
    Dated(Dated),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weekly {
    pub days: Days,
    /// Minutes after midnight.
    pub start: u16,
    /// Minutes after the same midnight: past 1440 for a meeting that runs into the next day.
    pub end: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Date>,
    /// The last date, included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dated {
    pub start: DateTime,
    pub end: DateTime,
}

/// A set of weekdays. Written as a number in which Monday is 1, Tuesday 2 and Sunday 64.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Days(u8);

impl Days {
    pub fn contains(self, day: Weekday) -> bool {
        self.0 & (1 << day.to_monday_zero_offset()) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Monday first.
    pub fn iter(self) -> impl Iterator<Item = Weekday> {
        Weekday::Monday.cycle_forward().take(7).filter(move |&day| self.contains(day))
    }

    fn has_day_number(self, day: i64) -> bool {
        self.0 & (1 << day.rem_euclid(7)) != 0
    }
}

impl FromIterator<Weekday> for Days {
    fn from_iter<I: IntoIterator<Item = Weekday>>(days: I) -> Self {
        Self(days.into_iter().fold(0, |set, day| set | 1 << day.to_monday_zero_offset()))
    }
}

impl Meeting {
    /// Meetings that only touch do not clash.
    pub fn clashes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Weekly(one), Self::Weekly(other)) => one.meets_weekly(other),
            (Self::Dated(one), Self::Dated(other)) => {
                one.start < other.end && other.start < one.end
            }
            (Self::Weekly(weekly), Self::Dated(dated))
            | (Self::Dated(dated), Self::Weekly(weekly)) => weekly.meets_dated(dated),
        }
    }

    pub fn starts_on(&self, day: Weekday) -> bool {
        match self {
            Self::Weekly(weekly) => weekly.days.contains(day),
            Self::Dated(dated) => dated.start.weekday() == day,
        }
    }
}

impl Weekly {
    fn meets_weekly(&self, other: &Self) -> bool {
        // A meeting that runs past midnight can reach one that starts a day before or after it.
        (-1..=1).any(|shift| {
            let (start, end) = other.minutes_on(shift);
            if i64::from(self.start) >= end || start >= i64::from(self.end) {
                return false;
            }
            let ((first, last), (other_first, other_last)) = (self.span(), other.span());
            (first.max(other_first - shift)..=last.min(other_last - shift))
                .take(7)
                .any(|day| self.days.has_day_number(day) && other.days.has_day_number(day + shift))
        })
    }

    fn meets_dated(&self, dated: &Dated) -> bool {
        // With no dates given, nothing says that the weekly meeting still runs in exam week.
        if self.from.is_none() && self.until.is_none() {
            return false;
        }
        let (start, end) = (minute_number(dated.start), minute_number(dated.end));
        let (first, last) = self.span();
        // Nine days from the eve of the start cover every weekday in full.
        (first.max(start.div_euclid(DAY) - 1)..=last.min(end.div_euclid(DAY))).take(9).any(|day| {
            let (own_start, own_end) = self.minutes_on(day);
            self.days.has_day_number(day) && own_start < end && start < own_end
        })
    }

    fn minutes_on(&self, day: i64) -> (i64, i64) {
        (day * DAY + i64::from(self.start), day * DAY + i64::from(self.end))
    }

    fn span(&self) -> (i64, i64) {
        (day_number(self.from.unwrap_or(Date::MIN)), day_number(self.until.unwrap_or(Date::MAX)))
    }
}

/// Days since a Monday.
pub(super) fn day_number(date: Date) -> i64 {
    const A_MONDAY: Date = Date::constant(2001, 1, 1);
    date.duration_since(A_MONDAY).as_hours() / 24
}

fn minute_number(time: DateTime) -> i64 {
    day_number(time.date()) * DAY + i64::from(time.hour()) * 60 + i64::from(time.minute())
}
