//! What `rushline check` and the console say of a configuration and its data.

use std::fmt;

use rushline_sheets::Message;

#[derive(Debug, Default)]
pub struct Findings {
    /// What is in effect, and how it came about.
    pub facts: Vec<String>,
    /// Odd, but it may be meant.
    pub warnings: Vec<String>,
    /// Any of these fails the check.
    pub mistakes: Vec<Message>,
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts.iter().try_for_each(|fact| writeln!(out, "{fact}"))?;
        self.warnings.iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
        self.mistakes.iter().try_for_each(|mistake| writeln!(out, "mistake: {mistake}"))
    }
}
