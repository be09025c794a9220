//! Times of day, on either clock.

use super::{
    atoms::{Atom, Atom::*, Matched, skip},
    is_one_of,
};

pub const NOON: u16 = 12 * 60;
pub const DAY: u16 = 24 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    hour: u16,
    minute: u16,
    pub second: u16,
    /// The minute at which its half of the day begins, if am or pm was written.
    half: Option<u16>,
    /// Written with a leading zero, which suggests the 24-hour clock.
    padded: bool,
    pub form: Form,
}

/// How sure it is that this is a time, and not the number of a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// `10`
    Hour,
    /// `930`, `9.30`, `930a`
    Short,
    /// `0930`, `1400`
    FourDigits,
    /// `9:30`, `9am`, `9시`
    Certain,
}

/// Minutes after one midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hours {
    pub start: u16,
    pub end: u16,
    /// No pm was written, but one was meant.
    pub assumes_afternoon: bool,
}

pub fn clock<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Clock> {
    let exactly = |hour, half| Clock {
        hour,
        minute: 0,
        second: 0,
        half: Some(half),
        padded: false,
        form: Form::Certain,
    };
    match *atoms {
        [Word(word), ref rest @ ..] if is_one_of(word, &["noon", "정오"]) => {
            Some((exactly(12, NOON), rest))
        }
        [Word(word), ref rest @ ..] if is_one_of(word, &["midnight", "자정"]) => {
            Some((exactly(12, 0), rest))
        }
        [Word(word @ ("오전" | "오후")), ref rest @ ..] => {
            let (clock, rest) = figures(skip(rest, ""))?;
            let half = Some(if word == "오후" { NOON } else { 0 });
            Some((Clock { half, form: Form::Certain, ..clock }, rest))
        }
        _ => figures(atoms).map(|(clock, rest)| with_half(clock, rest)),
    }
}

fn figures<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Clock> {
    let [Num(number, digits @ ..=4), ref rest @ ..] = *atoms else { return None };
    let padded = digits % 2 == 0 && number < 10u32.pow(digits as u32 - 1);
    let (hour, minute, second, form, rest) = match (digits, rest) {
        (3, _) => (number / 100, number % 100, 0, Form::Short, rest),
        (4, _) => (number / 100, number % 100, 0, Form::FourDigits, rest),
        (_, &[Mark(':'), Num(minute, 2), Mark(':'), Num(second, 2), ref rest @ ..]) => {
            let rest = if let [Mark('.'), Num(..), rest @ ..] = rest { rest } else { rest };
            (number, minute, second, Form::Certain, rest)
        }
        (_, &[Mark(':') | Word("h" | "H"), Num(minute, 2), ref rest @ ..]) => {
            (number, minute, 0, Form::Certain, rest)
        }
        (_, &[Mark('.'), Num(minute, 2), ref rest @ ..]) => (number, minute, 0, Form::Short, rest),
        (_, [Word("시"), rest @ ..]) => match *skip(rest, "") {
            [Num(minute, ..=2), Word("분"), ref rest @ ..] => {
                (number, minute, 0, Form::Certain, rest)
            }
            [Word("반"), ref rest @ ..] => (number, 30, 0, Form::Certain, rest),
            _ => (number, 0, 0, Form::Certain, rest),
        },
        (_, [Word("시반"), rest @ ..]) => (number, 30, 0, Form::Certain, rest),
        (_, [Word("h"), rest @ ..]) => (number, 0, 0, Form::Short, rest),
        _ => (number, 0, 0, Form::Hour, rest),
    };
    let (hour, minute, second) = (hour as u16, minute as u16, second as u16);
    Some((Clock { hour, minute, second, half: None, padded, form }, rest))
}

fn with_half<'s, 'a>(clock: Clock, atoms: &'s [Atom<'a>]) -> (Clock, &'s [Atom<'a>]) {
    let (word, form, rest) = match (skip(atoms, ""), atoms) {
        (&[Word(word), Mark('.'), Word("m" | "M"), ref rest @ ..], _) => {
            (word, Form::Certain, rest.strip_prefix(&[Mark('.')]).unwrap_or(rest))
        }
        (&[Word(word), ref rest @ ..], _) if word.len() == 2 => (word, Form::Certain, rest),
        // The letter is part of a room in `3A05` and `10:50 A101`.
        (_, [Word(_), Num(..), ..]) => return (clock, atoms),
        (_, &[Word(word), ref rest @ ..]) => (word, clock.form.max(Form::Short), rest),
        (&[Word(word @ ("a" | "p")), ref rest @ ..], _) => (word, clock.form, rest),
        _ => return (clock, atoms),
    };
    let half = match word {
        _ if is_one_of(word, &["a", "am"]) => 0,
        _ if is_one_of(word, &["p", "pm"]) => NOON,
        _ => return (clock, atoms),
    };
    (Clock { half: Some(half), form, ..clock }, rest)
}

impl Clock {
    /// Minutes after midnight, as written. `24:00` is the end of the day.
    pub fn minutes(self) -> Result<u16, String> {
        let Self { hour, minute, second, half, .. } = self;
        let minutes = match half {
            Some(half) if hour <= 12 => half + hour % 12 * 60 + minute,
            _ => hour * 60 + minute,
        };
        if minute > 59 || second > 59 || minutes > DAY || (half == Some(0) && hour > 12) {
            return Err(format!("has {hour}:{minute:02}, which is not a time of day; correct it"));
        }
        Ok(minutes)
    }

    /// A start with minutes in brackets.
    pub fn lasting(self, minutes: u32) -> Result<Hours, String> {
        let assumes_afternoon = self.is_likely_afternoon();
        let start = self.minutes()? % DAY + if assumes_afternoon { NOON } else { 0 };
        match u16::try_from(minutes) {
            Ok(minutes @ 1..=DAY) => Ok(Hours { start, end: start + minutes, assumes_afternoon }),
            _ => Err(format!("lasts {minutes} minutes; give from 1 to {DAY}")),
        }
    }

    /// A range, in which one end can show which half of the day the other is in.
    pub fn until(self, last: Self) -> Result<Hours, String> {
        let (mut start, mut end) = (self.minutes()?, last.minutes()?);
        let mut assumes_afternoon = false;
        match (self.half, last.half) {
            (None, Some(_)) if self.fits_either_half() => {
                start = (end + DAY - minutes_on_12_hour_clock(start, end)) % DAY;
            }
            (Some(_), None) if last.fits_either_half() => {
                end = (start + minutes_on_12_hour_clock(start, end)) % DAY;
            }
            (None, None) if last.fits_either_half() => {
                if self.is_likely_afternoon() && end > start && end < NOON {
                    (start, end, assumes_afternoon) = (start + NOON, end + NOON, true);
                } else if self.fits_either_half() && self.hour >= 7 && end < start && last.hour < 8
                {
                    (end, assumes_afternoon) = (end + NOON, true);
                }
            }
            _ => {}
        }
        if end < start && runs_past_midnight(start, end) {
            end += DAY;
        }
        if start == DAY && end > DAY {
            (start, end) = (0, end - DAY);
        }
        if end <= start && (start, end) != (0, 0) {
            return Err("does not end after it starts; correct the times, or add am and pm".into());
        }
        Ok(Hours { start, end, assumes_afternoon })
    }

    /// Whether only the 24-hour clock has this time.
    pub fn is_past_twelve(self) -> bool {
        self.half.is_none() && self.hour > 12
    }

    pub fn names_its_half(self) -> bool {
        self.half.is_some()
    }

    fn fits_either_half(self) -> bool {
        self.half.is_none() && (1..=12).contains(&self.hour)
    }

    fn is_likely_afternoon(self) -> bool {
        self.half.is_none() && !self.padded && (1..=5).contains(&self.hour)
    }
}

/// Whether an end before its start is on the next day, rather than a slip.
pub fn runs_past_midnight(start: u16, end: u16) -> bool {
    end == 0 || (start >= NOON + 60 && end < NOON && start - end >= 8 * 60)
}

/// The minutes from one time to the next that a 12-hour clock shows as the other.
fn minutes_on_12_hour_clock(start: u16, end: u16) -> u16 {
    match (end % NOON + NOON - start % NOON) % NOON {
        0 => NOON,
        gap => gap,
    }
}
