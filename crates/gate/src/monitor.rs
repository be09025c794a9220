//! One run at a time of a named operation, for each session.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;

use crate::stats::Stats;
use crate::visitor::Visitor;

/// Tells whether a session is already in the middle of an operation. Clones share their entries.
///
/// ```
/// let monitor = rushline_gate::Monitor::new();
///
/// let entry = monitor.enter("session 1", "checkout");
/// assert!(entry.is_some());
/// assert!(monitor.enter("session 1", "checkout").is_none());
/// assert!(monitor.enter("session 2", "checkout").is_some());
///
/// drop(entry);
/// assert!(monitor.enter("session 1", "checkout").is_some());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    inside: HashSet<Visitor>,
    stats: Stats,
}

impl Monitor {
    /// A monitor that nobody has entered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Begins `operation` for `session`, unless an earlier entry for both is still alive.
    #[must_use = "the operation ends when the entry is dropped"]
    pub fn enter(&self, session: impl Hash, operation: &str) -> Option<Entry> {
        let key = Visitor::new((session, operation));
        let State { inside, stats } = &mut *self.0.lock();
        if !inside.insert(key.clone()) {
            stats.refused += 1;
            return None;
        }
        stats.calls += 1;
        stats.peak = stats.peak.max(inside.len() as u64);
        Some(Entry { monitor: self.clone(), key })
    }

    /// Counts `running`, `peak`, `calls` and `refused`.
    pub fn stats(&self) -> Stats {
        let state = self.0.lock();
        Stats { running: state.inside.len() as u64, ..state.stats.clone() }
    }
}

/// An operation in progress. Dropping it ends the operation.
#[derive(Debug)]
#[must_use = "the operation ends when the entry is dropped"]
pub struct Entry {
    monitor: Monitor,
    key: Visitor,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.monitor.0.lock().inside.remove(&self.key);
    }
}
