//! One process's copy of a machine, and how far along the journal it is.

use rushline_ledger::{Millis, Seq};

use super::{
    Batch, FORMAT, Head, Machine, Mark, Snapshot, Store, StoreError, mark::FIRST_FORMAT, snapshot,
};

#[derive(Clone)]
pub(super) struct Replica<M> {
    pub machine: M,
    pub head: Head,
    pub format: u32,
    /// The store's clock when it was last read, and never earlier than the last turn.
    pub now: Millis,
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
            now: Millis::default(),
            snapshot: 0,
            snapshot_bytes: 0,
            tail_bytes: 0,
        }
    }

    pub fn from_snapshot(store: &dyn Store) -> Result<Self, StoreError> {
        let Some(Snapshot { machine, head, format, bytes }) = snapshot::load(store)? else {
            // One that was passed over must not count as another process's fresh work.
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

    /// Applies the next batch of the journal, or on an error, none of it.
    pub fn replay(&mut self, batch: &Batch) -> Result<(), StoreError> {
        batch.verify_after(&self.head)?;
        match Mark::of(batch)? {
            Some(mark) => {
                self.machine.replay_mark(&mark, batch.at);
                let Mark::Format { format } = mark;
                self.format = format;
            }
            None => batch.events()?.iter().for_each(|event| self.machine.replay(event, batch.at)),
        }
        self.pass(batch);
        Ok(())
    }

    /// Runs a turn on the machine, and gives the batches to store and then to [`Self::pass`].
    pub fn decide<R>(
        &mut self,
        decide: impl FnOnce(&mut M, Millis) -> R,
    ) -> Result<(R, Vec<Batch>), StoreError> {
        self.machine.settle(self.now);
        let result = decide(&mut self.machine, self.now);
        Ok((result, Batch::seal(self.head, self.now, self.machine.take_events())?))
    }

    /// Puts a format entry before the turn's own. A turn that has none leaves the format as it is.
    pub fn decide_in_new_format<R>(
        &mut self,
        decide: impl FnOnce(&mut M, Millis) -> R,
    ) -> Result<(R, Vec<Batch>), StoreError> {
        let mark = Mark::Format { format: FORMAT };
        let (mut raised, opening) =
            (self.clone(), Batch::seal(self.head, self.now, [mark].iter())?);
        opening.iter().try_for_each(|batch| raised.replay(batch))?;
        let (result, batches) = raised.decide(decide)?;
        if batches.is_empty() {
            return Ok((result, batches));
        }
        self.machine = raised.machine;
        Ok((result, opening.into_iter().chain(batches).collect()))
    }

    /// Moves past a batch that the machine already holds.
    pub fn pass(&mut self, batch: &Batch) {
        self.head = batch.head();
        self.tail_bytes += batch.entries.len() as u64;
    }
}
