//! Trials of a higher limit, which show whether the site has room for more.

use std::f64::consts::LN_2;
use std::time::Instant;

use super::{Bounds, MARGIN, Phase, STEP_UP, Search};
use crate::limit::Reason;

/// About seven times the base latency.
const WIDEST_MARGIN: f64 = 2.0;
/// Slots are worth a wider margin if throughput follows them by this share.
const WORTH: f64 = 0.1;

/// To three times the limit.
const LEAP: f64 = 1.1;
/// A mean latency that nobody minds, in seconds.
const QUICK: f64 = 0.1;

impl Search {
    /// A site can gain too little from each step for a trial to show, and yet much from many. So
    /// where the latency would not matter, one long step is tried, and kept unless it does harm.
    pub(super) fn try_higher(&mut self, now: Instant) {
        let seconds = self.reference.seconds;
        let is_quick = seconds.mean().max(seconds.weighted_mean() / 6.0) * LEAP.exp() < QUICK;
        if self.is_full && is_quick && !std::mem::replace(&mut self.has_leapt, true) {
            self.try_step(Phase::Leap, LEAP, now);
        } else {
            self.try_step(Phase::Higher, STEP_UP, now);
        }
    }

    pub(super) fn judge_raise(&mut self, now: Instant, bounds: Bounds) {
        let (low, high) = (self.reference, self.round);
        let step = (self.limit / self.checked).ln();
        let (excess, rise) = (high.worse_than(&self.base), high.worse_than(&low));
        let (over, gain) = (excess.less(self.margin), high.gain_over(&low, bounds.nodes));

        let is_leap = self.phase == Phase::Leap;
        let worth = if is_leap { -WORTH } else { WORTH };
        let is_worth = if is_leap {
            gain.value > -WORTH / 2.0 && rise.value < step
        } else {
            gain.is_over(WORTH, 2.5)
        };

        // People leave if pages that already take a second get much slower.
        let widest = if high.seconds.weighted_mean() > 1.0 { LN_2 } else { WIDEST_MARGIN };

        // Whatever overturns the last finding needs more calls behind it.
        let looks_flat = over.negated().is_over(0.0, 1.0) && rise.value < step / 3.0;
        let looks_useless = over.is_over(0.0, 1.0) && gain.less(worth).negated().is_over(0.0, 0.5);
        let length = match (looks_flat || looks_useless, looks_useless == self.is_full) {
            (true, true) => 0.0,
            (true, false) => 0.5,
            (false, _) => 1.0,
        };
        if !high.is_enough(&self.base, length) {
            return;
        }

        let fails_more = high.fails_more_than(&low).is_over(0.02, 2.0);
        let is_used = high.at_limit() > 0.5 || fails_more;
        let pays = is_used && is_worth && excess.value < widest && !fails_more;
        // Where others share the site, one node's step moves its latency too little to go by.
        let has_room = !fails_more
            && rise.value < (high.running() / low.running()).ln().min(step) / 2.5
            && (bounds.nodes == 1.0 || excess.value < MARGIN / 2.0);
        if has_room && excess.is_over(0.0, 1.5) && rise.value + 2.0 * rise.error < step {
            self.base.absorb(&high, self.base.enough());
        } else if pays {
            self.margin = excess.value.max(self.margin);
        }
        // Nobody is turned away on a single result that chance could give.
        let is_shown =
            self.has_raised_in_vain || fails_more || bounds.nodes > 1.0 || rise.is_over(0.0, 2.5);
        self.has_raised_in_vain = is_used && !has_room;
        self.is_full = self.has_raised_in_vain && (self.is_full || is_shown);

        if is_used && !has_room && !pays {
            if gain.negated().is_over(WORTH, 0.5) {
                self.margin = (self.margin * 0.8).max(MARGIN);
            }
            if over.negated().is_over(0.0, 0.5) {
                // The site is full, though latency is within its margin.
                self.schedule.doubt_base();
            }
            let limit =
                self.limit * (-over.value).min(if is_leap { -step } else { -step / 2.0 }).exp();
            self.end_trial(limit.max(self.checked), Reason::Full, now);
        } else if is_used && self.limit() < bounds.ceiling {
            self.reference = high;
            self.schedule.hasten();
            self.try_step(
                Phase::Higher,
                if has_room { (1.5 * step).min(LN_2) } else { STEP_UP },
                now,
            );
        } else {
            self.end_trial(self.limit, Reason::HasRoom, now);
        }
    }
}
