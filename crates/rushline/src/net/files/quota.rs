//! A number of files, and how near they are to running out.

use std::sync::Arc;

use tokio::sync::Semaphore;

/// Clones share it.
#[derive(Clone)]
pub(super) struct Quota(Arc<Counted>);

struct Counted {
    free: Semaphore,
    size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortage {
    /// Three quarters are in use.
    Near,
    /// All are, so newcomers may be waiting.
    Full,
}

/// One file of a quota, which is given back when this is dropped.
pub(super) struct Permit(pub Quota);

impl Quota {
    pub fn new(size: usize) -> Self {
        Self(Arc::new(Counted { free: Semaphore::new(size), size }))
    }

    pub fn try_take(&self) -> Option<Permit> {
        self.0.free.try_acquire().ok()?.forget();
        Some(Permit(self.clone()))
    }

    /// Waits its turn.
    pub async fn take(&self) -> Permit {
        // The semaphore is never closed.
        if let Ok(permit) = self.0.free.acquire().await {
            permit.forget();
        }
        Permit(self.clone())
    }

    pub fn used(&self) -> usize {
        self.0.size - self.0.free.available_permits()
    }

    pub fn shortage(&self) -> Option<Shortage> {
        match self.0.free.available_permits() {
            0 => Some(Shortage::Full),
            free => (free <= self.0.size / 4).then_some(Shortage::Near),
        }
    }

    /// How many to close: none until a sixteenth is left, and then enough to free an eighth.
    pub fn excess(&self) -> usize {
        let (free, size) = (self.0.free.available_permits(), self.0.size);
        if free <= size / 16 { size / 8 + 1 - free } else { 0 }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether no listener or connection has it any more.
    pub fn is_orphaned(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.0.free.add_permits(1);
    }
}
