//! A store in memory, whose clock and mishaps the simulation sets.

use std::collections::VecDeque;

use parking_lot::{Mutex, MutexGuard};
use rushline_journal::{Anchor, Batch, Failure, Page, Purpose, Store, StoreError, Turn};
use rushline_ledger::{Millis, Seq};

#[derive(Default)]
pub struct Memory(pub Mutex<Contents>);

#[derive(Default)]
pub struct Contents {
    pub batches: Vec<Batch>,
    pub snapshot: Option<(Seq, Vec<u8>)>,
    pub clock: Millis,
    /// What befalls the next commits.
    pub mishaps: VecDeque<Mishap>,
    pub is_away: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Fails,
    /// Fails, and the store stays away.
    GoesAway,
    DoubtfulAndStored,
    DoubtfulAndLost,
}

struct Locked<'a>(MutexGuard<'a, Contents>, Vec<Batch>);

fn away() -> StoreError {
    StoreError::Unavailable("simulated".into())
}

impl Memory {
    fn reach(&self) -> Result<MutexGuard<'_, Contents>, StoreError> {
        Some(self.0.lock()).filter(|contents| !contents.is_away).ok_or_else(away)
    }
}

impl Contents {
    pub fn end(&self) -> Seq {
        self.batches.last().map_or(0, |batch| batch.last_seq)
    }

    fn page(&self, after: Seq, span: u64) -> Page {
        let up_to = |seq: Seq| self.batches.partition_point(|batch| batch.first_seq <= seq);
        let last_before = self.batches[..up_to(after)].last();
        Page {
            anchor: last_before.map(|it| Anchor { first_seq: it.first_seq, head: it.head() }),
            batches: self.batches[up_to(after)..up_to(after.saturating_add(span))].to_vec(),
            end: self.end(),
            now: self.clock,
        }
    }
}

impl Store for Memory {
    fn read(&self, _: Purpose, _: &str, after: Seq, span: u64) -> Result<Page, StoreError> {
        Ok(self.reach()?.page(after, span))
    }

    fn lock(&self, _: &str, after: Seq) -> Result<(Box<dyn Turn + '_>, Page), StoreError> {
        let contents = self.reach()?;
        let page = contents.page(after, u64::MAX);
        Ok((Box::new(Locked(contents, Vec::new())), page))
    }

    fn snapshot_seq(&self, _: &str) -> Result<Option<Seq>, StoreError> {
        Ok(self.reach()?.snapshot.as_ref().map(|(seq, _)| *seq))
    }

    fn load_snapshot(&self, _: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.reach()?.snapshot.as_ref().map(|(_, bytes)| bytes.clone()))
    }

    fn save_snapshot(&self, _: &str, seq: Seq, bytes: &[u8]) -> Result<(), StoreError> {
        self.reach()?.snapshot = Some((seq, bytes.into()));
        Ok(())
    }

    fn forget_before(&self, _: &str, _: Seq) -> Result<(), StoreError> {
        panic!("the ledger's history must be kept")
    }

    fn secret(&self, _: &str, proposed: [u8; 32]) -> Result<[u8; 32], StoreError> {
        Ok(proposed)
    }

    fn secrets(&self) -> Result<Vec<(String, [u8; 32])>, StoreError> {
        Ok(Vec::new())
    }
}

impl Turn for Locked<'_> {
    fn append(&mut self, batches: &[Batch]) -> Result<(), StoreError> {
        self.1.extend_from_slice(batches);
        Ok(())
    }

    fn set_format(&mut self, _: u32) -> Result<(), StoreError> {
        Ok(())
    }

    fn commit(mut self: Box<Self>, batches: &[Batch]) -> Result<(), Failure> {
        self.append(batches).map_err(Failure::Store)?;
        let Self(mut contents, turn) = *self;
        let mishap = contents.mishaps.pop_front();
        if matches!(mishap, None | Some(Mishap::DoubtfulAndStored)) {
            contents.batches.extend(turn);
        }
        contents.is_away = matches!(mishap, Some(Mishap::GoesAway));
        match mishap {
            None => Ok(()),
            Some(Mishap::Fails | Mishap::GoesAway) => Err(Failure::Store(away())),
            Some(_) => Err(Failure::OutcomeUnknown(away())),
        }
    }
}
