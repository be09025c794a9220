//! What the ledger does by itself: moving waitlists, and whatever falls due.
//!
//! After every command, nobody on a waitlist could be given their seat. That is why an
//! application never has to look at one.

use std::collections::VecDeque;

use super::{
    judge::{Judge, Wish},
    waited_slots,
};
use crate::{
    Cause, Decision, Event, Grant, Ledger, Millis, Outcome, Refusal, Seq, Stock, Waiter,
    WaitlistMode,
    state::{Due, Slot},
};

impl Ledger {
    /// Ends the holds and offers that have run out, and opens the reserved seats whose time has come.
    pub fn settle(&mut self, now: Millis) {
        while let Some(due) = self.first_due(now).cloned() {
            match due {
                Due::Lapse { person, slot } => {
                    let seat = self.account(&person).seat(slot);
                    let lapse = Decision {
                        action: Cause::Lapse,
                        items: [self.catalogue().at(slot).item.id.clone()].into(),
                        outcome: Outcome::Lapsed,
                        dropped: seat.map(|seat| self.grant_of(seat)).into_iter().collect(),
                        person,
                        ..Decision::default()
                    };
                    self.conclude(lapse, now);
                }
                Due::Release(slot) => {
                    let item = self.catalogue().at(slot).item.id.clone();
                    self.record(Event::Released { item }, now);
                    self.serve_waitlists([slot].into(), now);
                }
                Due::PhaseChange => {
                    self.record(Event::PhaseChanged, now);
                    self.serve_waitlists(self.all_waitlists(), now);
                }
            }
        }
    }

    pub(super) fn all_waitlists(&self) -> VecDeque<Slot> {
        let stocks = (0..).zip(self.catalogue().iter());
        stocks.filter(|(_, stock)| !stock.waitlist().is_empty()).map(|(slot, _)| slot).collect()
    }

    /// The waitlists that may move after a decision: those of the seats given up, and the person's
    /// own, since a clash or a cap may have held them back.
    pub(super) fn waitlists_affected_by(&self, decision: &Decision) -> VecDeque<Slot> {
        // A hold needs an empty seat, but a swap from the waitlist may reuse one in its own pool.
        let may_swap =
            decision.joined.is_some() && decision.asked.hold && !decision.drop.is_empty();
        if may_swap {
            return decision.items.iter().filter_map(|item| self.catalogue().slot(item)).collect();
        }
        if decision.dropped.is_empty() {
            return VecDeque::new();
        }
        let freed = decision.dropped.iter().filter_map(|seat| self.catalogue().slot(&seat.item));
        freed.chain(waited_slots(self.account(&decision.person))).collect()
    }

    pub(super) fn serve_waitlists(&mut self, affected: VecDeque<Slot>, now: Millis) {
        self.serve_waitlists_after(None, affected, now);
    }

    /// `freed` is a seat of the first item in `affected`, if giving it up is all that has changed.
    pub(super) fn serve_waitlists_after(
        &mut self,
        mut freed: Option<Grant>,
        mut affected: VecDeque<Slot>,
        now: Millis,
    ) {
        let rules = self.rules();
        if rules.waitlist == WaitlistMode::Off || rules.waitlist_until.is_some_and(|end| now >= end)
        {
            return;
        }
        while let Some(slot) = affected.pop_front() {
            // Those passed over need no second look until a seat is given up.
            let (mut from, mut freed) = (0, freed.take());
            while let Some((since, promotion)) = self.next_promotion(slot, from, now) {
                from = if promotion.dropped.is_empty() { since } else { 0 };
                affected.extend(self.waitlists_affected_by(&promotion));
                let is_as_before = freed.take().is_some_and(|it| self.refills(&it, &promotion));
                self.record(Event::Decision(promotion), now);
                if is_as_before {
                    break;
                }
            }
        }
    }

    /// Whether a promotion leaves all other waiters as they were before a seat was freed, when none
    /// could move. That spares reading the rest of a waitlist whose item still has empty seats.
    fn refills(&self, freed: &Grant, promotion: &Decision) -> bool {
        let ([seat], []) = (&promotion.added[..], &promotion.dropped[..]) else { return false };
        let catalogue = self.catalogue();
        let pool = catalogue.get(&seat.item).and_then(|stock| stock.item.pool_name());
        let mut waits =
            waited_slots(self.account(&promotion.person)).map(|it| &catalogue.at(it).item);
        let may_swap_it =
            pool.is_some() && waits.any(|it| it.id != seat.item && it.pool_name() == pool);
        Grant { credits: seat.credits, ..freed.clone() } == *seat && !may_swap_it
    }

    /// The longest-waiting person who can have their seat, among all the items of a pool.
    fn next_promotion(&self, slot: Slot, from: Seq, now: Millis) -> Option<(Seq, Decision)> {
        let catalogue = self.catalogue();
        let alone = [slot];
        let pool = catalogue.at(slot).item.pool_name();
        let mut best: Option<(Seq, Decision)> = None;
        for &slot in pool.map_or(&alone[..], |name| catalogue.pool_members(name)) {
            let stock = catalogue.at(slot);
            if stock.item.capacity.is_some_and(|capacity| stock.taken >= capacity.into()) {
                continue;
            }
            // In a full pool, only someone who gives up a seat can get one.
            let needs_swap = catalogue.free(stock) == Some(0);
            let before = best.as_ref().map_or(Seq::MAX, |(since, _)| *since);
            let waiters = stock.waitlist().range(stock.waiting_before(from)..);
            let found = waiters
                .take_while(|waiter| waiter.since < before)
                .filter(|waiter| !needs_swap || !waiter.drop.is_empty())
                .find_map(|waiter| Some((waiter.since, self.promotion(stock, waiter, now).ok()?)));
            best = found.or(best);
        }
        best
    }

    /// Why someone on a waitlist cannot have their seat now, whoever is ahead of them.
    pub fn held_back(&self, person: &str, item: &str, now: Millis) -> Option<Refusal> {
        let slot = self.catalogue().slot(item)?;
        let (stock, since) = (self.catalogue().at(slot), self.account(person).waits_since(slot)?);
        self.promotion(stock, stock.waitlist().get(stock.waiting_before(since))?, now).err()
    }

    fn promotion(&self, stock: &Stock, waiter: &Waiter, now: Millis) -> Result<Decision, Refusal> {
        let rules = self.rules();
        let wish = Wish {
            person: &waiter.person,
            items: std::slice::from_ref(&stock.item.id),
            drop: &waiter.drop,
            quantity: waiter.wants.quantity,
            credits: waiter.wants.credits,
            until: (rules.waitlist == WaitlistMode::Offer).then(|| now.plus(rules.offer_for_ms)),
            asked_earlier: true,
        };
        let mut decision = Decision::default();
        Judge::new(self, &waiter.person, &[], now)?.grant(&wish, &mut decision)?;
        Ok(Decision {
            person: waiter.person.clone(),
            action: Cause::Promote,
            items: wish.items.into(),
            drop: waiter.drop.clone(),
            outcome: if wish.until.is_some() { Outcome::Offered } else { Outcome::Granted },
            left: wish.items.to_vec(),
            ..decision
        })
    }
}
