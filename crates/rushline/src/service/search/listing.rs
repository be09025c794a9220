//! A copy of the catalogue, so that searching it never holds up a decision.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use fixedbitset::FixedBitSet;
use rushline_journal::{Journal, Unavailable};
use rushline_ledger::{Catalogue, Ledger, Stock};
use tokio::sync::{Mutex, OnceCell};

use super::{Index, Search};

const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Listing {
    pub catalogue: Catalogue,
    asked_at: Option<Instant>,
    /// Shared by every copy with the same items.
    index: Arc<OnceCell<Arc<Index>>>,
    with_a_seat: OnceLock<FixedBitSet>,
}

/// The items that match a search, by their positions in the catalogue.
pub struct Found {
    pub all: FixedBitSet,
    /// Those that have each word of the search as a whole word.
    best: FixedBitSet,
}

/// The newest copy.
#[derive(Default)]
pub struct Listings {
    newest: ArcSwap<Listing>,
    renewing: Mutex<()>,
}

impl Listings {
    pub async fn recent(&self, journal: &Journal<Ledger>) -> Result<Arc<Listing>, Unavailable> {
        let fresh = || {
            let newest = self.newest.load_full();
            newest.asked_at.is_some_and(|at| at.elapsed() < FRESH_FOR).then_some(newest)
        };
        if let Some(listing) = fresh() {
            return Ok(listing);
        }
        let _alone = self.renewing.lock().await;
        if let Some(listing) = fresh() {
            return Ok(listing);
        }
        Ok(self.keep(journal.read(|ledger, _| ledger.catalogue().clone()).await?))
    }

    pub fn keep(&self, catalogue: Catalogue) -> Arc<Listing> {
        let old = self.newest.load();
        let is_same = old.catalogue.has_same_items(&catalogue);
        let index = if is_same { old.index.clone() } else { Arc::default() };
        let (asked_at, with_a_seat) = (Some(Instant::now()), OnceLock::new());
        let listing = Arc::new(Listing { catalogue, asked_at, index, with_a_seat });
        self.newest.store(listing.clone());
        listing
    }
}

impl Listing {
    /// Built at the first search after the items have changed.
    pub async fn index(&self) -> &Index {
        let build = || async {
            let catalogue = self.catalogue.clone();
            let built = tokio::task::spawn_blocking(move || Index::of(&catalogue));
            Arc::new(built.await.unwrap_or_default())
        };
        self.index.get_or_init(build).await
    }

    pub async fn find(&self, search: &Search) -> Found {
        let (mut all, best) = self.index().await.find(search, &self.catalogue);
        match search.free {
            Some(true) => all.intersect_with(self.with_a_seat()),
            Some(false) => all.difference_with(self.with_a_seat()),
            None => {}
        }
        Found { best: &best & &all, all }
    }

    /// What matches from the position `start` on, in the order that it was imported.
    pub async fn matching(
        &self,
        search: &Search,
        start: usize,
    ) -> impl Iterator<Item = &Stock> + use<'_> {
        let positions = self.find(search).await.all.into_ones();
        positions.skip_while(move |&at| at < start).filter_map(|at| self.catalogue.nth(at))
    }

    fn with_a_seat(&self) -> &FixedBitSet {
        self.with_a_seat.get_or_init(|| {
            let has_one =
                |it: &Stock| it.item.cancelled.is_none() && self.catalogue.free(it) != Some(0);
            let stocks = self.catalogue.iter().enumerate();
            stocks.filter(|(_, stock)| has_one(stock)).map(|(at, _)| at).collect()
        })
    }
}

impl Found {
    /// `CSE 12` comes before `CSE 120` in a search for "cse 12".
    pub fn best_first(&self) -> impl Iterator<Item = usize> {
        self.best.ones().chain(self.all.difference(&self.best))
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{Weekday, date};
    use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
    use rushline_ledger::{Dated, Edit, Item, Meeting, Millis, Weekly, same_name};

    use super::*;
    use crate::service::search::{last_day, query::folded};

    const WORDS: [&str; 9] = ["CSE", "cse", "12", "120", "2", "Éclair", "e\u{301}", "도예", "도"];

    fn listing_of(items: impl IntoIterator<Item = Item>) -> Arc<Listing> {
        let mut ledger = Ledger::default();
        ledger.edit("test", &Edit::items(items), Millis(0)).unwrap();
        Listings::default().keep(ledger.catalogue().clone())
    }

    fn words(random: &mut SmallRng) -> String {
        let count = random.random_range(0..3);
        WORDS.sample(random, count).copied().collect::<Vec<_>>().join(" ")
    }

    fn any_item(number: u32, random: &mut SmallRng) -> Item {
        let day = date(2027, 3, random.random_range(1..15));
        let (days, until) =
            ([Weekday::Monday].into_iter().collect(), random.random_bool(0.5).then_some(day));
        let meetings = [
            Meeting::Weekly(Weekly { days, start: 60, end: 120, from: None, until }),
            Meeting::Dated(Dated { start: day.at(9, 0, 0, 0), end: day.at(10, 0, 0, 0) }),
        ];
        Item {
            title: words(random),
            term: ["", "spring"][random.random_range(0..2)].into(),
            tags: words(random).split_whitespace().map(Into::into).collect(),
            capacity: Some(random.random_range(0..2)),
            meetings: meetings.into_iter().filter(|_| random.random()).collect(),
            ..Item::new(format!("i{number}"))
        }
    }

    fn matches(search: &Search, catalogue: &Catalogue, stock: &Stock) -> bool {
        let item = &stock.item;
        let text = folded(&format!("{} {} {}", item.id, item.title, item.tags.join(" ")));
        search.term.as_ref().is_none_or(|term| item.term == term)
            && search.free.is_none_or(|free| free == (catalogue.free(stock) != Some(0)))
            && search.tag.as_ref().is_none_or(|tag| item.tags.iter().any(|it| same_name(it, tag)))
            && search.day.is_none_or(|day| item.meetings.iter().any(|meeting| day.has(meeting)))
            && search.not_over_on.is_none_or(|day| last_day(item).is_none_or(|last| day <= last))
            && search.words.iter().all(|word| text.contains(word))
    }

    #[tokio::test]
    async fn the_index_finds_what_trying_each_item_would() {
        let random = &mut SmallRng::seed_from_u64(1);
        let listing = listing_of((0..150).map(|number| any_item(number, random)));
        let (catalogue, mut hits) = (&listing.catalogue, 0);
        for _ in 0..400 {
            let mut search = Search::default().with_words(&words(random)).unwrap();
            if let Some(day) = ["mon", "wed", "2027-03-08"].get(random.random_range(0..6)) {
                search = search.with_day(day).unwrap();
            }
            search.tag = random.random_bool(0.2).then(|| "cse".into());
            search.term = random.random_bool(0.2).then(|| "spring".into());
            search.free = random.random_bool(0.3).then(|| random.random());
            search.not_over_on = random.random_bool(0.3).then_some(date(2027, 3, 8));

            let found: Vec<_> = listing.matching(&search, 0).await.map(|it| &it.item.id).collect();
            let tried = catalogue.iter().filter(|stock| matches(&search, catalogue, stock));
            assert_eq!(found, tried.map(|it| &it.item.id).collect::<Vec<_>>(), "{search:?}");
            hits += found.len();
        }
        assert!(hits > 5000, "{hits}");
    }

    #[tokio::test]
    async fn whole_words_come_first() {
        let listing = listing_of(["CSE 120", "CSE 12", "ART 12"].map(Item::new));
        let found = listing.find(&Search::default().with_words("cse 12").unwrap()).await;
        assert_eq!(found.best_first().collect::<Vec<_>>(), [1, 0]);
    }
}
