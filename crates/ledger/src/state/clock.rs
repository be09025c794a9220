//! Going back in time, after a clock was ahead. What was decided meanwhile stays decided.

use std::sync::Arc;

use super::{
    Due, Ledger,
    replay::{cap_changes, releases},
};
use crate::Millis;

impl Ledger {
    pub(super) fn set_clock(&mut self, from: Millis, now: Millis) {
        if now >= from {
            return;
        }
        let due = Arc::make_mut(&mut self.due);
        // Holds and offers that were made in the future start again.
        for (until, what) in due.clone() {
            let Due::Lapse { person, slot } = &what else { continue };
            let seat =
                self.accounts.get_or_add(person).seats.iter_mut().find(|it| it.slot == *slot);
            let pending = seat.and_then(|seat| seat.terms.as_mut()?.pending.as_mut());
            if let Some(pending) = pending.filter(|pending| pending.since > now) {
                (pending.since, pending.until) = (now, now.plus(until.0 - pending.since.0));
                due.remove(&(until, what.clone()));
                due.insert((pending.until, what));
            }
        }
        for (slot, stock) in (0..).zip(self.catalogue.iter()) {
            due.extend(
                releases(&stock.item).filter(|&at| at > now).map(|at| (at, Due::Release(slot))),
            );
        }
        // A phase may be open again, so every waitlist gets a look now.
        let edges = cap_changes(&self.rules).filter(|&at| at > now).chain([now]);
        due.extend(edges.map(|at| (at, Due::PhaseChange)));
        self.remembered.set_clock(from, now);
    }
}
