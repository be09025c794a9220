//! What the operator decides.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Time;

/// The standing settings of a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// How many people may be inside at once.
    pub capacity: u32,
    /// Whether admission also follows the site's headroom. See [`Room::following`](crate::Room::following).
    pub is_paced: bool,
    /// Nobody goes in before this, and those who came by then are shuffled.
    pub opens: Option<SystemTime>,
    /// How long a pass lasts without a request.
    pub idle: Duration,
    /// How long a pass lasts at most.
    pub longest: Duration,
    /// How long a slot waits at most for someone who was called. Where visits are short, it waits
    /// for a tenth of one.
    pub turn: Duration,
    /// How many places the line has, counting those of people who are asleep.
    pub places: u32,
}

impl Rules {
    /// Open now, with passes that last 5 minutes idle and an hour at most, turns of 30 seconds,
    /// and 2,000,000 places.
    pub const fn new(capacity: u32) -> Self {
        Self {
            capacity,
            is_paced: false,
            opens: None,
            idle: Duration::from_mins(5),
            longest: Duration::from_hours(1),
            turn: Duration::from_secs(30),
            places: 2_000_000,
        }
    }

    /// With no capacity to speak of: admission is paced, and up to 1,000,000 people hold passes.
    pub const fn paced() -> Self {
        Self { is_paced: true, ..Self::new(1_000_000) }
    }

    /// How long a new pass lasts if it is never used.
    pub(crate) fn unused(&self) -> Time {
        millis(self.idle.min(self.longest))
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::new(0)
    }
}

/// What an operator has changed while the room runs. It outlasts new [`Rules`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    /// In place of [`Rules::capacity`], and of any pacing.
    pub capacity: Option<u32>,
    /// Who is let through.
    pub admission: Admission,
    /// Shown to everyone who waits.
    pub message: Option<String>,
}

/// Who is let through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    /// Those inside, and those whose turn comes.
    #[default]
    Open,
    /// Only those inside.
    Paused,
    /// Nobody. Passes and places are kept.
    Stopped,
}

/// A change to the [`Overrides`]. `None` leaves a value alone, and `Some(None)` clears it.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields of `Overrides`")]
pub struct Amendment {
    pub capacity: Option<Option<u32>>,
    pub admission: Option<Admission>,
    pub message: Option<Option<String>>,
}

impl Overrides {
    pub(super) fn amended(&self, by: &Amendment) -> Self {
        Self {
            capacity: by.capacity.unwrap_or(self.capacity),
            admission: by.admission.unwrap_or(self.admission),
            message: by.message.as_ref().unwrap_or(&self.message).clone(),
        }
    }
}

/// Held far below any overflow, so that times can be added freely.
pub(crate) fn millis(length: Duration) -> Time {
    length.as_millis().min(1 << 52) as Time
}

/// A time of day as a [`Line`](super::Line) takes it.
pub fn time_of(time: SystemTime) -> Time {
    millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}
