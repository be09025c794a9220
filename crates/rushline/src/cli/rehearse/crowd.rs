//! Sets the made-up people off, each when they are due.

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

use super::{Plan, Scenario, tally::Tally, visitor::Visitor};
use crate::net::Remote;

/// No answer in this long is silence.
const SILENCE: Duration = Duration::from_secs(60);

/// One rush: what everyone in it shares.
pub struct Crowd {
    pub(super) plan: Plan,
    pub(super) scenario: Scenario,
    pub(super) start: Instant,
    pub(super) tally: Mutex<Tally>,
    pub(super) progress: ProgressBar,
    site: Remote,
    connections: Semaphore,
}

impl Crowd {
    /// Sends every request when it is due, whether or not other people have been answered.
    pub async fn rush(
        plan: Plan,
        site: Remote,
        scenario: Scenario,
        progress: ProgressBar,
    ) -> Tally {
        let mut visitors: Vec<_> =
            (0..plan.people).filter_map(|it| Visitor::new(it, plan)).collect();
        visitors.sort_unstable_by_key(Visitor::arrival);

        let connections = Semaphore::new(plan.connections as usize);
        let (tally, start) = (Mutex::new(Tally::new(plan.over)), Instant::now());
        let crowd = Arc::new(Self { plan, scenario, start, tally, progress, site, connections });
        let mut visits = JoinSet::new();
        for visitor in visitors {
            crowd.until(visitor.arrival()).await;
            visits.spawn(visitor.visit(crowd.clone()));
            while visits.try_join_next().is_some() {}
        }
        visits.join_all().await;
        std::mem::replace(&mut crowd.tally.lock(), Tally::new(plan.over))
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
        timeout(SILENCE, exchange).await.ok().flatten()
    }
}
