//! The items, with how many of their seats are taken and who waits for them.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Seat;
use crate::{Id, Ids, Item, Joined, Seq};

const CHUNK: usize = 64;

/// An item's place in the catalogue, which never changes.
pub(crate) type Slot = u32;

/// Items in the order that they were added. Cloning is cheap, so a long listing works on a copy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Catalogue {
    chunks: Vec<Arc<Vec<Stock>>>,
    slots: Arc<HashMap<Id, Slot>>,
    pools: Arc<HashMap<Id, PoolState>>,
    /// Replaced whenever an item is added or edited.
    #[serde(skip)]
    edition: Arc<()>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stock {
    pub item: Arc<Item>,
    /// Includes holds and offers.
    pub taken: u64,
    reserved_taken: Vec<(Id, u64)>,
    waitlist: Arc<VecDeque<Waiter>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiter {
    /// The entry that gave them their place. A waitlist is sorted by it.
    pub since: Seq,
    pub person: Id,
    pub wants: Joined,
    /// What they give up when the seat comes through.
    pub drop: Ids,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct PoolState {
    taken: u64,
    members: Arc<Vec<Slot>>,
}

impl Stock {
    pub fn waitlist(&self) -> &VecDeque<Waiter> {
        &self.waitlist
    }

    pub(crate) fn reserved_taken(&self, group: &str) -> u64 {
        let counts = self.reserved_taken.iter().filter(|(name, _)| crate::same_name(name, group));
        counts.map(|(_, taken)| taken).sum()
    }

    /// How many joined before the entry `since`.
    pub(crate) fn waiting_before(&self, since: Seq) -> usize {
        self.waitlist.partition_point(|waiter| waiter.since < since)
    }

    pub(super) fn waitlist_mut(&mut self) -> &mut VecDeque<Waiter> {
        Arc::make_mut(&mut self.waitlist)
    }
}

impl Catalogue {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn get(&self, id: &str) -> Option<&Stock> {
        self.slot(id).map(|slot| self.at(slot))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stock> {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }

    /// The item that [`Self::iter`] gives at `position`.
    pub fn nth(&self, position: usize) -> Option<&Stock> {
        self.chunks.get(position / CHUNK)?.get(position % CHUNK)
    }

    /// Whether one is a clone of the other with no item added or edited since. Counts may differ.
    pub fn has_same_items(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.edition, &other.edition)
    }

    /// The items added after `id`, or `None` if there is no such item.
    pub fn after(&self, id: &str) -> Option<impl Iterator<Item = &Stock> + use<'_>> {
        Some((self.slot(id)? + 1..self.len() as Slot).map(|slot| self.at(slot)))
    }

    /// Seats left within the item's capacity and its pool's, reserved or not. `None` for no limit.
    pub fn free(&self, stock: &Stock) -> Option<u64> {
        let left = |capacity: u32, taken: u64| u64::from(capacity).saturating_sub(taken);
        let own = stock.item.capacity.map(|capacity| left(capacity, stock.taken));
        let shared =
            stock.item.pool.iter().map(|pool| left(pool.capacity, self.pool_taken(&pool.name)));
        shared.chain(own).min()
    }

    pub(crate) fn slot(&self, id: &str) -> Option<Slot> {
        self.slots.get(id).copied()
    }

    pub(crate) fn at(&self, slot: Slot) -> &Stock {
        &self.chunks[slot as usize / CHUNK][slot as usize % CHUNK]
    }

    pub(super) fn at_mut(&mut self, slot: Slot) -> &mut Stock {
        &mut Arc::make_mut(&mut self.chunks[slot as usize / CHUNK])[slot as usize % CHUNK]
    }

    pub(crate) fn pool_taken(&self, name: &str) -> u64 {
        self.pools.get(name).map_or(0, |pool| pool.taken)
    }

    pub(crate) fn pool_members(&self, name: &str) -> &[Slot] {
        self.pools.get(name).map_or(&[], |pool| &pool.members)
    }

    /// Adds or replaces an item, and gives back the record that it replaced.
    pub(super) fn put(&mut self, item: Arc<Item>) -> (Slot, Option<Arc<Item>>) {
        self.edition = Arc::default();
        let (slot, old) = match self.slot(&item.id) {
            Some(slot) => {
                (slot, Some(std::mem::replace(&mut self.at_mut(slot).item, item.clone())))
            }
            None => (self.push(item.clone()), None),
        };
        let old_pool = old.as_ref().and_then(|old| old.pool_name());
        if old_pool != item.pool_name() {
            let taken = self.at(slot).taken;
            if let Some(name) = old_pool {
                let pool = self.pool_mut(name);
                debug_assert!(pool.taken >= taken, "a pool counts the seats of its items");
                pool.taken = pool.taken.saturating_sub(taken);
                Arc::make_mut(&mut pool.members).retain(|&member| member != slot);
            }
            if let Some(name) = item.pool_name() {
                let pool = self.pool_mut(name);
                pool.taken += taken;
                Arc::make_mut(&mut pool.members).push(slot);
            }
        }
        (slot, old)
    }

    /// Counts a seat as taken (`sign` 1) or given back (`sign` -1).
    pub(super) fn count(&mut self, seat: &Seat, sign: i64) {
        let adjust = |taken: &mut u64| {
            let change = sign * i64::from(seat.quantity);
            debug_assert!(
                taken.checked_add_signed(change).is_some(),
                "a returned seat was counted"
            );
            *taken = taken.saturating_add_signed(change);
        };
        let stock = self.at_mut(seat.slot);
        adjust(&mut stock.taken);
        if let Some(group) = seat.reserved() {
            match stock.reserved_taken.iter_mut().find(|(name, _)| name == group) {
                Some((_, taken)) => adjust(taken),
                None => {
                    debug_assert!(sign > 0, "a returned seat was counted for its group");
                    stock.reserved_taken.push((group.clone(), seat.quantity.into()));
                }
            }
        }
        if let Some(name) = stock.item.pool_name().cloned() {
            adjust(&mut self.pool_mut(&name).taken);
        }
    }

    fn push(&mut self, item: Arc<Item>) -> Slot {
        let slot = self.len() as Slot;
        Arc::make_mut(&mut self.slots).insert(item.id.clone(), slot);
        let stock = Stock { item, taken: 0, reserved_taken: Vec::new(), waitlist: Arc::default() };
        match self.chunks.last_mut().filter(|chunk| chunk.len() < CHUNK) {
            Some(chunk) => Arc::make_mut(chunk).push(stock),
            None => self.chunks.push(Arc::new(vec![stock])),
        }
        slot
    }

    fn pool_mut(&mut self, name: &Id) -> &mut PoolState {
        Arc::make_mut(&mut self.pools).entry(name.clone()).or_default()
    }
}
