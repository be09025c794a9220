//! Several nodes on one store, where a seed picks every request, edit, clock step and mishap.
//!
//! `SEED=7` runs that seed alone, and `SEEDS=5000` runs more than usual.
#![cfg(test)]

mod clients;
mod dice;
mod paths;
mod store;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use paths::Paths;
use world::World;

const USUAL_SEEDS: u64 = 16;
const STEPS: usize = 400;

#[test]
fn every_promise_holds_through_crashes_and_failed_commits() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = match setting("SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("SEEDS").unwrap_or(USUAL_SEEDS),
    };
    let mut paths = Paths::default();
    for seed in seeds.clone() {
        let ran = catch_unwind(AssertUnwindSafe(|| World::new(seed, &mut paths).run(STEPS)));
        assert!(ran.is_ok(), "run this again with SEED={seed}");
    }
    println!("{paths:#?}");
    if seeds.count() as u64 >= USUAL_SEEDS {
        paths.assert_all_were_taken();
    }
}
