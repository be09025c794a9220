//! What a cell can hold: how each kind of value is read, and how it is printed to read back the same.
//!
//! A reader's error completes a sentence that begins with the cell, and ends with what to do.

mod atoms;
mod clock;
mod dates;
mod days;
mod lists;
mod meetings;
mod moments;
mod numbers;
mod requires;
mod spelling;

pub use dates::{DateOrder, has_no_year, read_date};
pub use lists::{
    print_flag, print_list, print_pool, print_reserved, read_email, read_flag, read_id, read_list,
    read_pool, read_reserved,
};
pub use meetings::{
    Doubt, MOST_MEETINGS, Schedule, print_meeting, print_meetings, read_days, read_hours,
    read_meetings,
};
pub use moments::{Edge, Zone, local_moment, print_moment, read_moment};
pub use numbers::{is_sequence, read_amount, read_capacity, read_count, read_credits};
pub use requires::read_requires;
pub use spelling::Spelling;

/// `None` for an empty cell.
pub fn optional<T, E>(text: &str, read: impl FnOnce(&str) -> Result<T, E>) -> Result<Option<T>, E> {
    (!text.is_empty()).then(|| read(text)).transpose()
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}
