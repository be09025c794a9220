//! The ledger's state, and ways to read it.

mod account;
mod allowance;
mod catalogue;
mod clock;
mod holding;
mod keys;
mod remembered;
mod replay;
mod sessions;
mod table;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

pub use account::{Account, Pending, Seat};
use allowance::Allowance;
pub(crate) use catalogue::Slot;
pub use catalogue::{Catalogue, Stock, Waiter};
pub use holding::Holding;
pub use keys::Keys;
use remembered::Remembered;
pub use sessions::Session;
use sessions::SignOuts;
use table::Table;

use crate::{Answer, Credits, Event, Id, Item, Millis, People, Refusal, RequestKey, Rules, Seq};

/// Items, people, rules and who holds what.
///
/// A clone takes a millisecond for a million people and shares memory until one side changes, so snapshots,
/// exports and dry runs work on clones. The serialised form is a cache, not a stable format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    seq: Seq,
    catalogue: Catalogue,
    accounts: Table<Id, Account>,
    people_listed: bool,
    rules: Arc<Rules>,
    keys: Keys,
    /// The entry that last revoked links: everyone's, and each person's since.
    all_links_revoked: Seq,
    links_revoked: Arc<BTreeMap<Id, Seq>>,
    activity: Table<Id, Activity>,
    remembered: Remembered,
    due: Arc<BTreeSet<(Millis, Due)>>,
    #[serde(skip)]
    unstored: Vec<Event>,
}

/// What is kept of someone who acts for themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Activity {
    allowance: Allowance,
    sign_outs: SignOuts,
}

/// Something that the passing of time brings about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Due {
    Lapse { person: Id, slot: Slot },
    Release(Slot),
    PhaseChange,
}

impl Ledger {
    /// The last event recorded or replayed.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Changes when someone's links are revoked. A link or session of another generation is void.
    pub fn link_generation(&self, person: &str) -> Seq {
        self.links_revoked.get(person).copied().unwrap_or(self.all_links_revoked)
    }

    /// When they may add to the journal again, if what they did [by themselves](crate::BY_SELF)
    /// has used up their allowance.
    pub fn allowance_spent_until(&self, person: &str, now: Millis) -> Option<Millis> {
        self.activity.get(person)?.allowance.spent_until(now)
    }

    /// Whether only people with a record can apply.
    pub fn admits_only_listed(&self) -> bool {
        self.rules.people.map_or(self.people_listed, |people| people == People::Listed)
    }

    /// Empty for someone who holds nothing and has no record.
    pub fn account(&self, person: &str) -> &Account {
        self.accounts.get(person).unwrap_or(&account::EMPTY)
    }

    /// The account of someone who may use the ledger, or who got a seat or a place while they could.
    pub fn known_account(&self, person: &str) -> Result<&Account, Refusal> {
        let account = self.account(person);
        if account.is_empty() && self.admits_only_listed() {
            return Err(Refusal::UnknownPerson { person: person.into() });
        }
        Ok(account)
    }

    /// Everyone with a record, a seat or a place on a waitlist, in the order first seen.
    pub fn accounts(&self) -> impl Iterator<Item = (&Id, &Account)> {
        self.accounts
            .iter()
            .filter(|(_, account)| !account.is_empty())
            .map(|(id, account)| (id, account))
    }

    /// Each seat with its item and the credits that it counts for, oldest first.
    pub fn seats_of<'a>(
        &'a self,
        account: &'a Account,
    ) -> impl Iterator<Item = (&'a Item, &'a Seat, Credits)> {
        account.seats.iter().map(|seat| {
            let item = &*self.catalogue.at(seat.slot).item;
            (item, seat, item.credits_for(Some(seat.chosen_credits)))
        })
    }

    /// Each item waited for, with the person's position counted from 1.
    pub fn waits_of<'a>(&'a self, account: &'a Account) -> impl Iterator<Item = (&'a Item, usize)> {
        account.waits.iter().map(|&(slot, since)| {
            let stock = self.catalogue.at(slot);
            (&*stock.item, stock.waiting_before(since) + 1)
        })
    }

    /// Who holds an item, in the order that they got it. Looks at every person.
    pub fn holders(&self, item: &str) -> Vec<(&Id, &Seat)> {
        let slot = self.catalogue.slot(item);
        let seats = self.accounts().filter_map(|(id, account)| Some((id, account.seat(slot?)?)));
        let mut holders: Vec<_> = seats.collect();
        holders.sort_unstable_by_key(|(_, seat)| seat.seq);
        holders
    }

    /// The answer that a repeat of this request would get, if one is remembered.
    pub fn first_answer(&self, key: RequestKey, now: Millis) -> Option<&Answer> {
        self.remembered.recall(key, now).ok()?
    }

    /// When [`Self::settle`] next has something to do.
    pub fn wake_at(&self) -> Option<Millis> {
        self.due.first().map(|&(at, _)| at)
    }

    /// The events recorded since the last call, to be stored before anyone is answered.
    pub fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.unstored.drain(..)
    }

    pub(crate) fn first_due(&self, now: Millis) -> Option<&Due> {
        self.due.first().filter(|(at, _)| *at <= now).map(|(_, due)| due)
    }

    pub(crate) fn remembered(&self) -> &Remembered {
        &self.remembered
    }

    pub(crate) fn has_listed_people(&self) -> bool {
        self.people_listed
    }

    pub(crate) fn record(&mut self, event: Event, now: Millis) {
        self.replay(&event, now);
        self.unstored.push(event);
    }
}
