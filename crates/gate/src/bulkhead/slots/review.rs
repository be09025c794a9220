//! What the slots learn from calls, and what changes as time passes.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::{Call, CallId, Claim, Kind, Outcome, Slots, State, Wake, Weight};
use crate::limit::{AdaptiveLimit, Sample};

/// How often to call [`Slots::review`] while anyone waits.
pub(in crate::bulkhead) const REVIEW_EVERY: Duration = Duration::from_millis(50);
/// The wait in a standing queue, unless a few calls take longer.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// If more kinds than this go unanswered, they are not all long polls.
const FEW_KINDS: usize = 4;

impl<W: Wake> Slots<W> {
    /// Learns from a running call, once. A failure is known before its slot is free.
    pub(in crate::bulkhead) fn judge(&mut self, id: CallId, outcome: Outcome, now: Instant) {
        let is_studied = self.finds_idle_calls();
        let (call, health) = (&mut self.calls[id], &mut self.health);
        let State::Running(weight) = call.state else { return };
        if std::mem::replace(&mut call.is_judged, true)
            || !matches!(outcome, Outcome::Answered | Outcome::Failed)
        {
            return;
        }
        let Claim { partition, kind, is_observed, .. } = call.claim;
        let (latency, failed) = (now.duration_since(call.since), outcome == Outcome::Failed);
        let is_idle = weight != Weight::Working;
        let is_new = || !health.is_known(kind);
        if !failed && health.is_long_poll(kind, latency) && (is_idle || is_new()) {
            return health.note_long_poll(kind);
        }
        if failed
            && (is_idle && health.has_passed(kind, call.since)
                || is_new() && health.has_answered_since(call.since))
        {
            // One page hangs or is broken, and the service is not.
            return;
        }
        let service_time = &mut self.partitions[partition].service_time;
        let memory = if *service_time > 0.0 { 16.0 } else { 1.0 };
        *service_time += (latency.as_secs_f64() - *service_time) / memory;
        if weight == Weight::Apart || !is_studied {
            return;
        }
        if !failed {
            health.note_answer(kind, call.since, call.is_late, now);
            if health.is_negligible(kind) {
                return;
            }
        }
        if let Some(policy) = &mut self.policy {
            let running = self.working + usize::from(is_idle);
            let sample = Sample { ended: now, latency, running, failed };
            if is_observed { policy.observe(sample) } else { policy.record(sample) }
        }
    }

    /// Does what depends on time alone, if it is time to. That reads every call, so it is done less
    /// often where calls are slow.
    pub(in crate::bulkhead) fn review(&mut self, now: Instant) {
        let every = (self.health.typical / 20).clamp(REVIEW_EVERY * 4 / 5, SHORT_WAIT);
        if self.reviewed.is_some_and(|then| now.duration_since(then) < every) {
            return;
        }
        self.reviewed = Some(now);
        if let Some(policy) = &self.policy {
            (self.health.typical, self.health.slowdown) =
                (policy.latest_latency(), policy.slowdown());
        }
        let late = if self.finds_idle_calls() { self.find_idle_calls(now) } else { 0 };
        self.health.count_idle(self.running - self.working);
        let is_behind =
            (self.health.is_behind() || !self.health.has_answered()) && late > self.working / 4;
        if let Some(policy) = &mut self.policy {
            policy.review(self.working, is_behind, now);
        }
        self.grant(now);
        if self.health.is_stalled() && !self.health.has_answered() {
            self.try_another_kind(now);
        }
        let is_full = self.health.is_stalled() && self.health.has_answered()
            || self.policy.as_ref().is_none_or(AdaptiveLimit::is_full);
        for at in 0..self.partitions.len() {
            if self.partitions[at].is_controlled {
                self.control_queue(at, is_full, now);
            }
        }
    }

    /// Gives the number of the other calls that are late.
    fn find_idle_calls(&mut self, now: Instant) -> usize {
        let (mut changes, mut idle_pages) = (Vec::new(), HashMap::<Kind, usize>::default());
        let (mut late, mut oldest_overdue, health) = (0, None, &mut self.health);
        for (id, call) in &mut self.calls {
            let State::Running(weight @ (Weight::Working | Weight::Idle)) = call.state else {
                continue;
            };
            let (kind, since, was_idle) = (call.claim.kind, call.since, weight == Weight::Idle);
            let age = now.duration_since(since);
            if !call.is_late && !was_idle && health.is_late(kind, age) {
                call.is_late = true;
                health.note_late(kind, since);
            }
            let is_overdue = health.is_overdue(kind, age);
            let is_idle = if was_idle {
                is_overdue || health.is_mostly_idle(kind)
            } else {
                is_overdue && health.has_passed(kind, since)
                    || health.expects_idle(kind, usize::MAX)
            };
            if is_idle && !was_idle && is_overdue {
                health.note_idle(kind, since);
            }
            if is_idle != was_idle {
                changes.push((id, if is_idle { Weight::Idle } else { Weight::Working }));
            }
            if is_idle && kind.is_page {
                *idle_pages.entry(kind).or_default() += 1;
            }
            if !is_idle && is_overdue && oldest_overdue.is_none_or(|(first, _)| since < first) {
                oldest_overdue = Some((since, id));
            }
            // Until anything is answered, a page may be why. A script's call may be a long poll.
            late +=
                usize::from(!is_idle && (call.is_late || kind.is_page && !health.has_answered()));
        }
        let is_trial = health.review_stall(oldest_overdue.is_some(), now);
        let trial = oldest_overdue.map(|(_, id)| id).filter(|_| is_trial);
        let limit =
            self.policy.as_ref().map_or(usize::MAX, |it| it.limit().min(self.ceiling.div_ceil(2)));
        health.review_hung(idle_pages.into_iter().filter(|it| it.1 >= limit).map(|it| it.0), now);
        for (id, to) in changes {
            self.weigh(id, Some(to));
        }
        if let Some(id) = trial {
            // It is only taken for idle, so its end says nothing of its kind.
            self.calls[id].is_judged = true;
            self.weigh(id, Some(Weight::Idle));
        }
        late
    }

    /// Nothing has been answered yet, and all that runs may be long polls. One call of another kind
    /// goes past the policy's limit, to find out.
    fn try_another_kind(&mut self, now: Instant) {
        let is_running = |call: &&Call<W>| call.weight().is_some();
        let kinds: HashSet<_> = self
            .calls
            .iter()
            .map(|it| it.1)
            .filter(is_running)
            .map(|call| call.claim.kind)
            .collect();
        let open = self
            .partitions
            .iter()
            .filter(|it| it.running < it.limit && self.running < self.ceiling);
        let mut waiters = open.flat_map(|partition| partition.line.values().copied());
        if kinds.len() <= FEW_KINDS
            && let Some(id) = waiters.find(|&id| !kinds.contains(&self.calls[id].claim.kind))
            && let Some(waiter) = self.end_wait(id)
        {
            self.start(id, now);
            waiter.wake(true);
        }
    }

    fn control_queue(&mut self, at: usize, is_full: bool, now: Instant) {
        let excess = self.excess(&self.partitions[at]).unwrap_or(0);
        let partition = &mut self.partitions[at];
        let calls =
            Duration::try_from_secs_f64(3.0 * partition.service_time / self.health.slowdown);
        let period = SHORT_WAIT.max(calls.unwrap_or_default());
        let is_full =
            is_full || partition.running >= partition.limit || self.running >= self.ceiling;
        let queued = if partition.line.is_empty() { excess } else { partition.line.len() };
        partition.standing.review(now, queued, period, is_full);
        if !partition.standing.is_standing() {
            return;
        }
        let is_late = |id: &CallId| now.duration_since(self.calls[*id].since) > period * 3 / 2;
        let late: Vec<_> = partition.line.values().copied().take_while(is_late).collect();
        for id in late {
            self.partitions[at].standing.refuse();
            self.refused += 1;
            self.end_wait(id).into_iter().for_each(|waiter| waiter.wake(false));
        }
    }
}
