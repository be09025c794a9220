//! An origin's idle connections, and whether new ones can be made.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushline_gate::{Breaker, Refusal};
use tokio_rustls::TlsConnector;

use super::Target;
use super::link::{Link, this_thread};

const LONGEST_IDLE: Duration = Duration::from_secs(15);
/// A request that cannot be resent takes only a connection that no origin would close as idle.
const FRESH: Duration = Duration::from_secs(1);
const MOST_IDLE: usize = 4_096;
const UPKEEP: Duration = Duration::from_millis(250);

pub struct Origin {
    pub target: Target,
    tls: Mutex<Option<TlsConnector>>,
    idle: Mutex<Idle>,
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
        let (tls, health) = (Mutex::new(target.connector()?), Breaker::new().pause(UPKEEP));
        let (idle, last_connect_failed) = Default::default();
        let origin = Arc::new(Self { target, tls, idle, health, last_connect_failed });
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
    }

    /// With `insist`, tries even while the origin counts as down.
    pub(super) async fn connect(&self, insist: bool) -> Result<Box<Link>, Refusal> {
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
        result.map_err(|_| Refusal::Unreachable)
    }
}

/// Closes old idle connections, and keeps trying an origin that is failing.
async fn maintain(origin: Weak<Origin>) {
    loop {
        tokio::time::sleep(UPKEEP).await;
        let Some(origin) = origin.upgrade() else { return };
        let is_worth_keeping =
            |(link, since): &mut IdleLink| since.elapsed() < LONGEST_IDLE && link.is_reusable();
        origin.idle.lock().0.iter_mut().for_each(|(_, links)| links.retain_mut(is_worth_keeping));
        if origin.last_connect_failed.load(Relaxed) || origin.is_down() {
            let _ = origin.connect(false).await;
        }
    }
}
