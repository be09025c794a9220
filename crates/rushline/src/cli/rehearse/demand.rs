//! Which items people want: a few of them very much.

use rand::{Rng, RngExt, SeedableRng, rngs::SmallRng, seq::SliceRandom};
use rushline_ledger::{Catalogue, Id};

/// The item of rank `n` is wanted in proportion to `1 / n^SKEW`.
const SKEW: f64 = 0.9;
/// Registrars write larger capacities, such as 999, to mean no limit.
const REAL_CAPACITIES: std::ops::Range<u32> = 1..999;

#[derive(Clone, Debug)]
pub struct Demand {
    /// The most wanted first.
    items: Vec<Id>,
    running_weights: Vec<f64>,
}

impl Demand {
    /// Items that can fill rank above those that cannot; otherwise the order is by chance.
    pub fn new(catalogue: &Catalogue, seed: u64) -> Self {
        let items = catalogue.iter().map(|stock| &stock.item);
        let mut items: Vec<_> = items.filter(|item| item.cancelled.is_none()).collect();
        items.shuffle(&mut SmallRng::seed_from_u64(seed));
        items.sort_by_key(|item| {
            !item.capacity.is_some_and(|seats| REAL_CAPACITIES.contains(&seats))
        });
        let running_weights = (1..).scan(0.0, |total, rank| {
            *total += f64::from(rank).powf(-SKEW);
            Some(*total)
        });
        Self::ranked(items.into_iter().map(|item| item.id.clone()).collect(), running_weights)
    }

    /// `running_weights` gives the weight of the first item, of the first two, and so on.
    pub fn ranked(items: Vec<Id>, running_weights: impl Iterator<Item = f64>) -> Self {
        Self { running_weights: running_weights.take(items.len()).collect(), items }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn by_rank(&self) -> &[Id] {
        &self.items
    }

    pub fn pick(&self, random: &mut impl Rng) -> Option<&Id> {
        let point = random.random::<f64>() * self.running_weights.last()?;
        self.items.get(self.running_weights.partition_point(|&total| total < point))
    }
}
