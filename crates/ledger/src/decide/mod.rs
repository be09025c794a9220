//! Commands. Each checks everything through `&self`, and only then records events.

mod capacity;
mod judge;
mod requests;
mod staff;
mod waitlist;

pub use staff::{Edit, EditError, Withdrawal};

use crate::{Account, Decision, Event, Grant, Ledger, Millis, Seat, state::Slot};

impl Ledger {
    /// Records a decision, and gives whatever it frees to the people waiting.
    fn conclude(&mut self, decision: Decision, now: Millis) {
        let affected = self.waitlists_affected_by(&decision);
        let only_change = match (&decision.added[..], &decision.dropped[..]) {
            ([], [seat]) => Some(seat.clone()),
            _ => None,
        };
        self.record(Event::Decision(decision), now);
        self.serve_waitlists_after(only_change, affected, now);
    }

    fn grant_of(&self, seat: &Seat) -> Grant {
        let item = &self.catalogue().at(seat.slot).item;
        Grant {
            item: item.id.clone(),
            quantity: seat.quantity,
            credits: item.credits_for(Some(seat.chosen_credits)),
            reserved: seat.reserved().cloned(),
        }
    }
}

fn waited_slots(account: &Account) -> impl Iterator<Item = Slot> {
    account.waits.iter().map(|&(slot, _)| slot)
}
