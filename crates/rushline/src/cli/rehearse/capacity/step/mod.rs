//! Judges one step from its answers. Nothing here reads a clock.

use std::{collections::BTreeMap, time::Duration};

use http::uri::PathAndQuery;
use serde::Serialize;

use super::Search;
use crate::cli::rehearse::{browser::Reply, outcome::Outcome, tally::Times};

/// The share of a step's requests that may be late or not served.
const MISSES_ALLOWED: f64 = 0.01;
/// The share of the rate by which the site may fall behind, since a backlog is noisy.
const GROWTH_ALLOWED: f64 = 0.02;
/// A thread that is this busy reads answers late, which looks like a slow site.
const CROWD_SATURATED: f64 = 0.8;

/// One rate, and how the site did at it.
#[derive(Debug, Default, Serialize)]
pub(super) struct Step {
    /// Requests a second.
    pub rate: u32,
    pub sent: u64,
    pub served: u64,
    pub served_per_second: f64,
    /// Of those that were served, from when they were due.
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    /// Why it was not served well, and whose doing that was. Both are `None` if it was.
    pub shortfall: Option<Shortfall>,
    pub limit: Option<Limit>,
    /// The answers of the requests that were not served, and the path of the first.
    pub not_served: BTreeMap<String, u64>,
    pub not_served_path: Option<String>,
    /// The mean time that the site took over a request that it served.
    #[serde(skip)]
    pub site_time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Shortfall {
    NotServed,
    Late,
    /// Requests came faster than answers.
    FellBehind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Limit {
    Site,
    /// A waiting room held people.
    Room,
    /// `--connections`.
    Connections,
    /// The machine that sends the requests.
    Crowd,
    /// Redirects or 4xx at the first step, which no lower rate would mend.
    Paths,
}

/// One request and its answer. Times are into the step.
pub(super) struct Exchange {
    pub path: PathAndQuery,
    pub due: Duration,
    /// When this machine got round to it. It then waited for a connection until `reply.sent`.
    pub begun: Duration,
    pub reply: Reply,
}

/// A step that is under way.
pub(super) struct Trial {
    search: Search,
    /// The site's time for a request without load, once a step has shown it.
    unloaded: Option<Duration>,
    step: Step,
    answered: u64,
    late: u64,
    held: u64,
    /// Turned away with anything but a 429.
    misdirected: u64,
    times: Times,
    last_served: Duration,
    /// Sums, over the requests that were served, of the parts of their latency.
    crowd_time: Duration,
    connection_time: Duration,
    site_time: Duration,
    /// For each third of the step, the sum of the backlogs that its requests met, and their number.
    backlogs: [(u64, u64); 3],
}

impl Step {
    pub fn is_good(&self) -> bool {
        self.limit.is_none()
    }
}

/// The site's time for a request in its quickest good step.
pub(super) fn quickest(steps: &[Step]) -> Option<Duration> {
    steps.iter().filter(|step| step.is_good()).map(|step| step.site_time).min()
}

impl Trial {
    pub fn new(rate: u32, search: Search, unloaded: Option<Duration>) -> Self {
        Self {
            search,
            unloaded,
            step: Step { rate, ..Step::default() },
            answered: 0,
            late: 0,
            held: 0,
            misdirected: 0,
            times: Times::default(),
            last_served: Duration::ZERO,
            crowd_time: Duration::ZERO,
            connection_time: Duration::ZERO,
            site_time: Duration::ZERO,
            backlogs: Default::default(),
        }
    }

    pub fn planned(&self) -> u64 {
        (self.search.step.as_secs_f64() * f64::from(self.step.rate)).ceil() as u64
    }

    /// When the next request is due. They are evenly spaced, so that only overload makes a queue.
    /// `None` once all are sent, or as soon as the step is lost, to spare the site the rest.
    pub fn next_due(&self) -> Option<Duration> {
        let is_lost = self.is_too_many(self.unserved() + self.late) || self.is_far_behind();
        (self.step.sent < self.planned() && !is_lost).then(|| self.sending_time())
    }

    pub fn count_sent(&mut self) {
        let (third, backlog) = ((self.step.sent * 3 / self.planned()).min(2), self.backlog());
        let (sum, count) = &mut self.backlogs[third as usize];
        (*sum, *count) = (*sum + backlog, *count + 1);
        self.step.sent += 1;
    }

    pub fn count_answer(&mut self, Exchange { path, due, begun, reply }: Exchange) {
        self.answered += 1;
        let outcome = Outcome::of_page(&reply);
        if outcome != Outcome::Served {
            self.held += u64::from(reply.is_held());
            self.misdirected += u64::from(outcome == Outcome::TurnedAway && !reply.is_throttled());
            *self.step.not_served.entry(reply.name().to_string()).or_default() += 1;
            self.step.not_served_path.get_or_insert_with(|| path.to_string());
            return;
        }
        let latency = reply.received.saturating_sub(due);
        self.step.served += 1;
        self.late += u64::from(latency > self.search.within);
        self.times.add(latency);
        self.last_served = self.last_served.max(reply.received);
        self.crowd_time += begun.saturating_sub(due);
        self.connection_time += reply.sent.saturating_sub(begun);
        self.site_time += reply.received.saturating_sub(reply.sent);
    }

    /// Requests that are still unanswered count as late. `busy` is the share of the sending time
    /// for which the crowd's thread had work to do.
    pub fn finish(self, busy: f64) -> Step {
        let shortfall = self.shortfall();
        let limit = shortfall.map(|shortfall| self.limit(shortfall, busy));
        let (sent, served) = (self.step.sent as f64, self.step.served as f64);
        let overall = served / self.last_served.max(self.sending_time()).as_secs_f64();
        // That is too low by the wait for the last answers, which a steady load would not have.
        let steady = (f64::from(self.step.rate) - self.falling_behind()) * served / sent;
        let per_second = if shortfall.is_none() { steady.max(overall) } else { overall };
        let quantile = |share| (served > 0.0).then(|| self.times.quantile_ms(share));
        Step {
            served_per_second: (per_second * 10.0).round() / 10.0,
            p50_ms: quantile(0.5),
            p99_ms: quantile(0.99),
            shortfall,
            limit,
            site_time: self.mean(self.site_time),
            ..self.step
        }
    }

    fn shortfall(&self) -> Option<Shortfall> {
        let (unserved, late) = (self.unserved(), self.late + self.backlog());
        if self.is_too_many(unserved + late) {
            return Some(if unserved >= late { Shortfall::NotServed } else { Shortfall::Late });
        }
        let was_cut_short = self.step.sent < self.planned();
        let is_growing = self.falling_behind() > GROWTH_ALLOWED * f64::from(self.step.rate);
        // A backlog of n varies by about its square root.
        let is_chance = self.growth() <= 2.0 * self.mean_backlog(1).max(1.0).sqrt();
        (was_cut_short || is_growing && !is_chance).then_some(Shortfall::FellBehind)
    }

    fn limit(&self, shortfall: Shortfall, busy: f64) -> Limit {
        if shortfall == Shortfall::NotServed {
            return match self.unloaded {
                _ if self.held * 2 > self.unserved() => Limit::Room,
                None if self.misdirected * 2 > self.unserved() => Limit::Paths,
                _ => Limit::Site,
            };
        }
        let latency = self.crowd_time + self.connection_time + self.site_time;
        // A site that has slowed fills any number of connections.
        let has_slowed = self.unloaded.is_some_and(|unloaded| {
            self.mean(self.site_time) > unloaded.mul_f64(1.5) + Duration::from_millis(5)
        });
        if busy > CROWD_SATURATED || self.crowd_time * 5 > latency {
            Limit::Crowd
        } else if self.connection_time * 5 > latency && !has_slowed {
            Limit::Connections
        } else {
            Limit::Site
        }
    }

    /// Whether the backlog holds half a second more than it would at twice the unloaded latency.
    fn is_far_behind(&self) -> bool {
        let seconds = self.unloaded.unwrap_or(self.search.within).as_secs_f64() * 2.0 + 0.5;
        self.backlog() as f64 > seconds * f64::from(self.step.rate) + 10.0
    }

    /// How much the backlog grew from the second third to the last. In the first it is still filling.
    fn growth(&self) -> f64 {
        (self.mean_backlog(2) - self.mean_backlog(1)).max(0.0)
    }

    /// The same, in requests a second.
    fn falling_behind(&self) -> f64 {
        self.growth() * f64::from(self.step.rate) * 3.0 / self.planned().max(6) as f64
    }

    fn mean_backlog(&self, third: usize) -> f64 {
        let (sum, count) = self.backlogs[third];
        sum as f64 / count.max(1) as f64
    }

    fn is_too_many(&self, misses: u64) -> bool {
        misses as f64 > MISSES_ALLOWED * self.planned() as f64
    }

    fn sending_time(&self) -> Duration {
        Duration::from_secs(self.step.sent) / self.step.rate
    }

    fn backlog(&self) -> u64 {
        self.step.sent - self.answered
    }

    fn unserved(&self) -> u64 {
        self.answered - self.step.served
    }

    fn mean(&self, sum: Duration) -> Duration {
        sum.div_f64(self.step.served.max(1) as f64)
    }
}

#[cfg(test)]
mod tests;
