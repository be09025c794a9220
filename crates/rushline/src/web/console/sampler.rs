//! This node's counters, sampled once a second into a ring.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rushline_ledger::Outcome;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::Console;
use crate::{
    service::{Caller, LedgerService},
    web::Traffic,
};

pub const KEPT_SECONDS: usize = 3600;
const PERIOD: Duration = Duration::from_secs(1);
/// More would not show on a chart.
const MOST_POINTS: usize = 120;

pub struct Sampler {
    pub traffic: Arc<Traffic>,
    ring: Mutex<Ring>,
}

#[derive(Default)]
struct Ring {
    samples: VecDeque<Sample>,
    ever_taken: usize,
}

/// Rates are for a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub arrived: f64,
    pub failed: f64,
    pub median_ms: f64,
    pub p99_ms: f64,
    pub granted: f64,
    pub waitlisted: f64,
    pub refused: f64,
    pub in_line: f64,
    pub inside: f64,
    pub running: f64,
    pub queued: f64,
    pub on_waitlists: f64,
}

impl Sampler {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { traffic: Arc::new(Traffic::new()?), ring: Mutex::default() })
    }

    pub fn latest(&self) -> Sample {
        self.ring.lock().samples.back().copied().unwrap_or_default()
    }

    /// A value over the last `seconds`, newest first. Where samples share a point it is their
    /// highest, so that a rush shows at any scale.
    pub fn line(&self, seconds: usize, value: fn(&Sample) -> f64) -> Vec<(f64, f64)> {
        let (ring, width) = (self.ring.lock(), seconds.div_ceil(MOST_POINTS).max(1));
        let mut points: Vec<(f64, f64)> = Vec::new();
        for (age, sample) in ring.samples.iter().rev().take(seconds + 1).enumerate() {
            // Grouped by their number, not their age, or the line would flicker.
            match points.last_mut().filter(|_| !(ring.ever_taken - age).is_multiple_of(width)) {
                Some(point) => point.1 = point.1.max(value(sample)),
                None => points.push((-(age as f64), value(sample))),
            }
        }
        points
    }

    fn add(&self, sample: Sample) {
        let mut ring = self.ring.lock();
        if ring.samples.len() > KEPT_SECONDS {
            ring.samples.pop_front();
        }
        ring.samples.push_back(sample);
        ring.ever_taken += 1;
    }
}

impl Console {
    /// Runs until dropped, and also clears away old uploads.
    pub async fn keep_sampling(self: Arc<Self>) {
        let mut ticks = interval(PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.tick().await;
        let (mut then, mut decided_then) = (Instant::now(), [0; 3]);
        loop {
            ticks.tick().await;
            let (now, flow) = (Instant::now(), self.sampler.traffic.take());
            self.uploads.clear_old(now);
            let rate = |count: u64| count as f64 / (now - then).as_secs_f64().max(0.001);
            let (service, routes) = (self.app.get().map(|app| &app.service), self.proxy.report());
            let decided = service.map_or([0; 3], decided);
            let since = |index: usize| rate(decided[index].saturating_sub(decided_then[index]));
            let site = || routes.iter().filter(|route| !route.outbound);
            let last = self.sampler.latest();
            let on_waitlists = timeout(PERIOD / 2, waiting(service)).await;
            let room = self.proxy.rooms.glance();
            let (inside, in_line) = room.map_or((0, 0), |room| (room.inside, room.waiting));
            self.sampler.add(Sample {
                arrived: rate(flow.arrived),
                failed: rate(flow.failed),
                median_ms: flow.median_ms,
                p99_ms: flow.p99_ms,
                granted: since(0),
                waitlisted: since(1),
                refused: since(2),
                in_line: in_line.into(),
                inside: inside.into(),
                running: site().map(|route| route.stats.running as f64).sum(),
                queued: site().map(|route| route.stats.queued as f64).sum(),
                on_waitlists: on_waitlists.ok().flatten().unwrap_or(last.on_waitlists),
            });
            (then, decided_then) = (now, decided);
        }
    }
}

/// Granted, waitlisted and refused, since the start.
fn decided(service: &LedgerService) -> [u64; 3] {
    let mut totals = [0; 3];
    for (answer, count) in service.answers() {
        match answer {
            Ok(Outcome::Granted | Outcome::Held) => totals[0] += count,
            Ok(Outcome::Waitlisted) => totals[1] += count,
            Ok(_) => {}
            Err(_) => totals[2] += count,
        }
    }
    totals
}

async fn waiting(service: Option<&LedgerService>) -> Option<f64> {
    let catalogue =
        service?.read(&Caller::start_up_link(), |it, _| it.catalogue().clone()).await.ok()?;
    Some(catalogue.iter().map(|stock| stock.waitlist().len()).sum::<usize>() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ring_is_bounded_and_a_one_second_rush_shows_at_every_scale() {
        let sampler = Sampler::new().unwrap();
        for age in (0..2 * KEPT_SECONDS).rev() {
            sampler
                .add(Sample { arrived: if age == 77 { 9000.0 } else { 1.0 }, ..Sample::default() });
        }
        assert_eq!(sampler.ring.lock().samples.len(), KEPT_SECONDS + 1);
        for seconds in [120, 900, KEPT_SECONDS] {
            let line = sampler.line(seconds, |sample| sample.arrived);
            assert!(line.len() <= MOST_POINTS + 2, "{} points", line.len());
            assert_eq!(line.iter().filter(|point| point.1 == 9000.0).count(), 1);
        }
    }
}
