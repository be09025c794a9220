//! A cap on the calls that run at once.

mod held;
mod kind;
mod load;
mod outlet;
mod pool;
mod relay;
mod slot;
mod slots;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

pub(crate) use self::held::Held;
use self::kind::Kind;
pub use self::load::Load;
use self::pool::Partition;
pub use self::pool::{Pool, StreamSlot};
use self::slot::Slot;
use self::slots::{Claim, Outcome, Outlook};
use crate::clock::{after, now};
use crate::refusal::Refusal;
use crate::spool::Spool;
use crate::stats::{Meter, Stats};
use crate::timeout::TimeLimit;

/// Lets a fixed number of calls run at once, queues a few more in order, and refuses the rest.
///
/// Clones share one limit, queue and set of counters.
///
/// As a layer, it holds a call's slot until the service has finished, body included, even if the
/// client has left or was told 504. A slow client holds no slot: up to 1 MiB of the request is read
/// before one is taken, and as much of the response is read ahead. A small response that breaks
/// off at once becomes [`OriginFailed`](Refusal::OriginFailed).
///
/// ```
/// use axum::{Router, routing::post};
/// use rushline_gate::Bulkhead;
///
/// let app: Router = Router::new()
///     .route("/checkout", post(async || "paid").layer(Bulkhead::new(25).queue(100)));
/// ```
///
/// [`run`](Self::run) guards any future:
///
/// ```
/// use rushline_gate::{Bulkhead, Refusal};
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let payments = Bulkhead::new(25).timeout(Duration::from_secs(2));
///
/// assert_eq!(payments.run(async { "receipt" }).await, Ok("receipt"));
/// assert_eq!(payments.run(std::future::pending::<()>()).await, Err(Refusal::Timeout));
/// assert_eq!(payments.stats().timeouts, 1);
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Bulkhead(Arc<Settings>);

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    partition: Arc<Partition>,
    queue_timeout: Duration,
    timeout: Option<Duration>,
    cancel_at_timeout: bool,
    give_up: Duration,
    holds_slot: bool,
    spool: Option<Spool>,
    pub meter: Meter,
}

/// A slot of a [`Bulkhead`], which is given back when this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Permit {
    _slot: Slot<Arc<Partition>>,
}

impl Bulkhead {
    /// Runs at most `limit` calls at once, with no queue and no timeout.
    pub fn new(limit: usize) -> Self {
        Pool::new(usize::MAX).bulkhead(limit)
    }

    /// Finds by itself how many calls the service can run, and queues the rest for as long as that
    /// helps them: an [adaptive](Pool::adaptive) pool of its own, and a
    /// [controlled](Self::controlled_queue) queue of 10,000.
    ///
    /// ```
    /// use axum::{Router, routing::get};
    /// use rushline_gate::Bulkhead;
    ///
    /// let bulkhead = Bulkhead::adaptive();
    /// let app: Router = Router::new().route("/", get("Courses")).layer(bulkhead.clone());
    /// assert_eq!(bulkhead.limit_in_effect(), 64);
    /// ```
    pub fn adaptive() -> Self {
        let pool = Pool::new(usize::MAX).adaptive(true);
        pool.bulkhead(usize::MAX).queue(10_000).controlled_queue(true)
    }

    fn of(partition: Partition) -> Self {
        Self(Arc::new(Settings {
            meter: Meter { counters: Arc::clone(&partition.counters), observe: false },
            partition: Arc::new(partition),
            queue_timeout: Duration::from_secs(60),
            timeout: None,
            cancel_at_timeout: false,
            give_up: Duration::from_mins(5),
            holds_slot: true,
            spool: None,
        }))
    }

    /// Changes the limit, for every clone. Calls that hold a slot keep it.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        let Partition { pool, id, .. } = &*self.0.partition;
        pool.change(|slots| slots.partitions[*id].limit = limit);
        self
    }

    /// Lets `length` calls wait for a slot, first in, first out. This too is for every clone.
    #[must_use]
    pub fn queue(self, length: usize) -> Self {
        let Partition { pool, id, .. } = &*self.0.partition;
        pool.change(|slots| slots.partitions[*id].queue = length);
        self
    }

    /// With `true`, a burst may still wait, but a queue that has not shrunk for three seconds is cut
    /// to a wait of about one, and the rest are refused at once. Where calls take over a third of a
    /// second, both times grow with them. This is for every clone.
    #[must_use]
    pub fn controlled_queue(self, is_controlled: bool) -> Self {
        let Partition { pool, id, .. } = &*self.0.partition;
        pool.change(|slots| slots.partitions[*id].control(is_controlled));
        self
    }

    /// With `false`, its calls are long polls or downloads. They count against its own limit and the
    /// pool's [`streams`](Pool::streams), and against none of the pool's other limits.
    #[must_use]
    pub fn hold_slot(self, holds_slot: bool) -> Self {
        let Partition { pool, id, .. } = &*self.0.partition;
        pool.change(|slots| slots.partitions[*id].is_apart = !holds_slot);
        self.with(|settings| settings.holds_slot = holds_slot)
    }

    /// Refuses a call that has waited this long for a slot. The default is a minute.
    #[must_use]
    pub fn queue_timeout(self, length: Duration) -> Self {
        self.with(|settings| settings.queue_timeout = length)
    }

    /// Limits the wait for an answer once a call has its slot, as [`Timeout`](crate::Timeout) does.
    #[must_use]
    pub fn timeout(self, length: Duration) -> Self {
        self.with(|settings| settings.timeout = Some(length))
    }

    /// Makes the layer drop a call, and free its slot, at the timeout, and also when the response
    /// body stalls for that long. This suits a client, where the caller needs the protection.
    #[must_use]
    pub fn cancel_at_timeout(self) -> Self {
        self.with(|settings| settings.cancel_at_timeout = true)
    }

    /// Sets the silence after which the layer counts a call as overdue. It drops one overdue call
    /// in each such period, and all of them when the service answers another. The default is five
    /// minutes; `Duration::MAX` is never.
    #[must_use]
    pub fn give_up(self, silence: Duration) -> Self {
        self.with(|settings| settings.give_up = silence)
    }

    /// Lets the layer read a response ahead to disk when its client is slow, so that a large
    /// download holds no slot. By default nothing is written to disk.
    #[must_use]
    pub fn spool(self, spool: Spool) -> Self {
        self.with(|settings| settings.spool = Some(spool))
    }

    /// Waits for a slot, for work that is not one future, such as a job on another thread.
    pub async fn acquire(&self) -> Result<Permit, Refusal> {
        let Settings { partition, queue_timeout, meter, .. } = &*self.0;
        let call = (None, Kind::of_future(partition.id));
        let mut slot = Slot::acquire(Arc::clone(partition), call, *queue_timeout, meter).await?;
        slot.outcome = Outcome::Answered;
        Ok(Permit { _slot: slot })
    }

    /// Runs `work` in a slot.
    ///
    /// `work` may borrow, so unlike a request behind the layer it cannot outlive its caller: it is
    /// dropped at the timeout, or with this future. To have it finish anyway, spawn the whole call.
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    pub async fn run<F: IntoFuture>(&self, work: F) -> Result<F::Output, Refusal> {
        let Settings { partition, queue_timeout, timeout, meter, .. } = &*self.0;
        let call = (None, Kind::of_future(partition.id));
        let mut slot = Slot::acquire(&**partition, call, *queue_timeout, meter).await?;
        meter.counters.calls.up();
        let began = Instant::now();
        let output = match *timeout {
            Some(length) => timeout_at(after(began, length), work).await.ok(),
            None => Some(work.await),
        };
        meter.counters.took(began.elapsed());
        slot.outcome = if output.is_some() { Outcome::Answered } else { Outcome::Failed };
        output.ok_or_else(|| {
            meter.counters.timeouts.up();
            Refusal::Timeout
        })
    }

    /// Whether a new call would be refused now.
    pub fn is_full(&self) -> bool {
        let Partition { pool, id, .. } = &*self.0.partition;
        pool.slots().outlook(&Claim { partition: *id, ..Claim::default() }) == Outlook::Refuse
    }

    /// The lowest of its own limit, its pool's, and the one that the pool has found.
    pub fn limit_in_effect(&self) -> usize {
        let Partition { pool, id, .. } = &*self.0.partition;
        let slots = pool.slots();
        let partition = &slots.partitions[*id];
        if partition.is_apart { partition.limit } else { partition.limit.min(slots.limit()) }
    }

    /// Whether its [controlled](Self::controlled_queue) queue is being cut short.
    #[expect(clippy::disallowed_methods, reason = "times a waiting call")]
    pub fn is_standing(&self) -> bool {
        let Partition { pool, id, .. } = &*self.0.partition;
        let mut slots = pool.slots();
        slots.review(now());
        slots.partitions[*id].is_standing()
    }

    /// The pool whose slots it takes.
    pub fn pool(&self) -> &Pool {
        &self.0.partition.pool
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        let Partition { pool, id, counters, .. } = &*self.0.partition;
        let slots = pool.slots();
        let partition = &slots.partitions[*id];
        Stats {
            running: partition.running as u64,
            queued: partition.queued() as u64,
            peak: partition.peak as u64,
            ..counters.stats()
        }
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.0.meter
    }
}

impl Settings {
    pub(crate) fn time_limit(&self) -> Option<TimeLimit> {
        self.timeout.map(|length| TimeLimit { length, cancels: self.cancel_at_timeout })
    }
}
