//! The names of the days of the week.

use jiff::civil::Weekday;

/// Each way in which one day is written.
#[derive(Clone, Copy, Debug)]
pub struct DayNames {
    /// In the API and in a search's address.
    pub key: &'static str,
    /// In iCalendar.
    pub code: &'static str,
    /// In a run of days, such as `TuTh`.
    pub letters: &'static str,
    pub english: &'static str,
    pub korean: &'static str,
    /// What people type, in lower case, from the longest down to the one letter.
    pub spellings: &'static [&'static str],
}

impl DayNames {
    /// Monday first.
    pub const WEEK: [Self; 7] = [
        day(["mon", "MO", "M", "Mon", "월"], &["mondays", "monday", "mon", "mo", "m"]),
        day(["tue", "TU", "Tu", "Tue", "화"], &["tuesdays", "tuesday", "tues", "tue", "tu", "t"]),
        day(
            ["wed", "WE", "W", "Wed", "수"],
            &["wednesdays", "wednesday", "weds", "wed", "we", "w"],
        ),
        day(
            ["thu", "TH", "Th", "Thu", "목"],
            &["thursdays", "thursday", "thurs", "thur", "thu", "thr", "th", "r"],
        ),
        day(["fri", "FR", "F", "Fri", "금"], &["fridays", "friday", "fri", "fr", "f"]),
        day(["sat", "SA", "Sa", "Sat", "토"], &["saturdays", "saturday", "sat", "sa", "s"]),
        day(["sun", "SU", "Su", "Sun", "일"], &["sundays", "sunday", "sun", "su", "u"]),
    ];

    pub fn of(day: Weekday) -> Self {
        Self::WEEK[day.to_monday_zero_offset() as usize]
    }
}

const fn day(names: [&'static str; 5], spellings: &'static [&'static str]) -> DayNames {
    let [key, code, letters, english, korean] = names;
    DayNames { key, code, letters, english, korean, spellings }
}
