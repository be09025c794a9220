//! Apply, cancel and confirm.

use std::sync::Arc;

use super::judge::{Judge, Slots, Wish};
use crate::{
    Action, Answer, Ask, Asked, Cause, Deadline, Decision, Ids, Joined, Ledger, Millis, Outcome,
    Refusal, WaitlistMode, state::Slot,
};

impl Ledger {
    /// Decides a request and records the outcome, refusals included.
    pub fn ask(&mut self, ask: &Ask, now: Millis) -> Answer {
        self.settle(now);
        if let Some(answer) = self.recall(ask, now) {
            return answer;
        }
        let decision = self.decide(ask, now);
        let answer = decision.answer(self.seq() + 1);
        self.conclude(decision, now);
        answer
    }

    /// What [`Self::ask`] would answer, on a ledger that is settled up to `now`.
    pub fn check(&self, ask: &Ask, now: Millis) -> Answer {
        self.recall(ask, now).unwrap_or_else(|| self.decide(ask, now).answer(self.seq()))
    }

    /// The first answer to a request with this key, if one was given.
    pub fn recall(&self, ask: &Ask, now: Millis) -> Option<Answer> {
        match self.remembered().recall(ask.key?, now) {
            Ok(first) => first.cloned(),
            Err(refusal) => Some(Answer::unrecorded(refusal, self.seq())),
        }
    }

    fn decide(&self, ask: &Ask, now: Millis) -> Decision {
        let mut decision = Decision {
            by: ask.by.clone(),
            person: ask.person.clone(),
            action: match ask.action {
                Action::Apply => Cause::Apply,
                Action::Cancel => Cause::Cancel,
                Action::Confirm => Cause::Confirm,
            },
            items: ask.items.clone(),
            drop: ask.drop.clone(),
            asked: Asked {
                quantity: ask.quantity.filter(|&quantity| quantity > 1),
                credits: ask.credits,
                hold: ask.hold_ms.is_some(),
                waitlist: ask.waitlist,
            },
            reason: ask.reason.clone(),
            key: ask.key,
            ..Decision::default()
        };
        let judged = Judge::new(self, &ask.person, &ask.overrides, now).and_then(|mut judge| {
            match ask.action {
                Action::Apply => self.apply(&mut judge, ask, now, &mut decision),
                Action::Cancel => self.cancel(&mut judge, ask, &mut decision),
                Action::Confirm => self.confirm(&judge, ask, &mut decision),
            }?;
            Ok(judge.overrode)
        });
        match judged {
            Ok(overrode) => decision.overrode = overrode,
            Err(refusal) => {
                self.cut_after_unknown(&mut decision.items);
                self.cut_after_unknown(&mut decision.drop);
                decision.refusal = Some(Arc::new(refusal));
            }
        }
        decision
    }

    /// Drops the ids after the first unknown one: they could be any text, and would be stored.
    fn cut_after_unknown(&self, items: &mut Ids) {
        if let Some(unknown) = items.iter().position(|id| self.catalogue().slot(id).is_none()) {
            items.truncate(unknown + 1);
        }
    }

    fn apply(
        &self,
        judge: &mut Judge,
        ask: &Ask,
        now: Millis,
        decision: &mut Decision,
    ) -> Result<(), Refusal> {
        let wish = Wish {
            person: &ask.person,
            items: &ask.items,
            drop: &ask.drop,
            quantity: ask.quantity.unwrap_or(1).max(1),
            credits: ask.credits,
            until: ask.hold_ms.map(|hold| now.plus(hold)),
            asked_earlier: false,
        };
        match judge.grant(&wish, decision) {
            Err(full @ Refusal::Full { .. }) if ask.waitlist => {
                self.join(judge, &wish, full, decision)
            }
            judged => judged,
        }
    }

    fn join(
        &self,
        judge: &mut Judge,
        wish: &Wish,
        full: Refusal,
        decision: &mut Decision,
    ) -> Result<(), Refusal> {
        let [slot] = judge.slots(wish.items)?[..] else { return Err(full) };
        if self.rules().waitlist == WaitlistMode::Off || judge.account().seat(slot).is_some() {
            return Err(full);
        }
        let stock = self.catalogue().at(slot);
        judge.not_past(&stock.item, Deadline::WaitlistUntil, self.rules().waitlist_until)?;

        // Asking again while waiting keeps the place, so that a double click costs nothing.
        let ahead = stock.waiting_before(judge.account().waits_since(slot).unwrap_or(u64::MAX));
        let wants = Joined { quantity: wish.quantity, credits: wish.credits };
        let old = stock.waitlist().get(ahead);
        let is_unchanged = old.is_some_and(|old| old.wants == wants && old.drop[..] == *wish.drop);
        decision.joined = (!is_unchanged).then_some(wants);
        decision.position = u32::try_from(ahead + 1).ok();
        decision.outcome = Outcome::Waitlisted;
        Ok(())
    }

    fn cancel(&self, judge: &mut Judge, ask: &Ask, decision: &mut Decision) -> Result<(), Refusal> {
        let (slots, account) = (judge.slots(&ask.items)?, judge.account());
        let seats = slots.iter().filter_map(|&slot| account.seat(slot));
        seats.clone().try_for_each(|seat| judge.may_give_up(seat))?;
        decision.dropped = seats.map(|seat| self.grant_of(seat)).collect();
        decision.left = judge.waited_among(&slots);
        decision.outcome = Outcome::Cancelled;
        Ok(())
    }

    fn confirm(&self, judge: &Judge, ask: &Ask, decision: &mut Decision) -> Result<(), Refusal> {
        let (slots, account) = (judge.slots(&ask.items)?, judge.account());
        let (mut confirmed, mut leaving) = (Vec::new(), Slots::new());
        for &slot in &slots {
            let item = self.catalogue().at(slot).item.id.clone();
            let Some(seat) = account.seat(slot) else { return Err(Refusal::Expired { item }) };
            if let Some(pending) = seat.pending() {
                confirmed.push(item);
                // A seat that this one was to replace goes, even if it is being confirmed as well.
                // Only the newer of two can do that, or each might take the other away.
                let is_spared = |other: &Slot| {
                    slots.contains(other)
                        && account.seat(*other).is_some_and(|it| it.seq > seat.seq)
                };
                leaving.extend(judge.slots(&pending.drop)?.into_iter().filter(|it| !is_spared(it)));
            }
        }
        let dropped = account.seats.iter().filter(|seat| leaving.contains(&seat.slot));
        decision.dropped = dropped.map(|seat| self.grant_of(seat)).collect();
        confirmed.retain(|item| decision.dropped.iter().all(|gone| gone.item != item));
        decision.confirmed = confirmed;
        decision.outcome = Outcome::Granted;
        Ok(())
    }
}
