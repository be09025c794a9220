//! The audit's own record of who holds and waits for what. It enters whatever the journal says.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, HashMap, VecDeque},
    sync::Arc,
};

use rushline_ledger::{
    Credits, Decision, Grant, Id, Ids, Item, Joined, Key, Millis, People, Person, Rules, Seq,
};

use super::{calendar::Calendar, rules::alike};

/// Places in [`Books::items`] and [`Books::people`], which only grow.
pub(super) type ItemNo = usize;
pub(super) type PersonNo = usize;

#[derive(Default)]
pub(super) struct Books {
    pub seq: Seq,
    pub now: Millis,
    /// From the last format entry, if any. Each entry is judged by the rules of its format.
    pub format: u32,
    pub rules: Arc<Rules>,
    pub has_list_of_people: bool,
    pub keys: BTreeMap<Id, Key>,
    /// The entry that last revoked a person's links or, under `None`, everyone's.
    pub links_revoked: BTreeMap<Option<Id>, Seq>,
    pub items: Vec<Listing>,
    pub people: Vec<Holder>,
    item_numbers: HashMap<Id, ItemNo>,
    person_numbers: HashMap<Id, PersonNo>,
    pools: HashMap<Id, Shared>,
    /// Includes holds that have since ended.
    deadlines: BinaryHeap<Reverse<(Millis, Seq, PersonNo, ItemNo)>>,
}

#[derive(Default)]
pub(super) struct Listing {
    pub record: Arc<Item>,
    pub calendar: Calendar,
    pub taken: u64,
    taken_by_group: Vec<(Id, u64)>,
    /// In order of the entry that gave each their place.
    pub waitlist: VecDeque<(Seq, PersonNo)>,
}

#[derive(Default)]
struct Shared {
    taken: u64,
    items: Vec<ItemNo>,
}

#[derive(Default)]
pub(super) struct Holder {
    pub id: Id,
    pub record: Option<Arc<Person>>,
    pub seats: Vec<Holding>,
    pub waits: Vec<Wait>,
}

pub(super) struct Holding {
    pub item: ItemNo,
    pub seq: Seq,
    pub quantity: u32,
    pub credits: Credits,
    pub reserved: Option<Id>,
    pub unconfirmed: Option<Box<Unconfirmed>>,
}

pub(super) struct Unconfirmed {
    made: Millis,
    pub until: Millis,
    pub replaces: Ids,
}

pub(super) struct Wait {
    pub item: ItemNo,
    pub since: Seq,
    pub wants: Joined,
    pub drop: Ids,
}

impl Holder {
    pub fn seat(&self, item: ItemNo) -> Option<&Holding> {
        self.seats.iter().find(|seat| seat.item == item)
    }

    pub fn wait(&self, item: ItemNo) -> Option<&Wait> {
        self.waits.iter().find(|wait| wait.item == item)
    }

    pub fn has_nothing(&self) -> bool {
        self.seats.is_empty() && self.waits.is_empty()
    }
}

impl Listing {
    pub fn taken_by(&self, group: &str) -> u64 {
        self.taken_by_group.iter().find(|(name, _)| alike(name, group)).map_or(0, |tally| tally.1)
    }

    pub fn waiting_before(&self, since: Seq) -> usize {
        self.waitlist.partition_point(|&(joined, _)| joined < since)
    }

    pub fn pool(&self) -> Option<&Id> {
        self.record.pool.as_ref().map(|pool| &pool.name)
    }
}

impl Books {
    pub fn item_named(&self, id: &str) -> Option<ItemNo> {
        self.item_numbers.get(id).copied()
    }

    pub fn id_of(&self, item: ItemNo) -> &Id {
        &self.items[item].record.id
    }

    pub fn person_named(&mut self, id: &Id) -> PersonNo {
        *self.person_numbers.entry(id.clone()).or_insert_with(|| {
            self.people.push(Holder { id: id.clone(), ..Holder::default() });
            self.people.len() - 1
        })
    }

    pub fn admits_only_listed(&self) -> bool {
        match self.rules.people {
            Some(People::Anyone) => false,
            Some(People::Listed) => true,
            None => self.has_list_of_people,
        }
    }

    pub fn taken_in_pool(&self, name: &str) -> u64 {
        self.pools.get(name).map_or(0, |pool| pool.taken)
    }

    /// The items whose waitlists compete for this one's seats: its pool, or itself.
    pub fn rivals<'a>(&'a self, item: &'a ItemNo) -> &'a [ItemNo] {
        let pool = self.items[*item].pool().and_then(|name| self.pools.get(name));
        pool.map_or(std::slice::from_ref(item), |pool| &pool.items)
    }

    pub fn put_item(&mut self, record: &Arc<Item>) -> ItemNo {
        let item = *self.item_numbers.entry(record.id.clone()).or_insert_with(|| {
            self.items.push(Listing::default());
            self.items.len() - 1
        });
        let listing = &mut self.items[item];
        let new_pool = record.pool.as_ref().map(|pool| &pool.name);
        if listing.pool() != new_pool {
            if let Some(pool) = listing.pool().and_then(|name| self.pools.get_mut(name)) {
                pool.taken = pool.taken.saturating_sub(listing.taken);
                pool.items.retain(|&other| other != item);
            }
            if let Some(name) = new_pool {
                let pool = self.pools.entry(name.clone()).or_default();
                pool.taken += listing.taken;
                pool.items.push(item);
            }
        }
        (listing.record, listing.calendar) = (record.clone(), Calendar::of(&record.meetings));
        item
    }

    pub fn enter(&mut self, who: PersonNo, decision: &Decision) {
        decision.dropped.iter().for_each(|grant| _ = self.unseat(who, &grant.item));
        decision.added.iter().for_each(|grant| _ = self.seat(who, grant, decision));
        for id in &decision.confirmed {
            let item = self.item_named(id);
            let seats = self.people[who].seats.iter_mut();
            seats.filter(|seat| Some(seat.item) == item).for_each(|seat| seat.unconfirmed = None);
        }
        decision.left.iter().for_each(|id| _ = self.leave(who, id));
        self.join(who, decision);
    }

    /// A hold or an offer that should have lapsed by now. Each is given once.
    pub fn take_overdue(&mut self) -> Option<(PersonNo, ItemNo, Millis)> {
        loop {
            let &Reverse((due, seq, who, item)) = self.deadlines.peek()?;
            if due > self.now {
                return None;
            }
            self.deadlines.pop();
            let seat = self.people[who].seat(item);
            if seat.is_some_and(|seat| seat.seq == seq && seat.unconfirmed.is_some()) {
                return Some((who, item, due));
            }
        }
    }

    pub fn restart_holds_made_after(&mut self, now: Millis) {
        self.deadlines.clear();
        for (who, holder) in self.people.iter_mut().enumerate() {
            for seat in &mut holder.seats {
                let Some(hold) = &mut seat.unconfirmed else { continue };
                let early_by = (hold.made.0 - now.0).max(0);
                (hold.made, hold.until) = (hold.made.plus(-early_by), hold.until.plus(-early_by));
                self.deadlines.push(Reverse((
                    hold.until.max(now.plus(1)),
                    seat.seq,
                    who,
                    seat.item,
                )));
            }
        }
    }

    fn seat(&mut self, who: PersonNo, grant: &Grant, decision: &Decision) -> Option<()> {
        let item = self.item_named(&grant.item)?;
        let unconfirmed = decision.until.map(|until| {
            // Nothing has to lapse in the turn that made it.
            self.deadlines.push(Reverse((until.max(self.now.plus(1)), self.seq, who, item)));
            let others = decision.drop.iter().filter(|id| !decision.items.contains(id));
            Box::new(Unconfirmed { made: self.now, until, replaces: others.cloned().collect() })
        });
        let (quantity, credits, reserved) = (grant.quantity, grant.credits, grant.reserved.clone());
        let seat = Holding { item, seq: self.seq, quantity, credits, reserved, unconfirmed };
        self.recount(&seat, u64::saturating_add);
        self.people[who].seats.push(seat);
        Some(())
    }

    fn unseat(&mut self, who: PersonNo, id: &str) -> Option<()> {
        let item = self.item_named(id)?;
        let seats = &mut self.people[who].seats;
        let seat = seats.remove(seats.iter().position(|seat| seat.item == item)?);
        self.recount(&seat, u64::saturating_sub);
        Some(())
    }

    fn recount(&mut self, seat: &Holding, change: fn(u64, u64) -> u64) {
        let adjust = |count: &mut u64| *count = change(*count, seat.quantity.into());
        let listing = &mut self.items[seat.item];
        adjust(&mut listing.taken);
        if let Some(pool) = listing.pool().and_then(|name| self.pools.get_mut(name)) {
            adjust(&mut pool.taken);
        }
        if let Some(group) = &seat.reserved {
            match listing.taken_by_group.iter_mut().find(|(name, _)| alike(name, group)) {
                Some((_, count)) => adjust(count),
                None => listing.taken_by_group.push((group.clone(), seat.quantity.into())),
            }
        }
    }

    fn join(&mut self, who: PersonNo, decision: &Decision) -> Option<()> {
        let (wants, drop) = (decision.joined?, decision.drop.clone());
        let item = self.item_named(decision.items.first()?)?;
        let waits = &mut self.people[who].waits;
        match waits.iter_mut().find(|wait| wait.item == item) {
            Some(wait) => (wait.wants, wait.drop) = (wants, drop),
            None => {
                waits.push(Wait { item, since: self.seq, wants, drop });
                self.items[item].waitlist.push_back((self.seq, who));
            }
        }
        Some(())
    }

    fn leave(&mut self, who: PersonNo, id: &str) -> Option<()> {
        let item = self.item_named(id)?;
        let waits = &mut self.people[who].waits;
        let wait = waits.remove(waits.iter().position(|wait| wait.item == item)?);
        let listing = &mut self.items[item];
        listing.waitlist.remove(listing.waiting_before(wait.since)).map(drop)
    }
}
