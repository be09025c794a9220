//! Slots that tasks can wait for.

use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::slots::{Outlook, PartitionId, Slots, Ticket};
use super::{Bulkhead, Load};
use crate::call::Call;
use crate::clock::{after, now};
use crate::refusal::Refusal;
use crate::stats::{Counters, Meter};
use crate::visitor::Visitor;

/// With when it began to wait.
type Wake = (oneshot::Sender<()>, std::time::Instant);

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
    slots: Mutex<Slots<Wake>>,
    streams: AtomicUsize,
    most_streams: AtomicUsize,
}

impl Pool {
    /// A pool of `limit` slots.
    pub fn new(limit: usize) -> Self {
        let slots = Mutex::new(Slots::new(limit));
        Self(Arc::new(Shared { slots, streams: 0.into(), most_streams: 10_000.into() }))
    }

    /// Changes the limit. Calls that hold a slot keep it.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        self.change(|slots| slots.limit = limit);
        self
    }

    /// Lets one session hold at most `slots`. Its other requests wait, without holding up anyone
    /// else's. By default there is no such limit.
    #[must_use]
    pub fn per_session(self, slots: usize) -> Self {
        self.change(|all| all.per_session = slots);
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
        let id = self.0.slots.lock().add_partition(limit);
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
        self.0.slots.lock().running
    }

    /// How hard it is pressed now.
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    pub fn load(&self) -> Load {
        let slots = self.0.slots.lock();
        let lines = || slots.partitions.iter().map(|partition| partition.line());
        let first = lines().filter_map(|mut line| line.next()).map(|waiter| waiter.1).min();
        let wait = first.map_or(Duration::ZERO, |since| now().duration_since(since));
        Load {
            limit: slots.limit,
            running: slots.running,
            queued: lines().map(|line| line.len()).sum(),
            wait,
            is_standing: wait > Duration::from_secs(1),
            finished: slots.finished,
            refused: slots.refused,
        }
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Slots<Wake>)) {
        let mut slots = self.0.slots.lock();
        change(&mut slots);
        slots.reconsider(wake);
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Slots<Wake>) -> T) -> T {
        read(&self.0.slots.lock())
    }
}

fn wake(waiter: Wake) {
    // A waiter that has just gone finds that it was granted the slot, and gives it back.
    let _ = waiter.0.send(());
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
        self.pool.0.slots.lock().partitions[self.id].in_use = false;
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

/// A slot, or a place in the queue for one. Dropping it gives back either.
#[derive(Debug)]
pub(super) struct Slot<L: Deref<Target = Partition>> {
    pub partition: L,
    session: Option<Visitor>,
    ticket: Option<Ticket>,
}

impl<L: Deref<Target = Partition>> Drop for Slot<L> {
    fn drop(&mut self) {
        let Partition { pool, id, .. } = &*self.partition;
        pool.0.slots.lock().leave(*id, self.session.as_ref(), self.ticket, wake);
    }
}

/// A slot, which is not to be used before its grant arrives, if it has one.
type Entered<L> = (Slot<L>, Option<oneshot::Receiver<()>>);

impl<L: Deref<Target = Partition> + Clone> Slot<L> {
    pub(super) async fn acquire(
        partition: L,
        call: Option<&Call>,
        patience: Duration,
        meter: &Meter,
    ) -> Result<Self, Refusal> {
        let session = call.and_then(|call| call.visitor.clone()).filter(Visitor::is_session);
        if meter.observe {
            return Ok(Self::observe(partition, session));
        }
        let slot = match Self::enter(partition, session, None) {
            Some((slot, None)) => return Ok(slot),
            // Boxed, so that the future of a call that does not wait stays small.
            Some(waiting) => Box::pin(timeout(patience, Self::wait(waiting, call))).await.ok(),
            None => None,
        };
        call.inspect(|call| call.set_queued(false));
        slot.flatten().ok_or_else(|| {
            meter.counters.refused.up();
            Refusal::Busy
        })
    }

    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    fn enter(
        partition: L,
        session: Option<Visitor>,
        earlier: Option<Ticket>,
    ) -> Option<Entered<L>> {
        let mut slots = partition.pool.0.slots.lock();
        let (ticket, grant) = match slots.outlook(partition.id, session.as_ref()) {
            Outlook::Run => {
                slots.start(partition.id, session.as_ref());
                (None, None)
            }
            Outlook::Refuse if earlier.is_none() => {
                slots.refused += 1;
                return None;
            }
            Outlook::Wait | Outlook::Refuse => {
                let (wake, grant) = oneshot::channel();
                (
                    Some(slots.wait(partition.id, session.as_ref(), earlier, (wake, now()))),
                    Some(grant),
                )
            }
        };
        drop(slots);
        Some((Self { partition, session, ticket }, grant))
    }

    async fn wait((mut slot, mut grant): Entered<L>, call: Option<&Call>) -> Option<Self> {
        slot.partition.counters.waited.up();
        call.inspect(|call| call.set_queued(true));
        while let Some(granted) = grant {
            granted.await.ok()?;
            let Some(call) = call.filter(|call| !call.is_wanted()) else { break };
            // Its client has left. Others go first, and a repeat can still take up its place.
            let (partition, session, ticket) =
                (slot.partition.clone(), slot.session.clone(), slot.ticket);
            drop(slot);
            call.wanted().await;
            (slot, grant) = Self::enter(partition, session, ticket)?;
        }
        Some(slot)
    }

    fn observe(partition: L, session: Option<Visitor>) -> Self {
        let mut slots = partition.pool.0.slots.lock();
        match slots.outlook_if_enforced(partition.id, session.as_ref()) {
            Outlook::Run => {}
            Outlook::Wait => partition.counters.waited.up(),
            Outlook::Refuse => partition.counters.refused.up(),
        }
        slots.start(partition.id, session.as_ref());
        drop(slots);
        Self { partition, session, ticket: None }
    }
}
