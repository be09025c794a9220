//! Counting answers and their times, overall and moment by moment.

use std::{collections::BTreeMap, time::Duration};

use hdrhistogram::Histogram;
use rushline_journal::clock;
use rushline_ledger::{Id, Millis};

use super::{browser::Reply, outcome::Outcome, waiting::Passage};

/// Points on a chart, over the planned length of the rush.
const SLICES: u32 = 50;
/// A rush that overruns this many times over has its end counted in the last slice.
const MOST_SLICES: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub began: Millis,
    pub slice: Duration,
    pub slices: Vec<Slice>,
    pub times: Times,
    pub served: u64,
    pub refused: u64,
    pub turned_away: u64,
    pub failed: u64,
    pub never_sent: u64,
    /// Those of `turned_away` that got a 429.
    pub throttled: u64,
    /// Polls are not planned requests, and have no part in the counts above.
    pub failed_polls: u64,
    pub last_answer: Duration,
    /// By action and answer.
    pub answers: BTreeMap<(&'static str, Id), u64>,
    pub(super) passages: Vec<Passage>,
}

#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub due: u64,
    /// Or refused by the ledger.
    pub served: u64,
    pub turned_away: u64,
    pub failed: u64,
    /// Of the requests that were due in this slice.
    pub times: Times,
}

/// Lengths of time, to within 1%.
#[derive(Clone, Debug)]
pub struct Times(Option<Histogram<u64>>);

impl Tally {
    pub fn new(over: Duration) -> Self {
        Self {
            began: clock::now(),
            slice: (over / SLICES).max(Duration::from_millis(10)),
            ..Self::default()
        }
    }

    pub(super) fn count(
        &mut self,
        action: &'static str,
        reply: &Reply,
        outcome: Outcome,
        due: Duration,
    ) {
        *self.answers.entry((action, reply.name())).or_default() += 1;
        *match outcome {
            Outcome::Served => &mut self.served,
            Outcome::Refused => &mut self.refused,
            Outcome::TurnedAway => &mut self.turned_away,
            Outcome::Failed => &mut self.failed,
        } += 1;
        self.throttled += u64::from(reply.is_throttled());
        self.last_answer = self.last_answer.max(reply.received);

        let time = reply.received.saturating_sub(due);
        self.times.add(time);
        let slice = self.slice_at(due);
        slice.due += 1;
        slice.times.add(time);
        let slice = self.slice_at(reply.received);
        *match outcome {
            Outcome::Served | Outcome::Refused => &mut slice.served,
            Outcome::TurnedAway => &mut slice.turned_away,
            Outcome::Failed => &mut slice.failed,
        } += 1;
    }

    pub(super) fn count_failed_poll(&mut self, reply: &Reply) {
        *self.answers.entry(("poll", reply.name())).or_default() += 1;
        self.failed_polls += 1;
    }

    fn slice_at(&mut self, time: Duration) -> &mut Slice {
        let index = (time.div_duration_f64(self.slice) as usize).min(MOST_SLICES - 1);
        if self.slices.len() <= index {
            self.slices.resize_with(index + 1, Slice::default);
        }
        &mut self.slices[index]
    }
}

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(2).ok())
    }
}

impl Times {
    pub fn add(&mut self, time: Duration) {
        if let Some(times) = &mut self.0 {
            // The histogram grows to fit, so only a time of many centuries is left out.
            times.record(time.as_micros() as u64).ok();
        }
    }

    /// The time, in milliseconds, that this share of them did not exceed.
    pub fn quantile_ms(&self, share: f64) -> f64 {
        self.0.as_ref().map_or(0.0, |times| times.value_at_quantile(share) as f64 / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;

    #[test]
    fn answers_are_listed_by_name_and_timed_from_when_they_were_due() {
        let (mut tally, second) = (Tally::new(Duration::from_secs(5)), Duration::from_secs(1));
        let mut refusal = Reply { status: Some(StatusCode::CONFLICT), ..Reply::default() };
        refusal.answer.outcome = Some("full".into());
        let broken = Reply { status: Some(StatusCode::BAD_GATEWAY), ..Reply::default() };
        let silence = Reply { received: second * 3, ..Reply::default() };
        for reply in [refusal, broken, silence] {
            tally.count("apply", &reply, Outcome::of_decision(&reply), second);
        }

        assert_eq!((tally.refused, tally.failed), (1, 2));
        let answers: Vec<_> = tally.answers.keys().map(|(_, answer)| answer.as_str()).collect();
        assert_eq!(answers, ["502", "full", "silence"]);
        assert!((2000.0..2020.0).contains(&tally.times.quantile_ms(1.0)));
    }
}
