//! The turn: lock, catch up, decide, commit.

use std::{
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

use rushline_ledger::Millis;

use super::{
    Batch, CommitError, FORMAT, Lane, Machine, Page, Store, StoreError, replica::Replica,
    scan::PAGE_SPAN, snapshot, stats::Stats,
};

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
    copy: Replica<M>,
    memory: Memory<M>,
    current_at: Option<Instant>,
    pub(super) stats: Stats,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Nothing was stored.
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the change may or may not have been stored: {0}")]
    OutcomeUnknown(StoreError),
}

/// How the copy in memory stands to the store.
enum Memory<M> {
    Sound,
    /// It may hold what was never stored, and must be read again.
    Stale,
    /// Sound, but the last commit failed. If the next does too, this spares another reload.
    Wary(Box<Replica<M>>),
}

/// The store's history is no longer the one that this process read.
struct Diverged;

impl<M: Machine> Driver<M> {
    pub fn open(store: Arc<dyn Store>) -> Result<Self, StoreError> {
        let mut driver = Self::unloaded(store, Stats::default());
        driver.catch_up()?;
        Ok(driver)
    }

    pub(super) fn unloaded(store: Arc<dyn Store>, stats: Stats) -> Self {
        Self { store, copy: Replica::empty(), memory: Memory::Stale, current_at: None, stats }
    }

    /// The state as of the last [`Self::catch_up`] or [`Self::write`] that succeeded.
    pub fn machine(&self) -> &M {
        &self.copy.machine
    }

    pub fn now(&self) -> Millis {
        self.copy.now
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// How often the store has lost entries that this process had read.
    pub fn replaced_tails(&self) -> u64 {
        self.stats.replaced_tails.get()
    }

    pub(super) fn replica_mut(&mut self) -> &mut Replica<M> {
        &mut self.copy
    }

    /// Stores a snapshot of the present state, here and now.
    pub fn snapshot(&mut self) -> Result<(), StoreError> {
        self.catch_up()?;
        let copy = Replica { snapshot: self.copy.head.seq, ..self.copy.clone() };
        snapshot::save(&*self.store, copy).map(drop)
    }

    /// Replays what other processes have appended, without taking the lock.
    pub fn catch_up(&mut self) -> Result<(), StoreError> {
        self.current_at = None;
        for _ in 0..ATTEMPTS {
            if matches!(self.memory, Memory::Stale) {
                self.copy = Replica::from_snapshot(&*self.store)?;
                self.memory = Memory::Sound;
            }
            loop {
                let page =
                    self.store.read(Lane::Turns, M::JOURNAL, self.copy.head.seq, PAGE_SPAN)?;
                match self.follow(&page)? {
                    Ok(()) if self.copy.head.seq >= page.end => {
                        self.current_at = Some(Instant::now());
                        return Ok(());
                    }
                    Ok(()) => {}
                    Err(Diverged) => break,
                }
            }
        }
        Err(match M::KEEPS_HISTORY {
            true => StoreError::missing_after(self.copy.head.seq),
            false => StoreError::Forgotten(M::JOURNAL),
        })
    }

    /// Takes a turn. Whatever `decide` does to the machine is durable once this succeeds.
    ///
    /// `decide` runs again, on the state without its first run, if that run was not stored.
    pub fn write<R>(&mut self, mut decide: impl FnMut(&mut M, Millis) -> R) -> Result<R, Failure> {
        let mut doubt = None;
        for _ in 0..ATTEMPTS {
            match self.attempt(&mut decide) {
                Ok(Some(result)) => return Ok(result),
                Ok(None) => {}
                Err(Attempt::NotStored(error)) => doubt = Some(error),
                Err(Attempt::Failed(error)) if doubt.is_none() => return Err(error.into()),
                // A commit that failed to sync can still surface if nothing is written over it.
                Err(Attempt::Failed(error) | Attempt::Unknown(error)) => {
                    return Err(Failure::OutcomeUnknown(error));
                }
            }
        }
        let unsettled = StoreError::Unavailable("its history keeps changing".into());
        Err(doubt.map_or(unsettled.into(), Failure::OutcomeUnknown))
    }

    /// `None` if the store's history was replaced, and nothing was decided.
    fn attempt<R>(
        &mut self,
        decide: impl FnOnce(&mut M, Millis) -> R,
    ) -> Result<Option<R>, Attempt> {
        if self.current_at.is_none_or(|at| at.elapsed() > CURRENT_FOR) {
            self.catch_up()?;
        }
        self.current_at = None;
        let store = self.store.clone();
        let (mut turn, page) = store.lock(M::JOURNAL, self.copy.head.seq)?;
        if self.follow(&page)?.is_err() {
            return Ok(None);
        }

        let memory = std::mem::replace(&mut self.memory, Memory::Stale);
        let is_old_format = self.copy.format < FORMAT;
        let (result, batches) = match is_old_format {
            true => self.copy.decide_in_new_format(decide)?,
            false => self.copy.decide(decide)?,
        };
        let Some(first) = batches.first() else {
            (self.memory, self.current_at) = (memory, Some(Instant::now()));
            return Ok(Some(result));
        };

        if is_old_format {
            turn.set_format(FORMAT)?;
        }
        let started = Instant::now();
        let committed = turn.commit(&batches);
        self.stats.commit_seconds.observe(started.elapsed().as_secs_f64());
        match committed {
            Ok(()) => self.current_at = Some(Instant::now()),
            Err(CommitError::Failed(error)) => {
                self.fall_back(memory);
                return Err(error.into());
            }
            Err(CommitError::Doubtful(error)) => {
                tracing::warn!(journal = M::JOURNAL, %error, "looking up a doubtful commit");
                self.stats.doubtful_commits.inc();
                if !self.was_stored(first).map_err(Attempt::Unknown)? {
                    return Err(Attempt::NotStored(error));
                }
            }
        }
        batches.iter().for_each(|batch| self.copy.pass(batch));
        self.copy.format = FORMAT;
        self.stats.seq.set(self.copy.head.seq as i64);
        self.memory = Memory::Sound;
        Ok(Some(result))
    }

    /// Whether the turn that began with `batch` was stored. Only the lock proves that its commit
    /// is not still on its way.
    fn was_stored(&self, batch: &Batch) -> Result<bool, StoreError> {
        let started = Instant::now();
        loop {
            match self.store.lock(M::JOURNAL, batch.first_seq - 1) {
                Ok((_, page)) => {
                    return match page.batches.first() {
                        // The journal was cut behind a snapshot since, and the evidence with it.
                        Some(next) if !M::KEEPS_HISTORY && next.first_seq > batch.first_seq => {
                            Err(StoreError::Unavailable("its entries are no longer kept".into()))
                        }
                        next => Ok(next.is_some_and(|next| next.id == batch.id)),
                    };
                }
                Err(error) if started.elapsed() > DOUBT_PATIENCE => return Err(error),
                Err(_) => sleep(DOUBT_PAUSE),
            }
        }
    }

    /// Undoes a turn that was not stored, and stays ready to undo the next.
    fn fall_back(&mut self, before: Memory<M>) {
        if let Memory::Wary(sound) = before {
            (self.copy, self.memory) = (*sound, Memory::Sound);
        }
        if self.catch_up().is_ok() {
            self.memory = Memory::Wary(Box::new(self.copy.clone()));
        }
    }

    fn follow(&mut self, page: &Page) -> Result<Result<(), Diverged>, StoreError> {
        let head = self.copy.head;
        let was_forgotten = !M::KEEPS_HISTORY
            && page.anchor.is_none()
            && page.end > head.seq
            && page.batches.first().is_none_or(|next| next.first_seq > 1);
        if was_forgotten || page.start() != head {
            if !was_forgotten {
                self.stats.replaced_tails.inc();
                tracing::error!(
                    journal = M::JOURNAL,
                    seen = head.seq,
                    stored = page.end,
                    "the journal's tail was replaced, by a restore or a failover: \
                     answers already given may be lost; reloading"
                );
            }
            self.memory = Memory::Stale;
            return Ok(Err(Diverged));
        }
        if page.batches.is_empty() && page.end > head.seq {
            return Err(StoreError::missing_after(head.seq));
        }
        for batch in &page.batches {
            self.copy.replay(batch)?;
        }
        self.copy.now = page.now.max(self.copy.head.at);
        self.stats.seq.set(self.copy.head.seq as i64);
        Ok(Ok(()))
    }
}

/// How one try at a turn went wrong.
enum Attempt {
    Failed(StoreError),
    /// The commit was doubtful, and is not in the journal.
    NotStored(StoreError),
    Unknown(StoreError),
}

impl From<StoreError> for Attempt {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}
