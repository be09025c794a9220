//! Starts each made-up person's visit when it is due.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use super::{Plan, Scenario, browser::Reply, outcome::Outcome, tally::Tally, visitor::Visitor};
use crate::net::Remote;

const TIMEOUT: Duration = Duration::from_secs(60);

/// One rush: what everyone in it shares.
pub struct Crowd {
    pub(super) plan: Plan,
    pub(super) scenario: Scenario,
    pub(super) start: Instant,
    pub(super) tally: Mutex<Tally>,
    progress: ProgressBar,
    site: Remote,
    connections: Semaphore,
}

impl Crowd {
    /// Starts the clock.
    pub fn new(plan: Plan, site: Remote, scenario: Scenario, progress: ProgressBar) -> Arc<Self> {
        let connections = Semaphore::new(plan.connections as usize);
        let (tally, start) = (Mutex::new(Tally::new(plan.over)), Instant::now());
        Arc::new(Self { plan, scenario, start, tally, progress, site, connections })
    }

    /// Sends every request when it is due, whether or not other people have been answered.
    /// `visitors` are in order of arrival. One who would be more than `most_at_once` stays away.
    pub async fn rush(
        self: Arc<Self>,
        visitors: impl Iterator<Item = Visitor>,
        most_at_once: usize,
    ) -> Tally {
        let mut visits = JoinSet::new();
        for visitor in visitors {
            self.until(visitor.arrival()).await;
            while visits.try_join_next().is_some() {}
            if visits.len() < most_at_once {
                visits.spawn(visitor.visit(self.clone()));
            }
        }
        visits.join_all().await;
        std::mem::replace(&mut self.tally.lock(), Tally::new(self.plan.over))
    }

    /// Every planned request goes through this or through [`Self::count_never_sent`], once.
    pub(super) fn count(
        &self,
        action: &'static str,
        reply: &Reply,
        outcome: Outcome,
        due: Duration,
    ) {
        self.tally.lock().count(action, reply, outcome, due);
        self.progress.inc(1);
    }

    pub(super) fn count_never_sent(&self, requests: usize) {
        self.tally.lock().never_sent += requests as u64;
        self.progress.inc(requests as u64);
    }

    /// Waits until this long into the rush.
    pub(super) async fn until(&self, time: Duration) {
        if self.start.elapsed() < time {
            sleep_until(self.start + time).await;
        }
    }

    /// `None` is silence: no connection, a broken one, or no answer in time.
    pub(super) async fn send(&self, request: Request<Bytes>) -> Option<Response<Bytes>> {
        let exchange = async {
            let _connection = self.connections.acquire().await.ok()?;
            self.site.fetch(request).await.ok()
        };
        timeout(TIMEOUT, exchange).await.ok().flatten()
    }
}
