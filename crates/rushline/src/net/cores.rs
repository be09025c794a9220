//! The threads that serve connections.
//!
//! A connection stays on one thread. Moving tasks between threads, as a work-stealing runtime
//! does, costs a small request about a third more.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Tasks run between two polls for I/O: enough to finish all that the last poll woke.
const TASKS_A_ROUND: u32 = 1024;

/// Dropping this ends the threads, and whatever still runs on them.
pub struct Cores {
    runtimes: Vec<Handle>,
    turn: AtomicUsize,
    _stop: DropGuard,
}

impl Cores {
    pub fn start() -> io::Result<Self> {
        let stop = CancellationToken::new();
        let start_one = |_| {
            let runtime =
                Builder::new_current_thread().event_interval(TASKS_A_ROUND).enable_all().build()?;
            let (handle, stopped) = (runtime.handle().clone(), stop.clone().cancelled_owned());
            thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(stopped))?;
            Ok(handle)
        };
        let count = thread::available_parallelism()?.get();
        let runtimes = (0..count).map(start_one).collect::<io::Result<_>>()?;
        Ok(Self { runtimes, turn: AtomicUsize::new(0), _stop: stop.drop_guard() })
    }

    pub fn next(&self) -> &Handle {
        &self.runtimes[self.turn.fetch_add(1, Relaxed) % self.runtimes.len()]
    }
}
