//! What staff do: edit records, cancel items, and give out keys.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use foldhash::HashSet;

use super::{
    judge::{Judge, Wish},
    waited_slots,
};
use crate::{
    Cause, Code, Decision, Edited, Event, Id, Item, Key, Ledger, Millis, Outcome, Person, Pool,
    Refusal, Revoked, Rules, Seat, Waiter, state::Slot,
};

/// Whole records to add or replace, all or none. Nobody loses a seat by an edit.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub items: Vec<Arc<Item>>,
    pub people: Vec<Arc<Person>>,
    /// Whether `people` comes from an imported list of who may apply, and not from editing one.
    pub lists_people: bool,
    pub rules: Option<Arc<Rules>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("there is no item {0}")]
    UnknownItem(Id),
    #[error("pool {pool} is given two capacities, {one} and {other}; give it one")]
    PoolDisagrees { pool: Id, one: u32, other: u32 },
    /// An edit cannot cancel this item. [`Ledger::withdraw`] frees or moves its people.
    #[error("people hold or wait for {0}")]
    InUse(Id),
    #[error("people cannot be moved to {0}, which is cancelled")]
    MoveToCancelled(Id),
    #[error("there is already a key named {0}; revoke it first, or choose another name")]
    KeyExists(Id),
    #[error("there is no key named {0}")]
    UnknownKey(Id),
}

/// What became of the people of a cancelled item.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Withdrawal {
    pub moved: Vec<Id>,
    /// With the reason why they could not be moved, if that was tried.
    pub freed: Vec<(Id, Option<Refusal>)>,
    pub no_longer_waiting: Vec<Id>,
}

impl Edit {
    pub fn items(items: impl IntoIterator<Item = Item>) -> Self {
        Self { items: items.into_iter().map(Arc::new).collect(), ..Self::default() }
    }

    pub fn people(people: impl IntoIterator<Item = Person>) -> Self {
        let people = people.into_iter().map(Arc::new).collect();
        Self { people, lists_people: true, ..Self::default() }
    }

    pub fn rules(rules: Rules) -> Self {
        Self { rules: Some(Arc::new(rules)), ..Self::default() }
    }
}

impl Ledger {
    /// Stores the records that differ from the current ones, and says how many did.
    pub fn edit(&mut self, by: &str, edit: &Edit, now: Millis) -> Result<usize, EditError> {
        self.settle(now);
        let others_in_pools = self.check_items(&edit.items)?;
        let (by, mut changed, mut affected) = (Id::from(by), 0, VecDeque::new());

        if let Some(rules) = edit.rules.as_ref().filter(|rules| ***rules != *self.rules()) {
            self.record(Event::Rules(Edited { by: by.clone(), record: rules.clone() }), now);
            changed += 1;
        }
        for item in edit.items.iter().chain(&others_in_pools) {
            if self.catalogue().get(&item.id).is_none_or(|stock| stock.item != *item) {
                self.record(Event::Item(Edited { by: by.clone(), record: item.clone() }), now);
                changed += 1;
            }
        }
        // A change to one item, such as its meetings, can free its holders to get any other.
        if changed > 0 {
            affected = self.all_waitlists();
        }
        for person in &edit.people {
            let account = self.account(&person.id);
            if account.record.as_ref() != Some(person) {
                affected.extend(waited_slots(account));
                self.record(Event::Person(Edited { by: by.clone(), record: person.clone() }), now);
                changed += 1;
            }
        }
        if edit.lists_people && !edit.people.is_empty() && !self.has_listed_people() {
            self.record(Event::PeopleListed, now);
        }
        self.serve_waitlists(without_repeats(affected), now);
        Ok(changed)
    }

    /// Checks the items, and gives the others that change because they share a pool with one.
    fn check_items(&self, items: &[Arc<Item>]) -> Result<Vec<Arc<Item>>, EditError> {
        let catalogue = self.catalogue();
        let mut pools: BTreeMap<&Id, &Pool> = BTreeMap::new();
        for item in items {
            let stock = catalogue.get(&item.id).filter(|_| item.cancelled.is_some());
            if stock.is_some_and(|stock| stock.taken > 0 || !stock.waitlist().is_empty()) {
                return Err(EditError::InUse(item.id.clone()));
            }
            if let Some(pool) = &item.pool
                && let Some(first) = pools.insert(&pool.name, pool).filter(|first| *first != pool)
            {
                let (one, other) = (first.capacity, pool.capacity);
                return Err(EditError::PoolDisagrees { pool: pool.name.clone(), one, other });
            }
        }
        let edited: HashSet<_> = items.iter().map(|item| &item.id).collect();
        let members = pools.into_values().flat_map(|pool| {
            catalogue
                .pool_members(&pool.name)
                .iter()
                .map(move |&slot| (&catalogue.at(slot).item, pool))
        });
        Ok(members
            .filter(|(item, _)| !edited.contains(&item.id))
            .map(|(item, pool)| Arc::new(Item { pool: Some(pool.clone()), ..Item::clone(item) }))
            .collect())
    }

    /// Cancels an item. Its people move to `move_to` in the order that they got their seats, as far
    /// as its capacity and the rules allow.
    pub fn withdraw(
        &mut self,
        by: &str,
        item: &str,
        reason: &str,
        move_to: Option<&str>,
        now: Millis,
    ) -> Result<Withdrawal, EditError> {
        self.settle(now);
        let find =
            |id: &str| self.catalogue().get(id).ok_or_else(|| EditError::UnknownItem(id.into()));
        let stock = find(item)?.clone();
        let target = move_to.map(find).transpose()?.map(|target| target.item.clone());
        if let Some(target) = target.as_ref().filter(|it| it.cancelled.is_some() || it.id == item) {
            return Err(EditError::MoveToCancelled(target.id.clone()));
        }
        if stock.item.cancelled.is_none() {
            let record =
                Arc::new(Item { cancelled: Some(reason.into()), ..Item::clone(&stock.item) });
            self.record(Event::Item(Edited { by: by.into(), record }), now);
        }

        let about = |person: &Id| Decision {
            by: by.into(),
            person: person.clone(),
            action: Cause::Withdraw,
            items: [stock.item.id.clone()].into(),
            outcome: Outcome::Cancelled,
            reason: Some(reason.into()),
            ..Decision::default()
        };
        let (mut withdrawal, mut affected) = (Withdrawal::default(), VecDeque::new());
        for Waiter { person, .. } in stock.waitlist() {
            self.record(
                Event::Decision(Decision { left: vec![item.into()], ..about(person) }),
                now,
            );
            withdrawal.no_longer_waiting.push(person.clone());
        }
        let holders = self.holders(item).into_iter().map(|(id, seat)| (id.clone(), seat.clone()));
        for (person, seat) in holders.collect::<Vec<_>>() {
            let mut decision = about(&person);
            // Someone who has not confirmed is freed, not moved.
            let target = target.as_ref().filter(|_| seat.pending().is_none());
            match target.map(|target| self.plan_move(&seat, target, &mut decision, now)) {
                Some(Ok(())) => withdrawal.moved.push(person),
                unmoved => {
                    decision.dropped = [self.grant_of(&seat)].into();
                    withdrawal.freed.push((person, unmoved.and_then(Result::err)));
                }
            }
            affected.extend(self.waitlists_affected_by(&decision));
            self.record(Event::Decision(decision), now);
        }
        self.serve_waitlists(without_repeats(affected), now);
        Ok(withdrawal)
    }

    fn plan_move(
        &self,
        seat: &Seat,
        target: &Item,
        decision: &mut Decision,
        now: Millis,
    ) -> Result<(), Refusal> {
        let (person, cancelled) = (decision.person.clone(), decision.items.clone());
        let wish = Wish {
            person: &person,
            items: std::slice::from_ref(&target.id),
            drop: &cancelled,
            quantity: seat.quantity,
            credits: Some(seat.chosen_credits),
            until: None,
            asked_earlier: true,
        };
        // The person did not choose this, so no deadline counts against them.
        let mut judge = Judge::new(self, &person, &[Code::Closed], now)?;
        judge.grant(&wish, decision)?;
        decision.overrode = judge.overrode;
        Ok(())
    }

    pub fn create_key(&mut self, by: &str, key: Key, now: Millis) -> Result<(), EditError> {
        if self.keys().named(&key.name).is_some() {
            return Err(EditError::KeyExists(key.name));
        }
        let Key { name, role, hash } = key;
        self.record(Event::KeyCreated { by: by.into(), name, role, hash }, now);
        Ok(())
    }

    /// Ends one person's links and sessions, or everyone's.
    pub fn revoke_links(&mut self, by: &str, person: Option<Id>, now: Millis) {
        self.record(Event::LinksRevoked(Revoked { by: by.into(), person }), now);
    }

    pub fn revoke_key(&mut self, by: &str, name: &str, now: Millis) -> Result<(), EditError> {
        self.keys().named(name).ok_or_else(|| EditError::UnknownKey(name.into()))?;
        self.record(Event::KeyRevoked { by: by.into(), name: name.into() }, now);
        Ok(())
    }
}

fn without_repeats(mut slots: VecDeque<Slot>) -> VecDeque<Slot> {
    let mut seen = HashSet::default();
    slots.retain(|&slot| seen.insert(slot));
    slots
}
