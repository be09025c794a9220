//! A search's result in words: as text with a plot, or as a page with charts.

use std::fmt;

use askama::Template;
use rushline_ledger::Span;
use rushline_words::grouped;

use super::{
    Capacity, Ending, rates,
    step::{Limit, Shortfall, Step},
};
use crate::{cli::rehearse::summary::list_answers, web::chart::Chart};

/// The length of the longest bar, in characters.
const BAR: f64 = 30.0;

#[derive(Template)]
#[template(path = "cli/rehearse/capacity/report.html")]
struct Page<'a> {
    capacity: &'a Capacity,
    charts: [Chart; 2],
}

impl Capacity {
    pub fn html(&self) -> askama::Result<String> {
        let series = |name: &str, value: fn(&Step) -> Option<f64>| {
            let point = |step: &Step| Some((f64::from(step.rate), value(step)?));
            (name.to_owned(), self.by_rate().into_iter().filter_map(point).collect())
        };
        let throughput = vec![
            series("served", |step| Some(step.served_per_second)),
            series("sent", |step| Some(step.rate.into())),
        ];
        let latency = vec![series("p50", |step| step.p50_ms), series("p99", |step| step.p99_ms)];
        let charts = [
            Chart::against(
                "Throughput",
                "Requests a second, by the rate sent. The lines part at the limit.",
                ("/s", ""),
                throughput,
            ),
            Chart::against(
                "Latency",
                "Of the requests that were served, by the rate sent.",
                ("/s", " ms"),
                latency,
            ),
        ];
        Page { capacity: self, charts }.render()
    }

    fn by_rate(&self) -> Vec<&Step> {
        let mut steps: Vec<_> = self.steps.iter().collect();
        steps.sort_by_key(|step| step.rate);
        steps
    }

    fn headline(&self) -> String {
        let Some(rate) = self.per_second else { return "No step was served well".into() };
        let bound = if self.limit == Some(Limit::Site) { "about" } else { "at least" };
        format!("The site serves {bound} {} requests a second", rate_in_words(rate))
    }

    /// What ended the climb, and what to do with the number.
    fn remarks(&self) -> Vec<String> {
        let failure = rates::lowest_failure(&self.steps).map(|step| self.explain(step));
        let ending = match self.ended {
            Ending::Done => None,
            Ending::MaxRate => Some("No step above it was tried. Raise --max-rate to go higher."),
            Ending::MaxTime => Some("Time ran out before the search ended. Raise --max-time."),
            Ending::NotRecovered => Some(
                "The search ended early, since the site still owed answers long after a step. \
                 Check that it has recovered.",
            ),
        };
        let line = self.line_seconds.map(|seconds| {
            format!(
                "At that pace, {} people who send {} requests in all take {}: if they all come at \
                 once, the last in line waits about that long. --people and --requests change \
                 this sum. The gate and its waiting room need no number from you.",
                grouped(self.search.people),
                grouped(self.search.requests),
                Span::seconds(seconds as u64),
            )
        });
        [failure, ending.map(Into::into), line].into_iter().flatten().collect()
    }

    fn explain(&self, step: &Step) -> String {
        let answers = || {
            let path = step.not_served_path.as_deref().unwrap_or_default();
            format!("{}, starting with {path}", list_answers(&step.not_served))
        };
        let cause = match (step.limit, step.shortfall) {
            (Some(Limit::Room), _) => "a waiting room held people. If the room has a `capacity`, \
                 or is not open, this measured the room: aim --url at the site behind it."
                .into(),
            (Some(Limit::Connections), _) => format!(
                "all {} connections were in use, and the site had not slowed. Raise --connections.",
                grouped(self.search.connections)
            ),
            (Some(Limit::Crowd), _) => "this machine could not keep up with its own requests, so \
                 it was the limit and not the site. Use a faster or less busy one."
                .into(),
            (Some(Limit::Paths), _) => format!(
                "requests were turned away ({}). Give --paths only pages that open with no \
                 sign-in or redirect.",
                answers()
            ),
            (_, Some(Shortfall::NotServed)) => format!("requests were not served ({}).", answers()),
            (_, Some(Shortfall::Late)) => format!(
                "over 1% of the answers took longer than --within, which is {}.",
                Span(self.search.within)
            ),
            _ => "requests came faster than the site answered them.".into(),
        };
        format!("At {} a second, {cause}", grouped(step.rate))
    }
}

impl Step {
    /// The rate sent, the rate served, p50 and p99.
    fn figures(&self) -> [String; 4] {
        let [p50, p99] =
            [self.p50_ms, self.p99_ms].map(|ms| ms.map_or("-".into(), |ms| format!("{ms:.1}")));
        [grouped(self.rate), rate_in_words(self.served_per_second), p50, p99]
    }

    fn verdict(&self) -> String {
        match self.shortfall {
            None => String::new(),
            Some(Shortfall::NotServed) => list_answers(&self.not_served),
            Some(Shortfall::Late) => "late".into(),
            Some(Shortfall::FellBehind) => "fell behind".into(),
        }
    }
}

fn rate_in_words(rate: f64) -> String {
    if rate < 10.0 { rate.to_string() } else { grouped(rate.round()) }
}

impl fmt::Display for Capacity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let highest = self.steps.iter().map(|step| f64::from(step.rate)).fold(1.0, f64::max);
        let length = |rate: f64| (rate / highest * BAR).ceil() as usize;
        writeln!(out, " sent/s  served/s   p50 ms   p99 ms  # served, . not")?;
        for step in self.by_rate() {
            let [sent, served, p50, p99] = step.figures();
            let (bar, whole) =
                ("#".repeat(length(step.served_per_second)), length(step.rate.into()));
            let row = format!(
                "{sent:>7} {served:>9} {p50:>8} {p99:>8}  {bar:.<whole$} {}",
                step.verdict()
            );
            writeln!(out, "{}", row.trim_end())?;
        }
        writeln!(out, "\n{}.", self.headline())?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "{remark}"))
    }
}
