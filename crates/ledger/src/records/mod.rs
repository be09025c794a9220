//! What staff describe: items, people, rules and keys.

mod credits;
mod item;
mod key;
mod meeting;
mod person;
mod rules;
mod span;
mod time;
mod weekday;

pub use credits::{CreditChoice, Credits};
pub use item::{Item, Pool, Requirement, Reserve};
pub use key::{Key, Role};
pub use meeting::{Dated, Days, Meeting, Weekly};
pub use person::Person;
pub use rules::{Clashes, Limit, People, Period, Phase, Rules, WaitlistMode};
pub use span::Span;
pub use time::{Millis, Moment};
pub use weekday::DayNames;

pub(crate) use person::ANYONE;

/// Whether two group or tag names are one. They come from different files, typed by different
/// people, so letter case does not matter.
pub fn same_name(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}
