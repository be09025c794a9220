//! Text as runs of digits, runs of letters and marks, which dates and times are matched against.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atom<'a> {
    /// A value, and how many digits it was written with.
    Num(u32, usize),
    Word(&'a str),
    Mark(char),
    Space,
}

/// What was matched, and the atoms after it.
pub type Matched<'s, 'a, T> = Option<(T, &'s [Atom<'a>])>;

/// Replaces full-width forms, and the many dashes and tildes, with their ASCII.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('~') {
        return Cow::Borrowed(text);
    }
    let plain = |letter| match letter {
        '~' | '～' | '〜' | '∼' | '−' | '\u{2010}'..='\u{2015}' => '-',
        '！'..='｝' => char::from_u32(letter as u32 - 0xFEE0).unwrap_or(letter),
        _ => letter,
    };
    Cow::Owned(text.chars().map(plain).collect())
}

pub fn atoms(mut text: &str) -> Vec<Atom<'_>> {
    let mut atoms = Vec::with_capacity(text.len().min(64));
    while let Some(first) = text.chars().next() {
        let mut run = |belongs: fn(char) -> bool| {
            let (run, rest) = text.split_at(text.find(|it| !belongs(it)).unwrap_or(text.len()));
            text = rest;
            run
        };
        atoms.push(if first.is_ascii_digit() {
            let digits = run(|it| it.is_ascii_digit());
            Atom::Num(digits.parse().unwrap_or(u32::MAX), digits.len())
        } else if is_hangul(first) {
            Atom::Word(run(is_hangul))
        } else if first.is_alphabetic() {
            Atom::Word(run(|it| it.is_alphabetic() && !is_hangul(it)))
        } else if first.is_whitespace() {
            run(char::is_whitespace);
            Atom::Space
        } else {
            text = &text[first.len_utf8()..];
            Atom::Mark(first)
        });
    }
    atoms
}

pub fn is_hangul(letter: char) -> bool {
    ('가'..='힣').contains(&letter)
}

/// Passes over spaces and any of `marks`.
pub fn skip<'s, 'a>(atoms: &'s [Atom<'a>], marks: &str) -> &'s [Atom<'a>] {
    let is_skipped = |atom: &&Atom| match atom {
        Atom::Space => true,
        Atom::Mark(mark) => marks.contains(*mark),
        _ => false,
    };
    &atoms[atoms.iter().take_while(is_skipped).count()..]
}
