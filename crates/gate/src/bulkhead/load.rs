//! How hard a pool is pressed.

/// A [`Pool`](super::Pool) at one moment, over all of its bulkheads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Load {
    /// The limit in effect.
    pub limit: usize,
    /// The calls that count against it.
    pub running: usize,
    /// The calls that wait for a slot.
    pub queued: usize,
    /// Whether a queue has stood for so long that waits are cut short.
    pub is_standing: bool,
    /// Calls that have ended, since the start.
    pub finished: u64,
    /// Calls that were refused a slot, since the start.
    pub refused: u64,
}
