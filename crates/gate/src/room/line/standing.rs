//! What can be read from a line: its counts, and where one visitor stands.

use serde::{Deserialize, Serialize};

use super::Time;

/// The shuffle at opening time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draw {
    /// When it was made.
    pub at: Time,
    /// People stand in the order of BLAKE3 over this and their ticket, both big-endian.
    pub seed: u64,
    /// How many were shuffled.
    pub people: u32,
}

/// Where one visitor stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// No pass and no place.
    Outside,
    /// Has a place, and is passed over until they [arrive](super::Command::Arrive) again.
    Asleep,
    /// In line.
    Waiting(Position),
    /// Has a pass, or a slot waits for them.
    Inside {
        /// Whether the slot is soon lost unless this is [seen](super::Line::see).
        is_urgent: bool,
    },
}

/// A place in line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The people in front who are awake.
    pub ahead: u32,
    /// How much of the way they have come, from 0 to 100.
    pub progress: u8,
    /// Whether they soon count as asleep unless this is [seen](super::Line::see).
    pub is_urgent: bool,
    pub(super) silence: Time,
    pub(super) every: u8,
}

impl Position {
    /// Whether a poll now, with the next within `every` seconds, tells the line anything new.
    pub fn is_news(self, every: u8) -> bool {
        every > self.every || self.silence + 1000 >= Time::from(self.every) * 1000 / 3
    }
}

/// Why nobody is being let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The operator has stopped everything.
    Stopped,
    /// It is not yet opening time.
    Early,
    /// The operator has paused admission.
    Paused,
    /// The service cannot be reached.
    OriginDown,
}

/// What a [`Pacer`](crate::room::Pacer) needs to know of a line that is free to move.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flow {
    /// The people a second that it may call, by the lowest of its nodes' paces.
    pub pace: f64,
    /// The people who were called and have not come yet.
    pub called: u32,
}

/// How many people are where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// The capacity in effect.
    pub capacity: u32,
    /// Whether admission follows the site's headroom, and the capacity is only a ceiling.
    pub is_paced: bool,
    /// The slots that are taken or reserved.
    pub inside: u32,
    /// Of those, the ones reserved for someone who has not come yet.
    pub called: u32,
    /// People who came by a link, on top of the capacity.
    pub guests: u32,
    /// People in line.
    pub waiting: u32,
    /// People who have gone silent, and still have a place.
    pub asleep: u32,
}
