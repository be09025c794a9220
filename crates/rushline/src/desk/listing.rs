//! A copy of the catalogue, so that searching it never holds up a decision.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use fixedbitset::FixedBitSet;
use rushline_ledger::{Catalogue, Ledger, Stock};
use tokio::sync::{Mutex, OnceCell};

use super::{Index, Search};
use crate::journal::{Journal, Unavailable};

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
pub(super) struct Listings {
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

    /// What matches, in the order that it was imported.
    pub async fn matching(&self, search: &Search) -> impl Iterator<Item = &Stock> + use<'_> {
        self.find(search).await.all.into_ones().filter_map(|at| self.catalogue.nth(at))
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
