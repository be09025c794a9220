//! State that any number of processes share by taking turns on a journal.
//!
//! Each process holds a [`Machine`] in memory. In a turn, its [`Driver`] takes the [`Store`]'s
//! write lock, replays what others appended, decides, appends, commits, and only then answers.
//! A server puts a [`Journal`] in front of the driver, so that one commit serves many requests.

mod backup;
mod batch;
pub mod clock;
mod driver;
mod head_file;
mod location;
mod loss;
mod mark;
mod postgres;
mod queue;
mod replica;
mod scan;
mod snapshot;
mod sqlite;
mod stats;
mod store;
mod worker;

use rushline_ledger::{Event, Ledger, Millis};
use serde::{Serialize, de::DeserializeOwned};

pub use backup::{back_up, copy, ensure_empty, open_backup};
pub use batch::{Batch, Hash, Head};
pub use driver::Driver;
pub use head_file::HeadFile;
pub use location::Location;
pub use loss::Loss;
pub use mark::Mark;
pub use postgres::{Postgres, PostgresUrl, cryptography};
pub use queue::{Journal, QUEUE_LIMIT, Unavailable};
pub use scan::{Entry, Scan, verify};
pub use snapshot::{Snapshot, load as load_snapshot};
pub use sqlite::Sqlite;
pub use store::{Anchor, Failure, IfAbsent, Page, Purpose, Store, StoreError, Turn};

/// The version of what is stored. A higher one is refused, and a lower one is raised by the first
/// turn that stores anything. A release that adds a type, a field or a value must raise this.
pub const FORMAT: u32 = 2;

/// The journals that a store can hold. Each has the slot of its index in a [`HeadFile`].
pub const JOURNALS: [&str; 3] = ["ledger", "room", "outbox"];

/// A journal whose time is more than this many milliseconds past the store's clock is reported.
pub const AHEAD_LIMIT: i64 = 5000;

/// State that changes only by events. Snapshots are written from clones, so cloning must be cheap.
pub trait Machine: Clone + Default + Send + Serialize + DeserializeOwned + 'static {
    type Event: Serialize + DeserializeOwned + Send;

    /// The name of its journal in the store.
    const JOURNAL: &'static str;
    /// Raised whenever the serialised state changes shape. With a history, other snapshots are
    /// passed over. Without one they are all there is, so every earlier layout must still be read.
    const SNAPSHOT_LAYOUT: u32;
    /// Whether entries are kept once a snapshot covers them.
    const KEEPS_HISTORY: bool;

    fn replay(&mut self, event: &Self::Event, at: Millis);
    /// Takes the place of [`Self::replay`] for an entry that is not one of its events.
    fn replay_mark(&mut self, _mark: &Mark, _at: Millis) {}
    /// Decides whatever is due. Called first in each turn.
    fn settle(&mut self, _now: Millis) {}
    fn wake_at(&self) -> Option<Millis> {
        None
    }
    /// The events that it has applied to itself since the last call.
    fn take_events(&mut self) -> impl Iterator<Item = Self::Event>;
}

impl Machine for Ledger {
    type Event = Event;

    const JOURNAL: &'static str = "ledger";
    const SNAPSHOT_LAYOUT: u32 = 3;
    const KEEPS_HISTORY: bool = true;

    fn replay(&mut self, event: &Event, at: Millis) {
        self.replay(event, at);
    }

    fn replay_mark(&mut self, mark: &Mark, at: Millis) {
        let event = match *mark {
            Mark::Format { format } => Event::Format { format },
            Mark::ClockSet { ref by, from } => Event::ClockSet { by: by.clone(), from },
        };
        self.replay(&event, at);
    }

    fn settle(&mut self, now: Millis) {
        self.settle(now);
    }

    fn wake_at(&self) -> Option<Millis> {
        self.wake_at()
    }

    fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.take_events()
    }
}
