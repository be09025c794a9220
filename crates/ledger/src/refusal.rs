//! Why the answer was no.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Credits, Id, Millis, Period};

/// Names the item, rule and value behind a refusal. `Display` gives a sentence to act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "snake_case", deny_unknown_fields)]
pub enum Refusal {
    UnknownItem {
        item: Id,
    },
    UnknownPerson {
        person: Id,
    },
    Full {
        item: Id,
        capacity: u32,
        /// Seats that this person could still have: fewer than they asked for.
        free: u32,
        /// Empty seats that are kept for other groups.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        reserved: u32,
        /// Present if the capacity that ran out is a pool's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pool: Option<Id>,
    },
    CreditLimit {
        item: Id,
        max_credits: Credits,
        would_have: Credits,
    },
    Limit {
        item: Id,
        max: u32,
        /// Absent if the limit is `max_quantity`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tag: Option<Id>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        per: Option<Period>,
    },
    Clash {
        item: Id,
        with: Id,
    },
    SameCourse {
        item: Id,
        with: Id,
        course: Id,
    },
    NotOpen {
        item: Id,
        rule: Opening,
        /// Absent if no phase includes this person.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opens: Option<Millis>,
    },
    Closed {
        item: Id,
        rule: Deadline,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        closed: Option<Millis>,
    },
    NotEligible {
        item: Id,
        open_to: Vec<Id>,
    },
    Prerequisite {
        item: Id,
        requires: String,
    },
    Blocked {
        person: Id,
        reason: String,
    },
    Expired {
        item: Id,
    },
    InvalidCredits {
        item: Id,
        asked: Credits,
        offered: String,
    },
    KeyReused,
    /// The table of idempotency keys is full.
    Busy,
}

/// Whose opening time is still to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opening {
    Item,
    Person,
    Phase,
}

/// Which end has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deadline {
    Item,
    Phase,
    CancelUntil,
    WaitlistUntil,
    /// Staff cancelled the item.
    Cancelled,
}

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The stable name of a kind of refusal.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Code { $(#[serde(rename = $name)] $variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl Refusal {
            pub fn code(&self) -> Code {
                match self { $(Self::$variant { .. } => Code::$variant,)* }
            }
        }
    };
}

codes! {
    UnknownItem = "unknown_item",
    UnknownPerson = "unknown_person",
    Full = "full",
    CreditLimit = "credit_limit",
    Limit = "limit",
    Clash = "clash",
    SameCourse = "same_course",
    NotOpen = "not_open",
    Closed = "closed",
    NotEligible = "not_eligible",
    Prerequisite = "prerequisite",
    Blocked = "blocked",
    Expired = "expired",
    InvalidCredits = "invalid_credits",
    KeyReused = "key_reused",
    Busy = "busy",
}

impl Code {
    /// Whether this names a rule, which staff can override.
    pub fn is_rule(self) -> bool {
        use Code::*;
        !matches!(self, UnknownItem | UnknownPerson | Expired | InvalidCredits | KeyReused | Busy)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownItem { item } => write!(out, "There is no item {item}. Check the id."),
            Self::UnknownPerson { person } => {
                write!(out, "{person} is not on the list of people. Check the id, or ask staff.")
            }
            Self::Full { item, free: free @ 1.., .. } => {
                write!(out, "{item} has only {free} left. Ask for fewer seats.")
            }
            Self::Full { item, reserved: reserved @ 1.., .. } => {
                write!(out, "{item} is full, apart from {reserved} reserved for other groups.")
            }
            Self::Full { item, capacity, pool: Some(pool), .. } => {
                write!(out, "{item} is full: it shares the {capacity} seats of {pool}.")
            }
            Self::Full { item, capacity, .. } => {
                write!(out, "{item} is full: its capacity is {capacity}.")
            }
            Self::CreditLimit { item, max_credits, would_have } => write!(
                out,
                "{item} would make {would_have} credits, and the cap is {max_credits}. \
                 Drop something else with it."
            ),
            Self::Limit { item, max, tag: Some(tag), per } => {
                let per = per.unwrap_or_default().name();
                write!(out, "{item} would pass the limit of {max} a {per} for {tag}.")
            }
            Self::Limit { item, max, .. } => {
                write!(out, "One person can have at most {max} of {item}. Ask for fewer seats.")
            }
            Self::Clash { item, with } => {
                write!(out, "{item} meets at the same time as {with}. Choose one, or swap them.")
            }
            Self::SameCourse { item, with, course } => {
                write!(out, "{item} and {with} are both {course}. Choose one, or swap them.")
            }
            Self::NotOpen { opens: None, .. } => {
                out.write_str("No phase of registration includes this person's groups. Ask staff.")
            }
            Self::NotOpen { item, rule: Opening::Item, opens: Some(opens) } => {
                write!(out, "{item} opens at {opens}.")
            }
            Self::NotOpen { opens: Some(opens), .. } => {
                write!(out, "Registration opens for this person at {opens}.")
            }
            Self::Closed { item, rule, closed } => {
                match rule {
                    Deadline::Item => write!(out, "{item} closed"),
                    Deadline::Phase => out.write_str("Registration closed for this person"),
                    Deadline::CancelUntil => write!(out, "The time to give up {item} ended"),
                    Deadline::WaitlistUntil => write!(out, "{item} is full, and waitlists closed"),
                    Deadline::Cancelled => write!(out, "{item} was cancelled"),
                }?;
                match closed {
                    Some(closed) => write!(out, " at {closed}."),
                    None => out.write_str("."),
                }
            }
            Self::NotEligible { item, open_to } => {
                write!(out, "{item} is open only to {}.", open_to.join(", "))
            }
            Self::Prerequisite { item, requires } => write!(out, "{item} requires {requires}."),
            Self::Blocked { person, reason } if reason.is_empty() => {
                write!(out, "{person} is blocked from applying. Ask staff.")
            }
            Self::Blocked { person, reason } => {
                write!(out, "{person} is blocked from applying ({reason}). Ask staff.")
            }
            Self::Expired { item } => {
                write!(out, "There is no hold or offer on {item}, or it has lapsed. Apply again.")
            }
            Self::InvalidCredits { item, asked, offered } => {
                write!(out, "{item} can be taken for {offered} credits, not {asked}.")
            }
            Self::KeyReused => out.write_str(
                "This Idempotency-Key came with a different request before. Use a new key.",
            ),
            Self::Busy => out.write_str(
                "Too many idempotency keys were used in the last 24 hours. Try again later.",
            ),
        }
    }
}

impl std::error::Error for Refusal {}
