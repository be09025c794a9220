use std::fmt;

use jiff::{Timestamp, civil::DateTime};
use serde::{Deserialize, Serialize};
use serde_with::SerializeDisplay;

/// Milliseconds since 1970 began in UTC. Written as RFC 3339.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, Deserialize,
)]
#[serde(from = "Timestamp")]
pub struct Millis(pub i64);

impl Millis {
    pub fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// The same instant, held within the years that jiff can show.
    pub fn timestamp(self) -> Timestamp {
        let edge = if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX };
        Timestamp::from_millisecond(self.0).unwrap_or(edge)
    }
}

impl From<Timestamp> for Millis {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", self.timestamp())
    }
}

/// A time from a sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Moment {
    pub at: Millis,
    /// The wall-clock time, if it was written without an offset and so follows the rules' zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local: Option<DateTime>,
}

impl From<Millis> for Moment {
    fn from(at: Millis) -> Self {
        Self { at, local: None }
    }
}
