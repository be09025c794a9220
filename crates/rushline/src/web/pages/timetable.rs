//! `/timetable`: a week for each term, and a list of what has a date.

use std::collections::BTreeMap;

use askama::Template;
use jiff::civil::Weekday;
use rushline_ledger::{Meeting, Weekly};

use super::{
    Shown, Visit,
    card::Card,
    locale::{Locale, clock},
};

/// The colours in pages.css.
const HUES: usize = 6;
const DAY: u16 = 24 * 60;

#[derive(Template)]
#[template(path = "web/pages/html/timetable.html")]
struct Timetable<'a> {
    v: &'a Locale,
    weeks: Vec<Week<'a>>,
    /// The id of each list's heading, and its meetings.
    dated: [(&'static str, Vec<(&'a Meeting, &'a Card)>); 2],
    untimed: Vec<&'a Card>,
    is_empty: bool,
    has_endless: bool,
}

struct Week<'a> {
    term: &'a str,
    hours: std::ops::Range<u16>,
    days: Vec<(Weekday, Vec<Block<'a>>)>,
}

#[derive(Clone, Copy)]
struct Block<'a> {
    card: &'a Card,
    meeting: &'a Meeting,
    weekly: &'a Weekly,
    hue: usize,
}

pub async fn page(visit: Visit) -> Shown {
    let (scene, cards) = visit.look(|ledger, me, _| Card::held(ledger, me)).await?;
    let (v, mut terms) = (&scene.locale, BTreeMap::<_, Vec<_>>::new());
    let (mut coming, mut past) = (Vec::new(), Vec::new());
    for (hue, card) in (0..HUES).cycle().zip(&cards) {
        for meeting in &card.item.meetings {
            match meeting {
                Meeting::Weekly(weekly) => {
                    let block = Block { card, meeting, weekly, hue };
                    terms.entry(card.item.term.as_str()).or_default().push(block);
                }
                Meeting::Dated(dated) if dated.end.date() < v.today => past.push((meeting, card)),
                Meeting::Dated(_) => coming.push((meeting, card)),
            }
        }
    }
    coming.sort_by_key(|&(meeting, _)| meeting);
    past.sort_by_key(|&(meeting, _)| std::cmp::Reverse(meeting));
    let timetable = Timetable {
        v,
        has_endless: terms.values().flatten().any(|block| block.weekly.until.is_none()),
        weeks: terms.into_iter().map(|(term, blocks)| Week::of(term, blocks)).collect(),
        dated: [("coming", coming), ("past", past)],
        untimed: cards.iter().filter(|card| card.item.meetings.is_empty()).collect(),
        is_empty: cards.is_empty(),
    };
    Ok(visit.show(&scene, "timetable", "", timetable))
}

impl<'a> Week<'a> {
    fn of(term: &'a str, mut blocks: Vec<Block<'a>>) -> Self {
        blocks.sort_by_key(|block| block.weekly.start);
        let first = blocks.first().map_or(0, |block| block.weekly.start / 60);
        let last = blocks.iter().map(|block| block.weekly.end.min(DAY).div_ceil(60)).max();
        let on = |day| blocks.iter().copied().filter(|it| it.weekly.days.contains(day)).collect();
        let days = Weekday::Monday.cycle_forward().take(7).map(|day| (day, on(day)));
        let is_shown = |(day, blocks): &(Weekday, Vec<_>)| {
            !blocks.is_empty() || !matches!(day, Weekday::Saturday | Weekday::Sunday)
        };
        Self { term, hours: first..last.unwrap_or(first), days: days.filter(is_shown).collect() }
    }

    /// The classes that put a block in its place. The pages' policy allows no inline style.
    fn place(&self, block: &Block) -> String {
        let start = block.weekly.start.saturating_sub(self.hours.start * 60) / 5;
        let length = (block.weekly.end.min(DAY).saturating_sub(block.weekly.start) / 5).max(1);
        format!("a{} b{} c{} d{}", start / 12, start % 12, length / 12, length % 12)
    }

    fn marks(&self) -> impl Iterator<Item = String> {
        self.hours.clone().map(|hour| clock(hour * 60))
    }
}

impl Block<'_> {
    fn time(&self) -> String {
        format!("{}–{}", clock(self.weekly.start), clock(self.weekly.end))
    }
}
