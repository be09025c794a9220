//! The memory that the process spends on reading bodies ahead.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::refusal::Refusal;

/// For requests, and as much again for responses, so that neither can starve the other.
const BUDGET: usize = 256 << 20;
/// Requests of up to `SMALL` bytes have a budget apart, so that uploads hold up no form.
const SMALL: usize = 64 << 10;
const SMALL_BUDGET: usize = 64 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

static REQUESTS: Semaphore = Semaphore::const_new(BUDGET);
static SMALL_REQUESTS: Semaphore = Semaphore::const_new(SMALL_BUDGET);
static RESPONSES: AtomicUsize = AtomicUsize::new(0);

/// Memory for a request's body.
#[derive(Default)]
pub(crate) struct Reservation {
    /// For the bytes so far, while they are few.
    small: Option<SemaphorePermit<'static>>,
    /// For all that can come. It is taken at once, so that whoever has some can finish.
    whole: Option<SemaphorePermit<'static>>,
}

impl Reservation {
    /// Ends when a body with `held` bytes in memory, of `size` at most, may be read on. Those that
    /// have to wait go first in, first out.
    pub(crate) async fn cover(&mut self, held: usize, size: u32) -> Result<(), Refusal> {
        if self.whole.is_none() && (held > SMALL || self.cover_small(held).is_none()) {
            let permit = timeout(LONGEST_WAIT, REQUESTS.acquire_many(size)).await;
            self.whole = Some(permit.ok().and_then(Result::ok).ok_or(Refusal::Busy)?);
            self.small = None;
        }
        Ok(())
    }

    fn cover_small(&mut self, held: usize) -> Option<()> {
        let covered = self.small.as_ref().map_or(0, SemaphorePermit::num_permits);
        let more = SMALL_REQUESTS.try_acquire_many(held.saturating_sub(covered) as u32).ok()?;
        match &mut self.small {
            Some(permit) => permit.merge(more),
            None => self.small = Some(more),
        }
        Some(())
    }

    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        if let Some(whole) = &mut self.whole {
            drop(whole.split(whole.num_permits().saturating_sub(bytes)));
        }
    }
}

/// Memory for a response's body. Once that is used up, responses stream instead.
#[derive(Default)]
pub(crate) struct Lease(usize);

impl Lease {
    pub(crate) fn grow(&mut self, bytes: usize) {
        self.0 += bytes;
        RESPONSES.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn is_overdrawn(&self) -> bool {
        self.0 > 0 && RESPONSES.load(Relaxed) > BUDGET
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.0 > 0 {
            RESPONSES.fetch_sub(self.0, Relaxed);
        }
    }
}
