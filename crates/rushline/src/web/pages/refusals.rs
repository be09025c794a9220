//! Each refusal as a sentence that says what to do.

use rushline_ledger::{Deadline, Opening, Period, Refusal};

use super::locale::{Count, Locale};

impl Locale {
    pub fn refusal(&self, refusal: &Refusal) -> String {
        let time = |time| self.instant(time, "%H:%M");
        let phrase = match refusal {
            Refusal::UnknownItem { item } => self.about("no-unknown-item", item),
            Refusal::UnknownPerson { .. } => self.fill("not-listed"),
            Refusal::Full { item, free: free @ 1.., .. } => {
                self.about("no-too-few", item).with("count", *free)
            }
            Refusal::Full { item, reserved: 1.., .. } => self.about("no-reserved", item),
            Refusal::Full { item, .. } => self.about("no-full", item),
            Refusal::CreditLimit { item, max_credits, would_have } => self
                .about("no-credit-limit", item)
                .with("most", max_credits.value())
                .with("total", would_have.value()),
            Refusal::Limit { item, max, tag: Some(tag), per } => {
                let id = match per.unwrap_or_default() {
                    Period::Day => "no-limit-day",
                    Period::Week => "no-limit-week",
                    Period::Term => "no-limit-term",
                };
                self.about(id, item).with("most", *max).with("tag", tag.as_str())
            }
            Refusal::Limit { item, max, .. } => self.about("no-quantity", item).with("most", *max),
            Refusal::Clash { item, with } => {
                self.about("no-clash", item).with("other", self.label(with))
            }
            Refusal::SameCourse { item, with, .. } => {
                self.about("no-same-course", item).with("other", self.label(with))
            }
            Refusal::NotOpen { opens: None, .. } => self.fill("no-phase"),
            Refusal::NotOpen { item, rule, opens: Some(opens) } => {
                let id = if *rule == Opening::Item { "no-item-not-open" } else { "no-not-open" };
                self.about(id, item).with("time", time(*opens))
            }
            Refusal::Closed { item, rule, closed } => {
                let id = match rule {
                    Deadline::Item => "no-item-closed",
                    Deadline::Phase => "no-closed",
                    Deadline::CancelUntil => "no-cancel-closed",
                    Deadline::WaitlistUntil => "no-waitlist-closed",
                    Deadline::Cancelled => "no-cancelled",
                };
                self.about(id, item).with("time", closed.map(time).unwrap_or_default())
            }
            Refusal::NotEligible { item, open_to } => {
                self.about("no-not-eligible", item).with("groups", open_to.join(", "))
            }
            Refusal::Prerequisite { item, requires } => {
                self.about("no-prerequisite", item).with("requires", requires.as_str())
            }
            Refusal::Blocked { reason, .. } if reason.is_empty() => self.fill("no-blocked"),
            Refusal::Blocked { reason, .. } => {
                self.fill("no-blocked-because").with("reason", reason.as_str())
            }
            Refusal::Expired { item } => self.about("no-expired", item),
            Refusal::InvalidCredits { item, asked, .. } => {
                self.about("no-invalid-credits", item).with("count", asked.value())
            }
            Refusal::KeyReused => self.fill("bad-form"),
            Refusal::Busy => self.fill("busy"),
        };
        phrase.to_string()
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
