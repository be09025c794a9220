//! The smallest machine: a list of what it was told.

use rushline_journal::{Driver, Machine};
use rushline_ledger::Millis;
use serde::{Deserialize, Serialize};

pub type Kept = Tally<true>;
pub type Brief = Tally<false>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally<const KEEPS_HISTORY: bool> {
    pub words: Vec<String>,
    #[serde(skip)]
    pub replayed: usize,
    #[serde(skip)]
    fresh: Vec<String>,
}

impl<const KEEPS_HISTORY: bool> Tally<KEEPS_HISTORY> {
    /// Gives the word's place, from 1.
    pub fn add(&mut self, word: &str) -> usize {
        self.words.push(word.into());
        self.fresh.push(word.into());
        self.words.len()
    }
}

impl<const KEEPS_HISTORY: bool> Machine for Tally<KEEPS_HISTORY> {
    type Event = String;

    const JOURNAL: &'static str = if KEEPS_HISTORY { "kept" } else { "brief" };
    const SNAPSHOT_LAYOUT: u32 = 1;
    const KEEPS_HISTORY: bool = KEEPS_HISTORY;

    fn replay(&mut self, word: &String, _: Millis) {
        self.words.push(word.clone());
        self.replayed += 1;
    }

    fn settle(&mut self, _: Millis) {}

    fn wake_at(&self) -> Option<Millis> {
        None
    }

    fn take_events(&mut self) -> impl Iterator<Item = String> {
        self.fresh.drain(..)
    }
}

/// Takes a turn for each word.
#[track_caller]
pub fn say<const KEEPS_HISTORY: bool>(driver: &mut Driver<Tally<KEEPS_HISTORY>>, words: &str) {
    for word in words.split(' ') {
        driver.write(|tally, _| tally.add(word)).unwrap();
    }
}

#[track_caller]
pub fn heard<const KEEPS_HISTORY: bool>(driver: &mut Driver<Tally<KEEPS_HISTORY>>) -> String {
    driver.catch_up().unwrap();
    driver.machine().words.join(" ")
}
