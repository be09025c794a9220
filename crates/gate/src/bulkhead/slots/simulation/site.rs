//! A site that works on after its clients have left. Times are in seconds.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// What a site does with more calls than it has workers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overload {
    /// Keeps them in a backlog with no end, as an application server does.
    Backlog,
    /// Shares its workers among them, and each one more slows them all, as a database does.
    Thrash,
    /// Gets ever less out of each further call, long before all of its workers are busy.
    Taper,
    /// Answers 503 at once.
    Refuse,
}

pub struct Site {
    pub workers: usize,
    pub speed: f64,
    overload: Overload,
    /// The work that a call would have had if it had run from the start, in nanoseconds.
    progress: f64,
    at: f64,
    running: BinaryHeap<Reverse<(u64, usize)>>,
    backlog: VecDeque<(usize, f64)>,
}

impl Site {
    pub fn new(workers: usize, overload: Overload) -> Self {
        let (running, backlog) = Default::default();
        Self { workers, speed: 1.0, overload, progress: 0.0, at: 0.0, running, backlog }
    }

    /// Call it before any change.
    pub fn advance(&mut self, now: f64) {
        self.progress += (now - self.at) * self.pace() * 1e9;
        self.at = now;
    }

    /// False if it is refused.
    pub fn begin(&mut self, call: usize, cost: f64) -> bool {
        match self.overload {
            Overload::Refuse if self.running.len() >= self.workers => return false,
            Overload::Backlog if self.running.len() >= self.workers => {
                self.backlog.push_back((call, cost));
            }
            _ => self.running.push(Reverse(((self.progress + cost * 1e9) as u64, call))),
        }
        true
    }

    pub fn next_end(&self) -> Option<f64> {
        let Reverse((due, _)) = self.running.peek()?;
        Some(self.at + (*due as f64 - self.progress).max(0.0) / self.pace() / 1e9)
    }

    pub fn end(&mut self) -> usize {
        let Reverse((_, call)) = self.running.pop().unwrap();
        while self.running.len() < self.workers
            && let Some((call, cost)) = self.backlog.pop_front()
        {
            self.begin(call, cost);
        }
        call
    }

    fn pace(&self) -> f64 {
        let load = self.running.len() as f64 / self.workers as f64;
        self.speed
            / match self.overload {
                Overload::Thrash if load > 1.0 => load * (1.0 + (load - 1.0) / 4.0),
                Overload::Taper => (1.0 + load.powi(3)).cbrt(),
                _ => 1.0,
            }
    }
}
