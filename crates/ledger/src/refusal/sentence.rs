//! Which sentence says each refusal. The sentences are in `en.ftl` and `ko.ftl`.

use std::{borrow::Cow, fmt};

use rushline_words::{Language, Phrasebook};

use super::{Deadline, Opening, Refusal};
use crate::{Millis, Period};

static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

/// Who reads a sentence, and how it names items and times for them.
///
/// A closure that writes a time is the wording for staff, who read English and know items by id.
pub trait Wording {
    /// The applicant's language, if the sentence is addressed to them.
    fn applicant(&self) -> Option<Language> {
        None
    }

    fn item<'a>(&self, id: &'a str) -> Cow<'a, str> {
        id.into()
    }

    fn time(&self, at: Millis) -> String;
}

impl<F: Fn(Millis) -> String> Wording for F {
    fn time(&self, at: Millis) -> String {
        self(at)
    }
}

impl Refusal {
    /// Says why, and what to do next.
    pub fn sentence(&self, wording: &dyn Wording) -> impl fmt::Display + use<'_> {
        let say = |id| PHRASES.about(wording.applicant(), id);
        let about = |id, item| say(id).with("item", wording.item(item));
        match self {
            Self::UnknownItem { item } => about("unknown-item", item),
            Self::UnknownPerson { person } => say("unknown-person").with("person", &**person),
            Self::Full { item, free: free @ 1.., .. } => about("too-few", item).with("free", free),
            Self::Full { item, reserved: reserved @ 1.., .. } => {
                about("reserved", item).with("reserved", reserved)
            }
            Self::Full { item, capacity, pool: Some(pool), .. } => {
                about("pool-full", item).with("capacity", capacity).with("pool", &**pool)
            }
            Self::Full { item, capacity, .. } => about("full", item).with("capacity", capacity),
            Self::CreditLimit { item, max_credits, would_have } => about("credit-limit", item)
                .with("most", max_credits.to_string())
                .with("total", would_have.to_string()),
            Self::Limit { item, max, tag: Some(tag), per } => {
                let id = match per.unwrap_or_default() {
                    Period::Day => "day-limit",
                    Period::Week => "week-limit",
                    Period::Term => "term-limit",
                };
                about(id, item).with("most", max).with("tag", &**tag)
            }
            Self::Limit { item, max, .. } => about("quantity-limit", item).with("most", max),
            Self::Clash { item, with } => about("clash", item).with("other", wording.item(with)),
            Self::SameCourse { item, with, course } => about("same-course", item)
                .with("other", wording.item(with))
                .with("course", &**course),
            Self::NotOpen { opens: None, .. } => say("no-phase"),
            Self::NotOpen { item, rule, opens: Some(opens) } => {
                let id = if *rule == Opening::Item { "item-not-open" } else { "phase-not-open" };
                about(id, item).with("time", wording.time(*opens))
            }
            Self::Closed { item, rule, closed } => {
                let id = match rule {
                    Deadline::Item => "item-closed",
                    Deadline::Phase => "phase-closed",
                    Deadline::CancelUntil => "cancelling-closed",
                    Deadline::WaitlistUntil => "waitlists-closed",
                    Deadline::Cancelled => "cancelled",
                };
                // Only a cancelled item has no time, and its sentence names none.
                about(id, item).with("time", closed.map(|at| wording.time(at)).unwrap_or_default())
            }
            Self::NotEligible { item, open_to } => {
                about("not-eligible", item).with("groups", open_to.join(", "))
            }
            Self::Prerequisite { item, requires } => {
                about("prerequisite", item).with("requires", requires)
            }
            Self::Blocked { person, reason } => {
                let id = if reason.is_empty() { "blocked" } else { "blocked-because" };
                say(id).with("person", &**person).with("reason", reason)
            }
            Self::Expired { item } => about("expired", item),
            Self::InvalidCredits { item, asked, offered } => about("invalid-credits", item)
                .with("asked", asked.to_string())
                .with("offered", offered),
            Self::KeyReused => say("key-reused"),
            Self::Busy => say("busy"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sentence(&|at: Millis| at.to_string()).fmt(out)
    }
}

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}
