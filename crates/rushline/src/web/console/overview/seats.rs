//! How sign-ups stand.

use std::cmp::Reverse;

use rushline_ledger::{Catalogue, Millis, Rules, Stock};
use rushline_sheets::values::Zone;

use crate::web::console::{items::ItemRow, show};

const FULLEST: usize = 8;

#[derive(Default)]
pub struct Seats {
    pub items: usize,
    pub full: usize,
    pub taken: u64,
    pub waiting: usize,
    pub fullest: Vec<ItemRow>,
    pub is_open: bool,
    pub opening: String,
}

impl Seats {
    pub fn of(catalogue: &Catalogue, rules: &Rules, now: Millis) -> Self {
        let (is_open, opening) = opening(rules, now);
        let mut seats = Self { is_open, opening, ..Self::default() };
        let mut wanted: Vec<(_, &Stock)> = Vec::new();
        for stock in catalogue.iter().filter(|stock| stock.item.cancelled.is_none()) {
            let (free, waiting) = (catalogue.free(stock), stock.waitlist().len());
            seats.items += 1;
            seats.full += usize::from(free == Some(0));
            seats.taken += stock.taken;
            seats.waiting += waiting;
            if stock.taken > 0 || waiting > 0 {
                let share = |free| (stock.taken * 1000).checked_div(stock.taken + free);
                let rank = (free.and_then(share), waiting, stock.taken);
                wanted.push(((Reverse(rank), &stock.item.id), stock));
            }
        }
        if wanted.len() > FULLEST {
            wanted.select_nth_unstable_by_key(FULLEST, |it| it.0);
            wanted.truncate(FULLEST);
        }
        wanted.sort_unstable_by_key(|it| it.0);
        seats.fullest = wanted.iter().map(|(_, stock)| ItemRow::of(catalogue, stock)).collect();
        seats
    }
}

/// Whether some phase is open, and a few words on it.
fn opening(rules: &Rules, now: Millis) -> (bool, String) {
    let zone = Zone::of(rules).unwrap_or_default();
    let time = |at| format!("{} ({})", show::time(&zone, at), zone.name());
    let open: Vec<_> = rules.phases.iter().filter(|phase| phase.is_open(now)).collect();
    let next = rules.phases.iter().filter_map(|phase| phase.opens).filter(|&at| at > now).min();
    if rules.phases.is_empty() || open.iter().any(|phase| phase.groups.is_empty()) {
        (true, "Open to everyone".into())
    } else if !open.is_empty() {
        let groups: Vec<_> = open.iter().map(|phase| phase.groups.join(", ")).collect();
        (true, format!("Open to {}", groups.join(", ")))
    } else {
        (false, next.map_or("Closed".into(), |at| format!("Opens {}", time(at))))
    }
}
