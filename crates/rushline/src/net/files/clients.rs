//! The files of clients' connections, and the closing of those that have been idle longest.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use super::{
    Event, Files,
    quota::{Permit, Quota, Shortage},
};
use crate::net::activity::{Activity, Idleness};

/// A connection that is newer, or was used more lately, probably has a request on its way.
const LEAST_IDLE: Duration = Duration::from_millis(500);
/// How long a connection that was told to close counts as closed already.
const CLOSING: Duration = Duration::from_secs(1);

/// One listener's part of the budget.
pub struct Share {
    files: &'static Files,
    own: Quota,
    /// Drawn on once the shared files have run out.
    reserve: Option<Quota>,
}

/// The right to one client's connection. It goes wherever the socket goes, even into a tunnel.
pub struct Place {
    /// Its listener's, and the process's.
    permits: [Permit; 2],
    counted_in: Option<Gauge>,
}

/// The connections that can be closed when they are idle.
#[derive(Default)]
pub(super) struct Clients {
    /// Every quota that they draw on.
    quotas: Mutex<Vec<Quota>>,
    open: Mutex<HashMap<usize, (Activity, [Quota; 2])>>,
}

/// Keeps a connection among [`Clients`].
pub struct Listed(&'static Clients, usize);

impl Share {
    pub(super) fn new(files: &'static Files, most: usize, reserve: Option<Quota>) -> Self {
        let own = Quota::new(most);
        let mut quotas = files.clients.quotas.lock();
        quotas.retain(|quota| !quota.is_orphaned() && !quota.is(&files.shared));
        quotas.extend([own.clone(), files.shared.clone()].into_iter().chain(reserve.clone()));
        Self { files, own, reserve }
    }

    /// Meanwhile new clients wait in the kernel's backlog.
    pub async fn place(&self) -> Place {
        let (shared, reserve) = (&self.files.shared, self.reserve.as_ref());
        let at_once =
            || Some([self.own.try_take()?, shared.try_take().or_else(|| reserve?.try_take())?]);
        let in_turn = async {
            self.files.note(Event::AcceptPaused);
            let own = self.own.take().await;
            tokio::select! {
                file = shared.take() => [own, file],
                Some(file) = async { Some(reserve?.take().await) } => [own, file],
            }
        };
        let permits = match at_once() {
            Some(permits) => permits,
            None => in_turn.await,
        };
        Place { permits, counted_in: None }
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.own.shortage().max(self.files.shared.shortage())
    }

    pub fn list(&self, activity: &Activity, place: &Place) -> Listed {
        let quotas = place.permits.each_ref().map(|Permit(quota)| quota.clone());
        self.files.clients.open.lock().insert(activity.id(), (activity.clone(), quotas));
        Listed(&self.files.clients, activity.id())
    }
}

impl Place {
    pub fn counted_in(mut self, open: &Gauge) -> Self {
        open.inc();
        self.counted_in = Some(open.clone());
        self
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.counted_in.as_ref().inspect(|open| _ = open.dec());
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.open.lock().remove(&self.1);
    }
}

impl Clients {
    /// Closes the longest idle connections of each quota that is nearly used up. Gives how many.
    pub fn close_idle(&self, now: Instant) -> usize {
        let excess = |quota: &Quota| Some((quota.clone(), quota.excess())).filter(|it| it.1 > 0);
        let mut excess: Vec<_> = self.quotas.lock().iter().filter_map(excess).collect();
        if excess.is_empty() {
            return 0;
        }
        let open = self.open.lock();
        // Those with no time are on their way out already, and sort first.
        let since = |activity: &Activity| match activity.idleness()? {
            Idleness::Since(at) => (at + LEAST_IDLE <= now).then_some(Some(at)),
            Idleness::Dismissed(at) => (at + CLOSING > now).then_some(None),
        };
        let mut idle: Vec<_> = open.values().filter_map(|it| Some((since(&it.0)?, it))).collect();
        idle.sort_unstable_by_key(|&(since, _)| since);
        let mut closed = 0;
        for (since, (activity, quotas)) in idle {
            let mut helps = false;
            for (quota, left) in &mut excess {
                if *left > 0 && quotas.iter().any(|held| held.is(quota)) {
                    (*left, helps) = (*left - 1, true);
                }
            }
            if helps && since.is_some() {
                activity.dismiss();
                closed += 1;
            }
        }
        closed
    }
}
