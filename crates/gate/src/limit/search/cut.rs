//! Trials of a lower limit, which show the base latency.

use std::f64::consts::LN_2;
use std::time::Instant;

use super::{Bounds, MARGIN, Phase, STEP_DOWN, Search};
use crate::limit::Reason;
use crate::limit::round::Estimate;

impl Search {
    /// Begins a descent if latency is really off its base.
    pub(super) fn judge_change(&mut self, now: Instant) {
        let excess = self.round.worse_than(&self.base);
        let (over, is_wide) = (excess.less(self.margin), self.margin > 2.0 * MARGIN);
        // Where a few pages cost most, chance alone fills the site for as long as they take. A cut
        // would then leave them every slot.
        let is_lumpy = self.base.seconds.weighted_mean() > 8.0 * self.base.seconds.mean();
        let length = match (is_lumpy, !is_wide && over.is_over(0.7, 3.0)) {
            (true, _) => 3.0,
            (false, true) => 0.0,
            (false, false) => 0.4,
        };
        if !self.round.is_enough(&self.base, length) {
            return;
        }
        if is_wide {
            // Latency follows any cut on a site that fills up gradually, so one would show nothing.
            self.base = self.round.shifted(-self.margin);
            self.schedule.hasten();
            self.end_trial(self.limit, self.reason, now);
        } else if !self.has_base() || over.is_over(0.1, 1.0) || excess.negated().is_over(0.1, 1.0) {
            self.descend(excess, now);
        } else {
            self.schedule.hasten();
            self.steer_on();
        }
    }

    pub(super) fn judge_cut(&mut self, now: Instant, bounds: Bounds) {
        let (low, high) = (self.round, self.reference);
        let (excess, fall) = (low.worse_than(&self.base), high.worse_than(&low));
        // While the site is still full, latency follows all of a cut.
        let followed = fall.less(0.7 * (high.running() / low.running()).ln());
        let is_clear = followed.value.abs() > 1.5 * followed.error;
        let is_far_off = excess.is_over(0.5, 3.0) && followed.is_over(0.0, 1.0);
        if !is_far_off && !low.is_enough(&self.base, if is_clear { 0.3 } else { 0.8 }) {
            return;
        }
        let is_at_base =
            self.has_base() && excess.value.abs() < (2.0 * excess.error).clamp(0.1, MARGIN);
        let is_routine = self.phase == Phase::Lower && excess.value > 0.0;
        let is_expected = is_at_base || is_routine;
        if !is_expected && followed.is_over(0.0, 0.7) && self.limit() > 1 {
            self.is_full = true;
            return self.descend(excess, now);
        }

        let may_be_full = !is_expected && followed.value > 0.0;
        let is_old_base_likely =
            may_be_full && self.has_base() && (0.0..0.5).contains(&excess.value);
        let is_new_base = !is_expected
            && !is_old_base_likely
            && (!self.has_base() || excess.value.abs() > 2.0 * excess.error);
        if is_new_base {
            self.base = low;
            if self.is_full {
                // Most likely it is full at the same point as before, and only its pace changed.
                self.base.absorb(&high.shifted(-fall.value.midpoint(MARGIN)), f64::INFINITY);
            }
            self.caution = 1.0;
            self.schedule.hasten();
        } else if !is_routine || is_at_base && bounds.nodes == 1.0 {
            // Not after one node's routine cut, through which the others keep the site full.
            self.base.absorb(&low, 3.0 * self.base.enough());
        }
        self.schedule.end_cut(!may_be_full);

        let was_full = self.is_full;
        let over = high.worse_than(&self.base);
        self.is_full = over.is_over(MARGIN / 2.0, if self.is_full { 0.0 } else { 2.0 });
        let limit = self.checked * (self.margin + over.error / 2.0 - over.value).min(0.0).exp();
        let reason = if is_new_base && !may_be_full { Reason::CutDidNotHelp } else { Reason::Full };
        // Where cheap pages queue behind dear ones, latency overstates how far over the limit was.
        let least =
            self.limit * (self.checked / self.limit).powf(if may_be_full { 0.0 } else { 0.35 });
        if is_new_base && !was_full && !self.is_full && (self.checked as usize) < bounds.ceiling {
            // The cut only held people up, so make up for it.
            (self.limit, self.reference, self.based) = (self.checked, high, self.checked);
            return self.try_step(Phase::Higher, LN_2, now);
        }
        self.end_trial(limit.max(least), reason, now);
        if limit < least {
            self.schedule.hasten();
        }
        self.based = self.limit;
    }

    fn descend(&mut self, excess: Estimate, now: Instant) {
        let blind = if self.limit > 16.0 { 1.0 } else { STEP_DOWN };
        let step = if self.has_base() {
            (excess.value - 2.0 * MARGIN).clamp(STEP_DOWN, 1.2)
        } else {
            blind
        };
        self.reference = self.round;
        self.try_step(Phase::Descending, -step, now);
    }

    fn has_base(&self) -> bool {
        self.base.level().is_some()
    }
}
