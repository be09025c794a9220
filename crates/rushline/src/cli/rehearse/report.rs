//! The HTML report: one file that fetches nothing.

use askama::Template;

use super::{
    Summary,
    fills::Fill,
    tally::{Slice, Tally},
};
use crate::web::chart::{Chart, Series};

pub struct Report {
    pub summary: Summary,
    pub(super) tally: Tally,
    pub(super) fills: Vec<Fill>,
}

#[derive(Template)]
#[template(path = "cli/rehearse/report.html")]
struct Page<'a> {
    summary: &'a Summary,
    charts: Vec<Chart>,
    fills: &'a [Fill],
}

impl Report {
    pub fn html(&self) -> askama::Result<String> {
        let mut charts = vec![self.throughput(), self.latency()];
        charts.extend((!self.fills.is_empty()).then(|| self.filling()));
        Page { summary: &self.summary, charts, fills: &self.fills }.render()
    }

    fn throughput(&self) -> Chart {
        let rate = |count: u64| Some(count as f64 / self.tally.slice.as_secs_f64());
        let series = vec![
            self.series("served or refused", |slice| rate(slice.served)),
            self.series("due", |slice| rate(slice.due)),
            self.series("failed", |slice| rate(slice.failed)),
            self.series("turned away", |slice| rate(slice.turned_away)),
        ];
        Chart::new(
            "Throughput",
            "Requests a second. Answers below the line of those due are a stall.",
            "",
            series,
        )
    }

    fn latency(&self) -> Chart {
        let quantile = |name, share| {
            self.series(name, |slice| (slice.due > 0).then(|| slice.times.quantile_ms(share)))
        };
        let series = vec![quantile("p50", 0.5), quantile("p99", 0.99), quantile("worst", 1.0)];
        Chart::new("Latency", "From when each request was due until its answer.", " ms", series)
    }

    fn filling(&self) -> Chart {
        let first_full = |fill: &Fill| fill.seconds_to_fill().unwrap_or(self.summary.seconds);
        let end = self.fills.iter().map(first_full).fold(0.0, f64::max) * 1.1;
        let series = self.fills.iter().map(|fill| {
            let share = |taken: u64| taken as f64 * 100.0 / f64::from(fill.capacity);
            let shown: Vec<_> = fill.taken.iter().take_while(|(at, _)| *at <= end).collect();
            // A few hundred points draw as well as a million.
            let thinned = shown.iter().step_by(shown.len() / 300 + 1);
            let points = thinned.chain(shown.last()).map(|&&(at, taken)| (at, share(taken)));
            (fill.item.to_string(), steps(points, end))
        });
        Chart::new(
            "How fast the popular items filled",
            "The share of seats taken.",
            "%",
            series.collect(),
        )
    }

    /// The slice that the rush ended in is left out, since it is only partly filled.
    fn series(&self, name: &str, value: impl Fn(&Slice) -> Option<f64>) -> Series {
        let slices = &self.tally.slices;
        let whole = slices.iter().take(slices.len().saturating_sub(1).max(1));
        let points = (1..).zip(whole).filter_map(|(index, slice)| {
            Some(((self.tally.slice * index).as_secs_f64(), value(slice)?))
        });
        (name.into(), points.collect())
    }
}

/// Seats are taken at an instant, so each value holds until the next, and the last until `end`.
fn steps(points: impl Iterator<Item = (f64, f64)>, end: f64) -> Vec<(f64, f64)> {
    let (mut points, mut line) = (points.peekable(), Vec::new());
    while let Some((at, value)) = points.next() {
        line.extend([(at, value), (points.peek().map_or(end, |next| next.0), value)]);
    }
    line
}

#[test]
fn a_count_is_drawn_level_until_it_changes() {
    let line = steps([(0.0, 0.0), (2.0, 50.0)].into_iter(), 3.0);
    assert_eq!(line, [(0.0, 0.0), (2.0, 0.0), (2.0, 50.0), (3.0, 50.0)]);
}
