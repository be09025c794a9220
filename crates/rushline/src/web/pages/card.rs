//! An item as one person sees it: its seats, what they have of it, and what applying would bring.

use std::sync::Arc;

use jiff::civil::Date;
use rushline_ledger::{
    Ask, Catalogue, Credits, Holding, Id, Item, Ledger, Millis, Outcome, Pending, Refusal, Stock,
};
use serde::Serialize;

use super::locale::Locale;
use crate::service::search::last_day;

/// At or below this, a count is shown as a warning.
const FEW: u64 = 5;

pub struct Card {
    pub item: Arc<Item>,
    pub seats: Seats,
    pub mine: Mine,
    pub holding: Option<Holding>,
}

#[derive(Clone, Copy)]
pub struct Seats {
    pub free: Option<u64>,
    pub waiting: usize,
    is_cancelled: bool,
}

pub enum Mine {
    Nothing,
    Seat { quantity: u32, credits: Credits, pending: Option<Pending> },
    Waiting { position: usize },
}

#[derive(Serialize)]
pub struct Badge {
    pub text: String,
    pub tone: &'static str,
}

/// What the ledger would answer, at the first time that the person may apply.
pub struct Prospect {
    /// `None` if that is now.
    pub opens: Option<Millis>,
    pub result: Result<Outcome, Arc<Refusal>>,
}

/// The date in the westernmost time zone. What ended before it is over everywhere.
pub fn earliest_date(now: Millis) -> Date {
    jiff::tz::offset(-12).to_datetime(now.timestamp()).date()
}

pub fn is_over(item: &Item, now: Millis) -> bool {
    last_day(item).is_some_and(|last| last < earliest_date(now))
}

impl Card {
    pub fn of(ledger: &Ledger, me: &str, id: &str) -> Option<Self> {
        let (stock, account) = (ledger.catalogue().get(id)?, ledger.account(me));
        let seat = ledger.seats_of(account).find(|(item, ..)| item.id == id);
        let wait = || ledger.waits_of(account).find(|(item, _)| item.id == id);
        let mine = match seat {
            Some((_, seat, credits)) => {
                Mine::Seat { quantity: seat.quantity, credits, pending: seat.pending().cloned() }
            }
            None => wait().map_or(Mine::Nothing, |(_, position)| Mine::Waiting { position }),
        };
        let (seats, holding) = (Seats::of(ledger.catalogue(), stock), ledger.holding(me, id));
        Some(Self { item: stock.item.clone(), seats, mine, holding })
    }

    /// Their seats, holds and offers, oldest first.
    pub fn held(ledger: &Ledger, me: &str) -> Vec<Self> {
        let items = ledger.seats_of(ledger.account(me)).map(|(item, ..)| item);
        items.filter_map(|item| Self::of(ledger, me, &item.id)).collect()
    }

    pub fn name(&self) -> &str {
        self.item.name()
    }

    /// The course and the id, where they add to the name.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        let Item { id, course, .. } = &*self.item;
        let letters = |text: &'_ str| text.replace([' ', '-', '_'], "");
        let is_in_id = || letters(id).starts_with(&letters(course));
        let course = Some(course).filter(|it| *it != self.name() && !is_in_id());
        // A dated slot is shown with its time, which its id would only repeat.
        let is_slot = self.item.course.is_empty() && self.item.date().is_some();
        let id = Some(id).filter(|it| *it != self.name() && !is_slot);
        course.into_iter().chain(id).map(|code| code.as_str())
    }

    pub fn pending(&self) -> Option<&Pending> {
        match &self.mine {
            Mine::Seat { pending, .. } => pending.as_ref(),
            _ => None,
        }
    }

    pub fn is_held(&self) -> bool {
        matches!(self.mine, Mine::Seat { .. })
    }

    pub fn is_mine(&self) -> bool {
        !matches!(self.mine, Mine::Nothing)
    }

    pub fn credits(&self) -> Option<Credits> {
        match self.mine {
            Mine::Seat { credits, .. } if self.item.credits.is_some() => Some(credits),
            _ => None,
        }
    }

    pub fn standing(&self, v: &Locale) -> Option<Badge> {
        let (phrase, tone) = match &self.mine {
            Mine::Nothing => return None,
            Mine::Waiting { position } => (v.count("place", position), "info"),
            Mine::Seat { quantity, pending: None, .. } => (v.count("yours", quantity), "good"),
            Mine::Seat { quantity, pending: Some(pending), .. } => {
                (v.count(if pending.is_offer { "offered" } else { "held" }, quantity), "warn")
            }
        };
        Some(Badge { text: phrase.to_string(), tone })
    }

    /// The id of the message on the button that gives it up.
    pub fn cancel_label(&self) -> &'static str {
        match &self.mine {
            Mine::Waiting { .. } => "leave",
            Mine::Seat { pending: Some(_), .. } => "decline",
            Mine::Seat { .. } | Mine::Nothing => "give-up",
        }
    }
}

impl Seats {
    pub fn of(catalogue: &Catalogue, stock: &Stock) -> Self {
        let is_cancelled = stock.item.cancelled.is_some();
        Self { free: catalogue.free(stock), waiting: stock.waitlist().len(), is_cancelled }
    }

    pub fn badge(&self, v: &Locale) -> Badge {
        let (phrase, tone) = match self.free {
            _ if self.is_cancelled => (v.fill("cancelled"), "bad"),
            None => (v.fill("no-limit"), ""),
            Some(0) => (v.count("full", self.waiting), "bad"),
            Some(free) => (v.count("left", free), if free <= FEW { "warn" } else { "" }),
        };
        Badge { text: phrase.to_string(), tone }
    }
}

impl Prospect {
    pub fn of(ledger: &Ledger, ask: &Ask, now: Millis) -> Self {
        let mut prospect = Self { opens: None, result: ledger.check(ask, now).result };
        // Each answer names a later time than the last, and there are only so many.
        while let Some(&Refusal::NotOpen { opens: Some(opens), .. }) = prospect.refusal() {
            prospect = Self { opens: Some(opens), result: ledger.check(ask, opens).result };
        }
        prospect
    }

    /// For one seat, or else a place on the waitlist.
    pub fn plain(ledger: &Ledger, me: &str, item: &str, now: Millis) -> Self {
        Self::of(ledger, &Ask { waitlist: true, ..Ask::apply("", me, [item]) }, now)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.result.as_ref().err().map(|refusal| &**refusal)
    }

    pub fn is_waitlist(&self) -> bool {
        self.result == Ok(Outcome::Waitlisted)
    }
}

/// Credits in one term, and the cap on them.
pub struct Load {
    pub term: Id,
    pub credits: Credits,
    pub cap: Option<Credits>,
}

impl Load {
    /// Nothing for items without credits, such as events.
    pub fn by_term<'a>(
        amounts: impl Iterator<Item = (&'a Item, Credits)>,
        cap: Option<Credits>,
    ) -> Vec<Self> {
        let mut loads = Vec::<Self>::new();
        for (item, credits) in amounts.filter(|(item, _)| item.credits.is_some()) {
            match loads.iter_mut().find(|load| load.term == item.term) {
                Some(load) => load.credits = load.credits + credits,
                None => loads.push(Self { term: item.term.clone(), credits, cap }),
            }
        }
        loads
    }

    pub fn is_over(&self) -> bool {
        self.cap.is_some_and(|cap| self.credits > cap)
    }
}
