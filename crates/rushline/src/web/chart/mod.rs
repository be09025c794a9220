//! A line chart as SVG, which needs no script. Line `n` and its key have the class `cn`.

use askama::Template;

/// The plot's size, in the SVG's units.
const WIDTH: f64 = 700.0;
const HEIGHT: f64 = 200.0;

#[derive(Template)]
#[template(path = "web/chart/chart.html")]
pub struct Chart {
    pub title: &'static str,
    pub note: &'static str,
    lines: Vec<Line>,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

struct Line {
    name: String,
    /// As a `polyline` takes them.
    points: String,
}

struct Tick {
    at: f64,
    label: String,
}

/// A name, and values by seconds. Negative seconds are in the past.
pub type Series = (String, Vec<(f64, f64)>);

impl Chart {
    pub fn new(title: &'static str, note: &'static str, unit: &str, series: Vec<Series>) -> Self {
        Self::against(title, note, (" s", unit), series)
    }

    /// With the units of both axes, for series that are not by seconds.
    pub fn against(
        title: &'static str,
        note: &'static str,
        units: (&str, &str),
        series: Vec<Series>,
    ) -> Self {
        let across = || series.iter().flat_map(|(_, points)| points).map(|point| point.0);
        let span = (across().fold(0.0, f64::min), across().fold(0.001, f64::max));
        Self::over(title, note, units, span, 1.0, series)
    }

    /// The last `seconds`, however few of them the series cover.
    pub fn recent(
        title: &'static str,
        note: &'static str,
        seconds: f64,
        series: Vec<Series>,
    ) -> Self {
        let ago = |share: f64| match seconds * share / 60.0 {
            0.0 => "now".into(),
            minutes => format!("{minutes} min ago"),
        };
        let x_ticks = [1.0, 0.5, 0.0].map(|it| Tick { at: (1.0 - it) * WIDTH, label: ago(it) });
        // At least 5 high, so that no tick is a fraction of a person.
        Self {
            x_ticks: x_ticks.into(),
            ..Self::over(title, note, ("", ""), (-seconds, 0.0), 5.0, series)
        }
    }

    fn over(
        title: &'static str,
        note: &'static str,
        (x_unit, y_unit): (&str, &str),
        (left, right): (f64, f64),
        least_top: f64,
        series: Vec<Series>,
    ) -> Self {
        let points = series.iter().flat_map(|(_, points)| points);
        let highest = points.map(|point| point.1).fold(least_top, f64::max);
        let top = (highest / round_step(highest)).ceil() * round_step(highest);
        let (x, y) = (
            |at: f64| (at - left) / (right - left) * WIDTH,
            |value: f64| HEIGHT - value / top * HEIGHT,
        );

        let lines = series.iter().map(|(name, points)| {
            let points = points.iter().map(|&(at, value)| format!("{:.1},{:.1} ", x(at), y(value)));
            Line { name: name.clone(), points: points.collect() }
        });
        Self {
            title,
            note,
            lines: lines.collect(),
            x_ticks: ticks(left, right, round_step(right - left), x_unit, x),
            y_ticks: ticks(0.0, top, round_step(highest), y_unit, y),
        }
    }
}

/// The step of 1, 2 or 5 times a power of ten that covers `range` in five steps or fewer.
fn round_step(range: f64) -> f64 {
    let power = 10f64.powf((range / 5.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    steps.into_iter().find(|step| step * 5.0 >= range).unwrap_or(10.0 * power)
}

fn ticks(start: f64, end: f64, step: f64, unit: &str, place: impl Fn(f64) -> f64) -> Vec<Tick> {
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let values = (-5..=5).map(|index| f64::from(index) * step);
    let values = values.filter(|value| (start * 1.001..=end * 1.001).contains(value));
    values
        .map(|value| Tick { at: place(value).round(), label: format!("{value:.decimals$}{unit}") })
        .collect()
}
