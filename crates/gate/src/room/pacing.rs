//! Feeds a pool's load to a room's [`Pacer`], and the pace to its line. Requests drive it, so it
//! needs no task, and a node that serves nobody sets no pace.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::line::millis;
use super::{Command, Pacer, Room};
use crate::Pool;
use crate::call::detach;

pub(super) struct Pacing {
    pool: Pool,
    node: u64,
    pacer: Mutex<Pacer>,
    sampled_at: AtomicI64,
}

impl Pacing {
    pub fn of(pool: Pool) -> Self {
        Self { pool, node: rand::random(), pacer: Mutex::default(), sampled_at: 0.into() }
    }

    pub fn has_headroom(&self) -> bool {
        let load = self.pool.load();
        self.pacer.lock().has_headroom(load)
    }
}

impl Room {
    /// Samples the load and sets the pace, if that is due.
    pub(super) fn keep_pace(&self) {
        let (Pacing { pool, node, pacer, sampled_at }, (line, now)) =
            (&*self.0.pacing, self.keeper().view());
        let due = |last: i64| ((now - last).abs() >= millis(Pacer::EVERY)).then_some(now);
        if !line.is_paced() || sampled_at.fetch_update(Relaxed, Relaxed, due).is_err() {
            return;
        }
        let (load, flow) = (pool.load(), line.flow());
        drop(line);
        let pace = pacer.lock().pace(load, flow, now);
        if let Some(per_minute) = pace {
            detach(self.keeper().decide(Command::Pace { node: *node, per_minute }));
        }
    }
}
