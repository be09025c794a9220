//! Tells the calls that a service is working on from those that it merely holds open.
//!
//! A long poll or a hung page looks like any other call at first. It is *idle* once it has taken
//! far longer than its kind does, while a kind that is doing well answered a later call.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Kind;
use crate::limit::NOTICEABLE;

/// No call is overdue sooner, and no service stalled.
const SOONEST: Duration = Duration::from_secs(1);
/// A script's call that takes longer is a long poll, however usual that is for its kind.
const LONG_POLL: Duration = Duration::from_secs(10);
/// A service that is this many times slower than its base may be busy with anything that it holds.
const STRAINED: f64 = 4.0;
const MOST_KINDS: usize = 4096;

/// The calls of one kind. Latencies are in seconds, as they would be with no load.
#[derive(Clone, Copy, Debug, Default)]
struct History {
    /// When one was last answered, other than as a long poll.
    answered: Option<Instant>,
    answers: f64,
    mean: f64,
    slowest: f64,
    /// The lowest that its mean has lately been, which leaves out any wait behind other kinds.
    cost: f64,
    /// The shares of recent calls that were late, and that were idle.
    late: f64,
    idle: f64,
}

#[derive(Debug)]
pub(super) struct Health {
    /// The geometric mean latency of the last few calls.
    pub typical: Duration,
    /// How many times its base that is.
    pub slowdown: f64,
    kinds: HashMap<Kind, History>,
    /// Lets the usual call skip a lookup.
    has_idle_kind: bool,
    /// The last two kinds to be answered in time, and when the latest such call of each began.
    witnesses: [Option<(Kind, Instant)>; 2],
    answered: Option<Instant>,
    /// The share of recent calls that were late.
    late: f64,
    /// While nothing is answered: when to let one more call try, and the pause before that.
    stall: Option<(Instant, Duration)>,
    idle_when_well: usize,
    /// The mean cost of recent calls, by their kinds.
    cost: f64,
    /// Pages that hang, and when each may next be tried.
    hung: HashMap<Kind, Instant>,
}

fn fade(share: &mut f64, towards: f64, calls: f64) {
    *share += (towards - *share) / calls;
}

impl Health {
    pub fn new() -> Self {
        Self {
            typical: Duration::ZERO,
            slowdown: 1.0,
            kinds: HashMap::default(),
            has_idle_kind: false,
            witnesses: [None; 2],
            answered: None,
            late: 0.0,
            stall: None,
            idle_when_well: 0,
            cost: 0.0,
            hung: HashMap::default(),
        }
    }

    /// Whether most calls are not being answered in their usual time.
    pub fn is_behind(&self) -> bool {
        self.late > 0.7
    }

    pub fn is_stalled(&self) -> bool {
        self.stall.is_some()
    }

    pub fn has_answered(&self) -> bool {
        self.answered.is_some()
    }

    pub fn has_answered_since(&self, since: Instant) -> bool {
        self.answered.is_some_and(|then| then + SOONEST > since)
    }

    pub fn is_known(&self, kind: Kind) -> bool {
        self.known(kind).is_some()
    }

    /// Whether a call of this kind can be taken for idle from its start.
    /// A service under strain is trusted with as many as the `idle` that it held when it was well.
    pub fn expects_idle(&self, kind: Kind, idle: usize) -> bool {
        self.is_mostly_idle(kind)
            && self.witnesses.iter().flatten().any(|&(witness, _)| witness != kind)
            && (self.is_well() || idle < self.idle_when_well)
    }

    pub fn count_idle(&mut self, idle: usize) {
        if self.is_well() {
            self.idle_when_well = idle + idle / 8;
        }
    }

    /// Whether a kind costs so little, as a small file does, that its latency would only be noise.
    pub fn is_negligible(&self, kind: Kind) -> bool {
        self.known(kind).is_some_and(|history| 5.0 * history.cost < self.cost)
    }

    /// Whether a call has taken twice the mean of its kind. Fewer than half can, on a healthy site.
    pub fn is_late(&self, kind: Kind, age: Duration) -> bool {
        let mean = self.known(kind).map(|history| history.mean);
        let mean = mean.or(self.answered.map(|_| 2.0 * self.typical.as_secs_f64()));
        mean.is_some_and(|mean| age.as_secs_f64() > 2.0 * mean + NOTICEABLE)
    }

    /// Whether a call has taken far longer than any of its kind does.
    pub fn is_overdue(&self, kind: Kind, age: Duration) -> bool {
        let slowest = || match self.known(kind) {
            Some(history) => history.slowest * self.slowdown,
            None => self.typical.as_secs_f64(),
        };
        age > SOONEST && (age.as_secs_f64() > 4.0 * slowest() || self.is_long_poll(kind, age))
    }

    /// A service that has answered nothing sooner may just be slow.
    pub fn is_long_poll(&self, kind: Kind, age: Duration) -> bool {
        self.has_answered() && !kind.is_page && age > LONG_POLL && age / 10 > self.typical
    }

    /// Whether the service is evidently not busy with a call that began at `since`. Nothing says
    /// that a kind which was never answered should be quick, so that needs no witness.
    pub fn has_passed(&self, kind: Kind, since: Instant) -> bool {
        let is_new = self.has_answered() && !self.is_known(kind);
        self.is_well() && (is_new || self.is_witnessed(kind, since))
    }

    /// Call it once for a call, when it becomes late.
    pub fn note_late(&mut self, kind: Kind, since: Instant) {
        let is_witnessed = self.is_witnessed(kind, since);
        let history = self.history(kind);
        // Many new kinds that are late say something of the service, and many of one kind do not.
        let is_telling = !is_witnessed && (history.answered.is_some() || history.late == 0.0);
        fade(&mut history.late, 1.0, 8.0);
        if is_telling {
            fade(&mut self.late, 1.0, 8.0);
        }
    }

    /// A call that began at `since` is idle. That says little of its kind if others were answered.
    pub fn note_idle(&mut self, kind: Kind, since: Instant) {
        if self.history(kind).answered.is_none_or(|answered| answered < since + SOONEST / 4) {
            self.note_long_poll(kind);
        }
    }

    pub fn note_long_poll(&mut self, kind: Kind) {
        fade(&mut self.history(kind).idle, 1.0, 4.0);
        self.has_idle_kind = true;
    }

    pub fn note_answer(&mut self, kind: Kind, since: Instant, was_late: bool, now: Instant) {
        let seconds = now.duration_since(since).as_secs_f64() / self.slowdown;
        let history = self.history(kind);
        history.answers = (history.answers + 1.0).min(32.0);
        fade(&mut history.mean, seconds, history.answers);
        history.slowest = seconds.max(history.slowest * 0.998);
        history.cost = if history.answers <= 4.0 {
            history.mean
        } else {
            history.mean.min(history.cost * 1.001)
        };
        history.answered = Some(now);
        let cost = history.cost;
        fade(&mut history.idle, 0.0, 4.0);
        if !was_late {
            fade(&mut history.late, 0.0, 8.0);
            fade(&mut self.late, 0.0, 8.0);
            if self.witnesses[0].is_some_and(|(last, _)| last != kind) {
                self.witnesses.swap(0, 1);
            }
            let latest = self.witnesses[0].filter(|&(last, _)| last == kind).map(|it| it.1);
            self.witnesses[0] = Some((kind, latest.map_or(since, |latest| latest.max(since))));
        }
        fade(&mut self.cost, cost, if self.answered.is_some() { 64.0 } else { 1.0 });
        (self.answered, self.stall) = (Some(now), None);
    }

    /// Says whether calls are overdue and not idle, and gives whether to take one of them for idle
    /// all the same. Every slot may hold a call that hangs, and only another call can show that.
    pub fn review_stall(&mut self, has_overdue: bool, now: Instant) -> bool {
        let pause = SOONEST.max(4 * self.typical);
        let is_silent = self.answered.is_none_or(|then| now.duration_since(then) > pause);
        let (trial, pause) = self.stall.unwrap_or((now, pause / 2));
        let is_due = now >= trial;
        let next = if is_due { (now + 2 * pause, 2 * pause) } else { (trial, pause) };
        self.stall = (has_overdue && is_silent).then_some(next);
        is_due && self.is_stalled()
    }

    /// Says which pages have as many idle calls as they may.
    pub fn review_hung(&mut self, pages: impl Iterator<Item = Kind>, now: Instant) {
        let pages = pages.filter(|&page| self.is_known(page) && self.is_mostly_idle(page));
        let trial = |page| self.hung.get(&page).copied().unwrap_or(now + SOONEST);
        self.hung = pages.map(|page| (page, trial(page))).collect();
    }

    /// Whether one more call of this page would only hold one more of the service's threads. One
    /// call a second finds out whether that is still so.
    pub fn is_hung(&mut self, kind: Kind, now: Instant) -> bool {
        let Some(trial) = self.hung.get_mut(&kind) else { return false };
        let is_hung = now < *trial;
        if !is_hung {
            *trial = now + SOONEST;
        }
        is_hung
    }

    fn is_well(&self) -> bool {
        self.slowdown < STRAINED && !self.is_behind() && !self.is_stalled()
    }

    fn is_witnessed(&self, kind: Kind, since: Instant) -> bool {
        self.witnesses.iter().flatten().any(|&(witness, began)| {
            witness != kind && began >= since && self.known(witness).is_some_and(|it| it.late < 0.5)
        })
    }

    pub fn is_mostly_idle(&self, kind: Kind) -> bool {
        self.has_idle_kind && self.kinds.get(&kind).is_some_and(|history| history.idle > 0.5)
    }

    fn known(&self, kind: Kind) -> Option<&History> {
        self.kinds.get(&kind).filter(|history| history.answered.is_some())
    }

    fn history(&mut self, kind: Kind) -> &mut History {
        if self.kinds.len() >= MOST_KINDS {
            self.kinds.retain(|_, history| history.idle > 0.5);
            if self.kinds.len() >= MOST_KINDS / 2 {
                self.kinds.clear();
            }
        }
        self.kinds.entry(kind).or_default()
    }
}
