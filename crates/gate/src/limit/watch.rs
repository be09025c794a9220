//! Lets the limit grow while a site copes, and notices when it starts to slow under its load.

use std::time::{Duration, Instant};

use super::Reason;
use super::cold_start::ColdStart;
use super::round::{Estimate, Point, Round};
use super::search::Search;

/// The least limit of a site that shows no strain: more than one page asks for at once.
const FIRST_LIMIT: usize = 64;
/// The logarithm of the slowdown that is worth acting on: by half.
const SLOWER: f64 = 0.4;
/// Even the smallest site soon works off this many calls, and chance alone often brings fewer.
const CROWD: f64 = 20.0;
/// How many calls the usual latency is taken from.
const MEMORY: f64 = 500.0;

#[derive(Clone, Debug)]
pub(super) struct Watch {
    pub limit: usize,
    pub reason: Reason,
    /// Calls that the site's load did not slow.
    pub usual: Round,
    /// In an overload that is only observed, the most calls that the site has had use for.
    pub most_used: Option<f64>,
    recent: Round,
    /// Calls at more than the usual load, until there are enough to judge.
    busier: Round,
    start: ColdStart,
    /// Since when the limit has been reached with no sign of strain.
    pressed_since: Option<Instant>,
    /// Whether the last call was not held to the limit.
    is_observing: bool,
}

impl Watch {
    pub fn new(usual: Round, limit: usize, reason: Reason) -> Self {
        Self {
            limit: limit.max(FIRST_LIMIT),
            reason,
            usual,
            most_used: None,
            recent: Round::default(),
            busier: Round::default(),
            start: ColdStart::default(),
            pressed_since: None,
            is_observing: false,
        }
    }

    /// Gives the search to begin, if it is time for one.
    pub fn add(&mut self, point: &Point, is_enforced: bool, ceiling: usize) -> Option<Search> {
        self.is_observing = !is_enforced;
        if self.is_young() {
            self.start.pass(point.running, point.ended);
            self.start.answer();
        }
        self.recent.add(point);
        // With many calls a second, looking at every eighth loses no time.
        let (recent, calls) = (self.recent, self.recent.calls());
        if calls < 4.0 || calls > 16.0 && !(calls as u64).is_multiple_of(8) {
            return None;
        }
        let (slower, is_crowded) = (recent.slower_than(&self.usual), self.is_crowd(point.running));
        let is_failing = point.running > 2.0
            && self.usual.calls() > 0.0
            && recent.fails_more_than(&self.usual).is_over(0.1, 4.0);
        if is_failing
            || is_crowded
                && self.is_slow(slower, 3.0)
                && self.believes_strain(point.running, ceiling)
        {
            self.recent = Round::default();
            let slowdown = slower.value.exp();
            let (cut, reason) = match is_failing {
                true => (1.25, Reason::Failures),
                false => (slowdown.clamp(2.0, 4.0), Reason::LatencyRose),
            };
            if is_enforced {
                return Some(self.cut(point.running, cut, reason, point.ended));
            }
            let used =
                (recent.running() / slowdown).max(self.most_used.unwrap_or(self.usual.running()));
            (self.most_used, self.limit, self.reason) = (Some(used), used.ceil() as usize, reason);
            return None;
        }
        let is_in_doubt = is_crowded && slower.value > SLOWER && calls < 128.0 && !self.is_young();
        if is_in_doubt || !recent.has(self.usual.running().max(16.0), Duration::from_millis(20)) {
            return None;
        }
        self.recent = Round::default();
        if !is_crowded && self.most_used.take().is_some() {
            (self.limit, self.reason) = (self.limit.max(FIRST_LIMIT), Reason::Calm);
        }
        if is_enforced && ceiling <= self.limit && recent.at_limit() > 0.9 && !self.is_young() {
            // A ceiling that is too high can have slowed every call that was ever seen.
            let base = Some(self.usual).filter(|usual| usual.at_limit() < 0.5).unwrap_or_default();
            return Some(Search::begin(ceiling as f64, self.reason, base, point.ended));
        }
        self.learn(&recent);
        None
    }

    /// Takes calls for usual unless their load slowed them, or the base would follow a load that
    /// grows slowly. Judging a few at a time would keep only those that were quick by chance.
    fn learn(&mut self, round: &Round) {
        let memory = MEMORY.max(20.0 * self.usual.running());
        if self.is_young() || round.running() <= self.usual.running().max(CROWD / 2.0) {
            return self.usual.absorb(round, memory);
        }
        self.busier.absorb(round, f64::INFINITY);
        if self.busier.calls() >= self.usual.enough() {
            let busier = std::mem::take(&mut self.busier);
            if !busier.slower_than(&self.usual).is_over(0.1, 2.0) {
                self.usual.absorb(&busier, memory);
            }
        }
    }

    /// Raises a limit that is reached, unless calls are late. Then it may give a search to begin.
    pub fn review(
        &mut self,
        running: usize,
        is_late: bool,
        ceiling: usize,
        now: Instant,
    ) -> Option<Search> {
        if self.is_young() {
            self.start.pass(running as f64, now);
        }
        let believes = self.believes_strain(running as f64, ceiling);
        if is_late && believes && self.is_crowd(running as f64) && !self.is_observing {
            return Some(self.cut(running as f64, 3.0, Reason::LatencyRose, now));
        }
        let is_in_doubt =
            believes && (is_late || self.is_slow(self.recent.slower_than(&self.usual), 1.0));
        if running < self.limit || self.limit >= ceiling || is_in_doubt || self.most_used.is_some()
        {
            self.pressed_since = None;
            return None;
        }
        // Long enough for a quick site to show strain, too short to matter on a slow one.
        let usual = self.usual.seconds;
        let pause = if usual.count > 0.0 { (3.0 * usual.mean()).clamp(0.05, 0.25) } else { 0.25 };
        if now.duration_since(*self.pressed_since.get_or_insert(now)).as_secs_f64() >= pause {
            (self.limit, self.reason) = (self.limit.saturating_mul(2), Reason::HasRoom);
            self.pressed_since = Some(now);
        }
        None
    }

    fn cut(&self, running: f64, by: f64, reason: Reason, now: Instant) -> Search {
        if self.is_young() || self.usual.at_limit() > 0.5 {
            return Search::begin(running / by.min(2.0), reason, Round::default(), now);
        }
        let limit = (running / by).max((1.25 * self.usual.running()).min(running / 1.25));
        Search::begin(limit, reason, self.usual, now)
    }

    fn is_young(&self) -> bool {
        self.usual.calls() < (10.0 * self.usual.running()).max(60.0)
    }

    fn believes_strain(&self, running: f64, ceiling: usize) -> bool {
        !self.is_young() || running >= self.limit.min(ceiling) as f64 && self.start.slowdown() > 1.5
    }

    fn is_crowd(&self, running: f64) -> bool {
        running > CROWD.max(1.5 * self.usual.running())
    }

    fn is_slow(&self, slower: Estimate, errors: f64) -> bool {
        let delay = self.usual.levels.mean().exp() * slower.value.exp_m1();
        slower.is_over(SLOWER, errors) && delay > super::NOTICEABLE
    }
}
