//! What a shortage of open files has caused, counted and logged.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::{metrics::counter::Counter, registry::Registry};

/// The least time between two lines in the log about the same kind of event.
const LOG_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Event {
    ToldToClose,
    IdleClosed,
    AcceptPaused,
    CallRefused,
    CallClosed,
}

impl Event {
    const ALL: [Self; 5] = [
        Self::ToldToClose,
        Self::IdleClosed,
        Self::AcceptPaused,
        Self::CallRefused,
        Self::CallClosed,
    ];

    /// The name of its metric, and what it counts.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::ToldToClose => ("told_to_close", "clients were told to close"),
            Self::IdleClosed => ("idle_closed", "idle connections were closed"),
            Self::AcceptPaused => ("accept_paused", "new connections had to wait"),
            Self::CallRefused => ("calls_refused", "calls to an origin were refused as busy"),
            Self::CallClosed => ("calls_closed", "calls that nobody awaits were closed"),
        }
    }
}

/// For each kind, its count and when it was last logged.
#[derive(Default)]
pub(super) struct Events([(Counter, Mutex<Option<Instant>>); Event::ALL.len()]);

impl Events {
    pub fn note(&self, event: Event, open_files: u64) {
        let (count, logged) = &self.0[event as usize];
        let (so_far, mut logged) = (count.inc() + 1, logged.lock());
        if logged.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
            *logged = Some(Instant::now());
            drop(logged);
            tracing::warn!(
                open_files,
                so_far,
                "short of open files: {}; raise the limit with `ulimit -Hn` or `LimitNOFILE`",
                event.words().1
            );
        }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        for event in Event::ALL {
            let (name, what) = event.words();
            let help = format!("Times that, for lack of open files, {what}");
            registry.register(name, help, self.0[event as usize].0.clone());
        }
    }
}
