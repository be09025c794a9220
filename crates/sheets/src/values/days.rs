//! Days of the week: letters, pairs and names, in English and Korean.

use jiff::civil::Weekday;
use rushline_ledger::{DayNames, Days};

use super::{Spelling, atoms::is_hangul, is_one_of};

/// Days that were written as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DayWord {
    /// Monday is the lowest bit.
    pub bits: u8,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Could also be the code of a building.
    Letters,
    /// Letters with a digit straight after them, as in `M10:00` or the room `M03-12`.
    Code,
    Names,
    Korean,
}

pub fn print_days(days: Days) -> String {
    days.iter().map(|day| DayNames::of(day).letters).collect()
}

pub fn days_of(bits: u8) -> Days {
    Weekday::Monday.cycle_forward().take(7).filter(|&day| bits & bit_of(day) != 0).collect()
}

pub fn bit_of(day: Weekday) -> u8 {
    1 << day.to_monday_zero_offset()
}

pub fn day_word(word: &str, spelling: &Spelling) -> Option<DayWord> {
    let names = |bits| Some(DayWord { bits, style: Style::Names });
    match word {
        "Mr" | "Mrs" | "Ms" | "Mt" => None,
        _ if is_one_of(word, &["daily", "everyday", "매일"]) => names(0b111_1111),
        _ if is_one_of(word, &["weekdays", "weekday", "평일"]) => names(0b001_1111),
        _ if is_one_of(word, &["weekends", "weekend", "주말"]) => names(0b110_0000),
        _ if word.starts_with(is_hangul) => korean(word),
        _ => english(word, spelling),
    }
}

fn korean(word: &str) -> Option<DayWord> {
    let mut bits = 0;
    for letter in word.trim_start_matches("매주").split("요일").flat_map(str::chars) {
        bits |= 1 << DayNames::WEEK.iter().position(|day| day.korean.starts_with(letter))?;
    }
    (bits != 0).then_some(DayWord { bits, style: Style::Korean })
}

fn english(word: &str, spelling: &Spelling) -> Option<DayWord> {
    let mut days = Vec::new();
    if !split(word, &mut days) {
        return None;
    }
    let is_letter = |&(_, name): &(usize, &str)| name.len() == 1;
    if let [before @ .., (6, "SU")] = &days[..] {
        spelling.seen.capital_su.set(spelling.seen.capital_su.get() || before.is_empty());
        let among_letters = before.iter().all(|day| is_letter(day) && day.0 < 5);
        if among_letters && (spelling.letters || !before.is_empty()) {
            days.insert(days.len() - 1, (5, "S"));
        }
    }
    if let [first @ (5, "S" | "s"), (0, _), ..] = &mut days[..] {
        first.0 = 6;
    }

    let (mut bits, mut latest) = (0, None);
    for (index, &(mut day, name)) in days.iter().enumerate() {
        // In `MTWTFSS` the second T and the second S are the later days.
        if name.len() == 1 && Some(day) <= latest {
            day = [day, 3, day, day, day, 6, day][day];
        }
        // Letters out of the week's order spell something else.
        if name.len() < 3 && Some(day) <= latest {
            return None;
        }
        bits |= 1 << day;
        latest = Some(day).filter(|&day| (index, day) != (0, 6));
    }
    if days.iter().any(|day| day.1 == "R") && days.len() > 1 {
        spelling.seen.letters.set(true);
    }
    let style = if days.iter().all(|day| day.1.len() >= 3) { Style::Names } else { Style::Letters };
    Some(DayWord { bits, style })
}

/// Splits a word into at most seven days, trying the longest spelling first.
fn split<'a>(word: &'a str, days: &mut Vec<(usize, &'a str)>) -> bool {
    if word.is_empty() || days.len() == 7 {
        return word.is_empty();
    }
    for length in (1..=word.len().min(10)).rev() {
        let Some((name, rest)) = word.split_at_checked(length) else { continue };
        // `ThR` is not the abbreviation `Thr`, nor `TuesSa` anything but two days.
        let inner_capital = name.contains(char::is_lowercase) && name.ends_with(char::is_uppercase);
        let is_meant = |day: &DayNames| !inner_capital && is_one_of(name, day.spellings);
        if let Some(day) = DayNames::WEEK.iter().position(is_meant) {
            days.push((day, name));
            if split(rest, days) {
                return true;
            }
            days.pop();
        }
    }
    false
}
