//! The thread that takes a server's turns, and knows when to take one that nobody asked for.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use tokio::sync::watch;

use super::{
    Driver, Failure, HeadFile, Machine, StoreError, Unavailable,
    queue::{Read, Shared, Status, Write},
    snapshot, verify,
};

const IDLE_CATCH_UP: Duration = Duration::from_secs(1);
/// How often to try a store that is down.
const RETRY: Duration = Duration::from_millis(200);
/// Fewer bytes of entries than this replay too fast to be worth a snapshot.
const SMALLEST_TAIL: u64 = 8 << 20;

pub(super) struct Worker<M> {
    driver: Driver<M>,
    shared: Arc<Shared<M>>,
    writes: Vec<Box<dyn Write<M>>>,
    reads: Vec<Box<Read<M>>>,
    is_down: bool,
    /// The store's failure that was last logged, until it recovers.
    logged_failure: Option<Unavailable>,
    saving: Option<JoinHandle<Option<u64>>>,
    /// Spreads out the snapshots of nodes that started together.
    patience_percent: u64,
}

/// A server without its driver could only refuse everything; a supervisor can start a new one.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::abort();
        }
    }
}

impl<M: Machine> Worker<M> {
    pub fn new(driver: Driver<M>, shared: Arc<Shared<M>>) -> Self {
        Self {
            driver,
            shared,
            writes: Vec::new(),
            reads: Vec::new(),
            is_down: false,
            logged_failure: None,
            saving: None,
            patience_percent: rand::random_range(80..=100),
        }
    }

    pub fn run(mut self, status: &watch::Sender<Status>) {
        let _abort = AbortOnPanic;
        if let Err(error) = self.load() {
            self.shared.close();
            self.fail(&Failure::Store(error.clone()), true);
            status.send_replace(Some(Err(error)));
            return;
        }
        self.driver.keep_head();
        self.shared.stats.store_up.set(1);
        status.send_replace(Some(Ok(())));
        while let Some(has_writes) = self.wait_for_work() {
            let is_idle = !has_writes && self.reads.is_empty();
            self.step(has_writes);
            self.driver.keep_head();
            self.consider_snapshot(is_idle);
        }
        self.finish();
    }

    fn finish(self) {
        drop(self.saving.map(JoinHandle::join));
        let store = self.driver.store();
        if let Err(error) = store.checkpoint() {
            tracing::warn!(%error, "the last changes are only in the store's -wal file");
        }
        if let Some(Err(error)) = store.head_file().map(HeadFile::sync) {
            tracing::warn!(%error, "could not sync the head file");
        }
    }

    fn load(&mut self) -> Result<(), StoreError> {
        let store = self.driver.store().clone();
        thread::scope(|scope| {
            // A snapshot would hide damage to the history behind it.
            let history = scope.spawn(|| {
                match M::KEEPS_HISTORY && store.snapshot_seq(M::JOURNAL)?.is_some() {
                    true => verify(&*store, M::JOURNAL).map(drop),
                    false => Ok(()),
                }
            });
            self.driver.catch_up()?;
            history.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Whether writes are waiting, or `None` once the queue is closed and empty.
    fn wait_for_work(&mut self) -> Option<bool> {
        let until_due = self.driver.machine().wake_at().map(|due| {
            Duration::from_millis(due.0.saturating_sub(self.driver.now().0).max(0).unsigned_abs())
        });
        let pause = if self.is_down { RETRY } else { until_due.unwrap_or(IDLE_CATCH_UP) };
        let deadline = Instant::now() + pause.min(IDLE_CATCH_UP);
        let mut queue = self.shared.queue.lock();
        while queue.writes.jobs.is_empty() && queue.reads.jobs.is_empty() {
            if queue.is_closed {
                return None;
            }
            if self.shared.arrived.wait_until(&mut queue, deadline).timed_out() {
                break;
            }
        }
        self.shared.stats.queued.set((queue.writes.commands + queue.reads.commands) as i64);
        // Taken before catching up, so that each read sees all that was answered before it came.
        queue.reads.move_to(&mut self.reads);
        Some(!queue.writes.jobs.is_empty())
    }

    fn step(&mut self, has_writes: bool) {
        let is_probe = self.is_down && self.reads.is_empty();
        if !has_writes {
            if let Err(error) = self.driver.catch_up() {
                return self.fail(&error.into(), true);
            }
            let is_due =
                self.driver.machine().wake_at().is_some_and(|due| due <= self.driver.now());
            if !is_due && !self.is_down {
                return self.answer_reads();
            }
            if !is_due && !is_probe {
                self.answer_reads();
            }
        }
        match self.take_turn() {
            Ok(()) => self.answer_reads(),
            Err(failure) => {
                // A full disk or a stuck lock stops only writes.
                self.fail(&failure, false);
                match self.driver.catch_up() {
                    Ok(()) => self.answer_reads(),
                    Err(error) => self.fail(&error.into(), true),
                }
            }
        }
    }

    fn take_turn(&mut self) -> Result<(), Failure> {
        let (shared, writes) = (&self.shared, &mut self.writes);
        self.driver.write(|machine, now| {
            // Taken under the lock, so that whatever came while waiting for it shares the commit.
            shared.queue.lock().writes.move_to(writes);
            writes.iter_mut().for_each(|job| job.decide(machine, now));
        })?;
        if std::mem::take(&mut self.is_down) {
            let mut queue = self.shared.queue.lock();
            (queue.writes.refusal, queue.reads.refusal) = (None, None);
            self.shared.stats.store_up.set(1);
        }
        if !self.writes.is_empty() && self.logged_failure.take().is_some() {
            tracing::info!(journal = M::JOURNAL, "the store takes writes again");
        }
        self.writes.drain(..).for_each(|job| job.answer(Ok(())));
        Ok(())
    }

    fn answer_reads(&mut self) {
        if self.is_down {
            self.shared.queue.lock().reads.refusal = None;
        }
        let state = (self.driver.machine(), self.driver.now());
        self.reads.drain(..).for_each(|job| job(Ok(state)));
    }

    fn fail(&mut self, failure: &Failure, reads_too: bool) {
        let refusal = match failure {
            Failure::Store(StoreError::Newer(_)) => Unavailable::Outdated,
            _ => Unavailable::StoreDown,
        };
        if self.logged_failure.replace(refusal) != Some(refusal) {
            tracing::error!(journal = M::JOURNAL, error = %failure, "the store is down");
        }
        self.is_down = true;
        self.shared.stats.store_up.set(0);
        let mut queue = self.shared.queue.lock();
        queue.writes.refusal = Some(refusal);
        queue.writes.move_to(&mut self.writes);
        if reads_too {
            queue.reads.refusal = Some(refusal);
            queue.reads.move_to(&mut self.reads);
        }
        drop(queue);
        let why = match failure {
            Failure::Store(_) => refusal,
            Failure::OutcomeUnknown(_) => Unavailable::OutcomeUnknown,
        };
        self.writes.drain(..).for_each(|job| job.answer(Err(why)));
        if reads_too {
            self.reads.drain(..).for_each(|job| job(Err(refusal)));
        }
    }

    /// A snapshot is due once the entries since the last one outweigh it, which keeps the cost of
    /// snapshots in proportion to the work done. An idle server has time for one sooner.
    fn consider_snapshot(&mut self, is_idle: bool) {
        let store = self.driver.store().clone();
        let copy = &mut self.driver.copy;
        if let Some(saved) = self.saving.take_if(|saving| saving.is_finished())
            && let Ok(Some(bytes)) = saved.join()
        {
            copy.snapshot_bytes = bytes;
            self.shared.stats.snapshots.inc();
        }
        let worthwhile = SMALLEST_TAIL.max(copy.snapshot_bytes / if is_idle { 8 } else { 1 });
        if self.is_down
            || self.saving.is_some()
            || copy.tail_bytes < worthwhile * self.patience_percent / 100
        {
            return;
        }
        let saved = copy.clone();
        (copy.snapshot, copy.tail_bytes) = (copy.head.seq, 0);
        let save = move || {
            snapshot::save(&*store, saved).unwrap_or_else(|error| {
                tracing::warn!(journal = M::JOURNAL, %error, "could not save a snapshot");
                None
            })
        };
        self.saving = thread::Builder::new().name("snapshot".into()).spawn(save).ok();
    }
}
