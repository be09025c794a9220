//! Keeps one session from taking the slots that others wait for.

use super::{CallId, Claim, Partition, PartitionId, Slots, Ticket, Wake};

#[derive(Clone, Copy, Debug)]
pub(in crate::bulkhead) enum PerSession {
    /// The most calls that one session may run.
    Cap(usize),
    /// How many calls of one session the service works on while others wait.
    Share(usize),
}

#[derive(Debug, Default)]
pub(super) struct Session {
    pub(super) running: usize,
    pub(super) working: usize,
    pub(super) waiting: usize,
    pub(super) parked: Vec<(PartitionId, Ticket)>,
}

impl Session {
    pub(super) fn unpark(&mut self, partitions: &mut [Partition]) {
        for (id, ticket) in self.parked.drain(..) {
            let partition = &mut partitions[id];
            partition.line.extend(partition.parked.remove_entry(&ticket));
        }
    }
}

impl<W: Wake> Slots<W> {
    pub(super) fn has_its_share(&self, session: &Session) -> bool {
        match self.per_session {
            PerSession::Cap(most) => session.running >= most,
            PerSession::Share(most) => session.working >= most,
        }
    }

    /// Whether a session may have a free slot beyond its share. It never gets the last tenth of a
    /// ceiling, since a slot cannot be taken back for whoever comes next.
    pub(super) fn can_lend(&self) -> bool {
        matches!(self.per_session, PerSession::Share(_))
            && self.running < self.ceiling.saturating_sub((self.ceiling / 10).max(1))
    }

    pub(super) fn next_to_borrow(&self) -> Option<CallId> {
        let partitions = self.partitions.iter().filter(|it| self.can_lend() && self.has_room(it));
        partitions.filter_map(|partition| partition.parked.first_key_value()).min().map(|it| *it.1)
    }

    /// Sets a waiter aside if its session has its share.
    pub(super) fn park(&mut self, id: CallId, ticket: Ticket) -> bool {
        let Claim { partition, session: Some(visitor), .. } = &self.calls[id].claim else {
            return false;
        };
        let must_park = !self.partitions[*partition].is_apart
            && self.sessions.get(visitor).is_some_and(|session| self.has_its_share(session));
        if must_park && let Some(session) = self.sessions.get_mut(visitor) {
            session.parked.push((*partition, ticket));
            self.partitions[*partition].parked.insert(ticket, id);
        }
        must_park
    }
}
