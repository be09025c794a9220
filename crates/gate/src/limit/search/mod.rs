//! Keeps a site that is overloaded just full.
//!
//! As in TCP Vegas, the limit is steered so that latency stays a margin above its base. That is
//! only as good as the base and the margin, so trials check both. A lower limit shows the base, as
//! BBR's does. A higher one shows whether a wider margin would get more done.
//!
//! Steps, like levels, are logarithms of ratios. Lengths are in [trials](Round::trials).

mod cut;
mod raise;
mod schedule;

use std::time::{Duration, Instant};

use self::schedule::Schedule;
use super::Reason;
use super::round::{Estimate, Point, Round};

/// Enough that the site never idles, and too little for it to thrash.
const MARGIN: f64 = 0.2;
const STEP_DOWN: f64 = 0.5;
const STEP_UP: f64 = 0.35;
/// A limit that has been steered this far is checked by a trial.
const DRIFT: f64 = 0.3;
/// Fewer calls at once than this slow no site by much.
const FEW: f64 = 10.0;
/// The seconds for which a limit outlasts the crowd that needed it, unless calls are slow.
const KEPT: f64 = 30.0;

#[derive(Clone, Debug)]
pub(super) struct Search {
    pub reason: Reason,
    /// Calls that the site's load did not slow. Empty until there are any.
    pub base: Round,
    /// When the limit was last in use.
    needed_at: Instant,
    /// Not rounded, so that small corrections add up.
    limit: f64,
    /// The limit before this trial, or the one that the last trial left.
    checked: f64,
    /// The limit that the last cut left.
    based: f64,
    /// Whether the site was last seen to slow with each further call.
    is_full: bool,
    has_raised_in_vain: bool,
    has_leapt: bool,
    margin: f64,
    /// Grows with each false alarm, on a site whose latency wanders by itself.
    caution: f64,
    phase: Phase,
    schedule: Schedule,
    /// The last calls before the trial, or so far.
    reference: Round,
    round: Round,
    /// When the limit last jumped, and how many calls begun since then must end before any counts.
    settling: (Instant, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Steering,
    /// Measures afresh, since the site may have changed.
    Measuring,
    /// Cuts on until latency is at its base, or no longer follows.
    Descending,
    /// One routine cut, in case the base is too high.
    Lower,
    Higher,
    /// One long step up.
    Leap,
}

/// What a search knows of its surroundings.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub ceiling: usize,
    /// How many gates send the site a like share of its load.
    pub nodes: f64,
}

impl Search {
    pub fn begin(limit: f64, reason: Reason, base: Round, now: Instant) -> Self {
        let limit = limit.max(1.0);
        Self {
            reason,
            base,
            needed_at: now,
            limit,
            checked: limit,
            based: limit,
            is_full: false,
            has_raised_in_vain: false,
            has_leapt: false,
            margin: MARGIN,
            caution: 1.0,
            phase: Phase::Measuring,
            schedule: Schedule::new(),
            reference: Round::default(),
            round: Round::default(),
            settling: (now, limit as usize),
        }
    }

    pub fn limit(&self) -> usize {
        // One call at a time would leave the site idle between calls.
        (self.limit.round() as usize).max(if self.phase == Phase::Steering { 2 } else { 1 })
    }

    /// During a routine cut, a queue is the cut's own doing.
    pub fn is_full(&self) -> bool {
        self.is_full && self.phase != Phase::Lower
    }

    /// Whether the crowd that needed this limit is long gone.
    pub fn is_stale(&self, now: Instant) -> bool {
        let kept = KEPT.max(100.0 * self.base.seconds.mean().max(self.round.seconds.mean()));
        now.saturating_duration_since(self.needed_at).as_secs_f64() > kept
    }

    /// Gives a round in which the limit was not needed.
    pub fn add(&mut self, started: Instant, point: &Point, bounds: Bounds) -> Option<Round> {
        let now = point.ended;
        if let (since, left @ 1..) = &mut self.settling {
            *left -= usize::from(started >= *since);
            return None;
        }
        self.round.add(point);
        // Only a success ends a round, so that no failure raises the limit.
        let calls = self.round.running().max(25.0);
        if point.level.is_none() || !self.round.has(calls, Duration::from_millis(50)) {
            return None;
        }
        if self.round.at_limit() < 0.5 && !matches!(self.phase, Phase::Higher | Phase::Leap) {
            if self.base.calls() == 0.0 && self.round.running() >= FEW {
                // Something else holds the crowd back, and the site may still be over full.
                self.jump(
                    Phase::Measuring,
                    self.round.running().min(self.limit / 1.25),
                    self.reason,
                    now,
                );
                return None;
            }
            if self.base.calls() == 0.0 {
                self.base = self.round;
            }
            self.limit = self.limit.max(self.checked);
            self.steer_on();
            return Some(std::mem::take(&mut self.round));
        }
        self.needed_at = now;
        match self.phase {
            Phase::Steering => self.steer(now, bounds),
            Phase::Measuring => self.judge_change(now),
            Phase::Descending | Phase::Lower => self.judge_cut(now, bounds),
            Phase::Higher | Phase::Leap => self.judge_raise(now, bounds),
        }
        self.limit = self.limit.clamp(1.0, bounds.ceiling as f64);
        None
    }

    fn steer(&mut self, now: Instant, bounds: Bounds) {
        let (round, before) = (std::mem::take(&mut self.round), self.limit());
        self.reference.absorb(&round, self.base.enough() - round.calls());
        self.schedule.pass(round.trials(&self.base), round.at_limit() > 0.9);

        let excess = round.worse_than(&self.base);
        let error = (self.margin - excess.value).clamp(-0.5, 0.4);
        let weight = round.trials(&self.base).min(0.4) / self.caution;
        self.limit = (self.limit * (weight * error).exp()).max(1.0);
        if self.limit() != before {
            self.reason = if error > 0.0 { Reason::HasRoom } else { round.complaint(&self.base) };
        }

        let drift = (self.limit / self.checked).ln();
        let has_changed =
            self.is_off(excess, 3.0) || self.is_off(self.reference.worse_than(&self.base), 2.0);
        let may_raise =
            self.limit() < bounds.ceiling && self.reference.calls() >= 0.4 * self.base.enough();
        // A site that got faster looks like one that got more workers.
        let may_have_sped_up = (self.limit / self.based).ln() > 1.3 * DRIFT
            && self.reference.calls() >= 0.4 * self.base.enough();
        if has_changed || drift < -DRIFT {
            self.caution = (1.3 * self.caution).min(2.0);
            self.jump(Phase::Measuring, self.checked.max(self.limit), self.reason, now);
        } else if may_raise && drift > DRIFT {
            self.try_step(Phase::Higher, STEP_UP, now);
        } else if self.is_full && (self.schedule.is_cut_due() || may_have_sped_up) {
            self.try_step(Phase::Lower, -STEP_DOWN, now);
        } else if may_raise && (!self.is_full || self.schedule.is_due()) {
            self.try_higher(now);
        }
    }

    /// Whether latency is clearly above its margin, or below its base.
    fn is_off(&self, excess: Estimate, errors: f64) -> bool {
        excess.less(self.margin).is_over(0.25, errors * self.caution)
            || excess.negated().is_over(0.1, errors)
    }

    fn try_step(&mut self, phase: Phase, step: f64, now: Instant) {
        let (from, scaled) = (self.limit() as f64, self.limit * step.exp());
        self.checked = self.limit;
        if step > 0.0 {
            self.jump(phase, scaled.max(from + 1.0), Reason::TryingHigher, now);
        } else {
            self.jump(phase, scaled.min(from - 1.0).max(1.0), Reason::TryingLower, now);
        }
    }

    fn end_trial(&mut self, limit: f64, reason: Reason, now: Instant) {
        self.schedule.end_trial();
        self.jump(Phase::Steering, limit, reason, now);
        self.steer_on();
    }

    fn steer_on(&mut self) {
        (self.phase, self.checked, self.reference) =
            (Phase::Steering, self.limit, Round::default());
    }

    fn jump(&mut self, phase: Phase, limit: f64, reason: Reason, now: Instant) {
        (self.phase, self.limit, self.reason) = (phase, limit, reason);
        (self.round, self.settling) = (Round::default(), (now, self.limit()));
    }
}
