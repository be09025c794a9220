//! Dates, in figures or with the month's name.

use jiff::civil::Date;

use super::{
    Spelling,
    atoms::{Atom, Atom::*, Matched, atoms, plain, skip},
    is_one_of,
};
use crate::{Message, Remedy};

/// Which comes first in a date such as `03/04/2027`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
}

/// Stands in until an import chooses the year. It has a 29 February.
const NO_YEAR: i16 = 4;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A date as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    year: Option<u32>,
    month: u32,
    day: u32,
    /// Figures alone, so `month` and `day` may be the other way round.
    may_swap: bool,
    /// Like `27.03.05`, which has the year last in Germany and first in Korea.
    may_reverse: bool,
}

pub fn has_no_year(date: Date) -> bool {
    date.year() < 100
}

/// A cell that holds one date. A time of midnight after it, as databases add, is passed over.
pub fn read_date(text: &str, spelling: &Spelling) -> Result<Date, Message> {
    let text = plain(text);
    match date(&atoms(&text)) {
        Some((written, rest))
            if rest.iter().all(|it| matches!(it, Num(0, _) | Mark(_) | Space)) =>
        {
            written.date(spelling)
        }
        _ => Err(not_a_date(&text, "2027-03-29")),
    }
}

pub fn not_a_date(text: &str, example: &str) -> Message {
    if text.parse().is_ok_and(|number: f64| (20_000.0..80_000.0).contains(&number)) {
        return "is a spreadsheet's serial number; format the column as dates and save again"
            .into();
    }
    format!("cannot be read as a date; write it like {example}").into()
}

impl Written {
    pub fn has_year(self) -> bool {
        self.year.is_some()
    }

    pub fn date(self, spelling: &Spelling) -> Result<Date, Message> {
        self.date_in(spelling.year.unwrap_or(NO_YEAR), spelling)
    }

    /// The two ends of a range. One without a year takes it from the other.
    pub fn range(self, last: Self, spelling: &Spelling) -> Result<(Date, Date), Message> {
        // Read both before failing, since either may show the sheet's order.
        let (from, until) = (self.date(spelling), last.date_in(NO_YEAR, spelling));
        let (mut from, mut until) = (from?, until?);
        let wraps = i16::from((until.month(), until.day()) < (from.month(), from.day()));
        if !last.has_year() && (self.has_year() || spelling.year.is_some()) {
            until = last.date_in(from.year() + wraps, spelling)?;
        } else if !self.has_year() {
            from = self.date_in(until.year() - wraps, spelling)?;
        }
        if !has_no_year(from) && from.year() < 1900 {
            return Err(format!("starts on {from}, before 1900; correct the dates").into());
        }
        if until < from {
            return Err(
                format!("ends on {until}, before it starts on {from}; correct the dates").into()
            );
        }
        Ok((from, until))
    }

    fn date_in(self, usual_year: i16, spelling: &Spelling) -> Result<Date, Message> {
        if self.may_reverse && spelling.order != Some(DateOrder::Dmy) {
            let problem = "has a date whose year could be first or last; write it like 2027-03-29";
            return Err(Remedy::ChooseDayFirst.after(format!("{problem}, or ")));
        }
        let swaps = self.may_swap && self.order(spelling)? == DateOrder::Dmy;
        let (month, day) = if swaps { (self.day, self.month) } else { (self.month, self.day) };
        let year = self.year.map_or(usual_year, |year| year as i16);
        Date::new(year, month as i8, day as i8).map_err(|_| {
            let wrong = format!("has day {day} of month {month}, which does not exist; correct it");
            if self.may_swap { Remedy::DateOrder.after(wrong + " or ") } else { wrong.into() }
        })
    }

    fn order(self, spelling: &Spelling) -> Result<DateOrder, Message> {
        let (first, second, seen) = (self.month, self.day, &spelling.seen);
        if let Some(order) = spelling.order {
            Ok(order)
        } else if first == second {
            Ok(DateOrder::Mdy)
        } else if first > 12 {
            seen.day_first.set(true);
            Ok(DateOrder::Dmy)
        } else if second > 12 {
            seen.month_first.set(true);
            Ok(DateOrder::Mdy)
        } else {
            seen.either_first.set(true);
            Err(Remedy::ChooseDateOrder.after(format!(
                "has {first}/{second}, where the day or the month could be first; \
                 write dates like 2027-03-29, or "
            )))
        }
    }
}

pub fn date<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Written> {
    let (date, rest) = in_figures(atoms).or_else(|| korean(atoms)).or_else(|| named(atoms))?;
    match rest {
        [Mark(':'), Num(..), ..] => None,
        [Word("T" | "t"), Num(..), ..] => Some((date, &rest[1..])),
        _ => Some((date, rest)),
    }
}

fn written(year: Option<u32>, month: u32, day: u32) -> Written {
    Written { year, month, day, may_swap: false, may_reverse: false }
}

fn in_figures<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Written> {
    let either = |year, month, day| Written { may_swap: true, ..written(year, month, day) };
    match *atoms {
        [Num(all @ 19_000_000..=22_000_000, 8), ref rest @ ..] => {
            Some((written(Some(all / 10_000), all / 100 % 100, all % 100), rest))
        }
        [Num(year @ 1900.., 4), Mark(mark @ ('-' | '/' | '.')), ref rest @ ..] => {
            let [Num(month, ..=2), Mark(again), ref rest @ ..] = *skip(rest, "") else {
                return None;
            };
            let [Num(day, ..=2), ref rest @ ..] = *skip(rest, "") else { return None };
            (mark == again).then_some((written(Some(year), month, day), rest))
        }
        [Num(a, ..=2), Mark(mark), Num(b, ..=2), Mark(again), Num(year, digits), ref rest @ ..]
            if mark == again =>
        {
            let year = match (mark, year, digits) {
                ('/' | '.' | '-', 1900.., 4) => year,
                ('/' | '.', _, 2) => 2000 + year,
                _ => return None,
            };
            // Nobody who writes dates with dots puts the month first.
            let dotted = Written { may_reverse: digits == 2, ..written(Some(year), b, a) };
            Some((if mark == '.' { dotted } else { either(Some(year), a, b) }, rest))
        }
        [Num(a @ 1..=31, ..=2), Mark('/'), Num(b @ 1..=31, ..=2), ref rest @ ..] => {
            Some((either(None, a, b), rest))
        }
        _ => None,
    }
}

fn korean<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Written> {
    let (year, rest) = match *atoms {
        [Num(year @ 1900.., 4), Word("년"), ref rest @ ..] => (Some(year), skip(rest, "")),
        _ => (None, atoms),
    };
    let [Num(month, ..=2), Word("월"), ref rest @ ..] = *rest else { return None };
    let [Num(day, ..=2), Word("일"), ref rest @ ..] = *skip(rest, "") else { return None };
    Some((written(year, month, day), rest))
}

fn named<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Written> {
    let (month, day, rest) = if let Some((month, rest)) = month(atoms) {
        let (day, rest) = day(skip(rest, ".-"))?;
        (month, day, rest)
    } else {
        let (day, rest) = day(atoms)?;
        let (month, rest) = month(skip(rest, ".-/"))?;
        if let [Mark('-' | '/'), Num(year, 2), ref after @ ..] = *rest
            && matches!(atoms.get(1), Some(Mark('-' | '/')))
            && !matches!(after, [Mark('-' | '/'), Word(_), ..])
        {
            return Some((written(Some(2000 + year), month, day), after));
        }
        (month, day, rest)
    };
    match *skip(rest, ".,-/") {
        // `Mar 5 2000-2100` gives hours.
        [Num(_, 4), Mark('-'), Num(_, 4), ..] => Some((written(None, month, day), rest)),
        [Num(year @ 1900..2200, 4), ref rest @ ..] => Some((written(Some(year), month, day), rest)),
        _ => Some((written(None, month, day), rest)),
    }
}

fn month<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, u32> {
    let [Word(word), rest @ ..] = atoms else { return None };
    let begins =
        |name: &&str| name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let index = MONTHS.iter().position(begins).filter(|_| word.len() >= 3)?;
    Some((index as u32 + 1, rest))
}

fn day<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, u32> {
    match *atoms {
        [Num(day, ..=2), Word(end), ref rest @ ..] if is_one_of(end, &["st", "nd", "rd", "th"]) => {
            Some((day, rest))
        }
        [Num(day @ 1..=31, ..=2), ref rest @ ..] => Some((day, rest)),
        _ => None,
    }
}
