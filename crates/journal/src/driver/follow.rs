//! Following the journal: what others appended, whether its tail is still there, and its time.

use std::time::Instant;

use rushline_ledger::Millis;

use super::{ATTEMPTS, Driver, Memory};
use crate::{
    AHEAD_LIMIT, Head, Loss, Machine, Page, Purpose, StoreError,
    clock::{self, Reading},
    loss::is_forgotten,
    replica::Replica,
    scan::PAGE_SPAN,
};

/// The store's history is no longer the one that this process read.
pub(super) struct Diverged;

impl<M: Machine> Driver<M> {
    /// Replays what other processes have appended, without taking the lock.
    pub fn catch_up(&mut self) -> Result<(), StoreError> {
        self.current_at = None;
        for _ in 0..ATTEMPTS {
            if matches!(self.memory, Memory::Stale) {
                self.copy = Replica::from_snapshot(&*self.store)?;
                (self.memory, self.is_confirmed) = (Memory::Sound, false);
            }
            loop {
                let asked = clock::monotonic();
                let page =
                    self.store.read(Purpose::Turns, M::JOURNAL, self.copy.head.seq, PAGE_SPAN)?;
                match self.follow(&page, asked)? {
                    Ok(()) if self.copy.head.seq >= page.end => {
                        // A reload starts from scratch, so it shows no loss by itself.
                        if self.seen != self.copy.head {
                            self.report(Loss::find::<M>(&*self.store, Purpose::Turns, self.seen)?);
                            self.seen = self.copy.head;
                        }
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

    /// Brings the head file up to date. Only a process that writes may call this.
    pub(crate) fn keep_head(&mut self) {
        if let Some(file) = self.store.head_file().filter(|_| self.kept != self.seen) {
            file.write(M::JOURNAL, self.seen);
            self.kept = self.seen;
        }
    }

    /// Replays a page, which was asked for at that reading of the monotonic clock.
    pub(super) fn follow(
        &mut self,
        page: &Page,
        asked: i64,
    ) -> Result<Result<(), Diverged>, StoreError> {
        let reading = Reading { shown: page.now, asked, answered: clock::monotonic() };
        let head = self.copy.head;
        if page.start() != head || is_forgotten::<M>(page, head) {
            if self.seen == head {
                self.report(Loss::shown_by::<M>(page, head));
                self.seen = Head::default();
            }
            self.memory = Memory::Stale;
            return Ok(Err(Diverged));
        }
        if page.batches.is_empty() && page.end > head.seq {
            return Err(StoreError::missing_after(head.seq));
        }
        for batch in &page.batches {
            let is_unseen = self.seen == self.copy.head;
            self.copy.replay(batch)?;
            if is_unseen {
                self.seen = self.copy.head;
            }
            self.is_confirmed = false;
        }
        if self.copy.head.seq >= page.end {
            self.read_clock(reading, !page.batches.is_empty());
        }
        self.stats.seq.set(self.copy.head.seq as i64);
        Ok(Ok(()))
    }

    fn read_clock(&mut self, reading: Reading, has_new_entries: bool) {
        // While loading, only the ledger's last entry shows the time: other journals may be long idle.
        let is_loading = self.copy.clock == Millis::default();
        if self.copy.head.seq > 0 && if is_loading { M::KEEPS_HISTORY } else { has_new_entries } {
            clock::witness(self.copy.head.at);
        }
        self.copy.set_time(self.store.clock().map_or(reading.shown, |clock| clock.check(reading)));
        let now = self.copy.now();
        self.stats.clock_skew.set(now.0.saturating_sub(reading.shown.0) / 1000);
        let is_ahead = now > self.copy.clock.plus(AHEAD_LIMIT);
        if is_ahead && !self.is_ahead {
            tracing::error!(
                journal = M::JOURNAL,
                time = %now,
                clock = %self.copy.clock,
                "the store's time is ahead of the clock; if the clock is right, \
                 run `rushline accept clock`"
            );
        }
        self.is_ahead = is_ahead;
    }

    fn report(&self, loss: Option<Loss>) {
        let Some(Loss { seen, stored }) = loss else { return };
        self.stats.replaced_tails.inc();
        tracing::error!(
            journal = M::JOURNAL,
            seen,
            stored,
            "the journal's tail was replaced, by a restore, a failover or damage: \
             answers already given may be lost"
        );
    }
}
