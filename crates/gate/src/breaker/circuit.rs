//! The breaker's decisions, with no clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::clock::after;
use crate::visitor::Visitor;

/// How many of the latest calls are judged.
const RECENT: usize = 20;
/// A failure older than this says nothing about the service now.
const MEMORY: Duration = Duration::from_secs(60);
const LEAST_FAILURES: usize = 5;
/// One or two people who found a broken page must not open the circuit for everyone.
const LEAST_VISITORS: usize = 3;
/// How long a trial that neither ends nor is dropped keeps the next one waiting.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Circuit {
    /// `None` for a success.
    recent: VecDeque<Option<Failure>>,
    /// Set while the circuit is open.
    next_trial: Option<Instant>,
    generation: Generation,
}

#[derive(Debug)]
struct Failure {
    at: Instant,
    visitor: Option<Visitor>,
}

/// Counts the circuit's openings and closings. A call's result counts only in the generation
/// that admitted it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Generation(u64);

impl Circuit {
    pub(super) fn is_open(&self) -> bool {
        self.next_trial.is_some()
    }

    pub(super) fn admit(&mut self, now: Instant) -> Option<Generation> {
        if let Some(next_trial) = &mut self.next_trial {
            if now < *next_trial {
                return None;
            }
            *next_trial = after(now, TRIAL_TIMEOUT);
        }
        Some(self.generation)
    }

    pub(super) fn succeeded(&mut self, admitted: Generation) {
        if admitted == self.generation {
            if self.is_open() { self.switch(None) } else { self.record(None) }
        }
    }

    pub(super) fn failed(
        &mut self,
        admitted: Generation,
        visitor: Option<Visitor>,
        pause: Duration,
        now: Instant,
    ) {
        if admitted != self.generation {
            return;
        }
        self.record(Some(Failure { at: now, visitor }));
        if self.is_open() {
            self.next_trial = Some(after(now, pause));
        } else if self.is_failing(now) {
            self.switch(Some(after(now, pause)));
        }
    }

    /// The call ended without a result, so the next trial need not wait.
    pub(super) fn dropped(&mut self, admitted: Generation, now: Instant) {
        if admitted == self.generation && self.is_open() {
            self.next_trial = Some(now);
        }
    }

    fn record(&mut self, outcome: Option<Failure>) {
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(outcome);
    }

    fn switch(&mut self, next_trial: Option<Instant>) {
        self.next_trial = next_trial;
        self.generation.0 += 1;
        self.recent.clear();
    }

    fn is_failing(&self, now: Instant) -> bool {
        let successes = self.recent.iter().filter(|outcome| outcome.is_none()).count();
        let failures = self.recent.iter().flatten().filter(|f| now < after(f.at, MEMORY));
        let visitors: Vec<_> = failures.map(|failure| failure.visitor.as_ref()).collect();
        let distinct = (visitors.iter().enumerate())
            .filter(|&(at, visitor)| visitor.is_none() || !visitors[..at].contains(visitor))
            .count();
        visitors.len() >= LEAST_FAILURES.max(successes + 1) && distinct >= LEAST_VISITORS
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "any instant will do")]
mod tests {
    use super::*;

    const PAUSE: Duration = Duration::from_secs(1);

    fn fail(circuit: &mut Circuit, visitor: Option<u32>, now: Instant) {
        let admitted = circuit.admit(now).unwrap();
        circuit.failed(admitted, visitor.map(Visitor::new), PAUSE, now);
    }

    fn opened(now: Instant) -> Circuit {
        let mut circuit = Circuit::default();
        (0..LEAST_FAILURES).for_each(|_| fail(&mut circuit, None, now));
        assert!(circuit.is_open());
        circuit
    }

    #[test]
    fn two_visitors_cannot_open_it() {
        let (mut circuit, now) = (Circuit::default(), Instant::now());
        (0..100).for_each(|call| fail(&mut circuit, Some(call % 2), now));
        assert!(!circuit.is_open());
        fail(&mut circuit, Some(2), now);
        assert!(circuit.is_open());
    }

    #[test]
    fn a_minority_of_failures_leaves_it_closed() {
        let (mut circuit, now) = (Circuit::default(), Instant::now());
        for _ in 0..100 {
            let admitted = circuit.admit(now).unwrap();
            circuit.succeeded(admitted);
            fail(&mut circuit, None, now);
        }
        assert!(!circuit.is_open());
    }

    #[test]
    fn failures_far_apart_leave_it_closed() {
        let (mut circuit, now) = (Circuit::default(), Instant::now());
        (0..20).for_each(|minute| fail(&mut circuit, None, now + MEMORY * minute));
        assert!(!circuit.is_open());
    }

    #[test]
    fn one_trial_runs_at_a_time_and_a_silent_one_is_replaced() {
        let now = Instant::now();
        let mut circuit = opened(now);
        assert!(circuit.admit(now).is_none());
        assert!(circuit.admit(now + PAUSE).is_some());
        assert!(circuit.admit(now + PAUSE * 2).is_none());
        let trial = circuit.admit(now + PAUSE + TRIAL_TIMEOUT).unwrap();
        circuit.succeeded(trial);
        assert!(!circuit.is_open());
    }

    #[test]
    fn a_call_from_before_it_opened_does_not_close_it() {
        let now = Instant::now();
        let early = Circuit::default().admit(now).unwrap();
        let mut circuit = opened(now);
        circuit.succeeded(early);
        assert!(circuit.is_open());
    }
}
