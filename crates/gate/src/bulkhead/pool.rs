//! Slots that tasks can wait for.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::slot::Waiter;
use super::slots::{PartitionId, PerSession, REVIEW_EVERY, Slots};
use super::{Bulkhead, Load};
use crate::call::detach;
use crate::clock::{after, now};
use crate::limit::AdaptiveLimit;
use crate::stats::Counters;

/// An overall limit that several bulkheads share, such as a server's threads.
///
/// When it is contended, a freed slot goes to the bulkhead that holds the fewest. Clones share the
/// pool and its settings, and a setting can be changed while calls run.
///
/// ```
/// let threads = rushline_gate::Pool::new(500).per_session(6);
/// let checkout = threads.bulkhead(25).queue(100);
/// let everything_else = threads.bulkhead(500).queue(1_000);
/// ```
#[derive(Clone, Debug)]
pub struct Pool(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    slots: Mutex<Slots<Waiter>>,
    is_reviewed: AtomicBool,
    streams: AtomicUsize,
    most_streams: AtomicUsize,
}

impl Pool {
    /// A pool of `limit` slots.
    pub fn new(limit: usize) -> Self {
        let slots = Mutex::new(Slots::new(limit));
        Self(Arc::new(Shared {
            slots,
            is_reviewed: false.into(),
            streams: 0.into(),
            most_streams: 10_000.into(),
        }))
    }

    /// Changes the limit. Calls that hold a slot keep it.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        self.change(|slots| slots.ceiling = limit);
        self
    }

    /// With `true`, has an [`AdaptiveLimit`] find how many calls the service can run, with the
    /// pool's own limit as a ceiling. What it has found is kept until this is turned off.
    ///
    /// Long polls, hung calls and slow transfers count against the ceiling alone.
    #[must_use]
    pub fn adaptive(self, is_adaptive: bool) -> Self {
        self.change(|slots| {
            slots.policy = is_adaptive.then(|| slots.policy.take().unwrap_or_default())
        });
        self
    }

    /// Tells an [`adaptive`](Self::adaptive) pool how many like it share the service's load.
    #[must_use]
    pub fn nodes(self, nodes: u32) -> Self {
        self.change(|slots| slots.policy.iter_mut().for_each(|policy| policy.set_nodes(nodes)));
        self
    }

    /// Lets one session hold at most `slots`. Its other requests wait, without holding up anyone
    /// else's. By default there is no such limit.
    #[must_use]
    pub fn per_session(self, slots: usize) -> Self {
        self.change(|all| all.per_session = PerSession::Cap(slots));
        self
    }

    /// The same, but only while others wait, and not counting long polls or slow transfers. This
    /// and [`per_session`](Self::per_session) replace each other.
    #[must_use]
    pub fn session_share(self, slots: usize) -> Self {
        self.change(|all| all.per_session = PerSession::Share(slots));
        self
    }

    /// Caps the open WebSockets and event streams, which give back their slots at the response
    /// head. The default is 10,000.
    #[must_use]
    pub fn streams(self, limit: usize) -> Self {
        self.0.most_streams.store(limit, Relaxed);
        self
    }

    /// A new bulkhead that takes at most `limit` of this pool's slots.
    pub fn bulkhead(&self, limit: usize) -> Bulkhead {
        let id = self.slots().add_partition(limit);
        let (counters, overdue, answered, next_take_back) = Default::default();
        Bulkhead::of(Partition {
            pool: self.clone(),
            id,
            counters,
            overdue,
            answered,
            next_take_back,
        })
    }

    /// How many slots are held now, in all of its bulkheads.
    pub fn running(&self) -> usize {
        self.slots().partitions.iter().map(|partition| partition.running).sum()
    }

    /// How hard it is pressed now.
    #[expect(clippy::disallowed_methods, reason = "times a waiting call")]
    pub fn load(&self) -> Load {
        self.slots().load(now())
    }

    /// What its policy has found so far, if it is [`adaptive`](Self::adaptive).
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    pub fn policy(&self) -> Option<AdaptiveLimit> {
        let mut slots = self.slots();
        slots.review(now());
        slots.policy.clone()
    }

    pub(super) fn slots(&self) -> MutexGuard<'_, Slots<Waiter>> {
        self.0.slots.lock()
    }

    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    pub(super) fn change(&self, change: impl FnOnce(&mut Slots<Waiter>)) {
        let mut slots = self.slots();
        change(&mut slots);
        slots.reconsider(now());
    }

    /// Has a task review the slots for as long as calls wait, since none may come or end meanwhile.
    #[expect(clippy::disallowed_methods, reason = "times a waiting call")]
    pub(super) fn keep_reviewing(&self) {
        /// Also ends the review if its runtime goes first.
        struct Reviewing(Pool);
        impl Drop for Reviewing {
            fn drop(&mut self) {
                self.0.0.is_reviewed.store(false, Relaxed);
            }
        }

        if self.0.is_reviewed.load(Relaxed) || !self.claim_review() {
            return;
        }
        let (pool, reviewing) = (self.clone(), Reviewing(self.clone()));
        detach(async move {
            loop {
                sleep(REVIEW_EVERY).await;
                let mut slots = pool.slots();
                slots.review(now());
                if !slots.needs_review() {
                    // Under the lock, so that whoever waits next starts another.
                    return drop(reviewing);
                }
            }
        });
    }

    fn claim_review(&self) -> bool {
        self.slots().needs_review() && !self.0.is_reviewed.swap(true, Relaxed)
    }
}

/// One bulkhead's part of a pool.
#[derive(Debug)]
pub(super) struct Partition {
    pub pool: Pool,
    pub id: PartitionId,
    pub counters: Arc<Counters>,
    overdue: AtomicUsize,
    answered: Notify,
    next_take_back: Mutex<Option<Instant>>,
}

impl Drop for Partition {
    fn drop(&mut self) {
        self.pool.slots().partitions[self.id].is_vacant = true;
    }
}

impl Partition {
    /// The service answered, so its overdue calls are lost rather than slow, and can be dropped.
    pub(super) fn note_answer(&self) {
        if self.overdue.load(Relaxed) > 0 {
            self.answered.notify_waiters();
        }
    }

    /// Ends when an overdue slot may be taken back: one in each `interval` while the service stays
    /// silent, since each may cost it another thread, and all of them once it answers.
    pub(super) async fn take_back(&self, interval: Duration) {
        struct Overdue<'a>(&'a AtomicUsize);
        impl Drop for Overdue<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }

        let mut answered = pin!(self.answered.notified());
        self.overdue.fetch_add(1, Relaxed);
        let _counted = Overdue(&self.overdue);
        while let Some(turn) = self.claim_take_back(interval) {
            if timeout_at(turn, &mut answered).await.is_ok() {
                return;
            }
        }
    }

    /// `None` if it is the caller's turn; otherwise when to ask again.
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    fn claim_take_back(&self, interval: Duration) -> Option<Instant> {
        let (mut next, now) = (self.next_take_back.lock(), Instant::now());
        next.filter(|&next| next > now).or_else(|| {
            *next = Some(after(now, interval));
            None
        })
    }

    /// A place among the pool's open streams, if one is left.
    pub(super) fn stream_slot(self: &Arc<Self>, observe: bool) -> Option<StreamSlot> {
        let Shared { streams, most_streams, .. } = &*self.pool.0;
        let fits = streams.fetch_add(1, Relaxed) < most_streams.load(Relaxed);
        self.counters.streams.up();
        let slot = StreamSlot { _place: Arc::new(StreamPlace(Arc::clone(self))) };
        if !fits {
            self.counters.refused.up();
        }
        (fits || observe).then_some(slot)
    }
}

/// Counts a WebSocket against [`Pool::streams`] until its last clone is dropped.
///
/// A bulkhead leaves one in the extensions of a 101 response, for whoever runs the connection.
#[derive(Clone, Debug)]
pub struct StreamSlot {
    _place: Arc<StreamPlace>,
}

#[derive(Debug)]
struct StreamPlace(Arc<Partition>);

impl Drop for StreamPlace {
    fn drop(&mut self) {
        self.0.pool.0.streams.fetch_sub(1, Relaxed);
        self.0.counters.streams.down();
    }
}
