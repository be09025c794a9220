//! The one place that reads the wall clock, and decides whether to believe it.

use parking_lot::Mutex;
use rushline_ledger::Millis;
use rustix::time::{ClockId, clock_gettime};

/// A step of up to this many milliseconds, such as a leap second, is followed at once.
const SMALL_STEP: i64 = 2000;
/// One of up to five minutes is followed once it has lasted a minute. It is most likely a
/// correction, or a virtual machine that was paused.
const MODEST_STEP: i64 = 5 * 60_000;
const MODEST_STEP_LASTS: i64 = 60_000;
const WITNESS_LASTS: i64 = 10 * 60_000;

/// Counts the time that the machine was suspended, which `Instant` does not.
#[cfg(target_os = "linux")]
const MONOTONIC: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const MONOTONIC: ClockId = ClockId::Monotonic;

pub static LOCAL: Steady = Steady::new("this machine");
static WITNESS: Mutex<Option<Reading>> = Mutex::new(None);

/// A wall clock, checked against the monotonic one.
pub struct Steady {
    owner: &'static str,
    state: Mutex<State>,
}

/// What a wall clock showed at some moment between two readings of [`monotonic`].
#[derive(Clone, Copy)]
pub struct Reading {
    pub shown: Millis,
    pub asked: i64,
    pub answered: i64,
}

struct State {
    /// The least and the most that the wall clock can be ahead of the monotonic one.
    offset: Option<(i64, i64)>,
    denied_since: Option<i64>,
}

pub fn now() -> Millis {
    let (asked, shown) = (monotonic(), unchecked());
    LOCAL.check(Reading { shown, asked, answered: monotonic() })
}

pub fn unchecked() -> Millis {
    jiff::Timestamp::now().into()
}

/// In milliseconds.
pub fn monotonic() -> i64 {
    let time = clock_gettime(MONOTONIC);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

/// Notes the time of the last entry that another process wrote. For a while, a jump towards it is
/// believed: it is then this process that had the wrong time.
pub fn witness(shown: Millis) {
    let now = monotonic();
    *WITNESS.lock() = Some(Reading { shown, asked: now, answered: now });
}

impl Steady {
    pub const fn new(owner: &'static str) -> Self {
        Self { owner, state: Mutex::new(State { offset: None, denied_since: None }) }
    }

    /// The time shown, or if the clock has jumped, what it would have shown otherwise.
    pub fn check(&self, reading: Reading) -> Millis {
        self.check_with(reading, || *WITNESS.lock())
    }

    fn check_with(&self, reading: Reading, witness: impl FnOnce() -> Option<Reading>) -> Millis {
        let (state, clock) = (&mut *self.state.lock(), self.owner);
        let (least, most) = reading.offset();
        let known = *state.offset.get_or_insert((least, most));
        let jump = (least - known.1).max(0) + (most - known.0).min(0);
        if jump.abs() <= SMALL_STEP {
            state.offset = Some((known.0.clamp(least, most), known.1.clamp(least, most)));
            if state.denied_since.take().is_some() {
                tracing::info!(clock, "the clock has come back");
            }
            return reading.shown;
        }

        let (now, seconds) = (reading.answered, jump / 1000);
        let has_lasted = state.denied_since.is_some_and(|since| now - since >= MODEST_STEP_LASTS);
        let witness = witness().filter(|it| now - it.answered < WITNESS_LASTS);
        let is_witnessed = witness
            .map(|it| it.offset().0)
            .is_some_and(|theirs| least.abs_diff(theirs) < known.0.abs_diff(theirs));
        if is_witnessed || has_lasted && jump.abs() <= MODEST_STEP {
            tracing::warn!(clock, seconds, "the clock jumped, and is followed");
            *state = State { offset: Some((least, most)), denied_since: None };
            return reading.shown;
        }
        if state.denied_since.is_none() {
            state.denied_since = Some(now);
            tracing::error!(
                clock,
                seconds,
                "the clock jumped, and is not believed; if it is right now, run `rushline accept clock`"
            );
        }
        Millis(reading.asked + known.0)
    }
}

impl Reading {
    fn offset(&self) -> (i64, i64) {
        (self.shown.0.saturating_sub(self.answered), self.shown.0.saturating_sub(self.asked))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YEAR: i64 = 365 * 86_400_000;

    fn reading(at: i64, ahead: i64) -> Reading {
        Reading { shown: Millis(at + ahead), asked: at, answered: at }
    }

    /// How far ahead the believed time is, after each reading of a clock that is so far ahead.
    fn believed<const N: usize>(witness: Option<i64>, readings: [(i64, i64); N]) -> [i64; N] {
        let (clock, witness) = (Steady::new("test"), witness.map(|ahead| reading(0, ahead)));
        readings.map(|(at, ahead)| clock.check_with(reading(at, ahead), || witness).0 - at)
    }

    #[test]
    fn a_large_jump_either_way_is_never_believed() {
        for jump in [YEAR, -YEAR, MODEST_STEP + 1] {
            assert_eq!(believed(Some(0), [(0, 0), (1, jump), (YEAR, jump), (YEAR, 0)]), [0; 4]);
        }
    }

    #[test]
    fn a_small_step_is_followed_at_once_and_a_modest_one_when_it_has_lasted() {
        assert_eq!(believed(None, [(0, 0), (1, -1000)]), [0, -1000]);
        let lasting = [(0, 0), (1, 9000), (60_000, 9000), (60_001, 9000)];
        assert_eq!(believed(None, lasting), [0, 0, 0, 9000]);
        assert_eq!(believed(None, [(0, 0), (1, 9000), (2, 0), (60_001, 9000)]), [0; 4]);
    }

    #[test]
    fn a_process_that_started_with_the_wrong_time_follows_a_jump_towards_the_journals() {
        for wrong in [YEAR, -YEAR] {
            assert_eq!(believed(Some(-9000), [(0, wrong), (1, 0)]), [wrong, 0]);
            assert_eq!(believed(Some(-9000), [(0, wrong), (WITNESS_LASTS, 0)]), [wrong; 2]);
        }
    }

    #[test]
    fn a_slow_answer_is_no_jump() {
        let clock = Steady::new("test");
        let readings = [(0, 100, 30_000), (30_000, 30_000, 30_000), (31_000, 60_000, 60_000)];
        for (asked, shown, answered) in readings {
            let reading = Reading { shown: Millis(shown), asked, answered };
            assert_eq!(clock.check_with(reading, || None), Millis(shown));
        }
    }
}
