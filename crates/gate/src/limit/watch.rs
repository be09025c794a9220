//! Lets the limit grow while a site copes, and notices when it starts to slow under its load.

use std::time::{Duration, Instant};

use super::round::{Estimate, Point, Round};
use super::search::Search;
use super::{NOTICEABLE, Reason};

/// The least limit of a site that shows no strain: more than one page asks for at once.
const FIRST_LIMIT: usize = 64;
/// The logarithm of the slowdown that is worth acting on: by half.
const SLOWER: f64 = 0.4;
/// Even the smallest site soon works off this many calls, and chance alone often brings fewer.
const CROWD: f64 = 20.0;
/// How many calls the usual latency is taken from.
const MEMORY: f64 = 500.0;
/// Long enough for a burst to clear, and for long polls to be known as such.
const COLD_PAUSE: f64 = 1.2;

#[derive(Clone, Debug)]
pub(super) struct Watch {
    pub limit: usize,
    pub reason: Reason,
    /// Calls that the site's load did not slow.
    pub usual: Round,
    /// In an overload that is only observed, the most calls that the site has had use for.
    pub most_used: Option<f64>,
    /// Whether a search found the first of the usual calls.
    is_vouched: bool,
    recent: Round,
    /// Calls at more than the usual load, until there are enough to judge.
    busier: Round,
    /// Since when the limit has been reached with no sign of strain.
    pressed_since: Option<Instant>,
    /// Whether the last call was not held to the limit.
    is_observing: bool,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            limit: FIRST_LIMIT,
            reason: Reason::Start,
            usual: Round::default(),
            is_vouched: false,
            most_used: None,
            recent: Round::default(),
            busier: Round::default(),
            pressed_since: None,
            is_observing: false,
        }
    }

    /// `calm` is a round in which the search's limit was not needed.
    pub fn after(search: &Search, calm: &Round) -> Self {
        let mut usual = search.base;
        usual.absorb(calm, MEMORY / 4.0);
        let (limit, is_vouched) = (search.limit().max(FIRST_LIMIT), search.base.calls() > 0.0);
        Self { limit, reason: Reason::Calm, usual, is_vouched, ..Self::new() }
    }

    /// Gives the search to begin, if it is time for one.
    pub fn add(&mut self, point: &Point, is_enforced: bool, ceiling: usize) -> Option<Search> {
        self.is_observing = !is_enforced;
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
        if is_failing {
            return self.overloaded(point, 1.25, Reason::Failures);
        }
        // No trial can follow an observed cold start, and no bias makes a site seem this slow.
        let is_collapsing =
            self.is_observing && point.running > CROWD && slower.is_over(4.0 * SLOWER, 3.0);
        if (is_crowded || is_collapsing) && self.is_slow(slower, 3.0) {
            return self.overloaded(point, slower.value.exp(), Reason::LatencyRose);
        }
        let is_in_doubt = is_crowded && slower.value > SLOWER && calls < 128.0;
        if is_in_doubt || !recent.has(self.usual.running().max(16.0), Duration::from_millis(20)) {
            return None;
        }
        self.recent = Round::default();
        if point.running <= CROWD.max(1.5 * self.usual.running()) && self.most_used.take().is_some()
        {
            (self.limit, self.reason) = (self.limit.max(FIRST_LIMIT), Reason::Calm);
        }
        if is_enforced && ceiling <= self.limit && recent.at_limit() > 0.9 && !self.is_cold() {
            // A ceiling that is too high can have slowed every call that was ever seen.
            return Some(Search::begin(ceiling as f64, self.reason, self.base(), point.ended));
        }
        self.learn(&recent);
        None
    }

    /// Raises a limit that is reached, unless calls are late. It may give a search to begin.
    pub fn review(
        &mut self,
        running: usize,
        is_late: bool,
        ceiling: usize,
        now: Instant,
    ) -> Option<Search> {
        let (is_cold, limit) = (self.is_cold(), self.limit.min(ceiling));
        if is_late && self.is_crowd(running as f64) && !self.is_observing {
            return Some(self.cut(running as f64, 3.0, Reason::LatencyRose, now));
        }
        let has_answers = self.usual.calls() + self.recent.calls() > 0.0;
        let is_strained = is_late || self.is_slow(self.recent.slower_than(&self.usual), 1.0);
        let first = limit.min(FIRST_LIMIT / 2).max(limit / 4);
        let is_searchable = is_cold && has_answers && !self.is_observing;
        if running < if is_searchable { first } else { limit }
            || is_strained && !(is_cold && has_answers)
            || self.most_used.is_some()
        {
            self.pressed_since = None;
            return None;
        }
        let pause = match (is_cold, has_answers) {
            // Each doubling puts off the first answer of a site that thrashes.
            (true, false) => 2.0 * (self.limit as f64 / FIRST_LIMIT as f64).powi(2),
            (true, true) => COLD_PAUSE,
            // Long enough for a quick site to show strain, too short to matter on a slow one.
            (false, _) => (3.0 * self.usual.seconds.mean()).clamp(0.05, 0.25),
        };
        if now.duration_since(*self.pressed_since.get_or_insert(now)).as_secs_f64() < pause {
            return None;
        }
        if is_searchable {
            // With nothing to compare with, only a trial tells a slow site from a full one.
            let reason = if first < limit { Reason::TryingLower } else { self.reason };
            return Some(Search::begin(first as f64, reason, Round::default(), now));
        }
        if limit < ceiling {
            (self.limit, self.reason) = (self.limit.saturating_mul(2), Reason::HasRoom);
        }
        self.pressed_since = Some(now);
        None
    }

    fn overloaded(&mut self, point: &Point, slowdown: f64, reason: Reason) -> Option<Search> {
        let recent = std::mem::take(&mut self.recent);
        if !self.is_observing {
            let by = if reason == Reason::Failures { slowdown } else { slowdown.clamp(2.0, 4.0) };
            return Some(self.cut(point.running, by, reason, point.ended));
        }
        let used =
            (recent.running() / slowdown).max(self.most_used.unwrap_or(self.usual.running()));
        (self.most_used, self.limit, self.reason) = (Some(used), used.ceil() as usize, reason);
        None
    }

    fn cut(&self, running: f64, by: f64, reason: Reason, now: Instant) -> Search {
        let least = (1.25 * self.base().running()).min(running / 1.25);
        Search::begin((running / by).max(least), reason, self.base(), now)
    }

    /// Takes calls for usual unless their load slowed them, or the base would follow a load that
    /// grows slowly. Judging a few at a time would keep only those that were quick by chance.
    fn learn(&mut self, round: &Round) {
        let memory = MEMORY.max(20.0 * self.usual.running());
        let is_learning = self.is_cold()
            && !(self.is_observing
                && round.slower_than(&self.usual).is_over(2.0 * SLOWER, 2.0)
                && round.running() > CROWD / 2.0);
        if is_learning || round.running() <= self.usual.running().max(CROWD / 2.0) {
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

    /// The first calls to be answered are the quick ones, so at first every site seems to slow.
    fn is_cold(&self) -> bool {
        !self.is_vouched && self.usual.calls() < (5.0 * self.usual.running()).max(48.0)
    }

    /// The usual calls, unless they may have been slowed too.
    fn base(&self) -> Round {
        if self.is_cold() || !self.is_vouched && self.usual.at_limit() > 0.5 {
            Round::default()
        } else {
            self.usual
        }
    }

    fn is_crowd(&self, running: f64) -> bool {
        !self.is_cold() && running > CROWD.max(1.5 * self.usual.running())
    }

    fn is_slow(&self, slower: Estimate, errors: f64) -> bool {
        let delay = self.usual.levels.mean().exp() * slower.value.exp_m1();
        slower.is_over(SLOWER, errors) && delay > NOTICEABLE
    }
}
