//! Waiting for a slot, holding it and giving it back.

#![expect(clippy::disallowed_methods, reason = "times waiting and running calls")]

use std::ops::Deref;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::kind::Kind;
use super::pool::Partition;
use super::slots::{CallId, Claim, Outcome, Outlook, Ticket, Wake};
use crate::call::Call;
use crate::clock::now;
use crate::refusal::Refusal;
use crate::stats::Meter;
use crate::visitor::Visitor;

pub(super) type Waiter = oneshot::Sender<()>;

impl Wake for Waiter {
    fn wake(self, is_granted: bool) {
        // A waiter that has just gone finds that it was granted the slot, and gives it back.
        if is_granted {
            let _ = self.send(());
        }
    }
}

/// A slot, or a place in the queue for one. Dropping it gives back either.
#[derive(Debug)]
pub(super) struct Slot<L: Deref<Target = Partition>> {
    pub partition: L,
    /// What its end will say about the service.
    pub outcome: Outcome,
    id: CallId,
}

impl<L: Deref<Target = Partition>> Drop for Slot<L> {
    fn drop(&mut self) {
        self.partition.pool.slots().leave(self.id, self.outcome, now());
    }
}

/// A slot, which is not to be used before its grant arrives, if it has one.
type Entered<L> = (Slot<L>, Option<(Ticket, oneshot::Receiver<()>)>);

impl<L: Deref<Target = Partition> + Clone> Slot<L> {
    pub(super) async fn acquire(
        partition: L,
        (call, kind): (Option<&Call>, Kind),
        patience: Duration,
        meter: &Meter,
    ) -> Result<Self, Refusal> {
        if meter.observe {
            return Ok(Self::observe(partition, call, kind));
        }
        let slot = match Self::enter(partition, call, kind, None) {
            Some((slot, None)) => return Ok(slot),
            // Boxed, so that the future of a call that does not wait stays small.
            Some(waiting) => {
                Box::pin(timeout(patience, Self::wait(waiting, call, kind))).await.ok()
            }
            None => None,
        };
        call.inspect(|call| call.set_queued(false));
        slot.flatten().ok_or_else(|| {
            meter.counters.refused.up();
            Refusal::Busy
        })
    }

    /// Says that the call has failed, which may be long before the service lets go of it.
    pub(super) fn fail(&self) {
        self.partition.pool.slots().judge(self.id, Outcome::Failed, now());
    }

    /// Says that the call goes at its client's pace from now on.
    pub(super) fn follow_client(&self) {
        self.partition.pool.slots().follow_client(self.id, now());
    }

    fn enter(
        partition: L,
        call: Option<&Call>,
        kind: Kind,
        earlier: Option<Ticket>,
    ) -> Option<Entered<L>> {
        let (claim, mut grant) = (claim(&partition, call, kind), None);
        let waiter = || {
            let (waiter, granted) = oneshot::channel();
            grant = Some(granted);
            waiter
        };
        let (id, ticket) = partition.pool.slots().enter(claim, earlier, waiter, now())?;
        Some((Self { partition, outcome: Outcome::Unknown, id }, ticket.zip(grant)))
    }

    async fn wait(
        (mut slot, mut place): Entered<L>,
        call: Option<&Call>,
        kind: Kind,
    ) -> Option<Self> {
        slot.partition.counters.waited.up();
        call.inspect(|call| call.set_queued(true));
        while let Some((ticket, granted)) = place {
            slot.partition.pool.keep_reviewing();
            granted.await.ok()?;
            let Some(call) = call.filter(|call| !call.is_wanted()) else { break };
            // Its client has left. Others go first, and a repeat can still take up its place.
            let partition = slot.partition.clone();
            slot.outcome = Outcome::Deserted;
            drop(slot);
            call.wanted().await;
            (slot, place) = Self::enter(partition, Some(call), kind, Some(ticket))?;
        }
        Some(slot)
    }

    fn observe(partition: L, call: Option<&Call>, kind: Kind) -> Self {
        let claim = Claim { is_observed: true, ..claim(&partition, call, kind) };
        let (id, outlook) = partition.pool.slots().observe(claim, now());
        match outlook {
            Outlook::Run => {}
            Outlook::Wait => partition.counters.waited.up(),
            Outlook::Refuse => partition.counters.refused.up(),
        }
        Self { partition, outcome: Outcome::Unknown, id }
    }
}

fn claim(partition: &Partition, call: Option<&Call>, kind: Kind) -> Claim {
    let session = call.and_then(|call| call.visitor.clone()).filter(Visitor::is_session);
    Claim { partition: partition.id, session, kind, is_observed: false }
}
