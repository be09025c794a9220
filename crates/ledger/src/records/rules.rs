use serde::{Deserialize, Serialize};

use super::{Credits, Millis, Person};
use crate::{Id, is_default};

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// An IANA name, for reading and showing local times. `None` is UTC.
    pub time_zone: Option<String>,
    pub max_credits: Option<Credits>,
    pub clashes: Clashes,
    /// `None` is `Anyone` until people are imported, and `Listed` from then on.
    pub people: Option<People>,
    pub waitlist: WaitlistMode,
    pub offer_for_ms: i64,
    pub max_quantity: u32,
    pub cancel_until: Option<Millis>,
    /// From then on nobody joins a waitlist or moves up from one.
    pub waitlist_until: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub phases: Vec<Phase>,
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Vec<Limit>,
}

/// Which meetings can clash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clashes {
    #[default]
    All,
    Weekly,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum People {
    Anyone,
    Listed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitlistMode {
    #[default]
    #[serde(alias = "enroll")]
    Enrol,
    Offer,
    Off,
}

/// A time in which some groups may apply.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Phase {
    /// Empty for everyone.
    pub groups: Vec<Id>,
    pub opens: Option<Millis>,
    pub closes: Option<Millis>,
    pub max_credits: Option<Credits>,
}

/// The most seats that one person holds among items with a tag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub tag: Id,
    pub max: u32,
    pub per: Period,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Day,
    /// Monday to Sunday.
    Week,
    #[default]
    Term,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            time_zone: None,
            max_credits: None,
            clashes: Clashes::default(),
            people: None,
            waitlist: WaitlistMode::default(),
            offer_for_ms: 24 * 60 * 60 * 1000,
            max_quantity: 1,
            cancel_until: None,
            waitlist_until: None,
            phases: Vec::new(),
            limits: Vec::new(),
        }
    }
}

impl Rules {
    pub fn phases_of<'a>(&'a self, person: &'a Person) -> impl Iterator<Item = &'a Phase> + Clone {
        self.phases.iter().filter(|phase| person.is_among(&phase.groups))
    }

    /// The most credits that a person may hold in one term, or `None` for no cap.
    ///
    /// Of several open phases the most generous counts. Between phases the one that closed last
    /// still does, since waitlists go on moving.
    pub fn credit_cap(&self, person: &Person, now: Millis) -> Option<Credits> {
        let usual = person.max_credits.or(self.max_credits);
        let cap_in = |phase: &Phase| match phase.max_credits {
            Some(cap) => Some(person.max_credits.map_or(cap, |own| own.min(cap))),
            None => usual,
        };
        self.phases_of(person)
            .filter(|phase| phase.opens.is_none_or(|opens| opens <= now))
            .map(|phase| (phase.closes.filter(|&closes| closes <= now), cap_in(phase)))
            .max_by_key(|&(closed, cap)| (closed.is_none(), closed, cap.is_none(), cap))
            .map_or(usual, |(_, cap)| cap)
    }
}

impl Phase {
    pub fn is_open(&self, now: Millis) -> bool {
        self.opens.is_none_or(|opens| opens <= now) && self.closes.is_none_or(|closes| now < closes)
    }
}

impl Period {
    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Term => "term",
        }
    }
}
