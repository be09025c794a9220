//! Passes a response to its client: through memory, and through the disk once the client lags.

use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body::Frame;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::coop::consume_budget;
use tokio::time::{Instant, timeout};

use crate::body::{BUFFER, Piece};
use crate::budget::Lease;
use crate::spool::{BLOCK, Backlog, Spool};

/// What the smallest piece counts as, which bounds their number.
const LEAST_COST: usize = 256;
/// What a piece of the backlog counts as. A client that lags needs no more than two in memory.
const BACKLOG_COST: usize = BUFFER / 2;
/// How long a client may take nothing while there is more for it.
const STALL: Duration = Duration::from_secs(60);
/// How long a client may keep the service waiting before the disk is used.
const GRACE: Duration = Duration::from_millis(250);
/// Each byte that it takes earns this much of that back, so 50 MB/s never needs the disk.
const EARNED: Duration = Duration::from_nanos(20);
/// How often a wait for the client ends, to look for a stall and for room on the disk.
const RECHECK: Duration = Duration::from_secs(1);

type Reserved = (OwnedSemaphorePermit, Lease);

/// A piece of the body, or `None` for its end, with the memory that is reserved for it.
pub(super) struct Buffered {
    pub piece: Option<Piece>,
    _reserved: Option<Reserved>,
}

/// Why the client will not get the rest.
pub(super) enum Lost {
    Left,
    Stalled,
    Unreadable,
}

pub(super) struct Outlet {
    sender: mpsc::Sender<Buffered>,
    memory: Arc<Semaphore>,
    /// What follows the pieces in memory.
    backlog: Backlog,
    /// What is left of `GRACE`: a token bucket.
    grace: Duration,
    /// While memory is short: how much is free, and since when.
    short: Option<(usize, Instant)>,
}

impl Outlet {
    pub(super) fn new(spool: Option<Spool>) -> (Self, mpsc::Receiver<Buffered>) {
        // Two more, for the last piece and the end, which reserve no memory.
        let (sender, receiver) = mpsc::channel(BUFFER / LEAST_COST + 2);
        let (memory, backlog) = (Arc::new(Semaphore::new(BUFFER)), Backlog::new(spool));
        (Self { sender, memory, backlog, grace: GRACE, short: None }, receiver)
    }

    /// Takes all of `data`, after which `to_come` more bytes are expected. If memory and disk are
    /// both full, it leaves the rest in `data` and gives `false`.
    pub(super) async fn offer(
        &mut self,
        data: &mut Bytes,
        to_come: Option<u64>,
    ) -> Result<bool, Lost> {
        loop {
            match self.reserve(data.len(), self.grace).await? {
                Some(reserved) if self.backlog.is_empty() => {
                    self.send(take(data), reserved).await?
                }
                Some(reserved) => self.send_from_backlog(reserved).await?,
                None => match Box::pin(self.backlog.push(data, to_come)).await {
                    Some(()) => consume_budget().await,
                    None => return Ok(false),
                },
            }
            if data.is_empty() {
                return Ok(true);
            }
        }
    }

    /// Ends when it is worth offering `data` again.
    pub(super) async fn wait_for_client(&mut self, data: &Bytes) -> Result<(), Lost> {
        self.reserve(data.len(), RECHECK).await.map(drop)
    }

    /// Keeps the client supplied from the backlog until `work` ends.
    pub(super) async fn supply_during<F: Future>(
        &mut self,
        mut work: Pin<&mut F>,
    ) -> Result<F::Output, Lost> {
        while !self.backlog.is_empty() {
            let reserved = tokio::select! {
                biased;
                output = &mut work => return Ok(output),
                reserved = self.reserve(BLOCK, RECHECK) => reserved?,
            };
            if let Some(reserved) = reserved {
                self.send_from_backlog(reserved).await?;
            }
        }
        Ok(work.await)
    }

    /// Sends the backlog, `last` and the end.
    pub(super) async fn finish(mut self, last: Option<Piece>) -> Result<(), Lost> {
        while !self.backlog.is_empty() {
            if let Some(reserved) = self.reserve(BLOCK, RECHECK).await? {
                self.send_from_backlog(reserved).await?;
            }
        }
        for piece in last.map(Some).into_iter().chain([None]) {
            self.sender.send(Buffered { piece, _reserved: None }).await.or(Err(Lost::Left))?;
        }
        Ok(())
    }

    /// Waits up to `longest` for memory for the next piece: the backlog's, or else one of `size`.
    #[expect(clippy::disallowed_methods, reason = "times a running call")]
    async fn reserve(&mut self, size: usize, longest: Duration) -> Result<Option<Reserved>, Lost> {
        let (size, least) =
            if self.backlog.is_empty() { (size, LEAST_COST) } else { (BLOCK, BACKLOG_COST) };
        let mut lease = Lease::default();
        lease.grow(size);
        let cost = if lease.is_overdrawn() { BUFFER } else { size.clamp(least, BUFFER) } as u32;
        if let Ok(permit) = Arc::clone(&self.memory).try_acquire_many_owned(cost) {
            return Ok(Some((permit, lease)));
        }
        let (free, now) = (self.memory.available_permits(), Instant::now());
        self.short.take_if(|(before, _)| *before != free);
        if now - self.short.get_or_insert((free, now)).1 >= STALL {
            return Err(Lost::Stalled);
        }
        if longest.is_zero() {
            return Ok(None);
        }
        let permit = timeout(longest, Arc::clone(&self.memory).acquire_many_owned(cost)).await;
        self.grace = self.grace.saturating_sub(now.elapsed());
        Ok(permit.ok().and_then(Result::ok).map(|permit| (permit, lease)))
    }

    async fn send_from_backlog(&mut self, reserved: Reserved) -> Result<(), Lost> {
        let data = Box::pin(self.backlog.pop()).await.ok_or(Lost::Unreadable)?;
        self.send(data, reserved).await
    }

    async fn send(&mut self, data: Bytes, reserved: Reserved) -> Result<(), Lost> {
        self.grace = GRACE.min(self.grace + EARNED * data.len().min(BUFFER) as u32);
        self.short = None;
        let buffered = Buffered { piece: Some(Ok(Frame::data(data))), _reserved: Some(reserved) };
        self.sender.send(buffered).await.or(Err(Lost::Left))
    }
}
