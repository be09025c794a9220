//! What the journal stores: outcomes, so that replaying them needs no rule.

use std::{fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};
use smallvec::SmallVec;

use crate::{
    Answer, Code, Credits, Id, Ids, Item, Millis, Outcome, Person, Refusal, RequestKey, Role,
    Rules, Seq, is_default,
};

/// Written as an object whose first field is `type`. Reading fails on any type, field or value
/// that this release does not know, so every struct within must deny unknown fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every event is a decision")]
pub enum Event {
    Decision(Decision),
    Item(Edited<Item>),
    Person(Edited<Person>),
    Rules(Edited<Rules>),
    /// A list of people was imported for the first time.
    PeopleListed,
    KeyCreated {
        /// Empty in format 1.
        #[serde(skip_serializing_if = "is_default")]
        by: Id,
        name: Id,
        role: Role,
        #[serde(with = "hex::serde")]
        hash: [u8; 32],
    },
    KeyRevoked {
        /// Empty in format 1.
        #[serde(skip_serializing_if = "is_default")]
        by: Id,
        name: Id,
    },
    /// The personal links and sessions given out so far have ended.
    LinksRevoked(Revoked),
    SignedOut(SignedOut),
    /// The time came to open some of an item's reserved seats to everyone.
    Released {
        item: Id,
    },
    /// A phase opened or closed, which can change credit caps.
    PhaseChanged,
    /// The entries from here on are of this format. Those before the first such entry are of 1.
    Format {
        format: u32,
    },
    /// An operator set the time to this entry's. No other entry is earlier than the one before it.
    ClockSet {
        by: Id,
        /// The time of the entry before.
        from: Millis,
    },
}

/// The whole of a record, new or replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edited<T> {
    pub by: Id,
    pub record: Arc<T>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revoked {
    pub by: Id,
    /// `None` for everyone.
    pub person: Option<Id>,
}

/// One session has ended, and with it the links that were mailed for signing in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedOut {
    pub person: Id,
    pub session: u32,
}

/// What happened to one person's seats. `dropped` takes effect before `added`.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decision {
    /// Empty for what the ledger did by itself.
    pub by: Id,
    #[serde_with(skip_apply)]
    pub person: Id,
    #[serde_with(skip_apply)]
    pub action: Cause,
    /// The items that were asked about.
    #[serde_with(skip_apply)]
    pub items: Ids,
    /// The items offered in exchange. For a hold, an offer or a waitlist, they go later.
    pub drop: Ids,
    /// The rest of an application, without which a refusal could not be checked.
    pub asked: Asked,
    #[serde_with(skip_apply)]
    pub outcome: Outcome,
    pub added: Grants,
    pub dropped: Grants,
    /// When the seats in `added` lapse, unless confirmed.
    pub until: Option<Millis>,
    /// Holds and offers that became grants.
    pub confirmed: Vec<Id>,
    /// A new place on the waitlist of the one item in `items`, or new terms for an old place.
    pub joined: Option<Joined>,
    pub position: Option<u32>,
    /// Waitlists that the person is no longer on.
    pub left: Vec<Id>,
    pub refusal: Option<Arc<Refusal>>,
    /// The rules that would have refused this, had they not been waived.
    pub overrode: Vec<Code>,
    pub reason: Option<String>,
    pub key: Option<RequestKey>,
}

/// The terms of an application, where they are not the usual ones.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Asked {
    /// `None` is 1.
    pub quantity: Option<u32>,
    pub credits: Option<Credits>,
    pub hold: bool,
    pub waitlist: bool,
}

/// What led to a decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    Apply,
    Cancel,
    Confirm,
    /// Their turn came on a waitlist.
    Promote,
    Lapse,
    /// Staff cancelled the item.
    Withdraw,
}

pub type Grants = SmallVec<[Grant; 1]>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub item: Id,
    pub quantity: u32,
    pub credits: Credits,
    /// The group whose reserved seats this counts against.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reserved: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Joined {
    pub quantity: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub credits: Option<Credits>,
}

impl Decision {
    pub fn changed(&self) -> bool {
        !(self.added.is_empty()
            && self.dropped.is_empty()
            && self.confirmed.is_empty()
            && self.left.is_empty()
            && self.joined.is_none())
    }

    pub fn answer(&self, seq: Seq) -> Answer {
        let result = self.refusal.clone().map_or(Ok(self.outcome), Err);
        Answer { result, changed: self.changed(), seq, position: self.position }
    }
}

/// Derived code would buffer each event to look for its type, which doubles the time of a replay.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(TypeFirst)
    }
}

struct TypeFirst;

impl<'de> Visitor<'de> for TypeFirst {
    type Value = Event;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Event, A::Error> {
        let first = fields.next_entry::<Id, Id>()?.filter(|(field, _)| field == "type");
        let (_, kind) = first.ok_or_else(|| Error::custom("`type` must be the first field"))?;
        let rest = MapAccessDeserializer::new(fields);
        // For a variant that has its fields in braces, or none.
        macro_rules! read {
            ($variant:ident { $($(#[$how:meta])* $field:ident: $type:ty),* }) => {{
                #[derive(Deserialize)]
                #[serde(deny_unknown_fields)]
                struct Fields { $($(#[$how])* $field: $type),* }
                Fields::deserialize(rest).map(|Fields { $($field),* }| Event::$variant { $($field),* })
            }};
        }
        match kind.as_str() {
            "decision" => Decision::deserialize(rest).map(Event::Decision),
            "item" => Edited::deserialize(rest).map(Event::Item),
            "person" => Edited::deserialize(rest).map(Event::Person),
            "rules" => Edited::deserialize(rest).map(Event::Rules),
            "people_listed" => read!(PeopleListed {}),
            "key_created" => read!(KeyCreated {
                #[serde(default)]
                by: Id,
                name: Id,
                role: Role,
                #[serde(with = "hex::serde")]
                hash: [u8; 32]
            }),
            "key_revoked" => read!(KeyRevoked {
                #[serde(default)]
                by: Id,
                name: Id
            }),
            "links_revoked" => Revoked::deserialize(rest).map(Event::LinksRevoked),
            "signed_out" => SignedOut::deserialize(rest).map(Event::SignedOut),
            "released" => read!(Released { item: Id }),
            "phase_changed" => read!(PhaseChanged {}),
            "format" => read!(Format { format: u32 }),
            "clock_set" => read!(ClockSet { by: Id, from: Millis }),
            other => Err(Error::custom(format!("unknown type of event {other:?}"))),
        }
    }
}
