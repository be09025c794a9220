//! Sentences whose remedy is an option on the command line, and a control in the console.

use std::fmt;

use rushline_ledger::Code;

/// A setting to change or an action to take. Each face has its own words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    DateOrder,
    Encoding,
    Filter,
    HeaderRow,
    Sheet,
    Year,
    AllowEmptyCapacity,
    CancelItem,
    ChooseDateOrder,
    ChooseDayFirst,
    ChooseEncoding,
    ChooseSheet,
    ExportAsCsv,
    GiveCredits,
    ListTerms,
    Override(Code),
}

/// A sentence that may name a remedy. It displays with the words of the command line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    before: Box<str>,
    remedy: Option<Remedy>,
    after: Box<str>,
}

impl Remedy {
    pub fn between(self, before: impl Into<Box<str>>, after: impl Into<Box<str>>) -> Message {
        Message { before: before.into(), remedy: Some(self), after: after.into() }
    }

    pub fn after(self, text: impl Into<Box<str>>) -> Message {
        self.between(text, "")
    }

    fn on_the_command_line(self) -> String {
        String::from(match self {
            Self::DateOrder => "--date-order",
            Self::Encoding => "--encoding",
            Self::Filter => "--where",
            Self::HeaderRow => "--header-row",
            Self::Sheet => "--sheet",
            Self::Year => "--year",
            Self::AllowEmptyCapacity => "add --force",
            Self::CancelItem => "use `rushline item cancel`",
            Self::ChooseDateOrder => "give a sheet --date-order dmy or mdy",
            Self::ChooseDayFirst => "add --date-order dmy",
            Self::ChooseEncoding => ", like --encoding windows-1252 or --encoding euc-kr",
            Self::ChooseSheet => "give --sheet",
            Self::ExportAsCsv => "use --format csv",
            Self::GiveCredits => "import them with a `credits` column or `--default credits=N`",
            Self::ListTerms => "; `rushline export items` shows each item's term",
            Self::Override(rule) => return format!("add --override {}", rule.name()),
        })
    }
}

impl Message {
    /// The sentence, with a face's `words` for its remedy.
    pub fn worded(&self, words: impl FnOnce(Remedy) -> String) -> String {
        format!("{}{}{}", self.before, self.remedy.map(words).unwrap_or_default(), self.after)
    }
}

impl<T: Into<Box<str>>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { before: text.into(), ..Self::default() }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.worded(Remedy::on_the_command_line))
    }
}
