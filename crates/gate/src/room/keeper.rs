//! Where a room's line is kept.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::line::millis;
use super::{Command, Line, Sighting, Ticket, Time, time_of};

/// Keeps a [`Line`] for a [`Room`](super::Room), for example in a database that nodes share.
pub trait Keeper: Send + Sync + 'static {
    /// The line as it was a moment ago, and the time. Called for each request, so it must not wait.
    fn view(&self) -> (Arc<Line>, Time);

    /// Passes a sighting on to [`Line::see`] within a second, or if it is urgent, at once.
    fn note(&self, ticket: Ticket, sighting: Sighting, is_urgent: bool);

    /// Passes a command on to [`Line::decide`]. Every later view shows the outcome.
    fn decide(&self, command: Command) -> Decision;
}

/// Ends once a command has been decided and stored.
pub type Decision = Pin<Box<dyn Future<Output = Result<(), Undecided>> + Send>>;

/// Why a command has no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecided {
    /// Too many commands are waiting.
    #[error("The waiting room is busy")]
    Busy,
    /// The line cannot be reached. A room that was free lets newcomers in meanwhile.
    #[error("The waiting room's store cannot be reached")]
    Away,
}

/// A line for one process, lost when that ends. Requests drive it, so it needs no task.
pub(super) struct InMemory {
    line: Mutex<Arc<Line>>,
    began: (Time, Instant),
}

#[expect(clippy::disallowed_methods, reason = "gives the line its time")]
impl InMemory {
    pub fn new() -> Self {
        Self { line: Mutex::default(), began: (time_of(SystemTime::now()), Instant::now()) }
    }

    fn now(&self) -> Time {
        self.began.0 + millis(self.began.1.elapsed())
    }

    fn change(&self, change: impl FnOnce(&mut Line, Time)) {
        let mut shared = self.line.lock();
        let (line, now) = (Arc::make_mut(&mut shared), self.now());
        line.settle(now, rand::random);
        change(line, now);
        line.take_events();
    }
}

impl Keeper for InMemory {
    fn view(&self) -> (Arc<Line>, Time) {
        let (now, due) = (self.now(), self.line.lock().wake_at());
        if due.is_some_and(|due| due <= now) {
            self.change(|_, _| ());
        }
        (Arc::clone(&self.line.lock()), now)
    }

    fn note(&self, ticket: Ticket, sighting: Sighting, _: bool) {
        self.change(|line, now| line.see([(ticket, sighting)], now));
    }

    fn decide(&self, command: Command) -> Decision {
        self.change(|line, now| line.decide(&command, now));
        Box::pin(ready(Ok(())))
    }
}
