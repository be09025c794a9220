//! The live charts.

use crate::web::{
    chart::Chart,
    console::{Console, sampler::Sample},
};

type Line = (&'static str, fn(&Sample) -> f64);

const ARRIVALS: [Line; 2] = [("requests", |it| it.arrived), ("failed", |it| it.failed)];
const DECISIONS: [Line; 3] = [
    ("granted", |it| it.granted),
    ("refused", |it| it.refused),
    ("waitlisted", |it| it.waitlisted),
];
const LATENCY: [Line; 2] = [("median", |it| it.median_ms), ("99th percentile", |it| it.p99_ms)];
const ROOM: [Line; 2] = [("inside", |it| it.inside), ("in line", |it| it.in_line)];
const ORIGIN: [Line; 2] = [("running", |it| it.running), ("queued", |it| it.queued)];
const WAITLISTS: [Line; 1] = [("on waitlists", |it| it.on_waitlists)];

type Kind = (&'static str, &'static str, &'static [Line]);

const LINE: Kind = ("Line", "people in the waiting room", &ROOM);

/// Those that mean something on this server, over the last `seconds`.
pub fn charts(console: &Console, seconds: usize, has_items: bool) -> Vec<Chart> {
    let (has_room, is_gate) = (console.has_room(), console.config.origin.is_some());
    let all: [(bool, Kind); 6] = [
        (true, ("Arrivals", "requests a second", &ARRIVALS)),
        (has_room, LINE),
        (is_gate, ("Origin", "requests at once", &ORIGIN)),
        (has_items, ("Decisions", "answers a second", &DECISIONS)),
        (has_items && !has_room, ("Line", "places on waitlists", &WAITLISTS)),
        (true, ("Latency", "milliseconds to answer", &LATENCY)),
    ];
    all.into_iter().filter(|it| it.0).map(|(_, kind)| chart(console, seconds, kind)).collect()
}

pub fn line_chart(console: &Console) -> Chart {
    chart(console, super::SPANS[0].0, LINE)
}

fn chart(console: &Console, seconds: usize, (title, note, lines): Kind) -> Chart {
    let series = lines.iter().map(|&(name, it)| (name.into(), console.sampler.line(seconds, it)));
    Chart::recent(title, note, seconds as f64, series.collect())
}
