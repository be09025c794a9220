//! Whether a person may have some seats: every rule, in the order that refusals are given.

use smallvec::SmallVec;

use super::capacity;
use crate::{
    Account, Code, CreditChoice, Credits, Deadline, Decision, Grant, Id, Item, Ledger, Millis,
    Opening, Outcome, Refusal, Seat, same_name, state::Slot,
};

/// Seats to take and to give up.
pub(super) struct Wish<'a> {
    pub person: &'a Id,
    pub items: &'a [Id],
    pub drop: &'a [Id],
    pub quantity: u32,
    pub credits: Option<Credits>,
    /// For a hold or an offer, when it lapses. `drop` then waits for the confirmation.
    pub until: Option<Millis>,
    /// They asked while it was open for them, so the opening times do not apply again.
    pub asked_earlier: bool,
}

/// A seat that the person would have afterwards.
struct Held<'a> {
    item: &'a Item,
    quantity: u32,
    credits: Credits,
}

pub(super) struct Judge<'a> {
    ledger: &'a Ledger,
    account: &'a Account,
    waived: &'a [Code],
    now: Millis,
    pub overrode: Vec<Code>,
}

pub(super) type Slots = SmallVec<[Slot; 4]>;

impl<'a> Judge<'a> {
    pub fn new(
        ledger: &'a Ledger,
        person: &str,
        waived: &'a [Code],
        now: Millis,
    ) -> Result<Self, Refusal> {
        Ok(Self {
            ledger,
            account: ledger.known_account(person)?,
            waived,
            now,
            overrode: Vec::new(),
        })
    }

    pub fn account(&self) -> &'a Account {
        self.account
    }

    /// Each item once, in the order given.
    pub fn slots(&self, items: &[Id]) -> Result<Slots, Refusal> {
        let mut slots = Slots::new();
        for item in items {
            let slot = self.ledger.catalogue().slot(item);
            let slot = slot.ok_or_else(|| Refusal::UnknownItem { item: item.clone() })?;
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        Ok(slots)
    }

    /// Fills in what granting the wish would change. Capacity is checked last, so `Full` means that
    /// every other rule is met.
    pub fn grant(&mut self, wish: &Wish, decision: &mut Decision) -> Result<(), Refusal> {
        let (ledger, account) = (self.ledger, self.account);
        let (mut wanted, mut leaving) = (self.slots(wish.items)?, self.slots(wish.drop)?);
        let mut has_pending = false;
        wanted.retain(|&mut slot| {
            let Some(seat) = account.seat(slot) else { return true };
            let retaken =
                wish.until.is_none() && leaving.contains(&slot) && self.differs(seat, wish);
            if !retaken {
                leaving.retain(|other| *other != slot);
                has_pending |= seat.pending().is_some();
            }
            retaken
        });
        let leaving: SmallVec<[&Seat; 4]> =
            leaving.iter().filter_map(|&slot| account.seat(slot)).collect();
        for seat in &leaving {
            self.may_give_up(seat)?;
        }

        let mut held: SmallVec<[Held; 8]> = ledger
            .seats_of(account)
            .filter(|(_, seat, _)| leaving.iter().all(|gone| gone.slot != seat.slot))
            .map(|(item, seat, credits)| Held { item, quantity: seat.quantity, credits })
            .collect();
        for &slot in &wanted {
            let item = self.item(slot);
            self.may_have(item, wish)?;
            let new = Held { item, quantity: wish.quantity, credits: credits_wanted(item, wish)? };
            self.fits_with(&new, &held)?;
            held.push(new);
        }

        let freed = if wish.until.is_none() { &leaving[..] } else { &[] };
        let mut added = crate::Grants::new();
        for (index, &slot) in wanted.iter().enumerate() {
            let taking =
                capacity::Taking { quantity: wish.quantity, before: &wanted[..index], freed };
            let found =
                capacity::find(ledger.catalogue(), slot, account.person(), &taking, self.now);
            let reserved = found.or_else(|full| self.enforce(full).map(|()| None))?;
            let item = self.item(slot);
            let credits = item.credits_for(wish.credits);
            added.push(Grant { item: item.id.clone(), quantity: wish.quantity, credits, reserved });
        }

        decision.until = wish.until.filter(|_| !added.is_empty());
        let is_held = has_pending || decision.until.is_some();
        decision.outcome = if is_held { Outcome::Held } else { Outcome::Granted };
        decision.added = added;
        decision.dropped = freed.iter().map(|seat| ledger.grant_of(seat)).collect();
        decision.left = self.waited_among(&wanted);
        Ok(())
    }

    /// A hold or an offer can always be given up; a grant only until `cancel_until`.
    pub fn may_give_up(&mut self, seat: &Seat) -> Result<(), Refusal> {
        let until = self.ledger.rules().cancel_until.filter(|_| seat.pending().is_none());
        self.not_past(self.item(seat.slot), Deadline::CancelUntil, until)
    }

    pub fn not_past(
        &mut self,
        item: &Item,
        rule: Deadline,
        end: Option<Millis>,
    ) -> Result<(), Refusal> {
        if end.is_some_and(|end| self.now >= end) {
            self.enforce(Refusal::Closed { item: item.id.clone(), rule, closed: end })?;
        }
        Ok(())
    }

    pub fn waited_among(&self, slots: &[Slot]) -> Vec<Id> {
        let waited = slots.iter().filter(|&&slot| self.account.waits_since(slot).is_some());
        waited.map(|&slot| self.item(slot).id.clone()).collect()
    }

    fn item(&self, slot: Slot) -> &'a Item {
        &self.ledger.catalogue().at(slot).item
    }

    fn differs(&self, seat: &Seat, wish: &Wish) -> bool {
        let credits = self.item(seat.slot).credits_for(Some(seat.chosen_credits));
        seat.quantity != wish.quantity || wish.credits.is_some_and(|wanted| wanted != credits)
    }

    fn enforce(&mut self, refusal: Refusal) -> Result<(), Refusal> {
        let code = refusal.code();
        if !self.waived.contains(&code) {
            return Err(refusal);
        }
        if !self.overrode.contains(&code) {
            self.overrode.push(code);
        }
        Ok(())
    }

    /// The rules about this person and this item alone.
    fn may_have(&mut self, item: &Item, wish: &Wish) -> Result<(), Refusal> {
        let (person, id) = (self.account.person(), || item.id.clone());
        if self.account.record.is_none() && self.ledger.admits_only_listed() {
            return Err(Refusal::UnknownPerson { person: wish.person.clone() });
        }
        if item.cancelled.is_some() {
            return Err(Refusal::Closed { item: id(), rule: Deadline::Cancelled, closed: None });
        }
        if let Some(reason) = &person.blocked {
            self.enforce(Refusal::Blocked { person: wish.person.clone(), reason: reason.clone() })?;
        }
        self.not_past(item, Deadline::Item, item.closes.map(|closes| closes.at))?;
        if !wish.asked_earlier {
            self.is_open(item)?;
        }
        if !person.is_among(&item.open_to) {
            self.enforce(Refusal::NotEligible { item: id(), open_to: item.open_to.clone() })?;
        }
        if let Some(requires) = item.requires.as_ref().filter(|it| !it.is_met_by(&person.completed))
        {
            self.enforce(Refusal::Prerequisite { item: id(), requires: requires.to_string() })?;
        }
        let max = self.ledger.rules().max_quantity;
        if wish.quantity > max {
            self.enforce(Refusal::Limit { item: id(), max, tag: None, per: None })?;
        }
        Ok(())
    }

    fn is_open(&mut self, item: &Item) -> Result<(), Refusal> {
        let (person, rules, now) = (self.account.person(), self.ledger.rules(), self.now);
        let not_open = |rule, opens| Refusal::NotOpen { item: item.id.clone(), rule, opens };
        let phases = rules.phases_of(person);
        let mut next_phase = None;
        if !rules.phases.is_empty() && !phases.clone().any(|phase| phase.is_open(now)) {
            next_phase =
                phases.clone().filter_map(|phase| phase.opens).filter(|&at| at > now).min();
            match (next_phase, phases.filter_map(|phase| phase.closes).max()) {
                (Some(_), _) => {}
                (None, None) => self.enforce(not_open(Opening::Phase, None))?,
                (None, closed) => self.not_past(item, Deadline::Phase, closed)?,
            }
        }
        // Name the last of the times to come, since that is when asking again can work.
        let openings = [
            (Opening::Phase, next_phase),
            (Opening::Person, person.opens.map(|opens| opens.at)),
            (Opening::Item, item.opens.map(|opens| opens.at)),
        ];
        match openings.into_iter().max_by_key(|&(_, opens)| opens) {
            Some((rule, opens)) if opens > Some(now) => self.enforce(not_open(rule, opens)),
            _ => Ok(()),
        }
    }

    /// The rules about an item together with the person's other seats in its term.
    fn fits_with(&mut self, new: &Held, held: &[Held]) -> Result<(), Refusal> {
        let (rules, item, id) = (self.ledger.rules(), new.item, || new.item.id.clone());
        let in_term = || held.iter().filter(|other| other.item.term == item.term);

        if !item.course.is_empty()
            && let Some(other) = in_term().find(|other| other.item.course == item.course)
        {
            let (with, course) = (other.item.id.clone(), item.course.clone());
            self.enforce(Refusal::SameCourse { item: id(), with, course })?;
        }
        if let Some(other) = in_term().find(|other| item.clashes_with(other.item, rules.clashes)) {
            self.enforce(Refusal::Clash { item: id(), with: other.item.id.clone() })?;
        }
        for limit in &rules.limits {
            let is_tagged = |item: &Item| item.tags.iter().any(|tag| same_name(tag, &limit.tag));
            if !is_tagged(item) {
                continue;
            }
            let period = item.period(limit.per);
            let counted = in_term()
                .filter(|other| is_tagged(other.item) && other.item.period(limit.per) == period);
            let seats: u64 = counted.chain([new]).map(|seat| u64::from(seat.quantity)).sum();
            if seats > limit.max.into() {
                let (tag, per) = (Some(limit.tag.clone()), Some(limit.per));
                self.enforce(Refusal::Limit { item: id(), max: limit.max, tag, per })?;
            }
        }
        if new.credits > Credits::default()
            && let Some(max_credits) = rules.credit_cap(self.account.person(), self.now)
        {
            let would_have = in_term().chain([new]).map(|seat| seat.credits).sum();
            if would_have > max_credits {
                self.enforce(Refusal::CreditLimit { item: id(), max_credits, would_have })?;
            }
        }
        Ok(())
    }
}

/// In a bundle, `credits` is meant for the items that offer a choice.
fn credits_wanted(item: &Item, wish: &Wish) -> Result<Credits, Refusal> {
    let given = item.credits_for(wish.credits);
    let has_choice = !matches!(item.credits, None | Some(CreditChoice::Fixed(_)));
    let is_meant = !wish.asked_earlier && (has_choice || wish.items.len() == 1);
    match wish.credits {
        Some(asked) if is_meant && asked != given => {
            let offered = item.credits.as_ref().map_or("0".into(), CreditChoice::to_string);
            Err(Refusal::InvalidCredits { item: item.id.clone(), asked, offered })
        }
        _ => Ok(given),
    }
}
