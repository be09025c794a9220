//! How fast the most wanted items filled, according to the journal.

use rushline_journal::{Machine, Scan, StoreError};
use rushline_ledger::{Event, Grant, Id, Ledger, Millis};

use super::scratch::Scratch;

const ITEMS: usize = 8;

#[derive(Debug)]
pub struct Fill {
    pub item: Id,
    pub title: String,
    pub capacity: u32,
    /// Seconds into the rush, and the seats taken from then on.
    pub taken: Vec<(f64, u64)>,
}

impl Fill {
    pub fn seconds_to_fill(&self) -> Option<f64> {
        self.taken.iter().find(|(_, taken)| *taken >= self.capacity.into()).map(|(at, _)| *at)
    }
}

pub(super) fn read(scratch: &Scratch, began: Millis) -> Result<Vec<Fill>, StoreError> {
    let stocks =
        scratch.demand.by_rank().iter().filter_map(|id| scratch.opening.catalogue().get(id));
    let fills = stocks.filter_map(|stock| {
        let capacity = stock.item.capacity.filter(|&capacity| capacity > 0)?;
        let (item, title) = (stock.item.id.clone(), stock.item.name().into());
        Some(Fill { item, title, capacity, taken: vec![(0.0, stock.taken)] })
    });
    let mut fills: Vec<_> = fills.take(ITEMS).collect();

    for entry in Scan::new(&*scratch.store, Ledger::JOURNAL, scratch.opening.seq()).entries() {
        let entry = entry?;
        let Event::Decision(decision) = entry.event else { continue };
        for fill in &mut fills {
            let seats = |grants: &[Grant]| -> u64 {
                grants
                    .iter()
                    .filter(|it| it.item == fill.item)
                    .map(|it| u64::from(it.quantity))
                    .sum()
            };
            let (added, dropped) = (seats(&decision.added), seats(&decision.dropped));
            if let Some(&(_, before)) = fill.taken.last().filter(|_| added != dropped) {
                let seconds = (entry.at.0 - began.0).max(0) as f64 / 1000.0;
                fill.taken.push((seconds, (before + added).saturating_sub(dropped)));
            }
        }
    }
    Ok(fills)
}
