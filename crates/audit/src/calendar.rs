//! An item's meetings as runs of evenly spaced start times, so that a clash is arithmetic.

use jiff::civil::{Date, DateTime};
use rushline_ledger::{Clashes, Meeting, Period, Weekly};

const DAY: i64 = 24 * 60 * 60;
const WEEK: i64 = 7 * DAY;
const A_MONDAY: DateTime = DateTime::constant(2024, 1, 1, 0, 0, 0, 0);

#[derive(Default)]
pub(super) struct Calendar {
    runs: Vec<Run>,
    /// When the first dated meeting starts.
    dated: Option<i64>,
}

/// Meetings a week apart, in seconds since a Monday began. A dated meeting is a run of one.
struct Run {
    first: i64,
    last: i64,
    length: i64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Dated,
    WeeklyWithDates,
    WeeklyWithoutDates,
}

impl Calendar {
    pub fn of(meetings: &[Meeting]) -> Self {
        let mut runs = Vec::new();
        for meeting in meetings {
            match meeting {
                Meeting::Weekly(weekly) => runs.extend(weekly_runs(weekly)),
                Meeting::Dated(dated) => {
                    let (first, end) = (seconds(dated.start), seconds(dated.end));
                    runs.push(Run { first, last: first, length: end - first, kind: Kind::Dated });
                }
            }
        }
        let dated = runs.iter().filter(|run| run.kind == Kind::Dated).map(|run| run.first).min();
        Self { runs, dated }
    }

    pub fn overlaps(&self, other: &Self, counted: Clashes) -> bool {
        let counts = |one: &Run, other: &Run| match counted {
            Clashes::Off => false,
            Clashes::Weekly => one.kind != Kind::Dated && other.kind != Kind::Dated,
            Clashes::All => {
                let kinds = [one.kind, other.kind];
                !(kinds.contains(&Kind::Dated) && kinds.contains(&Kind::WeeklyWithoutDates))
            }
        };
        self.runs.iter().any(|one| other.runs.iter().any(|two| counts(one, two) && one.meets(two)))
    }

    /// Whether a limit counts the two together.
    pub fn shares(&self, period: Period, other: &Self) -> bool {
        let length = match period {
            Period::Term => return true,
            Period::Day => DAY,
            Period::Week => WEEK,
        };
        self.dated.map(|at| at.div_euclid(length)) == other.dated.map(|at| at.div_euclid(length))
    }
}

impl Run {
    /// The gaps from a start of ours to a start of theirs also lie a week apart. Two meetings
    /// overlap if their gap is above minus their length, and below ours.
    fn meets(&self, other: &Self) -> bool {
        let (least, greatest) = (other.first - self.last, other.last - self.first);
        let floor = least.max(1 - other.length);
        let gap = floor + (least - floor).rem_euclid(WEEK);
        gap <= greatest && gap < self.length
    }
}

fn weekly_runs(weekly: &Weekly) -> impl Iterator<Item = Run> {
    let has_dates = weekly.from.is_some() || weekly.until.is_some();
    let kind = if has_dates { Kind::WeeklyWithDates } else { Kind::WeeklyWithoutDates };
    let midnight = |date: Date| seconds(date.at(0, 0, 0, 0));
    let from = midnight(weekly.from.unwrap_or(Date::MIN));
    let until = midnight(weekly.until.unwrap_or(Date::MAX));
    let (start, end) = (i64::from(weekly.start) * 60, i64::from(weekly.end) * 60);
    let runs = weekly.days.iter().map(move |day| {
        let day = i64::from(day.to_monday_zero_offset()) * DAY;
        let first = from + (day - from).rem_euclid(WEEK) + start;
        let last = until - (until - day).rem_euclid(WEEK) + start;
        Run { first, last, length: end - start, kind }
    });
    runs.filter(|run| run.first <= run.last)
}

fn seconds(time: DateTime) -> i64 {
    time.duration_since(A_MONDAY).as_secs()
}
