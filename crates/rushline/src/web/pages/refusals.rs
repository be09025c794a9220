//! Refusals as an applicant reads them.

use std::borrow::Cow;

use rushline_ledger::{Deadline, Millis, Refusal, Wording};
use rushline_words::Language;

use super::locale::Locale;

impl Wording for Locale {
    fn applicant(&self) -> Option<Language> {
        Some(self.language)
    }

    fn item<'a>(&self, id: &'a str) -> Cow<'a, str> {
        self.label(id).into()
    }

    fn time(&self, at: Millis) -> String {
        self.instant(at, "%H:%M")
    }
}

impl Locale {
    pub fn refusal(&self, refusal: &Refusal) -> String {
        refusal.sentence(self).to_string()
    }

    /// A few words for a list. `None` where the seat count already says it.
    pub fn hint(&self, refusal: &Refusal) -> Option<String> {
        let phrase = match refusal {
            Refusal::Clash { with, .. } => self.about("hint-clash", with),
            Refusal::SameCourse { with, .. } => self.about("hint-same-course", with),
            Refusal::CreditLimit { .. } => self.fill("hint-credit-limit"),
            Refusal::Limit { .. } => self.fill("hint-limit"),
            Refusal::NotEligible { .. } => self.fill("hint-not-eligible"),
            Refusal::Prerequisite { .. } => self.fill("hint-prerequisite"),
            Refusal::Full { reserved: 1.., .. } => self.fill("hint-reserved"),
            Refusal::Closed { rule: Deadline::Item | Deadline::Phase, .. } => {
                self.fill("hint-closed")
            }
            _ => return None,
        };
        Some(phrase.to_string())
    }
}
