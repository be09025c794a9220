//! What a person has of one item, in a form that a page can carry.

use std::{fmt, str::FromStr};

use super::Ledger;
use crate::{Outcome, Seq};

const STATES: [Outcome; 4] =
    [Outcome::Waitlisted, Outcome::Offered, Outcome::Held, Outcome::Granted];

/// A seat, or a place on a waitlist. Any change to a seat makes it another holding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    /// `Waitlisted`, `Offered`, `Held` or `Granted`.
    pub state: Outcome,
    /// The entry that gave it.
    since: Seq,
}

impl Ledger {
    pub fn holding(&self, person: &str, item: &str) -> Option<Holding> {
        let (account, slot) = (self.account(person), self.catalogue.slot(item)?);
        let seat = account.seat(slot).map(|seat| Holding { state: seat.state(), since: seat.seq });
        seat.or_else(|| {
            Some(Holding { state: Outcome::Waitlisted, since: account.waits_since(slot)? })
        })
    }
}

impl fmt::Display for Holding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.state.name(), self.since)
    }
}

impl FromStr for Holding {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (state, since) = text.split_once('-').ok_or(())?;
        let state = STATES.into_iter().find(|it| it.name() == state).ok_or(())?;
        Ok(Self { state, since: since.parse().map_err(drop)? })
    }
}
