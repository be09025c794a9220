//! The turn: lock, catch up, decide, commit.

mod follow;

use std::{
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

use rushline_ledger::Millis;

use super::{
    Batch, FORMAT, Failure, Head, Machine, Store, StoreError, replica::Replica, snapshot,
    stats::Stats,
};
use crate::clock;

/// How often one turn starts again, after a replaced tail or a commit that was not stored.
const ATTEMPTS: usize = 3;
/// How long to try for the lock again after a doubtful commit.
const DOUBT_PATIENCE: Duration = Duration::from_secs(5);
const DOUBT_PAUSE: Duration = Duration::from_millis(100);
/// A process that was up to date this recently saves the round trip of catching up before locking.
const CURRENT_FOR: Duration = Duration::from_millis(100);

/// One process's copy of a machine, and its turns on the journal. Every call blocks.
pub struct Driver<M> {
    store: Arc<dyn Store>,
    pub(super) copy: Replica<M>,
    memory: Memory<M>,
    current_at: Option<Instant>,
    /// The last entry known to have been stored. It outlasts any reload, and the head file keeps
    /// it for the next process.
    seen: Head,
    /// What this process last wrote to the head file.
    kept: Head,
    /// Whether all that was read is as durable as a commit. See [`super::Turn::confirm`].
    is_confirmed: bool,
    is_ahead: bool,
    pub(super) stats: Stats,
}

/// How the copy in memory stands to the store.
enum Memory<M> {
    Sound,
    /// It may hold what was never stored, and must be read again.
    Stale,
    /// Sound, but the last commit failed. If the next does too, this copy spares another reload.
    WithFallback(Box<Replica<M>>),
}

impl<M: Machine> Driver<M> {
    pub fn open(store: Arc<dyn Store>) -> Result<Self, StoreError> {
        let mut driver = Self::unloaded(store, Stats::default());
        driver.catch_up()?;
        Ok(driver)
    }

    pub(super) fn unloaded(store: Arc<dyn Store>, stats: Stats) -> Self {
        let seen = store.head_file().map(|file| file.read(M::JOURNAL)).unwrap_or_default();
        Self {
            store,
            copy: Replica::empty(),
            memory: Memory::Stale,
            current_at: None,
            seen,
            kept: seen,
            is_confirmed: false,
            is_ahead: false,
            stats,
        }
    }

    /// The state as of the last [`Self::catch_up`] or [`Self::write`] that succeeded.
    pub fn machine(&self) -> &M {
        &self.copy.machine
    }

    pub fn now(&self) -> Millis {
        self.copy.now()
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// How often the store has lost entries that this process had read.
    pub fn replaced_tails(&self) -> u64 {
        self.stats.replaced_tails.get()
    }

    /// Stores a snapshot of the present state, here and now.
    pub fn snapshot(&mut self) -> Result<(), StoreError> {
        self.catch_up()?;
        let mut copy = self.copy.clone();
        copy.snapshot = copy.head.seq;
        snapshot::save(&*self.store, copy).map(drop)
    }

    /// Takes a turn. Whatever `decide` does to the machine is durable once this succeeds.
    ///
    /// `decide` runs again, on the state without its first run, if that run was not stored.
    pub fn write<R>(&mut self, decide: impl FnMut(&mut M, Millis) -> R) -> Result<R, Failure> {
        self.take_turn(None, decide)
    }

    /// Sets the journal's time to the store's clock, even if that is earlier.
    pub fn set_clock(&mut self, by: &str) -> Result<(), Failure> {
        self.take_turn(Some(by), |_, _| ())
    }

    fn take_turn<R>(
        &mut self,
        clock_setter: Option<&str>,
        mut decide: impl FnMut(&mut M, Millis) -> R,
    ) -> Result<R, Failure> {
        let mut doubt = None;
        for _ in 0..ATTEMPTS {
            match self.attempt(clock_setter, &mut decide) {
                Ok(Attempt::Done(result)) => return Ok(result),
                Ok(Attempt::Diverged) => {}
                Ok(Attempt::NotStored(error)) => doubt = Some(error),
                // A commit that failed to sync can still surface if nothing is written over it.
                Err(Failure::Store(error)) if doubt.is_some() => {
                    return Err(Failure::OutcomeUnknown(error));
                }
                Err(failure) => return Err(failure),
            }
        }
        let unsettled = StoreError::Unavailable("its history keeps changing".into());
        Err(doubt.map_or(unsettled.into(), Failure::OutcomeUnknown))
    }

    fn attempt<R>(
        &mut self,
        clock_setter: Option<&str>,
        decide: impl FnOnce(&mut M, Millis) -> R,
    ) -> Result<Attempt<R>, Failure> {
        if self.current_at.is_none_or(|at| at.elapsed() > CURRENT_FOR) {
            self.catch_up()?;
        }
        self.current_at = None;
        let (store, asked) = (self.store.clone(), clock::monotonic());
        let (mut turn, page) = store.lock(M::JOURNAL, self.copy.head.seq)?;
        if self.follow(&page, asked)?.is_err() {
            return Ok(Attempt::Diverged);
        }

        let memory = std::mem::replace(&mut self.memory, Memory::Stale);
        let is_old_format = self.copy.format < FORMAT;
        let (result, batches) = self.copy.decide(clock_setter, decide)?;
        let Some(first) = batches.first() else {
            self.memory = memory;
            // The answer to a repeat rests on an entry that was only read.
            if !self.is_confirmed {
                turn.confirm()?;
            }
            (self.is_confirmed, self.current_at) = (true, Some(Instant::now()));
            return Ok(Attempt::Done(result));
        };

        if is_old_format {
            turn.set_format(FORMAT)?;
        }
        let started = Instant::now();
        let committed = turn.commit(&batches);
        self.stats.commit_seconds.observe(started.elapsed().as_secs_f64());
        match committed {
            Ok(()) => self.current_at = Some(Instant::now()),
            Err(Failure::Store(error)) => {
                self.fall_back(memory);
                return Err(error.into());
            }
            Err(Failure::OutcomeUnknown(error)) => {
                tracing::warn!(journal = M::JOURNAL, %error, "looking up a doubtful commit");
                self.stats.doubtful_commits.inc();
                if !self.was_stored(first).map_err(Failure::OutcomeUnknown)? {
                    return Ok(Attempt::NotStored(error));
                }
            }
        }
        (self.seen, self.is_confirmed) = (self.copy.head, true);
        self.keep_head();
        self.stats.seq.set(self.copy.head.seq as i64);
        self.memory = Memory::Sound;
        Ok(Attempt::Done(result))
    }

    /// Whether the turn that began with `batch` was stored. Only the lock proves that its commit
    /// is not still on its way.
    fn was_stored(&self, batch: &Batch) -> Result<bool, StoreError> {
        let started = Instant::now();
        loop {
            let found = self.store.lock(M::JOURNAL, batch.first_seq - 1);
            let looked_up = match found.as_ref().map(|(_, page)| page.batches.first()) {
                // The journal was cut behind a snapshot since, and the evidence with it.
                Ok(Some(next)) if !M::KEEPS_HISTORY && next.first_seq > batch.first_seq => {
                    return Err(StoreError::Unavailable("its entries are no longer kept".into()));
                }
                Ok(Some(next)) if next.id == batch.id => found.and_then(|(turn, _)| turn.confirm()),
                Ok(_) => return Ok(false),
                Err(error) => Err(error.clone()),
            };
            match looked_up {
                Ok(()) => return Ok(true),
                Err(error) if started.elapsed() > DOUBT_PATIENCE => return Err(error),
                Err(_) => sleep(DOUBT_PAUSE),
            }
        }
    }

    /// Undoes a turn that was not stored, and stays ready to undo the next.
    fn fall_back(&mut self, before: Memory<M>) {
        if let Memory::WithFallback(sound) = before {
            (self.copy, self.memory) = (*sound, Memory::Sound);
        }
        if self.catch_up().is_ok() {
            self.memory = Memory::WithFallback(Box::new(self.copy.clone()));
        }
    }
}

/// How one try at a turn ended.
enum Attempt<R> {
    Done(R),
    /// The store's history was replaced, and nothing was decided.
    Diverged,
    /// The commit was doubtful, and is not in the journal.
    NotStored(StoreError),
}
