//! Who gets the next slot, with no clock and no tasks.
//!
//! Partitions share one overall limit. After every change, no call waits that could be running.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::visitor::Visitor;

/// Enough for a page of images over HTTP/2, too few for one session to fill a large queue.
const WAITING_PER_SESSION: usize = 256;
const MOST_PARKED: usize = 65_536;

pub(super) type PartitionId = usize;
/// A place in arrival order.
pub(super) type Ticket = u64;

/// `W` is the means to wake a waiter.
#[derive(Debug)]
pub(super) struct Slots<W> {
    pub limit: usize,
    pub per_session: usize,
    pub running: usize,
    pub finished: u64,
    pub refused: u64,
    pub partitions: Vec<Partition<W>>,
    sessions: HashMap<Visitor, Session>,
    waiting: usize,
    /// Numbers tickets and grants.
    sequence: u64,
}

#[derive(Debug)]
pub(super) struct Partition<W> {
    pub limit: usize,
    pub queue: usize,
    pub running: usize,
    pub peak: usize,
    /// Cleared when the partition's bulkhead is gone, so that its place can be reused.
    pub in_use: bool,
    line: BTreeMap<Ticket, Waiter<W>>,
    /// Those who wait only for their own session, and so hold up nobody else.
    parked: BTreeMap<Ticket, Waiter<W>>,
    last_grant: u64,
}

#[derive(Debug)]
struct Waiter<W> {
    session: Option<Visitor>,
    wake: W,
}

#[derive(Debug, Default)]
struct Session {
    running: usize,
    waiting: usize,
    parked: Vec<(PartitionId, Ticket)>,
}

/// What a new call would meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outlook {
    Run,
    Wait,
    Refuse,
}

impl<W> Partition<W> {
    pub(super) fn line(&self) -> impl ExactSizeIterator<Item = &W> {
        self.line.values().map(|waiter| &waiter.wake)
    }

    pub(super) fn queued(&self) -> usize {
        self.line.len() + self.parked.len()
    }
}

impl<W> Slots<W> {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            per_session: usize::MAX,
            running: 0,
            finished: 0,
            refused: 0,
            partitions: Vec::new(),
            sessions: HashMap::default(),
            waiting: 0,
            sequence: 0,
        }
    }

    pub(super) fn add_partition(&mut self, limit: usize) -> PartitionId {
        let (line, parked) = Default::default();
        let partition = Partition {
            limit,
            queue: 0,
            running: 0,
            peak: 0,
            in_use: true,
            line,
            parked,
            last_grant: 0,
        };
        if let Some(id) = self.partitions.iter().position(|partition| !partition.in_use) {
            self.partitions[id] = partition;
            return id;
        }
        self.partitions.push(partition);
        self.partitions.len() - 1
    }

    pub(super) fn outlook(&self, id: PartitionId, session: Option<&Visitor>) -> Outlook {
        let partition = &self.partitions[id];
        let session = session.and_then(|session| self.sessions.get(session));
        let may_wait = if session.is_some_and(|session| session.running >= self.per_session) {
            self.waiting < MOST_PARKED
        } else if partition.running < partition.limit && self.running < self.limit {
            return Outlook::Run;
        } else {
            partition.line.len() < partition.queue
        };
        if may_wait && session.is_none_or(|session| session.waiting < WAITING_PER_SESSION) {
            Outlook::Wait
        } else {
            Outlook::Refuse
        }
    }

    /// The outlook in observe mode, where every call runs: those over a limit count as its queue.
    pub(super) fn outlook_if_enforced(
        &self,
        id: PartitionId,
        session: Option<&Visitor>,
    ) -> Outlook {
        let partition = &self.partitions[id];
        let over = partition
            .running
            .checked_sub(partition.limit)
            .max(self.running.checked_sub(self.limit));
        match over {
            Some(over) if over >= partition.queue => Outlook::Refuse,
            _ => self.outlook(id, session),
        }
    }

    /// Takes a slot, whatever the limits.
    pub(super) fn start(&mut self, id: PartitionId, session: Option<&Visitor>) {
        let partition = &mut self.partitions[id];
        self.running += 1;
        self.sequence += 1;
        partition.running += 1;
        partition.peak = partition.peak.max(partition.running);
        partition.last_grant = self.sequence;
        if let Some(session) = session {
            self.sessions.entry(session.clone()).or_default().running += 1;
        }
    }

    /// Joins the queue of a call that cannot run: at the back, or at an `earlier` ticket's place.
    pub(super) fn wait(
        &mut self,
        id: PartitionId,
        session: Option<&Visitor>,
        earlier: Option<Ticket>,
        wake: W,
    ) -> Ticket {
        self.sequence += 1;
        self.waiting += 1;
        let ticket = earlier.unwrap_or(self.sequence);
        if let Some(session) = session {
            self.sessions.entry(session.clone()).or_default().waiting += 1;
        }
        let waiter = Waiter { session: session.cloned(), wake };
        if let Some(waiter) = self.park_if_session_is_full(id, ticket, waiter) {
            self.partitions[id].line.insert(ticket, waiter);
        }
        ticket
    }

    /// Gives up a place in the queue or, if there is none under `ticket`, a slot.
    pub(super) fn leave(
        &mut self,
        id: PartitionId,
        session: Option<&Visitor>,
        ticket: Option<Ticket>,
        wake: impl FnMut(W),
    ) {
        let partition = &mut self.partitions[id];
        let was_waiting = ticket.is_some_and(|at| {
            partition.line.remove(&at).or_else(|| partition.parked.remove(&at)).is_some()
        });
        if was_waiting {
            self.waiting -= 1;
        } else {
            partition.running -= 1;
            self.running -= 1;
            self.finished += 1;
        }
        if let Some(Entry::Occupied(mut entry)) = session.map(|s| self.sessions.entry(s.clone())) {
            let session = entry.get_mut();
            *(if was_waiting { &mut session.waiting } else { &mut session.running }) -= 1;
            if was_waiting {
                session.parked.retain(|&(_, parked)| Some(parked) != ticket);
            } else {
                unpark(session, &mut self.partitions);
            }
            if session.running + session.waiting == 0 {
                entry.remove();
            }
        }
        self.grant(wake);
    }

    /// Lets in whoever the limits allow after they have been changed.
    pub(super) fn reconsider(&mut self, wake: impl FnMut(W)) {
        self.sessions.values_mut().for_each(|session| unpark(session, &mut self.partitions));
        self.grant(wake);
    }

    fn grant(&mut self, mut wake: impl FnMut(W)) {
        while self.waiting > 0
            && self.running < self.limit
            && let Some(id) = self.neediest_partition()
            && let Some((ticket, waiter)) = self.partitions[id].line.pop_first()
        {
            let Some(waiter) = self.park_if_session_is_full(id, ticket, waiter) else { continue };
            self.waiting -= 1;
            if let Some(session) = waiter.session.as_ref().and_then(|s| self.sessions.get_mut(s)) {
                session.waiting -= 1;
            }
            self.start(id, waiter.session.as_ref());
            wake(waiter.wake);
        }
    }

    /// The partition that holds the fewest slots goes first, so a slow one cannot collect them all.
    fn neediest_partition(&self) -> Option<PartitionId> {
        (self.partitions.iter().enumerate())
            .filter(|(_, partition)| {
                !partition.line.is_empty() && partition.running < partition.limit
            })
            .min_by_key(|(_, partition)| (partition.running, partition.last_grant))
            .map(|(id, _)| id)
    }

    fn park_if_session_is_full(
        &mut self,
        id: PartitionId,
        ticket: Ticket,
        waiter: Waiter<W>,
    ) -> Option<Waiter<W>> {
        match waiter.session.as_ref().and_then(|session| self.sessions.get_mut(session)) {
            Some(session) if session.running >= self.per_session => {
                session.parked.push((id, ticket));
                self.partitions[id].parked.insert(ticket, waiter);
                None
            }
            _ => Some(waiter),
        }
    }
}

fn unpark<W>(session: &mut Session, partitions: &mut [Partition<W>]) {
    for (id, ticket) in session.parked.drain(..) {
        let partition = &mut partitions[id];
        partition.line.extend(partition.parked.remove_entry(&ticket));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Caller {
        partition: PartitionId,
        session: Option<Visitor>,
        ticket: Option<Ticket>,
        name: usize,
        running: bool,
    }

    #[test]
    fn a_partition_with_a_backlog_does_not_starve_another() {
        let mut slots = Slots::new(4);
        let (slow, quick) = (slots.add_partition(4), slots.add_partition(4));
        (0..4).for_each(|_| slots.start(slow, None));
        for _ in 0..100 {
            slots.wait(slow, None, None, "slow");
        }
        slots.wait(quick, None, None, "quick");
        let mut woken = Vec::new();
        slots.leave(slow, None, None, |name| woken.push(name));
        assert_eq!(woken, ["quick"]);
    }

    proptest! {
        #[test]
        fn limits_hold_no_slot_idles_and_each_partition_is_first_in_first_out(
            steps in prop::collection::vec((0..5_u8, 0..3_usize, 0..4_u8, any::<usize>()), 1..300),
        ) {
            const LIMITS: [usize; 3] = [1, 3, 5];
            let mut slots = Slots::new(6);
            slots.per_session = 2;
            for limit in LIMITS {
                let id = slots.add_partition(limit);
                slots.partitions[id].queue = 8;
            }
            let mut callers: Vec<Caller> = Vec::new();
            let held = |callers: &[Caller], by: &dyn Fn(&Caller) -> bool| {
                callers.iter().filter(|caller| caller.running && by(caller)).count()
            };
            for (name, (action, partition, session, pick)) in steps.into_iter().enumerate() {
                if action < 3 {
                    let session = (session > 0).then(|| Visitor::new(session));
                    let ticket = match slots.outlook(partition, session.as_ref()) {
                        Outlook::Refuse => continue,
                        Outlook::Wait => Some(slots.wait(partition, session.as_ref(), None, name)),
                        Outlook::Run => {
                            slots.start(partition, session.as_ref());
                            None
                        }
                    };
                    callers.push(Caller { partition, session, ticket, name, running: ticket.is_none() });
                } else if !callers.is_empty() {
                    let gone = callers.remove(pick % callers.len());
                    slots.leave(gone.partition, gone.session.as_ref(), gone.ticket, |name| {
                        callers.iter_mut().find(|c| c.name == name).unwrap().running = true;
                    });
                }
                let total = held(&callers, &|_| true);
                prop_assert!(total <= 6 && total == slots.running);
                for (at, caller) in callers.iter().enumerate() {
                    let in_partition = held(&callers, &|other| other.partition == caller.partition);
                    let in_session =
                        held(&callers, &|other| other.session.is_some() && other.session == caller.session);
                    prop_assert!(in_partition <= LIMITS[caller.partition] && in_session <= 2);
                    if !caller.running {
                        prop_assert!(total == 6 || in_partition == LIMITS[caller.partition] || in_session == 2);
                        let overtaken = held(&callers[at..], &|later| later.partition == caller.partition) > 0;
                        prop_assert!(!overtaken || caller.session.is_some());
                    }
                }
            }
            for gone in callers {
                slots.leave(gone.partition, gone.session.as_ref(), gone.ticket, |_| ());
            }
            prop_assert_eq!((slots.running, slots.waiting, slots.sessions.len()), (0, 0, 0));
        }
    }
}
