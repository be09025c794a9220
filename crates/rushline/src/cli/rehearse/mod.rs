//! A made-up rush over real HTTP, against a scratch copy of a store or against a running site.

mod browser;
mod capacity;
pub mod command;
mod crowd;
mod demand;
mod fills;
mod outcome;
mod pages;
mod report;
mod scenario;
mod scratch;
mod students;
mod summary;
mod tally;
mod verdict;
mod visitor;
mod waiting;

use std::time::Duration;

use anyhow::bail;
use http::{Uri, uri::PathAndQuery};
use indicatif::ProgressBar;
use rushline_journal::Store;

pub use self::scenario::Scenario;
use self::{pages::Pages, scratch::Scratch, tally::Tally};
use crate::{
    config::Config,
    net::Remote,
    server::{Server, Signals},
    service::Signer,
};
pub use crowd::Crowd;
pub use demand::Demand;
pub use report::Report;
pub use students::Students;
pub use summary::Summary;
pub use visitor::Visitor;

/// The size and pace of a rush.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    pub people: u32,
    pub requests: u64,
    pub over: Duration,
    /// How long anyone stands in a waiting room's line.
    pub patience: Duration,
    pub connections: u32,
    pub seed: u64,
}

/// Rushes a scratch server on a copy of `store`, and audits what it did. With a room, people always
/// come `by_pages`, since a key would skip it.
pub fn on_a_copy(
    config: &Config,
    store: &dyn Store,
    plan: Plan,
    by_pages: bool,
    progress: &ProgressBar,
) -> anyhow::Result<Report> {
    // First, so that Ctrl-C cannot leave the copy behind.
    let mut runtime = CrowdRuntime::new()?;
    progress.set_message("copying the store");
    let scratch = Scratch::build(config, store, plan)?;
    let server_runtime = tokio::runtime::Runtime::new()?;
    let server = server_runtime.block_on(Server::start(&scratch.config))?;

    let (demand, has_room) = (scratch.demand.clone(), scratch.config.room.is_some());
    let scenario = if by_pages || has_room {
        let (signer, ledger) = (Signer::of(&*scratch.store)?, scratch.opening.clone());
        Scenario::Pages(Box::new(Pages { signer, ledger, demand, has_room }))
    } else {
        Scenario::Api { key: scratch.key.clone(), demand }
    };
    let tally =
        runtime.rush(plan, &format!("http://{}", server.public).parse()?, scenario, progress);
    drop(runtime);
    server_runtime.block_on(server.stop());
    let tally = tally?;

    progress.set_message("auditing");
    let audit = rushline_audit::run(&*scratch.store)?;
    let fills = fills::read(&scratch, tally.began)?;
    Ok(Report { summary: Summary::new(plan, &tally, Some(&audit)), tally, fills })
}

/// Rushes the site at `url`, with GET requests only.
pub fn on_a_site(
    url: &Uri,
    paths: Vec<PathAndQuery>,
    plan: Plan,
    progress: &ProgressBar,
) -> anyhow::Result<Report> {
    let tally = CrowdRuntime::new()?.rush(plan, url, Scenario::Browse { paths }, progress)?;
    Ok(Report { summary: Summary::new(plan, &tally, None), tally, fills: Vec::new() })
}

/// The crowd has a thread of its own, so that a stalled server cannot also stall its clock.
struct CrowdRuntime {
    signals: Signals,
    runtime: tokio::runtime::Runtime,
}

impl CrowdRuntime {
    fn new() -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { signals: runtime.block_on(async { Signals::take() })?, runtime })
    }

    fn rush(
        &mut self,
        plan: Plan,
        url: &Uri,
        scenario: Scenario,
        progress: &ProgressBar,
    ) -> anyhow::Result<Tally> {
        progress.set_message("rushing");
        let mut visitors: Vec<_> =
            (0..plan.people).filter_map(|it| Visitor::new(it, plan)).collect();
        visitors.sort_unstable_by_key(Visitor::arrival);
        self.run(async {
            let crowd = Crowd::new(plan, Remote::new(url)?, scenario, progress.clone());
            Ok(crowd.rush(visitors.into_iter(), usize::MAX).await)
        })
    }

    /// Runs `work` until it ends or a signal asks to stop.
    fn run<T>(&mut self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                result = work => result,
                () = self.signals.stop_requested() => bail!("interrupted"),
            }
        })
    }
}
