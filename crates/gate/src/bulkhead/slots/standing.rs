//! Controlled delay: tells a burst, which may wait, from a queue that stands.
//!
//! A queue that never empties makes every answer late, and the service then works only for people
//! who have left. So a standing queue is kept to what can be served in one period.

use std::time::{Duration, Instant};

/// A queue stands once it has not shrunk for this many periods, and until as many refuse nobody.
const PERIODS: u32 = 3;
/// How many may wait in a standing queue even when none has been served.
const LEAST_LENGTH: u64 = 4;
const MANY_GAVE_UP: u64 = 25;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standing {
    /// When this period began. `None` while there is no queue.
    since: Option<Instant>,
    /// Since the queue began. Those who gave up were not served.
    arrived: u64,
    served: u64,
    served_before_period: u64,
    served_last_period: u64,
    longest: u64,
    periods_full: u32,
    periods_stood: u32,
    /// While it stands: the periods in which nobody was refused.
    quiet_periods: Option<u32>,
}

impl Standing {
    pub fn is_standing(&self) -> bool {
        self.quiet_periods.is_some()
    }

    /// Whether a newcomer would wait too long behind `queued` others.
    pub fn is_too_long(&self, queued: usize) -> bool {
        let served = self.served_last_period.max(self.served - self.served_before_period);
        self.is_standing() && queued as u64 >= served.max(LEAST_LENGTH)
    }

    pub fn arrive(&mut self, now: Instant) {
        self.since.get_or_insert(now);
        self.arrived += 1;
        self.longest = self.longest.max(self.backlog());
    }

    pub fn serve(&mut self) {
        self.served += u64::from(self.since.is_some());
    }

    pub fn take_back_turn(&mut self) {
        self.served = self.served.saturating_sub(1).max(self.served_before_period);
    }

    pub fn refuse(&mut self) {
        self.quiet_periods = self.quiet_periods.map(|_| 0);
    }

    /// `is_full` says whether the service is known to be doing all that it can. If not, the queue
    /// gets longer, since the limit may be about to rise.
    pub fn review(&mut self, now: Instant, queued: usize, period: Duration, is_full: bool) {
        let Some(since) = self.since else { return };
        let periods = now.duration_since(since).div_duration_f64(period) as u32;
        if periods > 0 {
            self.since = Some(now);
            self.served_last_period = self.served - self.served_before_period;
            self.served_before_period = self.served;
            let has_shrunk = self.backlog() * 20 < self.longest * 19;
            self.periods_stood = if has_shrunk { 0 } else { self.periods_stood + 1 };
            self.quiet_periods = self.quiet_periods.map(|quiet| quiet.saturating_add(periods));
        }
        self.periods_full = if is_full { self.periods_full.saturating_add(periods) } else { 0 };
        // A queue that grows slowly may be left over from a limit that was too low.
        let is_steep = self.arrived * 4 > self.served * 7;
        // Whatever the cause, a wait that many give up on helps nobody.
        let is_deserted = self.backlog().saturating_sub(queued as u64) > MANY_GAVE_UP;
        let is_sure = self.periods_full > PERIODS || is_full && is_steep || is_deserted;
        let patience = if is_sure { PERIODS } else { 4 * PERIODS };
        match self.quiet_periods {
            None if queued == 0 => *self = Self::default(),
            None if self.periods_stood >= patience && self.is_beyond_chance() => {
                self.quiet_periods = Some(0);
            }
            Some(quiet) if quiet > PERIODS => {
                *self = Self::default();
                (0..queued).for_each(|_| self.arrive(now));
            }
            _ => {}
        }
    }

    fn backlog(&self) -> u64 {
        self.arrived.saturating_sub(self.served)
    }

    /// On a small site, chance alone keeps a few people waiting for many periods.
    fn is_beyond_chance(&self) -> bool {
        let chance = (5 * (self.arrived + self.served).isqrt()).min(150);
        self.backlog() > chance.max(2 * self.served_last_period)
    }
}
