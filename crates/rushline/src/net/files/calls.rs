//! The calls to origins that hold files, followed so that no page can take them all.

use std::{
    collections::{BTreeMap, VecDeque},
    pin::Pin,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rushline_gate::Awaited;
use tokio::sync::oneshot;

use super::{
    page::Page,
    tally::{Standing, Tally, Verdict},
};

const SLOW: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_millis(20);
/// Bounds the memory of calls that were closed and still count as running.
const MOST_CLOSED: usize = 10_000;

/// Ends when a call that was closed no longer counts as running at its origin.
pub type Release = oneshot::Receiver<()>;

pub(super) struct Calls(Mutex<Table>);

struct Table {
    tally: Tally,
    /// Oldest first.
    open: BTreeMap<u64, Entry>,
    next_id: u64,
    /// Dropping one releases its call. Oldest first.
    closed: VecDeque<oneshot::Sender<()>>,
}

struct Entry {
    page: Page,
    began: Instant,
    standing: Standing,
    /// `None` if it ends when its client leaves.
    awaited: Option<Awaited>,
    close: oneshot::Sender<Release>,
}

/// A call that counts against its page until this is dropped.
pub struct Tracked {
    calls: &'static Calls,
    id: u64,
    close: oneshot::Receiver<Release>,
}

impl Calls {
    pub fn new(files: usize) -> Self {
        let (open, next_id, closed) = Default::default();
        Self(Mutex::new(Table { tally: Tally::new(files), open, next_id, closed }))
    }

    /// `None` if the page may not have another call.
    pub async fn start(&'static self, page: Page, awaited: Option<Awaited>) -> Option<Tracked> {
        loop {
            {
                let (began, mut table) = (Instant::now(), self.0.lock());
                match table.tally.admit(page, began) {
                    Verdict::Start => {
                        let (id, (close, closed)) = (table.next_id, oneshot::channel());
                        let standing = Standing::default();
                        table.open.insert(id, Entry { page, began, standing, awaited, close });
                        table.next_id += 1;
                        return Some(Tracked { calls: self, id, close: closed });
                    }
                    Verdict::Wait => {}
                    Verdict::Refuse => return None,
                }
            }
            tokio::time::sleep(RECHECK).await;
        }
    }

    /// Notes which calls are slow or abandoned, and closes the oldest of too many abandoned ones.
    /// Gives how many it closed.
    pub fn review(&self, now: Instant) -> usize {
        let Table { tally, open, closed, .. } = &mut *self.0.lock();
        for entry in open.values_mut() {
            let is_abandoned = entry.awaited.as_ref().is_some_and(|call| !call.is_awaited());
            let standing = Standing { is_slow: entry.began + SLOW <= now, is_abandoned };
            tally.update(entry.page, entry.standing, standing);
            entry.standing = standing;
        }
        // The origin is probably still running a closed call, and can no longer say when it has
        // finished. The sign of that is the end of those that were left open.
        if !tally.has_many_abandoned() {
            closed.clear();
        }
        let excess = tally.excess_abandoned();
        for (_, entry) in open.extract_if(.., |_, entry| entry.standing.is_abandoned).take(excess) {
            let (release, released) = oneshot::channel();
            tally.end(entry.page, entry.standing);
            drop(entry.close.send(released));
            closed.push_back(release);
        }
        closed.drain(..closed.len().saturating_sub(MOST_CLOSED));
        excess
    }
}

impl Tracked {
    /// The response's head has come. A stream has no end to wait for, so is never abandoned.
    pub fn answered(&self, is_stream: bool) {
        let Table { tally, open, .. } = &mut *self.calls.0.lock();
        if let Some(entry) = open.get_mut(&self.id) {
            tally.answered(entry.page, entry.standing, Instant::now());
            entry.awaited.take_if(|_| is_stream);
        }
    }

    /// Ready, once, if the call's connection is to be closed.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<Release> {
        match Pin::new(&mut self.close).poll(cx) {
            Poll::Ready(Ok(release)) => Poll::Ready(release),
            _ => Poll::Pending,
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        let mut table = self.calls.0.lock();
        if let Some(entry) = table.open.remove(&self.id) {
            table.tally.end(entry.page, entry.standing);
        }
    }
}
