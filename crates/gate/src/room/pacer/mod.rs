//! How fast a room with no capacity lets people in. No I/O and no clock.
//!
//! A person's later clicks take the place of their first, so a line that fills only the site's
//! spare capacity keeps the site full without flooding it, however long visits are. What is spare
//! shows in the queue before the site. A proportional term stops the line as that queue grows, and
//! an integral term finds the rate at which it is short but seldom empty.

mod rate;

use std::time::Duration;

use self::rate::{Rate, TARGET};
use super::{Flow, Time};
use crate::Load;

/// The backlog at which the line stops, in seconds: well short of a wait that is refused.
const STOP_AT: f64 = 0.3;
/// On a small site, chance alone queues this many calls more.
const BY_CHANCE: f64 = 2.0;
/// A shorter queue shows no overload, however long it takes.
const RARE_QUEUE: usize = 10;
/// With no line, newcomers go in up to this backlog, or half of it in a queue that stands.
const FULL_AT: f64 = 0.8;
/// The seconds over which the site's speed is averaged.
const MEMORY: f64 = 2.0;
/// A line that forms again within this long goes on at its last rate.
const RATE_LASTS: Time = 10_000;

/// The policy of a room that follows a [`Pool`](crate::Pool). A [`Line`](super::Line) enforces it.
#[derive(Clone, Debug, Default)]
pub struct Pacer {
    last: Option<(Load, Time)>,
    /// Fading sums of the seconds that calls ran for, and of the calls that finished.
    busy: f64,
    finished: f64,
    is_full: bool,
    /// With when it was last used.
    rate: Option<(Rate, Time)>,
}

impl Pacer {
    /// How often to call [`Self::pace`].
    pub const EVERY: Duration = Duration::from_millis(100);

    /// Takes a sample of the site's load. Gives the people a minute that a line may call, if there
    /// is one that is free to move.
    pub fn pace(&mut self, load: Load, flow: Option<Flow>, now: Time) -> Option<u32> {
        let (before, at) = self.last.replace((load, now)).unwrap_or((load, now));
        let seconds = now.saturating_sub(at).max(0) as f64 / 1000.0;
        self.measure(load.running, load.finished.saturating_sub(before.finished), seconds);

        // One route can be refusing calls while the site is idle.
        let is_refusing = load.refused > before.refused && load.running >= load.limit / 2;
        let (backlog, interval) = (self.backlog(load), self.interval(load));
        let pressure =
            if is_refusing { 1.0 } else { (backlog / (STOP_AT + BY_CHANCE * interval)).min(1.0) };
        let is_overloaded =
            (is_refusing || backlog > 2.0 * self.burst()) && load.queued > RARE_QUEUE;
        self.is_full = is_refusing || self.is_full && pressure > TARGET;

        let flow = flow?;
        let recent = self.rate.filter(|(_, used)| now.abs_diff(*used) < RATE_LASTS.unsigned_abs());
        let mut rate = match recent {
            Some((rate, _)) if rate.has_begun() => rate,
            // The queue that formed the line shows what the site can do, until it has drained.
            _ if load.queued > 0 && interval > 0.0 => Rate::new((0.75 / interval).max(flow.pace)),
            Some((rate, _)) => rate,
            None => Rate::new(flow.pace),
        };
        rate.adjust(pressure, is_overloaded, flow, seconds.min(1.0));
        self.rate = Some((rate, now));
        Some((rate.per_second() * (1.0 - pressure) * 60.0).ceil() as u32)
    }

    /// Whether a newcomer may go in while there is no line. Once not, the queue has to drain first.
    pub fn has_headroom(&mut self, load: Load) -> bool {
        self.is_full |=
            self.backlog(load) > self.burst() / if load.is_standing { 2.0 } else { 1.0 };
        !self.is_full
    }

    fn measure(&mut self, running: usize, finished: u64, seconds: f64) {
        let fade = (-seconds / MEMORY).exp();
        // Of a long gap between samples, only the end counts.
        let weight = if seconds > 0.0 { MEMORY * (1.0 - fade) / seconds } else { 1.0 };
        self.busy = self.busy * fade + running as f64 * seconds * weight;
        self.finished = self.finished * fade + finished as f64 * weight;
    }

    /// The seconds that the queue will take to drain. Unlike the longest wait, it is known as soon
    /// as a crowd arrives, and is small while a few calls wait for one slow route of a busy site.
    fn backlog(&self, load: Load) -> f64 {
        load.queued as f64 * self.interval(load)
    }

    /// The longest backlog that forms no line.
    fn burst(&self) -> f64 {
        FULL_AT.max(2.0 * self.service_time())
    }

    /// The seconds from the end of one call to the end of the next.
    fn interval(&self, load: Load) -> f64 {
        self.service_time() / load.running.max(1) as f64
    }

    /// By Little's law.
    fn service_time(&self) -> f64 {
        self.busy / self.finished.max(1.0)
    }
}
