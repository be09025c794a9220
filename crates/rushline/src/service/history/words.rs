//! Decisions as sentences, for the explanation and for a person's own history page.

use std::fmt::Display;

use jiff::SignedDuration;
use rushline_ledger::{BY_SELF, Cause, Decision, Grant, Id, Millis, Outcome, Seat, Wording};
use rushline_sheets::values::Zone;
use rushline_words::{Phrase, Phrasebook};

use super::{Reader, replay::When};

static PHRASES: Phrasebook = Phrasebook::new(include_str!("en.ftl"), include_str!("ko.ftl"));

/// One decision in words.
pub struct Description {
    /// Such as "asked for BIO-1".
    pub request: String,
    pub answer: Vec<String>,
    /// What staff had to do with it.
    pub notes: Vec<String>,
}

impl Description {
    pub fn of(decision: &Decision, wording: &dyn Wording, reader: Reader) -> Self {
        let mut request = request(decision, wording);
        if reader == Reader::Staff && !decision.by.is_empty() {
            request += &format!(" (by {})", decision.by);
        }
        let answer = sentences(answer(decision, wording));
        Self { request, answer, notes: sentences(notes(decision, wording, reader)) }
    }
}

fn request(decision: &Decision, wording: &dyn Wording) -> String {
    let (say, asked) = (|id| PHRASES.about(wording.applicant(), id), decision.asked);
    let id = match decision.action {
        Cause::Apply if asked.hold => "hold",
        Cause::Apply => "apply",
        Cause::Cancel => "cancel",
        Cause::Confirm => "confirm",
        Cause::Promote => "promote",
        Cause::Lapse => "lapse",
        Cause::Withdraw => "withdraw",
    };
    let items = seats(wording, &names(wording, &decision.items), asked.quantity.unwrap_or(1));
    let drop = names(wording, &decision.drop);
    let terms = [
        asked.credits.map(|credits| say("at-credits").with("credits", credits.to_string())),
        (!drop.is_empty()).then(|| say("in-place-of").with("items", drop)),
        asked.waitlist.then(|| say("or-wait")),
    ];
    let request = say(id).with("items", items).to_string();
    terms.into_iter().flatten().fold(request, |text, term| term.with("request", text).to_string())
}

fn answer(decision: &Decision, wording: &dyn Wording) -> Vec<Phrase<'static>> {
    let say = |id| PHRASES.about(wording.applicant(), id);
    if let Some(refusal) = &decision.refusal {
        return vec![say("refused").with("why", refusal.sentence(wording).to_string())];
    }
    if let Some(place) = decision.position {
        return vec![say("waitlisted").with("place", place).with("nth", ordinal(place as usize))];
    }
    let of = |grants: &[Grant]| {
        list(grants.iter().map(|it| seats(wording, &wording.item(&it.item), it.quantity)), "")
    };
    let added = match decision.outcome {
        Outcome::Held => "held",
        Outcome::Offered => "offered",
        _ if decision.action == Cause::Withdraw => "moved",
        _ => "granted",
    };
    let is_chosen = !matches!(decision.action, Cause::Lapse | Cause::Withdraw);
    let is_cancelled = decision.outcome == Outcome::Cancelled;
    let changes = [
        (added, of(&decision.added)),
        ("confirmed", names(wording, &decision.confirmed)),
        (if is_chosen { "gave-up" } else { "lost" }, of(&decision.dropped)),
        ("left", names(wording, if is_cancelled { &decision.left } else { &[] })),
    ];
    let until = decision.until.map(|until| wording.time(until)).unwrap_or_default();
    let changes = changes.into_iter().filter(|(_, items)| !items.is_empty());
    let changes =
        changes.map(|(id, items)| say(id).with("items", items).with("time", until.clone()));
    match changes.collect::<Vec<_>>() {
        changes if !changes.is_empty() => changes,
        _ if is_cancelled => vec![say("nothing-to-cancel")],
        _ => vec![say("already").with("outcome", decision.outcome.name())],
    }
}

/// The reason for an override is a note among staff, and may be about someone else.
fn notes<'a>(decision: &'a Decision, wording: &dyn Wording, reader: Reader) -> Vec<Phrase<'a>> {
    let say = |id| PHRASES.about(wording.applicant(), id);
    let is_asked = matches!(decision.action, Cause::Apply | Cause::Cancel | Cause::Confirm);
    let is_shown = decision.action == Cause::Withdraw || reader == Reader::Staff;
    let rules = list(decision.overrode.iter().map(|code| code.name()), "");
    let notes = [
        (is_asked && decision.by != BY_SELF).then(|| say("by-another")),
        (is_asked && !rules.is_empty()).then(|| say("overrode").with("rules", rules)),
        decision.reason.as_ref().filter(|_| is_shown).map(|it| say("reason").with("reason", it)),
    ];
    notes.into_iter().flatten().collect()
}

/// A message is empty for a reader who does not need it.
fn sentences(phrases: Vec<Phrase>) -> Vec<String> {
    phrases.iter().map(Phrase::to_string).filter(|sentence| !sentence.is_empty()).collect()
}

fn names(wording: &dyn Wording, items: &[Id]) -> String {
    list(items.iter().map(|item| wording.item(item)), "")
}

/// The wording of an explanation: items by id, and local times to the millisecond.
pub(super) struct Words {
    pub zone: Zone,
    pub reader: Reader,
}

impl Wording for Words {
    fn time(&self, at: Millis) -> String {
        self.zone.local(at).strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()
    }
}

impl Words {
    pub fn when(&self, (seq, at): When) -> String {
        format!("{} (entry {seq})", self.time(at))
    }

    /// " to s17" for staff, and nothing for anyone else.
    pub fn to(&self, person: &str) -> String {
        if self.reader == Reader::Staff { format!(" to {person}") } else { String::new() }
    }

    pub fn seat(&self, item: &str, seat: &Seat) -> String {
        let held = seats(self, item, seat.quantity);
        match seat.pending() {
            Some(hold) => format!("Has {held}, if confirmed before {}.", self.time(hold.until)),
            None => format!("Has {held}."),
        }
    }
}

pub(super) fn seats(wording: &dyn Wording, item: &str, quantity: u32) -> String {
    let phrase = PHRASES.about(wording.applicant(), "seats");
    phrase.with("item", item).with("count", quantity).to_string()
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

#[test]
fn every_message_is_in_every_language() {
    assert_eq!(PHRASES.gaps(), [].into());
}
