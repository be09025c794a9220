//! Sends a step's requests on schedule, whether or not earlier ones have been answered.

use std::{iter::Cycle, sync::Arc, time::Duration, vec};

use bytes::Bytes;
use http::{Request, uri::PathAndQuery};
use indicatif::ProgressBar;
use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};
use tokio::{
    runtime::Handle,
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    Search,
    step::{Exchange, Step, Trial},
};
use crate::{cli::rehearse::browser::Reply, net::Remote};

pub(super) struct Load {
    site: Arc<Site>,
    /// Taken in turn, so that every step has the same mix.
    paths: Cycle<vec::IntoIter<PathAndQuery>>,
    search: Search,
    progress: ProgressBar,
    /// The requests of the latest step that have no answer yet.
    running: JoinSet<Exchange>,
}

struct Site {
    remote: Remote,
    connections: Semaphore,
}

impl Load {
    pub fn new(
        remote: Remote,
        mut paths: Vec<PathAndQuery>,
        search: Search,
        progress: ProgressBar,
    ) -> Self {
        paths.shuffle(&mut SmallRng::seed_from_u64(search.seed));
        let site =
            Arc::new(Site { remote, connections: Semaphore::new(search.connections as usize) });
        Self { site, paths: paths.into_iter().cycle(), search, progress, running: JoinSet::new() }
    }

    /// Hangs up on whatever the step before left unanswered.
    pub async fn step(&mut self, rate: u32, unloaded: Option<Duration>) -> Step {
        self.running.shutdown().await;
        let (mut trial, start) = (Trial::new(rate, self.search, unloaded), Instant::now());
        self.progress.set_message(format!("{rate} a second"));
        self.progress.set_length(trial.planned());
        self.progress.set_position(0);
        let (mut last_due, busy_before) = (start, busy_time());
        while let Some(due) = trial.next_due()
            && let Some(path) = self.paths.next()
        {
            last_due = start + due;
            if Instant::now() < last_due {
                sleep_until(last_due).await;
            }
            while let Some(Ok(exchange)) = self.running.try_join_next() {
                trial.count_answer(exchange);
            }
            trial.count_sent();
            self.running.spawn(self.site.clone().get(path, start, due));
            self.progress.inc(1);
        }
        let busy = (busy_time() - busy_before).div_duration_f64(start.elapsed());
        self.collect(last_due + self.search.within, |exchange| trial.count_answer(exchange)).await;
        trial.finish(busy)
    }

    /// Waits for the answers that are still owed, since hanging up would not stop the site's work
    /// on them. False if some have not come by `deadline`.
    pub async fn drain(&mut self, deadline: Instant) -> bool {
        self.progress.set_message("letting it recover");
        self.collect(deadline, drop).await;
        self.running.is_empty()
    }

    async fn collect(&mut self, deadline: Instant, mut each: impl FnMut(Exchange)) {
        while let Ok(Some(joined)) = timeout_at(deadline, self.running.join_next()).await {
            joined.into_iter().for_each(&mut each);
        }
    }
}

/// For how long the crowd's one thread has had work to do.
fn busy_time() -> Duration {
    Handle::current().metrics().worker_total_busy_duration(0)
}

impl Site {
    /// Each request is a newcomer's: with no cookie, no gate joins it to another.
    async fn get(self: Arc<Self>, path: PathAndQuery, start: Instant, due: Duration) -> Exchange {
        let begun = start.elapsed();
        let _connection = self.connections.acquire().await;
        let sent = start.elapsed();
        let mut request = Request::new(Bytes::new());
        *request.uri_mut() = path.clone().into();
        let response = self.remote.fetch(request).await.ok();
        Exchange { path, due, begun, reply: Reply::new(response, sent, start.elapsed()) }
    }
}
