//! What one person holds and waits for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Slot;
use crate::{Credits, Id, Ids, Millis, Outcome, Person, Seq, records::ANYONE};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// `None` for someone who was never imported or edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Arc<Person>>,
    pub(crate) seats: SmallVec<[Seat; 1]>,
    /// Each waitlist, with the entry that gave them their place on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) waits: Vec<(Slot, Seq)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub(crate) slot: Slot,
    pub quantity: u32,
    pub(crate) chosen_credits: Credits,
    /// The entry that gave the seat.
    pub seq: Seq,
    /// Boxed, since most seats have none and there can be millions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) terms: Option<Box<Terms>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Terms {
    pub reserved: Option<Id>,
    pub pending: Option<Pending>,
}

/// A hold or an offer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub(super) since: Millis,
    pub until: Millis,
    pub is_offer: bool,
    /// What the person gives up on confirming.
    pub drop: Ids,
}

pub(super) static EMPTY: Account =
    Account { record: None, seats: SmallVec::new_const(), waits: Vec::new() };

impl Account {
    /// Their record, or a blank one.
    pub fn person(&self) -> &Person {
        self.record.as_deref().unwrap_or(&ANYONE)
    }

    pub(crate) fn seat(&self, slot: Slot) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.slot == slot)
    }

    pub(crate) fn waits_since(&self, slot: Slot) -> Option<Seq> {
        self.waits.iter().find(|wait| wait.0 == slot).map(|wait| wait.1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.record.is_none() && self.seats.is_empty() && self.waits.is_empty()
    }
}

impl Seat {
    /// `Granted`, `Held` or `Offered`.
    pub fn state(&self) -> Outcome {
        match self.pending() {
            None => Outcome::Granted,
            Some(Pending { is_offer: true, .. }) => Outcome::Offered,
            Some(_) => Outcome::Held,
        }
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.terms.as_ref()?.pending.as_ref()
    }

    /// The group whose reserved seats this counts against.
    pub fn reserved(&self) -> Option<&Id> {
        self.terms.as_ref()?.reserved.as_ref()
    }
}
