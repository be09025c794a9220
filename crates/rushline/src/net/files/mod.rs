//! The budget of open files, on which every connection draws, in or out.
//!
//! It is touched when a connection opens or closes. A request on kept connections only reads one
//! number from it, until connections to origins hold a thirty-second of the files.

mod calls;
mod clients;
mod events;
mod limits;
mod page;
mod quota;
mod tally;

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use prometheus_client::{
    metrics::gauge::{ConstGauge, Gauge},
    registry::Registry,
};
use rushline_gate::{Awaited, Refusal};
use tokio::time::{sleep, timeout};

use self::{
    calls::Calls,
    clients::Clients,
    events::Events,
    limits::ConnectionLimits,
    page::Page,
    quota::{Permit, Quota},
};
pub use self::{
    calls::{Release, Tracked},
    clients::{Place, Share},
    events::Event,
    limits::connection_limits,
    quota::Shortage,
};

const UPKEEP: Duration = Duration::from_millis(50);
/// How long a call waits for a file, or for its page's other calls to end.
const PATIENCE: Duration = Duration::from_secs(5);
/// Assumed if the system will not say.
const USUAL_LIMIT: u64 = 1024;

pub struct Files {
    pub limits: ConnectionLimits,
    shared: Quota,
    reserve: Quota,
    clients: Clients,
    /// Outgoing connections, open or waiting for a file.
    outgoing: AtomicUsize,
    calls: Calls,
    events: Events,
    used: Gauge,
}

/// The file of an outgoing connection.
pub struct Outgoing {
    files: &'static Files,
    permit: Option<Permit>,
}

impl Files {
    /// The limit belongs to the process, so there is one budget however many servers it runs.
    pub fn of_process() -> &'static Self {
        static FILES: LazyLock<Files> = LazyLock::new(|| {
            let limits = connection_limits().unwrap_or_else(|_| ConnectionLimits::of(USUAL_LIMIT));
            let (shared, reserve) = (Quota::new(limits.shared), Quota::new(limits.reserve));
            let (clients, outgoing, events, used) = Default::default();
            let calls = Calls::new(limits.shared);
            Files { limits, shared, reserve, clients, outgoing, calls, events, used }
        });
        &FILES
    }

    pub fn for_public(&'static self, has_origin: bool) -> Share {
        Share::new(self, self.limits.public(has_origin), None)
    }

    pub fn for_private(&'static self) -> Share {
        Share::new(self, self.limits.private(), Some(self.reserve.clone()))
    }

    /// A file for a connection to another server, once idle connections have made way.
    pub(super) async fn outgoing(&'static self) -> Result<Outgoing, Refusal> {
        self.outgoing.fetch_add(1, Relaxed);
        let mut file = Outgoing { files: self, permit: None };
        let permit = timeout(PATIENCE, self.shared.take()).await;
        file.permit = Some(permit.map_err(|_| self.refuse_call())?);
        Ok(file)
    }

    /// Whether a call that starts now must be tracked. The untracked can hold only so many files.
    pub(super) fn tracks_calls(&self) -> bool {
        self.outgoing.load(Relaxed) >= self.limits.shared / 32
    }

    /// Admits the call with this request head, unless its page hangs or has more than its share.
    pub(super) async fn track(
        &'static self,
        head: &[u8],
        awaited: Option<Awaited>,
    ) -> Result<Tracked, Refusal> {
        let started = timeout(PATIENCE, self.calls.start(Page::of(head), awaited)).await;
        started.ok().flatten().ok_or_else(|| self.refuse_call())
    }

    /// Whether idle connections should be closed, or handed to whoever waits for a file.
    pub(super) fn is_nearly_full(&self) -> bool {
        self.shared.excess() > 0
    }

    /// Closes what must make way, for as long as it is polled.
    pub async fn maintain(&self) {
        loop {
            let began = Instant::now();
            (0..self.clients.close_idle(began)).for_each(|_| self.note(Event::IdleClosed));
            (0..self.calls.review(began)).for_each(|_| self.note(Event::CallClosed));
            self.used.set((self.shared.used() + self.reserve.used()) as i64);
            // However many connections there are, this takes a tenth of a core at most.
            sleep(UPKEEP.max(began.elapsed() * 9)).await;
        }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        let registry = registry.sub_registry_with_prefix("files");
        let budget = ConstGauge::new((self.limits.shared + self.limits.reserve) as i64);
        registry.register("budget", "Open files that connections may hold", budget);
        registry.register("used", "Open files that connections hold", self.used.clone());
        self.events.register_metrics(registry);
    }

    fn refuse_call(&self) -> Refusal {
        self.note(Event::CallRefused);
        Refusal::Busy
    }

    pub(super) fn note(&self, event: Event) {
        self.events.note(event, self.limits.open_files);
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.files.outgoing.fetch_sub(1, Relaxed);
    }
}
