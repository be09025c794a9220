//! The only code that changes state. It judges nothing and cannot fail.
//!
//! An event that does not fit the state, such as giving up a seat that is not held, is a bug. A
//! debug build asserts against it, and a release build skips that part of the event.

use std::sync::Arc;

use super::{Account, Catalogue, Due, Ledger, Pending, Seat, Slot, Waiter, account::Terms};
use crate::{BY_SELF, Decision, Event, Item, Key, Millis, Outcome, Rules};

impl Ledger {
    /// Applies the next event of the journal, which was recorded at `at`.
    pub fn replay(&mut self, event: &Event, at: Millis) {
        self.seq += 1;
        match event {
            Event::Decision(decision) => {
                if decision.changed() {
                    self.change_account(decision, at);
                }
                if decision.by == BY_SELF {
                    let ids = decision.items.iter().chain(&decision.drop);
                    self.activity.get_or_add(&decision.person).allowance.spend(ids, at);
                }
                if let Some(key) = decision.key {
                    self.remembered.remember(key, decision.answer(self.seq), at);
                }
            }
            Event::Item(edited) => self.put_item(&edited.record, at),
            Event::Person(edited) => {
                self.accounts.get_or_add(&edited.record.id).record = Some(edited.record.clone());
            }
            Event::Rules(edited) => self.put_rules(&edited.record, at),
            Event::PeopleListed => self.people_listed = true,
            &Event::KeyCreated { ref name, role, hash, .. } => {
                self.keys.add(Key { name: name.clone(), role, hash });
            }
            Event::KeyRevoked { name, .. } => self.keys.remove(name),
            Event::LinksRevoked(revoked) => match revoked.person.clone() {
                Some(person) => _ = Arc::make_mut(&mut self.links_revoked).insert(person, self.seq),
                None => (self.all_links_revoked, self.links_revoked) = (self.seq, Arc::default()),
            },
            Event::SignedOut(ended) => {
                let activity = self.activity.get_or_add(&ended.person);
                activity.allowance.spend(std::iter::empty(), at);
                activity.sign_outs.add(ended.session, self.seq);
            }
            Event::Released { item } => {
                if let Some(slot) = slot_of(&self.catalogue, item) {
                    let due = Arc::make_mut(&mut self.due);
                    for until in
                        releases(&self.catalogue.at(slot).item).filter(|&until| until <= at)
                    {
                        due.remove(&(until, Due::Release(slot)));
                    }
                }
            }
            Event::PhaseChanged => {
                Arc::make_mut(&mut self.due).retain(|it| it.1 != Due::PhaseChange || it.0 > at);
            }
            Event::Format { .. } => {}
            Event::ClockSet { from, .. } => self.set_clock(*from, at),
        }
    }

    fn put_item(&mut self, item: &Arc<Item>, at: Millis) {
        let (slot, old) = self.catalogue.put(item.clone());
        let old_times = old.iter().flat_map(|old| releases(old));
        self.reschedule(&Due::Release(slot), old_times, releases(item), at);
    }

    fn put_rules(&mut self, rules: &Arc<Rules>, at: Millis) {
        let old = std::mem::replace(&mut self.rules, rules.clone());
        self.reschedule(&Due::PhaseChange, cap_changes(&old), cap_changes(rules), at);
    }

    fn reschedule(
        &mut self,
        what: &Due,
        old: impl Iterator<Item = Millis>,
        new: impl Iterator<Item = Millis>,
        now: Millis,
    ) {
        for time in old {
            Arc::make_mut(&mut self.due).remove(&(time, what.clone()));
        }
        for time in new.filter(|&time| time > now) {
            Arc::make_mut(&mut self.due).insert((time, what.clone()));
        }
    }

    fn change_account(&mut self, decision: &Decision, at: Millis) {
        let Self { accounts, catalogue, due, seq, .. } = self;
        let person = &decision.person;
        let account = accounts.get_or_add(person);
        let lapse = |until, slot| (until, Due::Lapse { person: person.clone(), slot });

        for grant in &decision.dropped {
            let index = seat_index(account, catalogue.slot(&grant.item));
            let Some(index) = expected(index, "a dropped seat is held") else { continue };
            let seat = account.seats.remove(index);
            catalogue.count(&seat, -1);
            if let Some(pending) = seat.pending() {
                Arc::make_mut(due).remove(&lapse(pending.until, seat.slot));
            }
        }
        for grant in &decision.added {
            let Some(slot) = slot_of(catalogue, &grant.item) else { continue };
            debug_assert!(account.seat(slot).is_none(), "an added seat is not held yet");
            let pending = decision.until.map(|until| {
                Arc::make_mut(due).insert(lapse(until, slot));
                let is_offer = decision.outcome == Outcome::Offered;
                let others = decision.drop.iter().filter(|item| !decision.items.contains(item));
                Pending { since: at, until, is_offer, drop: others.cloned().collect() }
            });
            let terms = (pending.is_some() || grant.reserved.is_some())
                .then(|| Box::new(Terms { reserved: grant.reserved.clone(), pending }));
            let (quantity, chosen_credits) = (grant.quantity, grant.credits);
            let seat = Seat { slot, quantity, chosen_credits, seq: *seq, terms };
            catalogue.count(&seat, 1);
            account.seats.push(seat);
        }
        for item in &decision.confirmed {
            let index = seat_index(account, catalogue.slot(item));
            let Some(index) = expected(index, "a confirmed seat is held") else { continue };
            let seat = &mut account.seats[index];
            let pending = seat.terms.as_mut().and_then(|terms| terms.pending.take());
            if let Some(pending) = expected(pending, "a confirmed seat was a hold or an offer") {
                Arc::make_mut(due).remove(&lapse(pending.until, seat.slot));
            }
        }

        let place = |account: &Account, slot: Option<Slot>| slot.zip(account.waits_since(slot?));
        for item in &decision.left {
            let place =
                expected(place(account, catalogue.slot(item)), "one who leaves was waiting");
            let Some((slot, since)) = place else { continue };
            account.waits.retain(|wait| wait.0 != slot);
            let index = catalogue.at(slot).waiting_before(since);
            let left = catalogue.at_mut(slot).waitlist_mut().remove(index);
            debug_assert_eq!(left.as_ref().map(|waiter| &waiter.person), Some(person));
        }
        if let Some(wants) = decision.joined
            && let Some(slot) = decision.items.first().and_then(|item| slot_of(catalogue, item))
        {
            let since = account.waits_since(slot).unwrap_or(*seq);
            let waiter =
                Waiter { since, person: person.clone(), wants, drop: decision.drop.clone() };
            let index = catalogue.at(slot).waiting_before(since);
            let waitlist = catalogue.at_mut(slot).waitlist_mut();
            match waitlist.get_mut(index) {
                Some(old_terms) => *old_terms = waiter,
                None => {
                    waitlist.push_back(waiter);
                    account.waits.push((slot, since));
                }
            }
        }
    }
}

#[track_caller]
fn expected<T>(found: Option<T>, rule: &str) -> Option<T> {
    debug_assert!(found.is_some(), "the journal breaks the rule that {rule}");
    found
}

fn slot_of(catalogue: &Catalogue, item: &str) -> Option<Slot> {
    expected(catalogue.slot(item), "an item is added before it is used")
}

fn seat_index(account: &Account, slot: Option<Slot>) -> Option<usize> {
    account.seats.iter().position(|seat| Some(seat.slot) == slot)
}

pub(super) fn releases(item: &Item) -> impl Iterator<Item = Millis> {
    item.reserved.iter().filter_map(|reserve| Some(reserve.until?.at))
}

/// The times at which someone's credit cap can change, and with it their turn on a waitlist.
pub(super) fn cap_changes(rules: &Rules) -> impl Iterator<Item = Millis> {
    let any_cap = rules.phases.iter().any(|phase| phase.max_credits.is_some());
    rules
        .phases
        .iter()
        .filter(move |_| any_cap)
        .flat_map(|phase| [phase.opens, phase.closes])
        .flatten()
}
