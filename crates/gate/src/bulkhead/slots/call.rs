//! What the slots know of one call.

use std::time::Instant;

use super::{Kind, PartitionId, Ticket};
use crate::visitor::Visitor;

/// A call that asks for a slot.
#[derive(Clone, Debug, Default)]
pub(in crate::bulkhead) struct Claim {
    pub partition: PartitionId,
    pub session: Option<Visitor>,
    pub kind: Kind,
    /// It runs whatever the limits are.
    pub is_observed: bool,
}

#[derive(Debug)]
pub(super) struct Call<W> {
    pub(super) claim: Claim,
    /// When it began to wait, or to run.
    pub(super) since: Instant,
    pub(super) state: State<W>,
    /// Whether there is nothing more to learn from how long it takes.
    pub(super) is_judged: bool,
    pub(super) is_late: bool,
}

#[derive(Debug)]
pub(super) enum State<W> {
    Waiting(Ticket, W),
    Refused,
    Running(Weight),
}

/// What a running call counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// Everything.
    Working,
    /// The limits that were set. The service only holds it open.
    Idle,
    /// The same, since it goes at its client's pace.
    Transfer,
    /// Its partition's limit.
    Apart,
}

/// What a call's end says about the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::bulkhead) enum Outcome {
    Answered,
    Failed,
    Unknown,
    /// Its turn came after its client had left, so it never ran.
    Deserted,
}

impl<W> Call<W> {
    pub(super) fn new(claim: Claim, state: State<W>, now: Instant) -> Self {
        Self { claim, since: now, state, is_judged: false, is_late: false }
    }

    /// `None` unless it is running.
    pub(super) fn weight(&self) -> Option<Weight> {
        if let State::Running(weight) = self.state { Some(weight) } else { None }
    }
}
