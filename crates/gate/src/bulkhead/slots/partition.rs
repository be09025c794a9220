//! One bulkhead's limit, queue and counts.

use std::collections::BTreeMap;

use super::standing::Standing;
use super::{CallId, Ticket};

#[derive(Debug, Default)]
pub(in crate::bulkhead) struct Partition {
    pub limit: usize,
    pub queue: usize,
    /// Whether a standing queue is cut short.
    pub(super) is_controlled: bool,
    /// Its calls count against its own limit alone.
    pub is_apart: bool,
    pub running: usize,
    pub peak: usize,
    /// Set when the partition's bulkhead is gone, so that its place can be reused.
    pub is_vacant: bool,
    pub(super) line: BTreeMap<Ticket, CallId>,
    /// Those who wait only for their own session, and so hold up nobody else.
    pub(super) parked: BTreeMap<Ticket, CallId>,
    pub(super) standing: Standing,
    /// The mean latency of its last few calls, in seconds.
    pub(super) service_time: f64,
    pub(super) last_grant: u64,
}

impl Partition {
    pub(in crate::bulkhead) fn queued(&self) -> usize {
        self.line.len() + self.parked.len()
    }

    pub(in crate::bulkhead) fn is_standing(&self) -> bool {
        self.standing.is_standing()
    }

    pub(in crate::bulkhead) fn control(&mut self, is_controlled: bool) {
        if std::mem::replace(&mut self.is_controlled, is_controlled) != is_controlled {
            self.standing = Standing::default();
        }
    }

    pub(super) fn is_full(&self, queued: usize) -> bool {
        queued >= self.queue || self.standing.is_too_long(queued)
    }
}
