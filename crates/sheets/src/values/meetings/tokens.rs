//! Finds the days, dates and times in a cell, one at a time.

use rushline_ledger::DayNames;

use crate::values::{
    Spelling,
    atoms::{
        Atom::{self, *},
        Matched, atoms, skip,
    },
    clock::{Clock, Form, clock},
    dates::{Written, date},
    days::{DayWord, Style, day_word},
    is_one_of,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Days(DayWord),
    Date(Written),
    Clock(Clock),
    /// A number in brackets.
    Minutes(u32),
    Dash,
    From,
    Until,
    /// `/`, `&` or `and`.
    And,
    Comma,
    /// `;` or `|`.
    Break,
    /// `TBA` and its like.
    Unset,
    Number,
    Other,
}

const MOST_TOKENS: usize = 20 * super::MOST_MEETINGS;
const UNSET: &[&str] = &["tba", "tbd", "tbc", "arranged", "arr", "na", "none", "null", "미정"];
const FILLERS: &[&str] = &["at", "on", "every", "each", "매주", "까지", "요일"];

pub fn tokens(text: &str, spelling: &Spelling) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    for entry in text.split([';', '|']) {
        if !tokens.is_empty() {
            tokens.push(Token::Break);
        }
        let atoms = atoms(without_kind(entry.trim()));
        let (mut rest, mut in_code) = (&atoms[..], false);
        while let [first, after_first @ ..] = rest {
            let (token, after) = match token(rest, spelling) {
                Some((token, after)) => (Some(token), after),
                None => (None, after_first),
            };
            if matches!((first, after), (Num(..), [Mark(':'), Num(..), ..])) {
                return Err("has a time that cannot be read; write it like 09:00-10:30".into());
            }
            // The letters inside a code such as `1W102` are no days.
            tokens.extend(token.map(|token| match token {
                Token::Days(days) if in_code && days.style == Style::Letters => Token::Other,
                Token::Days(days)
                    if days.style == Style::Letters && matches!(after, [Num(..), ..]) =>
                {
                    Token::Days(DayWord { style: Style::Code, ..days })
                }
                _ => token,
            }));
            in_code = matches!(first, Num(..)) && after.len() == after_first.len();
            rest = after;
            if tokens.len() > MOST_TOKENS {
                return Err("is too long to be meetings; shorten it".into());
            }
        }
    }
    Ok(tokens)
}

/// In `TU,W,14:00-14:50,Hall 2` the first field is a kind of meeting, even if it spells days.
fn without_kind(entry: &str) -> &str {
    let is_code = |field: &str| field.len() == 2 && field.bytes().all(|it| it.is_ascii_uppercase());
    let is_pair = |field| DayNames::WEEK.iter().any(|day| day.code == field);
    let mut fields = entry.splitn(4, ',');
    match [fields.next(), fields.next(), fields.next(), fields.next()] {
        [Some(kind), Some(days), Some(time), Some(_)]
            if is_code(kind)
                && !is_pair(days.trim())
                && !days.contains(':')
                && time.trim_start().starts_with(|it: char| it.is_ascii_digit()) =>
        {
            &entry[kind.len()..]
        }
        _ => entry,
    }
}

fn token<'s, 'a>(atoms: &'s [Atom<'a>], spelling: &Spelling) -> Matched<'s, 'a, Token> {
    if let Some((date, rest)) = date(atoms) {
        return Some((Token::Date(date), rest));
    }
    if let Some((clock, rest)) = clock(atoms) {
        let is_number = clock.form != Form::Certain && clock.minutes().is_err();
        return Some((if is_number { Token::Number } else { Token::Clock(clock) }, rest));
    }
    match *atoms {
        [Word("N" | "n"), Mark('/' | '.'), Word("A" | "a"), ref rest @ ..] => {
            Some((Token::Unset, rest))
        }
        [Word(text), ref rest @ ..] => Some((word(text, spelling)?, rest)),
        [Num(..), ref rest @ ..] => Some((Token::Number, rest)),
        [Mark('(' | '['), ref rest @ ..] => minutes(skip(rest, "")),
        [Mark('-'), ref rest @ ..] => Some((Token::Dash, rest)),
        [Mark(','), ref rest @ ..] => Some((Token::Comma, rest)),
        [Mark('/' | '&' | '+' | '·'), ref rest @ ..] => Some((Token::And, rest)),
        _ => None,
    }
}

fn word(word: &str, spelling: &Spelling) -> Option<Token> {
    Some(match word {
        _ if is_one_of(word, FILLERS) => return None,
        _ if is_one_of(word, UNSET) => Token::Unset,
        _ if is_one_of(word, &["to", "부터"]) => Token::Dash,
        _ if is_one_of(word, &["until", "till", "through", "thru"]) => Token::Until,
        _ if is_one_of(word, &["from", "starting", "starts"]) => Token::From,
        _ if is_one_of(word, &["and"]) => Token::And,
        _ => day_word(word, spelling).map_or(Token::Other, Token::Days),
    })
}

fn minutes<'s, 'a>(atoms: &'s [Atom<'a>]) -> Matched<'s, 'a, Token> {
    let [Num(minutes, _), ref rest @ ..] = *atoms else { return None };
    let rest = match skip(rest, "") {
        [Word(unit), rest @ ..] if is_one_of(unit, &["m", "min", "mins", "minutes", "분"]) => rest,
        rest => rest,
    };
    let [Mark(')' | ']'), rest @ ..] = skip(rest, ".") else { return None };
    Some((Token::Minutes(minutes), rest))
}
