//! The bounded queue between a server's requests and the thread that takes turns.

use std::{sync::Arc, thread};

use parking_lot::{Condvar, Mutex};
use prometheus_client::registry::Registry;
use rushline_ledger::Millis;
use tokio::sync::{oneshot, watch};

use super::{Driver, Machine, Store, StoreError, stats::Stats, worker::Worker};

/// The most commands that wait for a turn: well under a second's work.
pub const QUEUE_LIMIT: usize = 100_000;

/// Why a command was not answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("Too many requests are waiting. Nothing was changed; try again shortly.")]
    Busy,
    #[error("The store cannot be reached or written to. Nothing was changed; try again shortly.")]
    StoreDown,
    #[error(
        "The store failed while saving, so this may or may not have taken effect. \
         Send the same request again."
    )]
    OutcomeUnknown,
    #[error("A newer release has written to the store. Nothing was changed; upgrade this node.")]
    Outdated,
}

/// Runs commands on a machine, many to a commit, in the order that they arrive.
pub struct Journal<M> {
    shared: Arc<Shared<M>>,
    store: Arc<dyn Store>,
    status: watch::Receiver<Status>,
}

/// How loading ended, or `None` until it has.
pub(super) type Status = Option<Result<(), StoreError>>;

pub(super) struct Shared<M> {
    pub queue: Mutex<Queue<M>>,
    pub arrived: Condvar,
    pub stats: Stats,
}

pub(super) struct Queue<M> {
    pub writes: Waiting<dyn Write<M>>,
    pub reads: Waiting<Read<M>>,
    pub is_closed: bool,
}

pub(super) struct Waiting<J: ?Sized> {
    pub jobs: Vec<Box<J>>,
    pub commands: usize,
    /// While set, new jobs get this at once.
    pub refusal: Option<Unavailable>,
}

pub(super) trait Write<M>: Send {
    fn decide(&mut self, machine: &mut M, now: Millis);
    fn answer(self: Box<Self>, stored: Result<(), Unavailable>);
}

pub(super) type Read<M> = dyn FnOnce(Result<(&M, Millis), Unavailable>) + Send;

struct Job<F, R> {
    run: F,
    decided: Option<R>,
    reply: oneshot::Sender<Result<R, Unavailable>>,
}

impl<M: Machine> Journal<M> {
    /// Starts loading. Commands wait in the queue until that is done.
    pub fn start(store: Arc<dyn Store>) -> std::io::Result<Self> {
        let queue = Queue { writes: Waiting::new(), reads: Waiting::new(), is_closed: false };
        let (queue, arrived, stats) = (Mutex::new(queue), Condvar::new(), Stats::default());
        let driver = Driver::unloaded(store.clone(), stats.clone());
        let shared = Arc::new(Shared { queue, arrived, stats });
        let (announce, status) = watch::channel(None);
        let worker = Worker::new(driver, shared.clone());
        thread::Builder::new().name(M::JOURNAL.into()).spawn(move || worker.run(&announce))?;
        Ok(Self { shared, store, status })
    }

    pub async fn loaded(&self) -> Result<(), StoreError> {
        let mut status = self.status.clone();
        status.wait_for(Option::is_some).await.ok().and_then(|it| it.clone()).unwrap_or(Ok(()))
    }

    /// Runs `decide` in the next turn, and gives its result once that is durable.
    ///
    /// The place in the queue is taken now, and dropping the future does not give it up. `decide`
    /// may run more than once; only its last run counts. `commands` is its weight in the queue.
    pub fn write<R, F>(
        &self,
        commands: usize,
        decide: F,
    ) -> impl Future<Output = Result<R, Unavailable>> + use<M, R, F>
    where
        R: Send + 'static,
        F: FnMut(&mut M, Millis) -> R + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Job { run: decide, decided: None, reply });
        wait(self.enqueue(|queue| queue.writes.push(job, commands)), answer)
    }

    /// Runs `look` on state that holds everything answered so far, on any node, and nothing that
    /// is not durable. Turns wait while it runs: for long work, give back a clone.
    pub fn read<R, F>(&self, look: F) -> impl Future<Output = Result<R, Unavailable>> + use<M, R, F>
    where
        R: Send + 'static,
        F: FnOnce(&M, Millis) -> R + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(move |state: Result<(&M, Millis), Unavailable>| {
            drop(reply.send(state.map(|(machine, now)| look(machine, now))));
        });
        wait(self.enqueue(|queue| queue.reads.push(job, 1)), answer)
    }

    /// Whether a write would be refused as [`Unavailable::Busy`] now.
    pub fn is_busy(&self) -> bool {
        self.shared.queue.lock().writes.commands >= QUEUE_LIMIT
    }

    /// Whether this release can no longer read the store.
    pub fn is_outdated(&self) -> bool {
        self.shared.queue.lock().reads.refusal == Some(Unavailable::Outdated)
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.shared.stats.register(registry, M::JOURNAL);
    }

    /// Finishes what is queued, and refuses anything more.
    pub async fn close(&self) {
        self.shared.close();
        let mut status = self.status.clone();
        while status.changed().await.is_ok() {}
    }

    fn enqueue(
        &self,
        push: impl FnOnce(&mut Queue<M>) -> Result<(), Unavailable>,
    ) -> Result<(), Unavailable> {
        let mut queue = self.shared.queue.lock();
        if queue.is_closed {
            return Err(Unavailable::StoreDown);
        }
        push(&mut queue)?;
        drop(queue);
        self.shared.arrived.notify_one();
        Ok(())
    }
}

impl<M> Drop for Journal<M> {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl<M> Shared<M> {
    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.arrived.notify_one();
    }
}

async fn wait<R>(
    queued: Result<(), Unavailable>,
    answer: oneshot::Receiver<Result<R, Unavailable>>,
) -> Result<R, Unavailable> {
    queued?;
    answer.await.unwrap_or(Err(Unavailable::OutcomeUnknown))
}

impl<J: ?Sized> Waiting<J> {
    fn new() -> Self {
        Self { jobs: Vec::new(), commands: 0, refusal: None }
    }

    fn push(&mut self, job: Box<J>, commands: usize) -> Result<(), Unavailable> {
        if let Some(why) = self.refusal {
            return Err(why);
        }
        if self.commands >= QUEUE_LIMIT {
            return Err(Unavailable::Busy);
        }
        self.commands += commands.max(1);
        self.jobs.push(job);
        Ok(())
    }

    pub fn move_to(&mut self, jobs: &mut Vec<Box<J>>) {
        self.commands = 0;
        jobs.append(&mut self.jobs);
    }
}

impl<M, R: Send, F: FnMut(&mut M, Millis) -> R + Send> Write<M> for Job<F, R> {
    fn decide(&mut self, machine: &mut M, now: Millis) {
        self.decided = Some((self.run)(machine, now));
    }

    fn answer(self: Box<Self>, stored: Result<(), Unavailable>) {
        let result = match self.decided {
            Some(decided) => stored.map(|()| decided),
            None if stored == Err(Unavailable::Outdated) => Err(Unavailable::Outdated),
            None => Err(Unavailable::StoreDown),
        };
        // The client may have left.
        drop(self.reply.send(result));
    }
}
