//! Sentences in each language, from Fluent files.

mod language;
mod phrasebook;

pub use language::Language;
pub use phrasebook::{Phrase, Phrasebook, Words};

/// A whole number with a comma between thousands.
pub fn grouped(number: impl std::fmt::Display) -> String {
    let mut digits = number.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|index| digits.insert(index, ','));
    digits
}
