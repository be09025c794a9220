//! Joins tokens into lists of days, ranges of dates and ranges of times.

use super::tokens::Token::{self, *};
use crate::values::{
    clock::{self, Form, Hours},
    dates::Written,
    days::{DayWord, Style},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Monday is the lowest bit.
    Days(u8),
    Date(Written),
    Dates(Option<Written>, Option<Written>),
    Times(Times),
    Comma,
    Break,
    Unset,
    Number,
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub start: clock::Clock,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    After(u32),
    At { clock: clock::Clock, day: Option<u8>, date: Option<Written> },
}

const NO_END: &str = "has a time that is not part of a range; \
    write it like 10:00-10:50 or 10:00(50), in local time with no offset";
const NO_TIME: &str = "has a day and a number that cannot be read as times; \
    write it like Mon 10:00-10:50 (numbered periods need their hours)";

impl Times {
    pub fn hours(self) -> Result<Hours, String> {
        match self.end {
            End::After(minutes) => self.start.lasting(minutes),
            End::At { clock, .. } => self.start.until(clock),
        }
    }
}

pub fn parts(tokens: &[Token]) -> Result<Vec<Part>, String> {
    let has_certain = tokens.iter().any(is_certain);
    let has_day = tokens.iter().any(|token| matches!(token, Days(_) | Date(_)));
    let mut parts = Vec::new();
    let (mut rest, mut last_days) = (tokens, None);
    while let [first, after_first @ ..] = rest {
        let before = parts.iter().rev().take(3).find(|part| **part != Part::Comma).copied();
        let follows_day = matches!(before, Some(Part::Days(_) | Part::Date(_) | Part::Dates(..)));
        let style = last_days.filter(|_| matches!(before, Some(Part::Days(_))));

        // Bare numbers are times only where a room would be out of place.
        let is_believed = |&(times, after): &(Times, &[Token])| match form_of(times) {
            Form::Certain => is_certain(first) || !matches!(after, [Dash, Clock(_), ..]),
            Form::FourDigits if style.is_some() || (follows_day && is_round(times)) => true,
            Form::Hour if style == Some(Style::Korean) => false,
            _ if has_certain => false,
            _ if follows_day || matches!(after, [Days(_), ..]) => true,
            Form::Hour if has_day => false,
            _ => {
                is_round(times)
                    && !parts.iter().any(|part| matches!(part, Part::Times(_) | Part::Unset))
            }
        };
        let part;
        (part, rest) = if let Some((times, after)) = times(rest).filter(is_believed) {
            (Part::Times(times), after)
        } else if let Some(found) = dates(rest)? {
            found
        } else if let Days(word) = *first {
            last_days = Some(word.style);
            let (bits, after) = days(word, after_first)?;
            (Part::Days(bits), after)
        } else {
            let part = match first {
                _ if is_certain(first) => return Err(NO_END.into()),
                Clock(_) if !has_certain && matches!(parts.last(), Some(Part::Date(_))) => {
                    return Err(NO_END.into());
                }
                Clock(_) | Number | Minutes(_) => {
                    if let Some(style) = style {
                        read_as_room(&mut parts, style, rest)?;
                    }
                    Part::Number
                }
                Comma => Part::Comma,
                Break => Part::Break,
                Unset => Part::Unset,
                Dash | From | Until | And => {
                    rest = after_first;
                    continue;
                }
                _ => Part::Word,
            };
            (part, after_first)
        };
        parts.push(part);
    }
    Ok(parts)
}

/// Days before a number that is no time are a building, as in `MTF 111`, provided that the meeting
/// has its times elsewhere.
fn read_as_room(parts: &mut [Part], style: Style, tokens: &[Token]) -> Result<(), String> {
    let [number, after @ ..] = tokens else { return Ok(()) };
    let is_hour = matches!(number, Clock(clock) if clock.form == Form::Hour);
    let mut earlier = parts.iter().rev().take_while(|part| **part != Part::Break);
    let is_last = !after.iter().any(|token| matches!(token, Clock(_) | Number | Dash));
    let is_explained = earlier.any(|part| matches!(part, Part::Times(_) | Part::Unset))
        || after.iter().take_while(|token| **token != Break).any(is_certain)
        || (is_last && !is_hour && parts.iter().any(|part| matches!(part, Part::Times(_))));
    let is_range = matches!(after, [Dash, Clock(_) | Number, ..]);
    let is_room = style == Style::Code || (style == Style::Letters && !is_range);
    match parts {
        [.., Part::Days(_), Part::Comma] if is_explained => Ok(()),
        [.., days] if is_room && is_explained => {
            *days = Part::Word;
            Ok(())
        }
        _ => Err(NO_TIME.into()),
    }
}

fn is_certain(token: &Token) -> bool {
    matches!(token, Clock(clock) if clock.form == Form::Certain)
}

fn is_round(times: Times) -> bool {
    times.start.minutes().is_ok_and(|minutes| minutes % 5 == 0)
}

fn form_of(times: Times) -> Form {
    match times.end {
        End::After(_) => times.start.form,
        End::At { clock, .. } if clock.form == Form::Certain => Form::Certain,
        End::At { clock, .. } => times.start.form.max(clock.form.min(Form::Short)),
    }
}

fn times(tokens: &[Token]) -> Option<(Times, &[Token])> {
    let [Clock(start), ref rest @ ..] = *tokens else { return None };
    let mut rest = match *rest {
        [Minutes(minutes), ref rest @ ..] => {
            return Some((Times { start, end: End::After(minutes) }, rest));
        }
        [Dash, Dash, ref rest @ ..] | [Dash | Until, ref rest @ ..] => rest,
        _ => return None,
    };
    let (mut day, mut date) = (None, None);
    loop {
        match *rest.first()? {
            Clock(clock) => {
                return Some((Times { start, end: End::At { clock, day, date } }, &rest[1..]));
            }
            Days(word) if day.is_none() && start.form >= Form::FourDigits => day = Some(word.bits),
            Date(written) if date.is_none() => date = Some(written),
            Comma if day.is_some() || date.is_some() => {}
            _ => return None,
        }
        rest = &rest[1..];
    }
}

fn dates(tokens: &[Token]) -> Result<Option<(Part, &[Token])>, String> {
    let is_open = matches!(tokens, [From, ..]);
    Ok(Some(match tokens[usize::from(is_open)..] {
        [Date(from), Dash | Until, Date(until), ref rest @ ..] => {
            (Part::Dates(Some(from), Some(until)), rest)
        }
        [Date(_), Dash, next @ (Clock(_) | Number), ref rest @ ..]
            if !is_certain(&next) && !matches!(rest, [Dash, Clock(_), ..]) =>
        {
            return Err("has a range of dates that cannot be read; write both in full".into());
        }
        // In `from 2027-03-05 18:00 to 2027-03-07 12:00` the date belongs to the time.
        [Date(date), ref rest @ ..]
            if !is_open || matches!(rest, [Clock(_), Dash | Until, Date(_), ..]) =>
        {
            (Part::Date(date), rest)
        }
        [Date(from), ref rest @ ..] => (Part::Dates(Some(from), None), rest),
        [Until, Date(until), ref rest @ ..] => (Part::Dates(None, Some(until)), rest),
        _ => return Ok(None),
    }))
}

fn days(first: DayWord, mut rest: &[Token]) -> Result<(u8, &[Token]), String> {
    let (mut bits, mut last) = (first.bits, first);
    // Three days joined by dashes are a list: `M-W-F`.
    let is_list = matches!(rest, [Dash, Days(_), Dash, Days(_) | Dash, ..]);
    loop {
        (last, rest) = match *rest {
            [Dash | Until, Days(next), ref rest @ ..] if !is_list => {
                bits |= between(last, next)?;
                (next, rest)
            }
            [And, Other, ref rest @ ..] if !matches!(rest, [And, ..]) => {
                return Err("has a word among its days that is no day; correct it".into());
            }
            _ => {
                let joiners = rest.iter().take_while(|it| matches!(it, Comma | And | Dash)).count();
                let [Days(next), ref after @ ..] = rest[joiners..] else { return Ok((bits, rest)) };
                (next, after)
            }
        };
        bits |= last.bits;
    }
}

fn between(first: DayWord, last: DayWord) -> Result<u8, String> {
    if !(first.bits.is_power_of_two() && last.bits.is_power_of_two()) {
        return Ok(0);
    }
    let from = first.bits.trailing_zeros();
    let steps = (last.bits.trailing_zeros() + 7 - from) % 7;
    if steps == 2 && first.style == Style::Letters {
        return Err("has days such as M-W, which may or may not include the day between; \
            write MW or Mon-Wed"
            .into());
    }
    Ok((0..=steps).fold(0, |bits, step| bits | 1 << ((from + step) % 7)))
}
