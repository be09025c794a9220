//! An origin's idle connections, and whether new ones can be made.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use rushline_gate::{Breaker, Refusal};
use tokio::sync::Notify;
use tokio_rustls::TlsConnector;

use super::Target;
use super::link::{Link, this_thread};
use crate::net::files::{Files, Outgoing};

const LONGEST_IDLE: Duration = Duration::from_secs(15);
/// A request that cannot be resent takes only a connection that no origin would close as idle.
const FRESH: Duration = Duration::from_secs(1);
const MOST_IDLE: usize = 4_096;
const UPKEEP: Duration = Duration::from_millis(250);

pub struct Origin {
    pub target: Target,
    tls: Mutex<Option<TlsConnector>>,
    /// The budget that its connections draw on.
    pub(super) files: Option<&'static Files>,
    idle: Mutex<Idle>,
    /// Tells a call that waits for a file of a connection that it can have instead.
    returned: Notify,
    /// Judges connection attempts only: one slow route says nothing about the others.
    health: Breaker,
    last_connect_failed: AtomicBool,
}

/// For each thread, its connections and since when they have been idle, newest last.
#[derive(Default)]
struct Idle(Vec<(ThreadId, Vec<IdleLink>)>);
type IdleLink = (Box<Link>, Instant);

impl Idle {
    fn of(&mut self, thread: ThreadId) -> &mut Vec<IdleLink> {
        let place = self.0.iter().position(|(other, _)| *other == thread).unwrap_or_else(|| {
            self.0.push((thread, Vec::new()));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }

    /// Reuses another thread's rather than connect, since each may tie up a worker at the origin.
    fn pop(&mut self) -> Option<IdleLink> {
        let own = self.of(this_thread()).pop();
        own.or_else(|| self.0.iter_mut().find_map(|(_, links)| links.pop()))
    }
}

impl Origin {
    pub fn new(target: Target) -> anyhow::Result<Arc<Self>> {
        Self::within(Some(Files::of_process()), target)
    }

    /// For a source of load, whose calls must never be held back.
    pub fn outside_budget(target: Target) -> anyhow::Result<Arc<Self>> {
        Self::within(None, target)
    }

    fn within(files: Option<&'static Files>, target: Target) -> anyhow::Result<Arc<Self>> {
        let (tls, health) = (Mutex::new(target.connector()?), Breaker::new().pause(UPKEEP));
        let (idle, returned, last_connect_failed) = Default::default();
        let origin =
            Arc::new(Self { target, tls, files, idle, returned, health, last_connect_failed });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(maintain(Arc::downgrade(&origin)));
        }
        Ok(origin)
    }

    pub fn reread_certificates(&self) -> anyhow::Result<()> {
        *self.tls.lock() = self.target.connector()?;
        Ok(())
    }

    /// Whether connections to it keep failing. This clears by itself, even with no traffic.
    pub fn is_down(&self) -> bool {
        self.health.is_open()
    }

    pub(super) fn take_idle(&self, may_resend: bool) -> Option<Box<Link>> {
        loop {
            let (mut link, since) = self.idle.lock().pop()?;
            if !may_resend && since.elapsed() > FRESH {
                return None;
            } else if link.is_reusable() {
                return Some(link);
            }
        }
    }

    pub(super) fn put_back(&self, link: Box<Link>) {
        let mut idle = self.idle.lock();
        let idle = idle.of(link.thread);
        if idle.len() < MOST_IDLE {
            idle.push((link, Instant::now()));
        }
        if self.is_short_of_files() {
            self.returned.notify_one();
        }
    }

    /// A new connection or, if one is put back before a file is free, that one. Says if it is that.
    pub(super) async fn next_link(
        &self,
        may_resend: bool,
        insist: bool,
    ) -> Result<(Box<Link>, bool), Refusal> {
        let mut file = pin!(self.file());
        loop {
            tokio::select! {
                biased;
                file = &mut file => return Ok((self.connect_with(file?, insist).await?, false)),
                () = self.returned.notified() => {}
            }
            if let Some(link) = self.take_idle(may_resend) {
                return Ok((link, true));
            }
        }
    }

    /// With `insist`, tries even while the origin counts as down.
    pub(super) async fn connect(&self, insist: bool) -> Result<Box<Link>, Refusal> {
        self.connect_with(self.file().await?, insist).await
    }

    async fn file(&self) -> Result<Option<Outgoing>, Refusal> {
        OptionFuture::from(self.files.map(Files::outgoing)).await.transpose()
    }

    fn is_short_of_files(&self) -> bool {
        self.files.is_some_and(Files::is_nearly_full)
    }

    async fn connect_with(
        &self,
        file: Option<Outgoing>,
        insist: bool,
    ) -> Result<Box<Link>, Refusal> {
        let tls = self.tls.lock().clone();
        let connect = || self.target.connect(tls.as_ref());
        let result = match self.health.run(connect()).await {
            Err(_) if insist => connect().await,
            verdict => verdict?,
        };
        let origin = &self.target.authority;
        match (&result, self.last_connect_failed.swap(result.is_err(), Relaxed)) {
            (Err(error), false) => tracing::warn!(%origin, %error, "cannot connect"),
            (Ok(_), true) => tracing::info!(%origin, "connected again"),
            _ => {}
        }
        let mut link = result.map_err(|_| Refusal::Unreachable)?;
        link.file = file;
        Ok(link)
    }
}

/// Closes old idle connections, and keeps trying an origin that is failing.
async fn maintain(origin: Weak<Origin>) {
    loop {
        tokio::time::sleep(UPKEEP).await;
        let Some(origin) = origin.upgrade() else { return };
        let longest = if origin.is_short_of_files() { UPKEEP } else { LONGEST_IDLE };
        let is_worth_keeping =
            |(link, since): &mut IdleLink| since.elapsed() < longest && link.is_reusable();
        origin.idle.lock().0.iter_mut().for_each(|(_, links)| links.retain_mut(is_worth_keeping));
        if origin.last_connect_failed.load(Relaxed) || origin.is_down() {
            let _ = origin.connect(false).await;
        }
    }
}
