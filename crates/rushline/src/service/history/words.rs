//! Decisions as sentences.

use std::fmt::Display;

use jiff::SignedDuration;
use rushline_ledger::{Cause, Decision, Grant, Millis, Outcome, Refusal, Seat};
use rushline_sheets::values::Zone;

use super::{Reader, story::When};

pub(super) struct Words {
    pub zone: Zone,
    pub reader: Reader,
}

impl Words {
    pub fn time(&self, at: Millis) -> String {
        self.zone.local(at).strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()
    }

    pub fn when(&self, (seq, at): When) -> String {
        format!("{} (entry {seq})", self.time(at))
    }

    /// " to s17", for those who may know.
    pub fn to(&self, person: &str) -> String {
        if self.reader == Reader::Staff { format!(" to {person}") } else { String::new() }
    }

    pub fn request(&self, decision: &Decision) -> String {
        let (items, asked) = (decision.items.join(", "), decision.asked);
        let mut text = match decision.action {
            Cause::Apply => {
                let verb = if asked.hold { "to hold" } else { "for" };
                format!("asked {verb} {}", seats(&items, asked.quantity.unwrap_or(1)))
            }
            Cause::Cancel => format!("asked to cancel {items}"),
            Cause::Confirm => format!("asked to confirm {items}"),
            Cause::Promote => format!("their turn came on the waitlist of {items}"),
            Cause::Lapse => format!("the time to confirm {items} ran out"),
            Cause::Withdraw => format!("staff cancelled {items}"),
        };
        text.extend(asked.credits.map(|credits| format!(" at {credits} credits")));
        if !decision.drop.is_empty() {
            text += &format!(" in place of {}", decision.drop.join(", "));
        }
        if asked.waitlist {
            text += ", or to wait";
        }
        if self.reader == Reader::Staff && !decision.by.is_empty() {
            text += &format!(" (by {})", decision.by);
        }
        text
    }

    pub fn answer(&self, decision: &Decision) -> String {
        if let Some(refusal) = &decision.refusal {
            return format!("Refused: {}", self.refusal(refusal));
        }
        if let Some(position) = decision.position {
            return format!("No room: {} on the waitlist.", ordinal(position as usize));
        }
        let of = |grants: &[Grant]| list(grants.iter().map(|it| seats(&it.item, it.quantity)), "");
        let until = decision.until.map(|until| format!(" until {}", self.time(until)));
        let verb = match decision.outcome {
            Outcome::Held => "Held",
            Outcome::Offered => "Offered",
            _ if decision.action == Cause::Withdraw => "Moved to",
            _ => "Granted",
        };
        let is_chosen = !matches!(decision.action, Cause::Lapse | Cause::Withdraw);
        let left = decision.left.iter().filter(|_| decision.outcome == Outcome::Cancelled);
        let parts = [
            (verb, of(&decision.added) + &until.unwrap_or_default()),
            ("Confirmed", decision.confirmed.join(", ")),
            (if is_chosen { "Gave up" } else { "Lost" }, of(&decision.dropped)),
            ("Left the waitlist of", list(left, "")),
        ];
        let parts = parts.iter().filter(|(_, what)| !what.is_empty());
        let sentences: Vec<_> = parts.map(|(verb, what)| format!("{verb} {what}.")).collect();
        match decision.outcome {
            _ if !sentences.is_empty() => sentences.join(" "),
            Outcome::Cancelled => "Nothing changed: there was nothing to cancel.".into(),
            outcome => format!("Nothing changed: already {}.", outcome.name()),
        }
    }

    /// What they were told, with its time made local.
    pub fn refusal(&self, refusal: &Refusal) -> String {
        match refusal {
            Refusal::NotOpen { opens: Some(at), .. } | Refusal::Closed { closed: Some(at), .. } => {
                refusal.to_string().replace(&at.to_string(), &self.time(*at))
            }
            _ => refusal.to_string(),
        }
    }

    /// The reason for an override is a note among staff, and may be about someone else.
    pub fn staff_note(&self, decision: &Decision) -> Option<String> {
        let is_withdrawal = decision.action == Cause::Withdraw;
        let reason = decision.reason.as_ref();
        let reason = reason.filter(|_| is_withdrawal || self.reader == Reader::Staff);
        let rules = list(decision.overrode.iter().map(|code| code.name()), "");
        match (rules.is_empty() || is_withdrawal, reason) {
            (true, reason) => reason.map(|reason| format!("Reason: {reason}")),
            (false, Some(reason)) => Some(format!("Staff overrode {rules}. Reason: {reason}")),
            (false, None) => Some(format!("Staff overrode {rules}.")),
        }
    }

    pub fn seat(&self, item: &str, seat: &Seat) -> String {
        let held = seats(item, seat.quantity);
        match seat.pending() {
            Some(hold) => format!("Has {held}, if confirmed before {}.", self.time(hold.until)),
            None => format!("Has {held}."),
        }
    }
}

pub(super) fn seats(item: &str, quantity: u32) -> String {
    if quantity == 1 { item.into() } else { format!("{quantity} seats in {item}") }
}

pub(super) fn list(parts: impl IntoIterator<Item = impl Display>, if_empty: &str) -> String {
    let parts: Vec<_> = parts.into_iter().map(|part| part.to_string()).collect();
    if parts.is_empty() { if_empty.into() } else { parts.join(", ") }
}

pub(super) fn ordinal(number: usize) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

/// Such as "2m 5s 14ms".
pub(super) fn gap(from: Millis, to: Millis) -> String {
    let gap = SignedDuration::from_millis(to.0.saturating_sub(from.0));
    match gap.as_hours() / 24 {
        days @ 2.. => format!("{days} days"),
        _ => format!("{gap:#}"),
    }
}
