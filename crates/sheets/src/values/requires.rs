//! Prerequisites: courses joined by `and`, `or` and brackets.

use rushline_ledger::{Requirement, is_id};

use super::is_one_of;

const DEEPEST: usize = 10;
const MOST_COURSES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Joiner {
    And,
    Or,
}

struct Reader<'a> {
    /// In reverse, so that the next is the last.
    words: Vec<&'a str>,
    /// Of the course before, for `MATH 20A or 20B`.
    subject: Option<&'a str>,
    courses: usize,
}

pub fn read_requires(text: &str) -> Result<Option<Requirement>, String> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let spaced = text.chars().fold(String::new(), |mut spaced, letter| {
        match letter {
            '(' | '[' => spaced.push_str(" ( "),
            ')' | ']' => spaced.push_str(" ) "),
            ',' | ';' => spaced.extend([' ', letter, ' ']),
            _ => spaced.push(letter),
        }
        spaced
    });
    let mut reader =
        Reader { words: spaced.split_whitespace().rev().collect(), subject: None, courses: 0 };
    match reader.clauses(0)? {
        _ if !reader.words.is_empty() => Err(malformed()),
        whole if depth(&whole) > DEEPEST => Err(too_deep()),
        Requirement::Course(only) if is_one_of(&only, &["none", "n/a", "-", "없음"]) => Ok(None),
        whole => Ok(Some(whole)),
    }
}

impl<'a> Reader<'a> {
    /// Lists between semicolons, all of which are needed.
    fn clauses(&mut self, depth: usize) -> Result<Requirement, String> {
        let mut clauses = vec![self.list(depth)?];
        while self.take(";") && !self.words.is_empty() {
            self.take("and");
            clauses.push(self.list(depth)?);
        }
        Ok(join(Joiner::And, clauses))
    }

    /// Commas take the meaning of the word that ends their list: `A, B or C`.
    fn list(&mut self, depth: usize) -> Result<Requirement, String> {
        let (mut parts, mut joiner) = (vec![self.part(depth)?], None);
        loop {
            let comma = self.take(",");
            let next = self.words.last().and_then(|word| joiner_of(word));
            if next.is_some() {
                self.words.pop();
            } else if !comma {
                return Ok(join(joiner.unwrap_or(Joiner::And), parts));
            }
            let is_mixed = match next {
                Some(_) => joiner.is_some() && joiner != next,
                None => joiner == Some(Joiner::Or),
            };
            if is_mixed {
                return Err("mixes `and` with `or`; add brackets, like (A or B) and C".into());
            }
            joiner = next.or(joiner);
            parts.push(self.part(depth)?);
        }
    }

    fn part(&mut self, depth: usize) -> Result<Requirement, String> {
        if !self.take("(") {
            return self.course();
        }
        if depth == DEEPEST {
            return Err(too_deep());
        }
        let inner = self.clauses(depth + 1)?;
        if self.take(")") { Ok(inner) } else { Err(malformed()) }
    }

    fn course(&mut self) -> Result<Requirement, String> {
        let is_number = |word: &str| word.starts_with(|it: char| it.is_ascii_digit());
        let mut name = Vec::new();
        // Operations research, where a course is due.
        if matches!(self.words[..], [.., number, "OR"] if is_number(number)) {
            name.extend(self.words.pop());
        }
        let is_name = |word: &mut &str| joiner_of(word).is_none() && !"(),;".contains(*word);
        while let Some(word) = self.words.pop_if(is_name) {
            name.push(word);
        }
        match name[..] {
            [number] if is_number(number) => name.splice(..0, self.subject).for_each(drop),
            [subject, number] if !is_number(subject) && is_number(number) => {
                self.subject = Some(subject);
            }
            _ => self.subject = None,
        }
        self.courses += 1;
        match name.join(" ") {
            _ if self.courses > MOST_COURSES => {
                Err(format!("names over {MOST_COURSES} courses; shorten it"))
            }
            name if is_id(&name) => Ok(Requirement::Course(name.into())),
            _ => Err(malformed()),
        }
    }

    fn take(&mut self, word: &str) -> bool {
        self.words.pop_if(|next| next.eq_ignore_ascii_case(word)).is_some()
    }
}

fn joiner_of(word: &str) -> Option<Joiner> {
    match word {
        _ if is_one_of(word, &["and", "&", "&&", "및"]) => Some(Joiner::And),
        _ if is_one_of(word, &["or", "|", "||", "또는"]) => Some(Joiner::Or),
        _ => None,
    }
}

fn join(joiner: Joiner, parts: Vec<Requirement>) -> Requirement {
    let mut flat = Vec::new();
    for part in parts {
        match (joiner, part) {
            (Joiner::And, Requirement::All(inner)) | (Joiner::Or, Requirement::Any(inner)) => {
                flat.extend(inner);
            }
            (_, part) => flat.push(part),
        }
    }
    match (<[_; 1]>::try_from(flat), joiner) {
        (Ok([only]), _) => only,
        (Err(flat), Joiner::And) => Requirement::All(flat),
        (Err(flat), Joiner::Or) => Requirement::Any(flat),
    }
}

fn depth(requirement: &Requirement) -> usize {
    match requirement {
        Requirement::Course(_) => 0,
        Requirement::All(parts) | Requirement::Any(parts) => {
            1 + parts.iter().map(depth).max().unwrap_or(0)
        }
    }
}

fn malformed() -> String {
    "is not courses joined by `and` and `or`; write it like (MATH 18 or MATH 31) and CSE 12".into()
}

fn too_deep() -> String {
    format!("nests more than {DEEPEST} deep; simplify it")
}
