//! `--find-capacity`: raises the load on a site in steps, to the most that it serves well.

mod load;
mod rates;
mod report;
mod step;

use std::time::Duration;

use http::{Uri, uri::PathAndQuery};
use indicatif::ProgressBar;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use self::{
    load::Load,
    step::{Limit, Step},
};
use super::CrowdRuntime;
use crate::net::Remote;

/// The longest that a site is given to finish the requests of a step that it could not serve.
const LONGEST_RECOVERY: Duration = Duration::from_secs(30);

/// What counts as served well, and the bounds of the search.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub within: Duration,
    /// How long each step sends for.
    pub step: Duration,
    pub max_rate: u32,
    pub max_time: Duration,
    pub connections: u32,
    pub seed: u64,
    /// The crowd whose line is to be estimated. They do not change the load.
    pub people: u32,
    pub requests: u64,
}

/// The result of a search.
#[derive(Debug, Serialize)]
pub struct Capacity {
    /// Requests a second. `None` if no step was served well.
    #[serde(rename = "capacity")]
    pub per_second: Option<f64>,
    /// What kept the next step up from being served well. `None` if no higher step failed.
    limit: Option<Limit>,
    ended: Ending,
    /// How long the site would take over the crowd's requests.
    line_seconds: Option<f64>,
    /// In the order in which they ran.
    steps: Vec<Step>,
    #[serde(skip)]
    search: Search,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    /// No further step would say much more.
    Done,
    MaxRate,
    MaxTime,
    /// The site still owed answers, so another step would only have harmed it.
    NotRecovered,
}

impl Search {
    /// Until the last request of a step is late.
    pub fn longest_step(&self) -> Duration {
        self.step + self.within
    }
}

pub fn find(
    url: &Uri,
    paths: Vec<PathAndQuery>,
    search: Search,
    progress: &ProgressBar,
) -> anyhow::Result<Capacity> {
    CrowdRuntime::new()?.run(async {
        let mut load = Load::new(Remote::new(url)?, paths, search, progress.clone());
        let mut steps = Vec::new();
        let ended = climb(&mut load, search, &mut steps).await;
        Ok(Capacity::new(search, steps, ended))
    })
}

async fn climb(load: &mut Load, search: Search, steps: &mut Vec<Step>) -> Ending {
    let deadline = Instant::now() + search.max_time;
    while let Some(rate) = rates::next(steps, search.max_rate) {
        if Instant::now() + search.longest_step() > deadline {
            return Ending::MaxTime;
        }
        let step = load.step(rate, step::quickest(steps)).await;
        let is_good = step.is_good();
        steps.push(step);
        if !is_good {
            if rates::next(steps, search.max_rate).is_none() {
                break;
            }
            let recovery = Instant::now() + LONGEST_RECOVERY;
            if !load.drain(recovery.min(deadline)).await {
                return if recovery < deadline { Ending::NotRecovered } else { Ending::MaxTime };
            }
            // A gate or a rate limit in front of the site needs a calm spell too.
            let calm = search.step / 3;
            sleep(calm.min(deadline.saturating_duration_since(Instant::now()))).await;
        }
    }
    if rates::best(steps) == Some(search.max_rate) { Ending::MaxRate } else { Ending::Done }
}

impl Capacity {
    fn new(search: Search, steps: Vec<Step>, ended: Ending) -> Self {
        let good = steps.iter().filter(|step| step.is_good());
        let per_second = good.map(|step| step.served_per_second).reduce(f64::max);
        let limit = rates::lowest_failure(&steps).and_then(|step| step.limit);
        let line_seconds = per_second.map(|rate| (search.requests as f64 / rate).ceil());
        Self { per_second, limit, ended, line_seconds, steps, search }
    }
}
