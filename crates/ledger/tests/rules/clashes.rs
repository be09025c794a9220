//! Clashes, by example and against a calendar with every half hour written out.

use std::collections::HashSet;

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, Weekday, date},
};
use proptest::{option, prelude::*, test_runner::RngSeed};

use crate::office::*;

#[test]
fn meetings_that_only_touch_do_not_clash() {
    let times =
        [("held", 1000, 1100), ("next", 1100, 1200), ("inside", 1015, 1045), ("over", 900, 1001)];
    let mut office = Office::new(times.map(|(id, start, end)| on_monday(start, end, item(id, 1))));
    office.seat("A", "held");
    assert_eq!(
        ["next", "inside", "over"].map(|id| office.apply("A", id)),
        ["granted", "clash", "clash"]
    );
}

/// Meetings name days from 0 to 20. The calendar runs over a week beyond both ends.
fn day(number: i64) -> Date {
    date(2027, 2, 20).saturating_add(SignedDuration::from_hours(24 * number))
}

fn after(day: Date, half_hours: u16) -> DateTime {
    day.at(0, 0, 0, 0).saturating_add(SignedDuration::from_mins(i64::from(half_hours) * 30))
}

fn meetings() -> impl Strategy<Value = Meeting> {
    let (dates, days) = (|| (0..21i64).prop_map(day), prop::collection::vec(0..7usize, 1..4));
    let lengths = |most: u16| prop_oneof![1..5u16, 1..=most];
    let weekly = (days, 0..48u16, lengths(48), option::of(dates()), option::of(dates()));
    let weekly = weekly.prop_map(|(days, start, length, from, until)| {
        let days = days.iter().filter_map(|&it| Weekday::Monday.cycle_forward().nth(it)).collect();
        Meeting::Weekly(Weekly { days, start: start * 30, end: (start + length) * 30, from, until })
    });
    let dated = (dates(), 0..48u16, lengths(48 * 12)).prop_map(|(day, start, length)| {
        Meeting::Dated(Dated { start: after(day, start), end: after(day, start + length) })
    });
    prop_oneof![2 => weekly, 1 => dated]
}

fn half_hours(meeting: &Meeting) -> HashSet<DateTime> {
    match meeting {
        Meeting::Dated(dated) => (0..48 * 13 + 1)
            .map(|half_hour| after(dated.start.date(), half_hour))
            .filter(|time| (dated.start..dated.end).contains(time))
            .collect(),
        Meeting::Weekly(weekly) => (-10..40)
            .map(day)
            .filter(|&day| weekly.from.is_none_or(|from| from <= day))
            .filter(|&day| weekly.until.is_none_or(|until| day <= until))
            .filter(|day| weekly.days.contains(day.weekday()))
            .flat_map(|day| (weekly.start / 30..weekly.end / 30).map(move |it| after(day, it)))
            .collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn meetings_clash_when_a_calendar_shows_both_at_once(pair in [meetings(), meetings()]) {
        let any = |test: fn(&Meeting) -> bool| pair.iter().any(test);
        let has_dated = any(|it| matches!(it, Meeting::Dated(_)));
        let has_undated = any(|it| matches!(it, Meeting::Weekly(Weekly { from: None, until: None, .. })));
        let overlap = !half_hours(&pair[0]).is_disjoint(&half_hours(&pair[1]));
        let [one, other] = pair.map(|meeting| Item { meetings: vec![meeting], ..Item::default() });

        prop_assert_eq!(one.clashes_with(&other, Clashes::All), overlap && !(has_dated && has_undated));
        prop_assert_eq!(one.clashes_with(&other, Clashes::Weekly), overlap && !has_dated);
        prop_assert!(!one.clashes_with(&other, Clashes::Off));
    }
}
