//! Who gets the next slot, with no clock and no tasks.
//!
//! Partitions share one ceiling, and under it the limit that a policy finds. After every change, no
//! call waits that could be running.

mod call;
mod health;
mod partition;
mod review;
mod session;
#[cfg(test)]
mod simulation;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::time::Instant;

use foldhash::HashMap;
use slab::Slab;

use self::call::{Call, State, Weight};
pub(super) use self::call::{Claim, Outcome};
use self::health::Health;
use self::partition::Partition;
pub(super) use self::review::REVIEW_EVERY;
pub(super) use self::session::PerSession;
use self::session::Session;
use super::Load;
use super::kind::Kind;
use crate::limit::AdaptiveLimit;
use crate::visitor::Visitor;

/// Enough for a page of images over HTTP/2, too few for one session to fill a large queue.
const WAITING_PER_SESSION: usize = 256;
const MOST_PARKED: usize = 65_536;

pub(super) type PartitionId = usize;
pub(super) type CallId = usize;
/// A place in arrival order.
pub(super) type Ticket = u64;

/// The means to tell a waiter that its wait is over.
pub(super) trait Wake {
    fn wake(self, is_granted: bool);
}

#[derive(Debug)]
pub(super) struct Slots<W> {
    pub ceiling: usize,
    pub policy: Option<AdaptiveLimit>,
    pub per_session: PerSession,
    pub partitions: Vec<Partition>,
    /// Calls that count against the ceiling.
    running: usize,
    /// Of those, the ones that the service is working on, which count against the policy's limit.
    working: usize,
    calls: Slab<Call<W>>,
    sessions: HashMap<Visitor, Session>,
    health: Health,
    reviewed: Option<Instant>,
    waiting: usize,
    finished: u64,
    refused: u64,
    /// Numbers tickets and grants.
    sequence: u64,
}

/// What a new call would meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outlook {
    Run,
    Wait,
    Refuse,
}

impl<W: Wake> Slots<W> {
    pub(super) fn new(ceiling: usize) -> Self {
        Self {
            ceiling,
            policy: None,
            per_session: PerSession::Cap(usize::MAX),
            partitions: Vec::new(),
            running: 0,
            working: 0,
            calls: Slab::new(),
            sessions: HashMap::default(),
            health: Health::new(),
            reviewed: None,
            waiting: 0,
            finished: 0,
            refused: 0,
            sequence: 0,
        }
    }

    pub(super) fn add_partition(&mut self, limit: usize) -> PartitionId {
        let partition = Partition { limit, ..Partition::default() };
        if let Some(id) = self.partitions.iter().position(|partition| partition.is_vacant) {
            self.partitions[id] = partition;
            return id;
        }
        self.partitions.push(partition);
        self.partitions.len() - 1
    }

    /// The limit in effect on all partitions together.
    pub(super) fn limit(&self) -> usize {
        self.found_limit().min(self.ceiling)
    }

    /// Whether time alone can change anything for a call that waits.
    pub(super) fn needs_review(&self) -> bool {
        self.waiting > 0
            && (self.finds_idle_calls() || self.partitions.iter().any(|it| it.is_controlled))
    }

    pub(super) fn load(&mut self, now: Instant) -> Load {
        self.review(now);
        Load {
            limit: self.limit(),
            running: if self.found_limit() < self.ceiling { self.working } else { self.running },
            queued: self.partitions.iter().map(|partition| partition.line.len()).sum(),
            is_standing: self.partitions.iter().any(Partition::is_standing),
            finished: self.finished,
            refused: self.refused,
        }
    }

    pub(super) fn outlook(&self, claim: &Claim) -> Outlook {
        let partition = &self.partitions[claim.partition];
        let session = claim.session.as_ref().and_then(|session| self.sessions.get(session));
        let may_wait = if !partition.is_apart && session.is_some_and(|it| self.has_its_share(it)) {
            if self.has_room(partition) && self.can_lend() {
                return Outlook::Run;
            }
            self.waiting < MOST_PARKED
        } else if self.has_room(partition) {
            return Outlook::Run;
        } else {
            !partition.is_full(partition.line.len())
        };
        if may_wait && session.is_none_or(|session| session.waiting < WAITING_PER_SESSION) {
            Outlook::Wait
        } else {
            Outlook::Refuse
        }
    }

    /// Starts a call, queues it or refuses it. One that comes back with its `earlier` ticket has
    /// that place again.
    pub(super) fn enter(
        &mut self,
        claim: Claim,
        earlier: Option<Ticket>,
        waiter: impl FnOnce() -> W,
        now: Instant,
    ) -> Option<(CallId, Option<Ticket>)> {
        self.review(now);
        let is_hung = earlier.is_none() && self.health.is_hung(claim.kind, now);
        let outlook = if is_hung { Outlook::Refuse } else { self.outlook(&claim) };
        let standing = &mut self.partitions[claim.partition].standing;
        if outlook == Outlook::Refuse && earlier.is_none() {
            standing.refuse();
            self.refused += 1;
            return None;
        }
        if outlook == Outlook::Run {
            return Some((self.start_new(claim, now), None));
        }
        self.sequence += 1;
        self.waiting += 1;
        let ticket = earlier.unwrap_or(self.sequence);
        if let Some(session) = &claim.session {
            self.sessions.entry(session.clone()).or_default().waiting += 1;
        }
        let partition = claim.partition;
        let state = State::Waiting(ticket, waiter());
        let id = self.calls.insert(Call::new(claim, state, now));
        if !self.park(id, ticket) {
            self.partitions[partition].line.insert(ticket, id);
            self.partitions[partition].standing.arrive(now);
        }
        Some((id, Some(ticket)))
    }

    /// Starts a call whatever the limits, and says what it would have met. Those over a limit count
    /// as its queue.
    pub(super) fn observe(&mut self, claim: Claim, now: Instant) -> (CallId, Outlook) {
        self.review(now);
        let outlook = match self.excess(&self.partitions[claim.partition]) {
            _ if self.health.is_hung(claim.kind, now) => Outlook::Refuse,
            Some(excess) => {
                let partition = &mut self.partitions[claim.partition];
                partition.standing.arrive(now);
                if partition.is_full(excess) {
                    partition.standing.refuse();
                    Outlook::Refuse
                } else {
                    Outlook::Wait
                }
            }
            None => self.outlook(&claim),
        };
        (self.start_new(claim, now), outlook)
    }

    /// Gives up a place in the queue, or a slot.
    pub(super) fn leave(&mut self, id: CallId, outcome: Outcome, now: Instant) {
        if self.calls[id].weight().is_some() {
            self.review(now);
        }
        match self.calls[id].state {
            State::Waiting(..) => drop(self.end_wait(id)),
            State::Refused => {}
            State::Running(_) => {
                self.judge(id, outcome, now);
                self.weigh(id, None);
                let Claim { partition, is_observed, .. } = self.calls[id].claim;
                self.partitions[partition].running -= 1;
                if outcome == Outcome::Deserted {
                    self.partitions[partition].standing.take_back_turn();
                } else {
                    self.finished += 1;
                }
                if is_observed {
                    self.partitions[partition].standing.serve();
                }
            }
        }
        self.calls.remove(id);
        self.grant(now);
    }

    /// Says that a running call goes at its client's pace from now on.
    pub(super) fn follow_client(&mut self, id: CallId, now: Instant) {
        self.calls[id].is_judged = true;
        if let Some(Weight::Working | Weight::Idle) = self.calls[id].weight() {
            self.weigh(id, Some(Weight::Transfer));
            self.grant(now);
        }
    }

    /// Lets in whoever the limits allow after they have been changed.
    pub(super) fn reconsider(&mut self, now: Instant) {
        if let Some(policy) = &mut self.policy {
            policy.set_ceiling(self.ceiling);
        }
        self.sessions.values_mut().for_each(|session| session.unpark(&mut self.partitions));
        self.grant(now);
    }

    fn finds_idle_calls(&self) -> bool {
        self.policy.is_some() || matches!(self.per_session, PerSession::Share(_))
    }

    fn found_limit(&self) -> usize {
        self.policy.as_ref().map_or(usize::MAX, AdaptiveLimit::limit)
    }

    /// How many calls run beyond the tightest limit on `partition`, if any is reached.
    fn excess(&self, partition: &Partition) -> Option<usize> {
        let own = partition.running.checked_sub(partition.limit);
        let shared = || {
            self.running.checked_sub(self.ceiling).max(self.working.checked_sub(self.found_limit()))
        };
        if partition.is_apart { own } else { own.max(shared()) }
    }

    fn has_room(&self, partition: &Partition) -> bool {
        self.excess(partition).is_none()
    }

    fn start_new(&mut self, claim: Claim, now: Instant) -> CallId {
        let id = self.calls.insert(Call::new(claim, State::Refused, now));
        self.start(id, now);
        id
    }

    fn start(&mut self, id: CallId, now: Instant) {
        let Claim { partition, kind, .. } = self.calls[id].claim;
        let partition = &mut self.partitions[partition];
        self.sequence += 1;
        partition.running += 1;
        partition.peak = partition.peak.max(partition.running);
        partition.last_grant = self.sequence;
        let weight = match partition.is_apart {
            true => Weight::Apart,
            false if self.health.expects_idle(kind, self.running - self.working) => Weight::Idle,
            false => Weight::Working,
        };
        self.calls[id].since = now;
        self.weigh(id, Some(weight));
    }

    /// Moves a call to another weight in every count. `None` is not running.
    fn weigh(&mut self, id: CallId, to: Option<Weight>) {
        let call = &mut self.calls[id];
        let from = call.weight();
        call.state = to.map_or(State::Refused, State::Running);
        let runs = |weight| usize::from(!matches!(weight, None | Some(Weight::Apart)));
        let works = |weight| usize::from(weight == Some(Weight::Working));
        self.running = self.running + runs(to) - runs(from);
        self.working = self.working + works(to) - works(from);
        let Some(visitor) = call.claim.session.as_ref().filter(|_| runs(from) + runs(to) > 0)
        else {
            return;
        };
        let mut entry = match self.sessions.entry(visitor.clone()) {
            Entry::Occupied(entry) => entry,
            vacant => vacant.insert_entry(Session::default()),
        };
        let session = entry.get_mut();
        session.running = session.running + runs(to) - runs(from);
        session.working = session.working + works(to) - works(from);
        if from.is_some() {
            session.unpark(&mut self.partitions);
        }
        if session.running + session.waiting == 0 {
            entry.remove();
        }
    }

    /// Takes a call out of its queue. It is left refused, unless it is then started.
    fn end_wait(&mut self, id: CallId) -> Option<W> {
        let Call { claim, state, .. } = &mut self.calls[id];
        let State::Waiting(ticket, waiter) = std::mem::replace(state, State::Refused) else {
            return None;
        };
        let partition = &mut self.partitions[claim.partition];
        partition.line.remove(&ticket).or_else(|| partition.parked.remove(&ticket));
        self.waiting -= 1;
        if let Some(Entry::Occupied(mut entry)) =
            claim.session.clone().map(|session| self.sessions.entry(session))
        {
            let session = entry.get_mut();
            session.waiting -= 1;
            session.parked.retain(|&(_, parked)| parked != ticket);
            if session.running + session.waiting == 0 {
                entry.remove();
            }
        }
        Some(waiter)
    }

    fn grant(&mut self, now: Instant) {
        while self.waiting > 0
            && let Some(id) = self.next_in_line(now).or_else(|| self.next_to_borrow())
            && let Some(waiter) = self.end_wait(id)
        {
            self.start(id, now);
            waiter.wake(true);
        }
    }

    /// The partition that holds the fewest slots goes first, so a slow one cannot collect them all.
    fn next_in_line(&mut self, now: Instant) -> Option<CallId> {
        loop {
            let partitions = self.partitions.iter().enumerate();
            let (at, _) = (partitions.filter(|(_, it)| !it.line.is_empty() && self.has_room(it)))
                .min_by_key(|(_, partition)| (partition.running, partition.last_grant))?;
            let (ticket, id) = self.partitions[at].line.pop_first()?;
            self.partitions[at].standing.serve();
            if !self.park(id, ticket) {
                return Some(id);
            }
            // Its wait for others is over.
            self.calls[id].since = now;
        }
    }
}
