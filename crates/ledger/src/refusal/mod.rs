//! Why the answer was no.

mod sentence;

use serde::{Deserialize, Serialize};

pub use self::sentence::Wording;
use crate::{Credits, Id, Millis, Period};

/// Names the item, rule and value behind a refusal. `Display` gives a sentence to act on.
#[serde_with::skip_serializing_none]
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
        tag: Option<Id>,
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
        opens: Option<Millis>,
    },
    Closed {
        item: Id,
        rule: Deadline,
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

impl std::error::Error for Refusal {}
