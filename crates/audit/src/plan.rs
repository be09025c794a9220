//! Seats to take and to give up: as they were asked for, and as the journal says they moved.

use rushline_ledger::{Asked, Cause, CreditChoice, Credits, Decision, Id, Item, WaitlistMode};
use smallvec::{SmallVec, smallvec};

use super::books::{Books, Holder, ItemNo, Wait};

pub(super) type ItemNos = SmallVec<[ItemNo; 4]>;

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub taking: SmallVec<[Take<'a>; 2]>,
    /// Sorted. Each is held now.
    pub leaving: ItemNos,
    /// A hold or an offer: `leaving` stays taken until it is confirmed.
    pub is_tentative: bool,
    /// For someone who asked earlier, opening times and phases do not apply again.
    pub is_new_request: bool,
}

pub(super) struct Take<'a> {
    pub item: ItemNo,
    pub quantity: u32,
    pub credits: Credits,
    pub draws_on: Reserves<'a>,
}

/// Which of their groups' reserved seats a person may use.
#[derive(Clone, Copy)]
pub(super) enum Reserves<'a> {
    Any,
    Only(Option<&'a Id>),
}

impl<'a> Plan<'a> {
    pub fn asked(books: &Books, who: &Holder, items: &[Id], drop: &[Id], asked: Asked) -> Self {
        let mut plan = Self { is_tentative: asked.hold, is_new_request: true, ..Self::default() };
        plan.leaving = held_among(books, who, drop);
        let quantity = asked.quantity.unwrap_or(1);
        for item in items.iter().filter_map(|id| books.item_named(id)) {
            let record = &books.items[item].record;
            let is_wanted = who.seat(item).is_none_or(|seat| {
                let has = counted_credits(record, Some(seat.credits));
                let changes =
                    seat.quantity != quantity || asked.credits.is_some_and(|wants| wants != has);
                changes && !asked.hold && plan.leaving.contains(&item)
            });
            if !is_wanted {
                plan.leaving.retain(|other| *other != item);
            } else if plan.taking.iter().all(|take| take.item != item) {
                let credits = counted_credits(record, asked.credits);
                plan.taking.push(Take { item, quantity, credits, draws_on: Reserves::Any });
            }
        }
        plan
    }

    /// What a person's turn on a waitlist would give them.
    pub fn awaited(books: &Books, who: &Holder, wait: &Wait) -> Self {
        let (item, quantity) = (wait.item, wait.wants.quantity);
        let credits = counted_credits(&books.items[item].record, wait.wants.credits);
        Self {
            taking: smallvec![Take { item, quantity, credits, draws_on: Reserves::Any }],
            leaving: held_among(books, who, &wait.drop),
            is_tentative: books.rules.waitlist == WaitlistMode::Offer,
            is_new_request: false,
        }
    }

    pub fn recorded(books: &Books, who: &Holder, decision: &'a Decision) -> Self {
        let taking = decision.added.iter().filter_map(|grant| {
            let (item, draws_on) =
                (books.item_named(&grant.item)?, Reserves::Only(grant.reserved.as_ref()));
            Some(Take { item, quantity: grant.quantity, credits: grant.credits, draws_on })
        });
        let is_tentative = decision.until.is_some();
        let leaving = if is_tentative {
            held_among(books, who, decision.drop.iter().filter(|id| !decision.items.contains(id)))
        } else {
            held_among(books, who, decision.dropped.iter().map(|grant| &grant.item))
        };
        let is_new_request = decision.action == Cause::Apply;
        Self { taking: taking.collect(), leaving, is_tentative, is_new_request }
    }

    pub fn giving_up(leaving: ItemNos) -> Self {
        Self { leaving, ..Self::default() }
    }

    /// The seats that others can have at once.
    pub fn freed(&self) -> &[ItemNo] {
        if self.is_tentative { &[] } else { &self.leaving }
    }

    pub fn moves_the_same_seats_as(&self, other: &Plan) -> bool {
        let terms = |take: &Take| (take.item, take.quantity, take.credits);
        self.taking.iter().map(terms).eq(other.taking.iter().map(terms))
            && self.freed() == other.freed()
            && (self.taking.is_empty() || self.is_tentative == other.is_tentative)
    }
}

/// Sorted, and each once.
pub(super) fn items_among<'a>(books: &Books, ids: impl IntoIterator<Item = &'a Id>) -> ItemNos {
    let mut items: ItemNos = ids.into_iter().filter_map(|id| books.item_named(id)).collect();
    items.sort_unstable();
    items.dedup();
    items
}

pub(super) fn held_among<'a>(
    books: &Books,
    who: &Holder,
    ids: impl IntoIterator<Item = &'a Id>,
) -> ItemNos {
    let mut items = items_among(books, ids);
    items.retain(|item| who.seat(*item).is_some());
    items
}

/// The amount chosen if the item offers it, or else the item's lowest.
pub(super) fn counted_credits(item: &Item, chosen: Option<Credits>) -> Credits {
    match (&item.credits, chosen) {
        (None, _) => Credits::default(),
        (Some(CreditChoice::Between(low, high)), Some(it)) if *low <= it && it <= *high => it,
        (Some(CreditChoice::Fixed(low) | CreditChoice::Between(low, _)), _) => *low,
        (Some(CreditChoice::OneOf(amounts)), Some(it)) if amounts.contains(&it) => it,
        (Some(CreditChoice::OneOf(amounts)), _) => {
            amounts.iter().min().copied().unwrap_or_default()
        }
    }
}
