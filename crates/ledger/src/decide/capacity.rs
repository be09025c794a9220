//! Whether there is room: an item's own capacity, its reserved seats, and its pool.

use crate::{Catalogue, Id, Millis, Person, Refusal, Seat, same_name, state::Slot};

/// What the same decision also takes and gives back, which changes the room that is left.
pub(super) struct Taking<'a> {
    pub quantity: u32,
    /// Items that it has already taken `quantity` of.
    pub before: &'a [Slot],
    /// Seats that it gives back.
    pub freed: &'a [&'a Seat],
}

impl Taking<'_> {
    fn freed_where(&self, counts: impl Fn(&Seat) -> bool) -> u64 {
        self.freed.iter().filter(|seat| counts(seat)).map(|seat| u64::from(seat.quantity)).sum()
    }
}

/// Finds room, and says which group's reserved seats it comes from, if any.
pub(super) fn find(
    catalogue: &Catalogue,
    slot: Slot,
    person: &Person,
    taking: &Taking,
    now: Millis,
) -> Result<Option<Id>, Refusal> {
    let (stock, wanted) = (catalogue.at(slot), u64::from(taking.quantity));
    let item = &stock.item;
    let full = |capacity, free: u64, reserved: u64, pool| Refusal::Full {
        item: item.id.clone(),
        capacity,
        free: free as u32,
        reserved: reserved as u32,
        pool,
    };

    let mut own_reserve = None;
    if let Some(capacity) = item.capacity {
        let taken = stock.taken.saturating_sub(taking.freed_where(|seat| seat.slot == slot));
        let empty = u64::from(capacity).saturating_sub(taken);
        let mut unreserved = empty;
        for reserve in item.reserved.iter().filter(|reserve| reserve.holds_at(now)) {
            let returned = taking.freed_where(|seat| {
                seat.slot == slot && seat.reserved().is_some_and(|it| same_name(it, &reserve.group))
            });
            let filled = stock.reserved_taken(&reserve.group).saturating_sub(returned);
            let unfilled = u64::from(reserve.seats).saturating_sub(filled);
            unreserved = unreserved.saturating_sub(unfilled);
            // Members use their own seats first, which leaves the others for everyone.
            // Of several groups, the first with enough counts, or else the one with most.
            let best = own_reserve.map_or(0, |(_, unfilled)| unfilled);
            if best < wanted && best < unfilled && person.is_in(&reserve.group) {
                own_reserve = Some((&reserve.group, unfilled));
            }
        }
        let usable = empty.min(unreserved + own_reserve.map_or(0, |(_, unfilled)| unfilled));
        if wanted > usable {
            return Err(full(capacity, usable, empty - usable, None));
        }
    }

    if let Some(pool) = &item.pool {
        let in_pool = |other: Slot| catalogue.at(other).item.pool_name() == Some(&pool.name);
        let taken_now =
            taking.before.iter().filter(|&&other| in_pool(other)).count() as u64 * wanted;
        let taken = (catalogue.pool_taken(&pool.name) + taken_now)
            .saturating_sub(taking.freed_where(|seat| in_pool(seat.slot)));
        let empty = u64::from(pool.capacity).saturating_sub(taken);
        if wanted > empty {
            return Err(full(pool.capacity, empty, 0, Some(pool.name.clone())));
        }
    }
    Ok(own_reserve.map(|(group, _)| group.clone()))
}
