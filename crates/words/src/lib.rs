//! Sentences in each language, from Fluent files.

mod language;
mod phrasebook;

pub use language::Language;
pub use phrasebook::{Phrase, Phrasebook, Words};
