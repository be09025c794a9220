//! One process's copy of a machine, and how far along the journal it is.

use rushline_ledger::{Millis, Seq};

use super::{
    Batch, FORMAT, Head, Machine, Mark, Snapshot, Store, StoreError, mark::FIRST_FORMAT, snapshot,
};

/// A server reads the clock every second. A longer rise than this is the clock being corrected.
const LONGEST_RISE: i64 = 2000;

#[derive(Clone)]
pub(super) struct Replica<M> {
    pub machine: M,
    pub head: Head,
    pub format: u32,
    /// The store's clock when it was last read.
    pub clock: Millis,
    /// The earliest that the next entry can be: see [`Self::set_time`].
    floor: Millis,
    /// Where the last snapshot known was taken, its size, and the size of the entries since.
    pub snapshot: Seq,
    pub snapshot_bytes: u64,
    pub tail_bytes: u64,
}

impl<M: Machine> Replica<M> {
    pub fn empty() -> Self {
        Self {
            machine: M::default(),
            head: Head::default(),
            format: FIRST_FORMAT,
            clock: Millis::default(),
            floor: Millis::default(),
            snapshot: 0,
            snapshot_bytes: 0,
            tail_bytes: 0,
        }
    }

    pub fn from_snapshot(store: &dyn Store) -> Result<Self, StoreError> {
        let Some(Snapshot { machine, head, format, bytes }) = snapshot::load(store)? else {
            // An unusable snapshot must not later look like a new one from another process.
            let snapshot = store.snapshot_seq(M::JOURNAL)?.unwrap_or(0);
            return Ok(Self { snapshot, ..Self::empty() });
        };
        Ok(Self {
            machine,
            head,
            format,
            snapshot: head.seq,
            snapshot_bytes: bytes,
            ..Self::empty()
        })
    }

    pub fn now(&self) -> Millis {
        self.clock.max(self.floor).max(self.head.at)
    }

    /// A journal's time never goes back. While the clock is behind it, it runs on at nine tenths
    /// of the clock's rate, so that holds lapse, the line moves, and the clock catches up.
    pub fn set_time(&mut self, clock: Millis) {
        let slowed = |Millis(time)| time - time / 10;
        let rise = slowed(clock).saturating_sub(slowed(self.clock));
        let rise = if (0..=LONGEST_RISE).contains(&rise) { rise } else { 0 };
        (self.clock, self.floor) = (clock, self.floor.plus(rise).max(self.head.at));
    }

    /// Applies the next batch of the journal, or on an error, none of it.
    pub fn replay(&mut self, batch: &Batch) -> Result<(), StoreError> {
        batch.verify_after(&self.head)?;
        match Mark::of(batch)? {
            Some(mark) => {
                self.machine.replay_mark(&mark, batch.at);
                match mark {
                    Mark::Format { format } => self.format = format,
                    Mark::ClockSet { .. } => self.floor = Millis::default(),
                }
            }
            None => batch.events()?.iter().for_each(|event| self.machine.replay(event, batch.at)),
        }
        self.pass(batch);
        Ok(())
    }

    /// Runs a turn, and gives the batches to store. Until they are, this copy is ahead of the store.
    ///
    /// With `clock_setter`, the journal's time is first set to the clock's, in that caller's name.
    pub fn decide<R>(
        &mut self,
        clock_setter: Option<&str>,
        decide: impl FnOnce(&mut M, Millis) -> R,
    ) -> Result<(R, Vec<Batch>), StoreError> {
        // A turn that stores nothing leaves the format as it is.
        let unraised = (self.format < FORMAT).then(|| self.clone());
        let mut batches = Vec::new();
        if unraised.is_some() {
            // What has fallen due is decided after the clock is set, so no time may pass before.
            let is_setting = clock_setter.is_some() && self.head.seq > 0;
            let at = if is_setting { self.head.at } else { self.now() };
            batches.extend(self.mark(&Mark::Format { format: FORMAT }, at)?);
        }
        let opening = batches.len();
        if let Some(by) = clock_setter {
            let mark = Mark::ClockSet { by: by.into(), from: self.head.at };
            batches.extend(self.mark(&mark, self.clock)?);
        }
        let now = self.now();
        self.machine.settle(now);
        let result = decide(&mut self.machine, now);
        let own = Batch::seal(self.head, now, self.machine.take_events())?;
        own.iter().for_each(|batch| self.pass(batch));
        batches.extend(own);
        if let Some(unraised) = unraised.filter(|_| batches.len() == opening) {
            (*self, batches) = (unraised, Vec::new());
        }
        Ok((result, batches))
    }

    fn mark(&mut self, mark: &Mark, at: Millis) -> Result<Vec<Batch>, StoreError> {
        let batches = Batch::seal(self.head, at, [mark].iter())?;
        batches.iter().try_for_each(|batch| self.replay(batch))?;
        Ok(batches)
    }

    /// Moves past a batch that the machine already holds.
    fn pass(&mut self, batch: &Batch) {
        self.head = batch.head();
        self.tail_bytes += batch.entries.len() as u64;
    }
}
