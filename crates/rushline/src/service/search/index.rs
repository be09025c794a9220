//! Which items have each word, tag, term and day. It knows nothing of seat counts.

use std::collections::{BTreeMap, HashMap};

use fixedbitset::FixedBitSet;
use jiff::civil::{Date, Weekday};
use memchr::memmem::Finder;
use rushline_ledger::{Catalogue, Id, Item, Meeting};

use super::query::{Day, Search, folded};

/// Positions in the catalogue, rising.
type Positions = Vec<u32>;

#[derive(Default)]
pub struct Index {
    items: usize,
    /// Every different word, each followed by a space. Far shorter than the items' text.
    words: String,
    /// Where each word ends in `words`.
    word_ends: Vec<usize>,
    /// The items with word `n` are `with_word[word_starts[n]..word_starts[n + 1]]`.
    with_word: Vec<u32>,
    word_starts: Vec<usize>,
    /// By folded name, with the name as first written.
    tags: BTreeMap<String, (Id, Positions)>,
    terms: BTreeMap<Id, Positions>,
    weekdays: [FixedBitSet; 7],
    weekly: FixedBitSet,
    on_date: HashMap<Date, Positions>,
    /// The last day of each item that has one, earliest first. A cancelled item's is long past.
    last_days: Vec<(Date, u32)>,
}

impl Index {
    pub(super) fn of(catalogue: &Catalogue) -> Self {
        let mut index = Self { items: catalogue.len(), ..Self::default() };
        let mut words = HashMap::<Id, Positions>::new();
        for (at, stock) in (0..).zip(catalogue.iter()) {
            let item = &*stock.item;
            let texts = [item.course.as_str(), &item.title, &item.id].into_iter();
            let texts = texts.chain(item.tags.iter().map(Id::as_str));
            for text in texts.chain(item.kept.values().map(String::as_str)) {
                for word in folded(text).split_whitespace() {
                    words.entry(word.into()).or_default().push(at);
                }
            }
            index.add(item, at);
        }
        // In order, so that the words which a search finds lie together in memory.
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_unstable();
        index.word_starts.push(0);
        for (word, positions) in words {
            index.words.push_str(&word);
            index.word_ends.push(index.words.len());
            index.words.push(' ');
            index.with_word.extend(positions);
            index.word_starts.push(index.with_word.len());
        }
        index.last_days.sort_unstable();
        index
    }

    fn add(&mut self, item: &Item, at: u32) {
        for tag in &item.tags {
            self.tags.entry(folded(tag)).or_insert_with(|| (tag.clone(), Vec::new())).1.push(at);
        }
        self.terms.entry(item.term.clone()).or_default().push(at);
        for meeting in &item.meetings {
            for (day, set) in Weekday::Monday.cycle_forward().zip(&mut self.weekdays) {
                if meeting.starts_on(day) {
                    set.grow_and_insert(at as usize);
                }
            }
            match meeting {
                Meeting::Weekly(_) => self.weekly.grow_and_insert(at as usize),
                Meeting::Dated(it) => self.on_date.entry(it.start.date()).or_default().push(at),
            }
        }
        self.last_days.extend(last_day(item).map(|day| (day, at)));
    }

    pub fn tags(&self) -> impl ExactSizeIterator<Item = &Id> {
        self.tags.values().map(|(name, _)| name)
    }

    pub fn terms(&self) -> impl Iterator<Item = &Id> {
        self.terms.keys().filter(|term| !term.is_empty())
    }

    pub fn has_weekly_items(&self) -> bool {
        !self.weekly.is_empty()
    }

    pub fn has_dated_items(&self) -> bool {
        !self.on_date.is_empty()
    }

    /// Whether any item is cancelled, or met for the last time before `today`.
    pub fn has_past_items(&self, today: Date) -> bool {
        self.last_days.first().is_some_and(|&(day, _)| day < today)
    }

    /// What matches apart from seat counts, and what has every word whole.
    pub(super) fn find(
        &self,
        search: &Search,
        catalogue: &Catalogue,
    ) -> (FixedBitSet, FixedBitSet) {
        let mut all = self.set(None);
        all.insert_range(..);
        let mut best = all.clone();
        for word in &search.words {
            let (within, whole) = self.with(word);
            all.intersect_with(&within);
            best.intersect_with(&whole);
        }
        if let Some(tag) = &search.tag {
            all.intersect_with(&self.set(self.tags.get(&folded(tag)).map(|it| &it.1)));
        }
        if let Some(term) = &search.term {
            all.intersect_with(&self.set(self.terms.get(term.as_str())));
        }
        if let Some(today) = search.not_over_on {
            let over = self.last_days.iter().take_while(|&&(day, _)| day < today);
            over.for_each(|&(_, at)| all.remove(at as usize));
        }
        let on = |day: Weekday| &self.weekdays[day.to_monday_zero_offset() as usize];
        match search.day {
            None => {}
            Some(Day::Weekday(day)) => all.intersect_with(on(day)),
            Some(Day::Date(date)) => {
                all.intersect_with(on(date.weekday()));
                let mut meeting = self.set(self.on_date.get(&date));
                let runs =
                    |&at: &usize| catalogue.nth(at).is_some_and(|it| runs_on(&it.item, date));
                meeting.extend(all.intersection(&self.weekly).filter(runs));
                all.intersect_with(&meeting);
            }
        }
        (all, best)
    }

    /// The items with `part` within a word, and those with it as a whole word.
    fn with(&self, part: &str) -> (FixedBitSet, FixedBitSet) {
        let (mut within, mut whole) = (self.set(None), self.set(None));
        let (finder, mut next, mut from) = (Finder::new(part), 0, 0);
        while let Some(offset) = finder.find(&self.words.as_bytes()[from..]) {
            let word = next + gallop(&self.word_ends[next..], from + offset);
            let Some(&end) = self.word_ends.get(word) else { break };
            let has = &self.with_word[self.word_starts[word]..self.word_starts[word + 1]];
            has.iter().for_each(|&at| within.insert(at as usize));
            let start = word.checked_sub(1).map_or(0, |before| self.word_ends[before] + 1);
            if end - start == part.len() {
                has.iter().for_each(|&at| whole.insert(at as usize));
            }
            (next, from) = (word + 1, end + 1);
        }
        (within, whole)
    }

    fn set(&self, positions: Option<&Positions>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.items);
        positions.into_iter().flatten().for_each(|&at| set.insert(at as usize));
        set
    }
}

/// How many of the rising `ends` are at or before `offset`. Quick when few are.
fn gallop(ends: &[usize], offset: usize) -> usize {
    let mut reach = 1;
    while ends.get(reach).is_some_and(|&end| end <= offset) {
        reach *= 2;
    }
    ends[..reach.min(ends.len())].partition_point(|&end| end <= offset)
}

fn runs_on(item: &Item, date: Date) -> bool {
    item.meetings.iter().any(|meeting| Day::Date(date).has(meeting))
}

/// `None` for an item with no meetings.
pub fn last_day(item: &Item) -> Option<Date> {
    let last_of = |meeting: &Meeting| match meeting {
        Meeting::Weekly(weekly) => weekly.until.unwrap_or(Date::MAX),
        Meeting::Dated(dated) => dated.end.date(),
    };
    item.cancelled.as_ref().map(|_| Date::MIN).or_else(|| item.meetings.iter().map(last_of).max())
}
