//! Times a cancellation on an item with a long waitlist.
//!
//! `cargo run --release --example waitlist_speed`
#![expect(clippy::disallowed_methods, reason = "this times the ledger from outside")]

use std::{
    error::Error,
    time::{Duration, Instant},
};

use rushline_ledger::*;

const NOW: Millis = Millis(0);
const HOLDERS: u32 = 101;

fn main() -> Result<(), Box<dyn Error>> {
    let plain = Item { capacity: Some(HOLDERS), course: "BIO".into(), ..Item::new("hot") };
    let pool = Some(Pool { name: "shared".into(), capacity: HOLDERS });
    let pooled = Item { capacity: None, pool, ..plain.clone() };
    let reserved = vec![Reserve { group: "senior".into(), seats: 5, until: None }];
    let reserving = Item { capacity: Some(HOLDERS + 5), reserved, ..plain.clone() };

    println!("Median of {HOLDERS} cancellations");
    println!("{:<20}{:>8}{:>16}{:>16}", "item", "waiting", "first eligible", "none eligible");
    for (name, item) in [("plain", plain), ("in a pool", pooled), ("with a reserve", reserving)] {
        for waiting in [1000, 10_000, 100_000] {
            let (first, none) = (measure(&item, waiting, true)?, measure(&item, waiting, false)?);
            println!("{name:<20}{waiting:>8}{first:>16.1?}{none:>16.1?}");
        }
    }
    Ok(())
}

/// Waiters who are not eligible have taken another section of the course since they joined.
fn measure(item: &Item, waiting: u32, are_eligible: bool) -> Result<Duration, Box<dyn Error>> {
    let (mut ledger, other) =
        (Ledger::default(), Item { course: "BIO".into(), ..Item::new("other") });
    ledger.edit("bench", &Edit::items([item.clone(), other]), NOW)?;
    for number in 0..HOLDERS + waiting {
        let person = number.to_string();
        ledger.ask(&Ask { waitlist: true, ..Ask::apply("bench", &person, ["hot"]) }, NOW).result?;
        if number >= HOLDERS && !are_eligible {
            ledger.ask(&Ask::apply("bench", &person, ["other"]), NOW).result?;
        }
        ledger.take_events().for_each(drop);
    }
    let mut times = Vec::new();
    for number in 0..HOLDERS {
        let cancel = Ask::new(Action::Cancel, "bench", &number.to_string(), ["hot"]);
        let started = Instant::now();
        ledger.ask(&cancel, NOW).result?;
        times.push(started.elapsed());
        if ledger.take_events().count() != 1 + usize::from(are_eligible) {
            return Err("the waitlist did not move as this benchmark assumes".into());
        }
    }
    times.sort_unstable();
    Ok(times[times.len() / 2])
}
